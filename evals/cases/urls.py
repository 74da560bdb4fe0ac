from django.urls import path

from evalplatform.api.routing import AGENT, PROJECT, routes
from evals.cases.pages import cases, imports, search_settings, sets, table
from evals.cases.rest.agent_sets import AgentSetViewSet
from evals.cases.rest.cases import CaseVersionViewSet, CaseViewSet
from evals.cases.rest.imports import ImportViewSet
from evals.cases.rest.search import (
    CaseSearchViewSet,
    DuplicateViewSet,
    EmbeddingModelViewSet,
    EvalRunSearchViewSet,
)
from evals.cases.rest.sets import SetExportViewSet, SetViewSet

urlpatterns = [
    path("cases/<uuid:pk>", cases.case_detail, name="case"),
    path("cases/<uuid:pk>/delete", cases.delete_case, name="case-delete"),
    path("cases/<uuid:pk>/edit", cases.edit_case, name="case-edit"),
    path("import", imports.import_anywhere, name="import"),
    path("sets", sets.set_list, name="sets"),
    path("sets/new", sets.new_set, name="set-new"),
    path("sets/<uuid:pk>", table.set_detail, name="set"),
    path("sets/<uuid:pk>/cases", table.change_cases, name="set-cases"),
    path("sets/<uuid:pk>/cases/new", cases.new_case, name="case-new"),
    path("sets/<uuid:pk>/delete", sets.delete_set, name="set-delete"),
    path("sets/<uuid:pk>/duplicates", sets.duplicates, name="set-duplicates"),
    path("sets/<uuid:pk>/edit", sets.edit_set, name="set-edit"),
    path("sets/<uuid:pk>/export", sets.download_set, name="set-export"),
    path("sets/<uuid:pk>/import", imports.import_into_set, name="set-import"),
    path("sets/<uuid:pk>/share", sets.share_set, name="set-share"),
    path("settings/search", search_settings.search_settings, name="search-settings"),
    path("settings/search/remove", search_settings.remove, name="search-settings-remove"),
]

api_urlpatterns = [
    *routes(f"{AGENT}/eval/set", AgentSetViewSet, "agent-eval-set"),
    *routes(f"{PROJECT}/case", CaseViewSet, "case"),
    *routes(f"{PROJECT}/case/<case_id>/version", CaseVersionViewSet, "case-version"),
    *routes(f"{PROJECT}/set", ImportViewSet, "import"),
    *routes(f"{PROJECT}/case", CaseSearchViewSet, "case-finder"),
    *routes(f"{PROJECT}/eval-run", EvalRunSearchViewSet, "eval-run-finder"),
    *routes(f"{PROJECT}/set", DuplicateViewSet, "set-finder"),
    *routes(f"{PROJECT}/embedding-model", EmbeddingModelViewSet, "embedding-model", single=True),
    *routes(f"{PROJECT}/set", SetViewSet, "set"),
    *routes(f"{PROJECT}/set", SetExportViewSet, "set-export"),
]
