"""Browser sign-in, through the forms of a real OIDC server."""

import pytest
from django.test import Client

from evalplatform.accounts.models import Identity, User
from evalplatform.accounts.services.identities import link_identity
from evalplatform.accounts.services.invitations import invite
from tests.support.oidc import trust
from tests.support.sessions import signed_in, who


@pytest.fixture
def visit_issuer(db, oidc_server, settings):
    settings.BASE_URL = "http://testserver"

    def visit_issuer(client, subject, **errand):
        issuer = settings.OIDC_ISSUERS[oidc_server.url]
        sent = client.post("/oidc/start", errand | {"issuer": issuer.key})
        return oidc_server.sign_in(sent.url, subject)

    return visit_issuer


@pytest.fixture
def linked(editor, oidc_server):
    link_identity(editor, oidc_server.url, "known")
    return editor


@pytest.mark.parametrize(("wanted", "reached"), [("/sets", "/sets"), ("//example.com", "/")])
def test_a_linked_subject_signs_in(client, visit_issuer, linked, wanted, reached):
    assert "Continue with Company login" in client.get("/sign-in").text
    assert client.get(visit_issuer(client, "known", next=wanted)).url == reached
    assert who(client) == linked


def test_an_unknown_subject_gets_nothing_even_with_a_members_address(client, visit_issuer, editor):
    User.objects.filter(pk=editor.pk).update(email="unknown@example.com")
    before = User.objects.count()
    assert "no account here" in client.get(visit_issuer(client, "unknown"), follow=True).text
    assert (who(client), User.objects.count()) == (None, before)


def test_an_invitation_makes_an_account_under_a_free_name(client, visit_issuer, admin, project):
    secret = invite(actor=admin, project=project, role="reviewer")[1].removeprefix("/join/")
    client.get(visit_issuer(client, admin.username, invitation=secret))
    joined = who(client)
    assert (joined.username, joined.email) == (
        f"{admin.username}-2",
        f"{admin.username}@example.com",
    )
    assert (joined.project_roles.by_project, joined.has_usable_password()) == (
        {project.pk: "reviewer"},
        False,
    )

    client.post(f"/settings/account/identities/{joined.identities.get().pk}/unlink")
    assert joined.identities.exists(), "It is their only way in."

    late = Client()
    late.get(visit_issuer(late, "late", invitation=secret))
    assert (who(late), Identity.objects.count()) == (None, 1)


def test_a_member_links_a_subject_that_nobody_else_has(visit_issuer, linked, viewer):
    client = signed_in(viewer)
    refused = client.get(visit_issuer(client, "known", link="yes"), follow=True)
    assert "already linked" in refused.text
    client.get(visit_issuer(client, "new", link="yes"))
    assert viewer.identities.get().subject == "new"


def test_an_answer_counts_only_in_the_browser_that_asked(client, visit_issuer, linked):
    answer, other = visit_issuer(client, "known"), Client()
    assert "not started in this browser" in other.get(answer, follow=True).text
    visit_issuer(other, "known")
    assert "did not finish" in other.get(answer, follow=True).text
    assert who(other) is None


def test_a_deactivated_user_is_not_signed_in(client, visit_issuer, linked):
    User.objects.filter(pk=linked.pk).update(is_active=False)
    assert "deactivated" in client.get(visit_issuer(client, "known"), follow=True).text


def test_a_wrong_client_secret_is_explained_in_the_log(
    client, visit_issuer, linked, oidc_server, settings, caplog
):
    trust(settings, oidc_server.entry | {"client_secret": "wrong"})
    assert "did not finish" in client.get(visit_issuer(client, "known"), follow=True).text
    assert "invalid_client" in caplog.text


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_the_secret_is_sent_as_discovery_asks(client, visit_issuer, linked, oidc_server, method):
    with oidc_server.taking_only(method):
        client.get(visit_issuer(client, "known"))
    assert who(client) == linked


def test_an_issuer_that_takes_no_method_of_ours_is_explained_in_the_log(
    client, visit_issuer, linked, oidc_server, caplog
):
    with oidc_server.taking_only("client_secret_jwt"):
        assert "did not finish" in client.get(visit_issuer(client, "known"), follow=True).text
    assert "The issuer takes ['client_secret_jwt']" in caplog.text


def test_the_issuer_is_reached_under_the_outbound_rule(db, client, oidc_server, settings, caplog):
    settings.OUTBOUND_ALLOW = ""
    sent = client.post("/oidc/start", {"issuer": settings.OIDC_ISSUERS[oidc_server.url].key})
    assert (sent.status_code, "EVALPLATFORM_OUTBOUND_ALLOW" in caplog.text) == (400, True)
