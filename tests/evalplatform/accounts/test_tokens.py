import pytest
from django.utils import timezone

from evalplatform.accounts.models import ApiToken, AuditEvent
from evalplatform.accounts.services.bearer import InvalidToken, authenticate
from evalplatform.accounts.services.projects import create_project
from evalplatform.accounts.services.tokens import create_token, revoke_token
from evalplatform_sdk.lib.errors import Forbidden, Invalid, NotFound


def test_a_token_acts_as_its_user_in_its_project_alone(admin, project):
    other = create_project(actor=admin, organization=project.organization, name="Other")
    _, secret = create_token(actor=admin, project=project, name="Laptop")
    actor = authenticate(secret)
    assert (actor, actor.project_roles.projects()) == (admin, {project.pk})
    with pytest.raises(Forbidden):
        create_token(actor=actor, project=other, name="Wider")
    with pytest.raises(Forbidden):
        create_project(actor=actor, organization=project.organization, name="Third")


def test_a_tokens_text_is_stored_nowhere(viewer, project):
    token, secret = create_token(actor=viewer, project=project, name="Laptop")
    stored = str([*ApiToken.objects.values(), *AuditEvent.objects.values()])
    assert secret.startswith(token.prefix)
    assert secret.removeprefix(token.prefix) not in stored


@pytest.mark.parametrize("cause", ["expired", "revoked", "deactivated"])
def test_a_token_stops_working_and_says_why(viewer, project, cause):
    token, secret = create_token(actor=viewer, project=project, name="Laptop")
    assert authenticate(secret) == viewer
    if cause == "expired":
        ApiToken.objects.update(expires_at=timezone.now())
    elif cause == "revoked":
        revoke_token(actor=viewer, token=token)
    else:
        viewer.is_active = False
        viewer.save()
    with pytest.raises(InvalidToken, match=cause):
        authenticate(secret)


def test_use_is_noted_without_a_write_on_every_call(viewer, project, django_assert_num_queries):
    _, secret = create_token(actor=viewer, project=project, name="Laptop")
    authenticate(secret)
    assert ApiToken.objects.get().last_used_at
    with django_assert_num_queries(1):
        authenticate(secret)


def test_only_an_admin_makes_a_token_for_another_and_only_for_a_machine(
    admin, editor, machine, project
):
    _, secret = create_token(actor=admin, project=project, name="CI", user=machine)
    assert authenticate(secret) == machine
    for actor, user in ((admin, editor), (editor, machine)):
        with pytest.raises(Forbidden):
            create_token(actor=actor, project=project, name="Borrowed", user=user)


def test_a_token_is_seen_and_revoked_by_its_holder_and_admins(admin, editor, viewer, project):
    token, _ = create_token(actor=viewer, project=project, name="Laptop")
    with pytest.raises(NotFound):
        revoke_token(actor=editor, token=token)
    revoke_token(actor=admin, token=token)
    assert ApiToken.objects.visible_to(viewer).get().status == "revoked"


@pytest.mark.parametrize("fields", [{"name": " "}, {"name": "x" * 256}, {"expires_in_days": 0}])
def test_a_bad_name_or_lifetime_is_refused(viewer, project, fields):
    with pytest.raises(Invalid):
        create_token(actor=viewer, project=project, **{"name": "Laptop"} | fields)
