from django.urls import path

from evalplatform.api.routing import PROJECT, routes
from evals.eval_runs.pages import editing, listing
from evals.eval_runs.rest.eval_runs import EvalRunSharingViewSet, EvalRunViewSet
from evals.eval_runs.rest.functions import FunctionViewSet

urlpatterns = [
    path("eval-runs", listing.eval_run_list, name="eval-runs"),
    path("eval-runs/new", editing.new_eval_run, name="eval-run-new"),
    path("eval-runs/<uuid:pk>", listing.eval_run_detail, name="eval-run"),
    path("eval-runs/<uuid:pk>/delete", editing.remove_eval_run, name="eval-run-delete"),
    path("eval-runs/<uuid:pk>/edit", editing.edit_eval_run, name="eval-run-edit"),
    path("eval-runs/<uuid:pk>/sharing", editing.share_eval_run, name="eval-run-sharing"),
    path("results/<uuid:pk>/glance", editing.glance, name="result-glance"),
]

api_urlpatterns = [
    *routes(f"{PROJECT}/eval-run", EvalRunViewSet, "eval-run"),
    *routes(
        f"{PROJECT}/eval-run/<eval_run_id>/sharing",
        EvalRunSharingViewSet,
        "eval-run-sharing",
        single=True,
    ),
    *routes(f"{PROJECT}/eval-function", FunctionViewSet, "eval-function"),
]
