import pytest
from django.http import HttpResponse
from django.urls import path

from evalplatform import urls
from evalplatform.accounts.models import Membership, Organization
from evalplatform.accounts.services.projects import ensure_project
from evalplatform.web import open_record, page
from evalplatform_sdk.lib import errors


@page(evals=True)
def which_project(request):
    return HttpResponse(request.project.name)


@page(role="editor")
def for_editors(request):
    return HttpResponse()


@page()
def membership(request, pk):
    open_record(request, Membership, pk)
    return HttpResponse(request.project.name)


@page()
def failing(request, name):
    raise getattr(errors, name, RuntimeError)("The <cause>.")


urlpatterns = [
    path("which", which_project),
    path("for-editors", for_editors),
    path("membership/<pk>", membership),
    path("failing/<name>", failing),
    *urls.urlpatterns,
]
handler404, handler500 = urls.handler404, urls.handler500
HTMX = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def signed_in(client, viewer, settings):
    settings.ROOT_URLCONF = __name__
    client.force_login(viewer)


@pytest.fixture
def elsewhere(viewer):
    return Membership.objects.create(
        project=ensure_project("Other", "Second"), user=viewer, role="editor"
    )


def test_a_visitor_is_sent_to_sign_in_and_back(client):
    client.logout()
    assert client.get("/which?a=1").url == "/sign-in?next=/which%3Fa%3D1"
    assert client.get("/which", headers=HTMX)["HX-Refresh"] == "true"


def test_the_chosen_project_is_kept_and_decides_the_role(client, project, elsewhere):
    assert client.get("/which").text == project.name
    assert client.get("/for-editors").status_code == 403
    client.post("/switch-project", {"project": elsewhere.project_id})
    assert client.get("/which").text == "Second"
    assert client.get("/for-editors").status_code == 200


def test_leaving_the_chosen_project_falls_back_on_another(client, project, elsewhere):
    client.post("/switch-project", {"project": elsewhere.project_id})
    elsewhere.delete()
    assert client.get("/which").text == project.name


def test_nobody_switches_to_a_project_that_they_are_not_in(client):
    foreign = ensure_project("Foreign")
    assert client.post("/switch-project", {"project": foreign.pk}).status_code == 404


def test_a_link_to_a_record_opens_in_its_project(client, elsewhere):
    assert client.get(f"/membership/{elsewhere.pk}").text == "Second"
    assert client.get("/which").text == "Second"


def test_someone_in_no_project_is_told_what_to_ask_for(client):
    Membership.objects.all().delete()
    response = client.get("/which")
    assert (response.status_code, "invitation link" in response.text) == (403, True)


def test_a_missing_entitlement_is_explained(client):
    Organization.objects.update(evals_enabled=False)
    response = client.get("/which")
    assert (response.status_code, "Evals are switched off" in response.text) == (403, True)


@pytest.mark.parametrize(
    ("name", "status"),
    [("NotFound", 404), ("Forbidden", 403), ("Conflict", 409), ("NotEvaluable", 400)],
)
def test_a_refusal_is_a_page_with_its_sentence(client, name, status):
    response = client.get(f"/failing/{name}")
    assert (response.status_code, "The &lt;cause&gt;." in response.text) == (status, True)
    fragment = client.get(f"/failing/{name}", headers=HTMX)
    assert (fragment.text, fragment["Content-Type"][:10]) == ("The <cause>.", "text/plain")


def test_a_refused_button_returns_to_its_page_but_never_to_another_site(client):
    back = client.post("/failing/Conflict", headers={"Referer": "http://testserver/which"})
    assert back.url == "http://testserver/which"
    assert "The &lt;cause&gt;." in client.get("/no-such-page").text
    foreign = client.post("/failing/Conflict", headers={"Referer": "http://other.example/"})
    assert foreign.status_code == 409


def test_a_fault_is_a_page_that_gives_nothing_away(client):
    client.raise_request_exception = False
    response = client.get("/failing/bug")
    assert (response.status_code, "Something went wrong" in response.text) == (500, True)
    assert "cause" not in response.text


def test_pages_allow_no_inline_or_foreign_code(client):
    policy = client.get("/which")["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_the_health_check_asks_nothing_of_the_database(client, django_assert_num_queries):
    with django_assert_num_queries(0):
        assert client.get("/healthz").json() == {"status": "ok"}
