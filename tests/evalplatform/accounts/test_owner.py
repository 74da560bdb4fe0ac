import pytest

from evalplatform.accounts.services.members import enrol
from tests.support.factories import UserFactory, member
from tests.support.pages import words


@pytest.mark.parametrize("button", ["", "/remove"])
def test_the_installations_owner_is_neither_demoted_nor_removed(client, project, admin, button):
    owner = member(project, "admin", is_superuser=True)
    client.force_login(admin)
    url = f"/settings/members/{owner.memberships.get().pk}"
    answer = client.post(url + button, {"role": "viewer"}, follow=True, HTTP_REFERER=url)
    assert "owns this installation" in words(answer)
    assert owner.memberships.get().role == "admin"


def test_the_owner_joins_a_project_as_the_admin_that_they_are(project, admin):
    assert enrol(admin, project, UserFactory(is_superuser=True), "viewer").role == "admin"
