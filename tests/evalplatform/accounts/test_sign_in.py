import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from evalplatform.accounts.models import Attempt, SignInLink, User
from evalplatform.accounts.services import attempts
from evalplatform.accounts.services.identities import link_identity
from evalplatform.accounts.services.invitations import invite
from evalplatform.accounts.services.projects import ensure_owner
from evalplatform.accounts.services.sign_in_links import create_link
from evalplatform_sdk.lib.limits import LIMITS
from tests.support.sessions import signed_in, who

PASSWORD = "a long enough password"
NEW = {"new_password1": "quite another password", "new_password2": "quite another password"}


@pytest.fixture
def person(editor):
    editor.email = "editor@example.com"
    editor.set_password(PASSWORD)
    editor.save()
    return editor


@pytest.fixture
def three_tries(monkeypatch):
    monkeypatch.setattr(LIMITS, "max_sign_in_failures", 3)


def sign_in(client, username, password=PASSWORD, path="/sign-in", **options):
    return client.post(path, {"username": username, "password": password}, **options)


def test_a_link_signs_the_owner_in_once_and_to_the_admin_too(db, client):
    owner, _ = ensure_owner()
    link = create_link(owner)
    assert client.head(link).status_code == 405
    assert (client.get(link).url, who(client)) == ("/", owner)
    assert client.get("/admin/").status_code == 200
    second = Client()
    assert "has been used" in second.get(link, follow=True).text
    assert who(second) is None


@pytest.mark.parametrize("cause", ["expired", "deactivated"])
def test_a_link_stops_working(client, editor, cause):
    link = create_link(editor)
    if cause == "expired":
        SignInLink.objects.update(expires_at=timezone.now())
    else:
        User.objects.update(is_active=False)
    assert client.get(link).url == "/sign-in"


@pytest.mark.parametrize(("wanted", "reached"), [("/sets", "/sets"), ("//example.com", "/")])
def test_a_password_signs_in_and_leads_on_only_within_the_site(client, person, wanted, reached):
    assert sign_in(client, person.username, path=f"/sign-in?next={wanted}").url == reached
    assert who(client) == person
    assert client.get("/sign-out").status_code == 405
    client.post("/sign-out")
    assert who(client) is None


def test_wrong_passwords_from_any_address_lock_the_account_for_a_while(client, person, three_tries):
    for number in range(3):
        sign_in(Client(), person.username.upper(), "wrong", REMOTE_ADDR=f"192.0.2.{number}")
    locked = sign_in(client, person.username)
    assert (locked.status_code, locked["Retry-After"], who(client)) == (429, "900", None)
    assert "Too many attempts" in locked.text
    Attempt.objects.update(created_at=timezone.now() - timedelta(minutes=16))
    assert sign_in(client, person.username).status_code == 302


def test_right_passwords_do_not_count(person, three_tries):
    assert {sign_in(Client(), person.username).status_code for _ in range(5)} == {302}


def test_one_address_cannot_try_many_accounts(db, client, settings, three_tries, monkeypatch):
    monkeypatch.setattr(attempts, "ACCOUNTS_PER_ADDRESS", 1)
    settings.PROXY_COUNT = 1

    def status(number, address):
        headers = {"X-Forwarded-For": f"198.51.100.{number}, {address}"}
        return sign_in(client, f"user-{number}", headers=headers).status_code

    assert [status(number, "192.0.2.1") for number in range(4)] == [200, 200, 200, 429]
    assert status(4, "192.0.2.2") == 200


def test_changing_a_password_takes_the_old_one_and_ends_other_sessions(person):
    here, elsewhere = signed_in(person), signed_in(person)
    page = "/settings/account/password"
    assert "not your current" in here.post(page, NEW | {"current_password": "wrong"}).text
    weak = dict.fromkeys(NEW, "password12") | {"current_password": PASSWORD}
    assert "too common" in here.post(page, weak).text
    assert here.post(page, NEW | {"current_password": PASSWORD}).status_code == 302
    assert (who(here), who(elsewhere)) == (person, None)


def test_someone_who_came_by_link_sets_a_first_password(db, client):
    owner, _ = ensure_owner()
    signed_in(owner).post("/settings/account/password", NEW)
    assert sign_in(client, "owner", NEW["new_password1"]).status_code == 302


def test_changing_the_address_that_resets_go_to_takes_the_password(person):
    client, profile = signed_in(person), {"name": "An Editor", "email": person.email}
    assert client.post("/settings/account", profile).status_code == 302
    profile["email"] = "other@example.com"
    assert client.post("/settings/account", profile).status_code == 200
    client.post("/settings/account", profile | {"current_password": PASSWORD})
    person.refresh_from_db()
    assert (str(person), person.email) == ("An Editor", "other@example.com")


def test_a_mailed_reset_link_works_once_and_tells_nobody_who_has_an_account(
    client, person, settings, mailoutbox
):
    settings.EMAIL_HOST = "localhost"
    for email in ("nobody@example.com", "Editor@example.com"):
        assert client.post("/reset-password", {"email": email}).url == "/sign-in"
    (mail,) = mailoutbox
    link = re.search(rf"{settings.BASE_URL}(\S+)", mail.body)[1]
    assert (client.post(link, NEW).status_code, who(client)) == (302, person)
    assert Client().get(link).status_code == 404


def test_reset_mails_are_limited_too(client, person, settings, mailoutbox, three_tries):
    settings.EMAIL_HOST = "localhost"
    answers = [client.post("/reset-password", {"email": person.email}) for _ in range(4)]
    assert (len(mailoutbox), "Too many attempts" in answers[-1].text) == (3, True)


def test_a_reset_gives_no_password_to_someone_who_has_only_single_sign_on(
    client, person, issuer, settings, mailoutbox
):
    settings.EMAIL_HOST = "localhost"
    person.set_unusable_password()
    person.save()
    link_identity(person, issuer.url, "7")
    assert client.post("/reset-password", {"email": person.email}).url == "/sign-in"
    assert mailoutbox == []


def test_without_mail_an_admin_hands_over_a_reset_link(client, admin, person):
    assert "Ask an admin" in client.get("/reset-password").text
    made = signed_in(admin).post(f"/settings/members/{person.memberships.get().pk}/reset-link")
    client.post(re.search(r"/reset-password/[\w/-]+", made.text)[0], NEW)
    assert who(client) == person


def test_a_mistake_on_the_invitation_page_does_not_use_the_link_up(client, admin, project):
    _, link = invite(actor=admin, project=project, role="viewer")
    form = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}
    assert "is taken" in client.post(link, form | {"username": admin.username.upper()}).text
    assert "is taken" in client.post(link, form | {"username": "owner"}).text
    assert "valid username" in client.post(link, form | {"username": "new comer"}).text
    assert "match" in client.post(link, form | {"password2": "another"}).text
    client.post(link, form)
    assert who(client).project_roles.by_project == {project.pk: "viewer"}
    assert Client().post(link, form | {"username": "second"}).status_code == 404
