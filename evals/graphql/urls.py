from django.urls import path

from evals.graphql import views

urlpatterns = [
    path("graphql", views.graphql, name="graphql"),
    path("graphql/explorer", views.explorer, name="graphql-explorer"),
]
