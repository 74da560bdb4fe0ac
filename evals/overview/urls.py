from django.urls import path

from evals.overview.pages import agents, home

urlpatterns = [
    path("", home.home, name="home"),
    path("agents", agents.agent_list, name="agents"),
    path("agents/<uuid:pk>", agents.agent_detail, name="agent"),
    path("revisions/<uuid:pk>", agents.revision_detail, name="revision"),
]
