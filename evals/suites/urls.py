from django.urls import path

from evalplatform.api.routing import PROJECT, routes
from evals.suites import pages
from evals.suites.rest import EvalRunExportViewSet, SuiteViewSet

urlpatterns = [
    path("eval-runs/<uuid:pk>/export", pages.download_eval_run, name="eval-run-export"),
]

api_urlpatterns = [
    *routes(f"{PROJECT}/eval-run", EvalRunExportViewSet, "eval-run-export"),
    *routes(f"{PROJECT}/suite/run", SuiteViewSet, "suite-run"),
]
