from django.urls import path

from evalplatform.api.routing import PROJECT, routes
from evals.comparisons.pages import actions, checks, comparison
from evals.comparisons.rest.checks import CheckViewSet, EvalRunCheckViewSet
from evals.comparisons.rest.comparisons import (
    CaseComparisonViewSet,
    ComparisonViewSet,
    OutcomesViewSet,
    RecheckViewSet,
    RescoreViewSet,
    RevisionDiffViewSet,
)
from evals.comparisons.rest.exports import CheckExportViewSet, ComparisonExportViewSet
from evals.comparisons.rest.uploads import UploadResultsViewSet, UploadViewSet

urlpatterns = [
    path("checks/<uuid:pk>", checks.detail, name="check"),
    path("checks/<uuid:pk>/accept", checks.accept, name="check-accept"),
    path("checks/<uuid:pk>/cancel", checks.cancel, name="check-cancel"),
    path("checks/<uuid:pk>/export", checks.download, name="check-export"),
    path("checks/<uuid:pk>/resume", checks.resume, name="check-resume"),
    path("checks/<uuid:pk>/wait", checks.wait, name="check-wait"),
    path("compare", comparison.compare, name="compare"),
    path("compare/case", comparison.compare_case, name="compare-case"),
    path("compare/export", comparison.download, name="compare-export"),
    path("compare/recheck", actions.start_recheck, name="compare-recheck"),
    path("compare/recheck/<uuid:pk>", actions.recheck_progress, name="compare-recheck-progress"),
    path("compare/rescore", actions.score_alike, name="compare-rescore"),
    path("compare/review", actions.review_regressions, name="compare-review"),
    path("revisions/<uuid:pk>/check", checks.start, name="revision-check"),
]

api_urlpatterns = [
    *routes(f"{PROJECT}/check", CheckViewSet, "check"),
    *routes(f"{PROJECT}/check", CheckExportViewSet, "check-export"),
    *routes(f"{PROJECT}/eval-run", EvalRunCheckViewSet, "eval-run-check"),
    *routes(f"{PROJECT}/comparison", ComparisonViewSet, "comparison", single=True),
    *routes(f"{PROJECT}/comparison/case", CaseComparisonViewSet, "comparison-case", single=True),
    *routes(
        f"{PROJECT}/comparison/export", ComparisonExportViewSet, "comparison-export", single=True
    ),
    *routes(f"{PROJECT}/comparison/rescore", RescoreViewSet, "comparison-rescore"),
    *routes(f"{PROJECT}/upload", UploadViewSet, "upload"),
    *routes(f"{PROJECT}/execution", UploadResultsViewSet, "upload-results"),
    *routes(f"{PROJECT}/recheck", RecheckViewSet, "recheck"),
    *routes(f"{PROJECT}/revision-diff", RevisionDiffViewSet, "revision-diff", single=True),
    *routes(
        f"{PROJECT}/execution/<execution_id>/outcomes", OutcomesViewSet, "outcomes", single=True
    ),
]
