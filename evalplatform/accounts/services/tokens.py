"""API tokens."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evalplatform.accounts.models import ApiToken, Project, RoleName, User
from evalplatform.accounts.models.credentials import hash_secret, new_secret
from evalplatform.accounts.services.access import require_editable, require_role
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.models import validate
from evalplatform.lib.prepared import rows_of
from evalplatform_sdk.lib.errors import Forbidden, Invalid, InvalidToken

# Lets a secret scanner, and us, tell a token from other text.
PREFIX = "evp_"
DEFAULT_DAYS = 90
MAX_DAYS = 3650
# Noting every use would turn each read into a write.
LAST_USED_PRECISION = timedelta(minutes=5)


@transaction.atomic
def create_token(
    *,
    actor: User,
    project: Project,
    name: str,
    user: User | None = None,
    expires_in_days: int | None = DEFAULT_DAYS,
) -> tuple[ApiToken, str]:
    """A token for the actor or a machine account, and its text, which is not kept."""
    user = user or actor
    require_role(actor, project, RoleName.VIEWER if user == actor else RoleName.ADMIN)
    if user != actor and not user.is_machine_of(project.pk):
        raise Forbidden("A token is for yourself or for a machine account of this project.")
    if expires_in_days is not None and not 1 <= expires_in_days <= MAX_DAYS:
        raise Invalid(f"A token lasts from 1 to {MAX_DAYS:,} days.", field="expires_in_days")
    secret = PREFIX + new_secret()
    token = ApiToken(
        project=project,
        created_by=actor,
        user=user,
        name=name.strip(),
        prefix=secret[: len(PREFIX) + 4],
        secret_hash=hash_secret(secret),
        expires_at=timezone.now() + timedelta(days=expires_in_days) if expires_in_days else None,
    )
    validate(token)
    token.save()
    audit(actor, project.pk, "token.created", token, user=user.username)
    return token, secret


@transaction.atomic
def revoke_token(*, actor: User, token: ApiToken) -> None:
    require_editable(actor, token)
    if not token.revoked_at:
        token.revoked_at = timezone.now()
        token.save(update_fields=["revoked_at", "updated_at"])
        audit(actor, token.project_id, "token.revoked", token, user=token.user.username)


def _with_hash(secret_hash: str) -> QuerySet[ApiToken]:
    return ApiToken.objects.select_related("user").filter(secret_hash=secret_hash)


def user_of_token(secret: str) -> User:
    token: ApiToken | None = next(iter(rows_of(_with_hash, secret_hash=hash_secret(secret))), None)
    if token is None:
        raise InvalidToken("This API token is not known here. Check that it was copied whole.")
    if token.status != "active":
        raise InvalidToken(f"This API token is {token.status}. Create a new one under Settings.")
    now = timezone.now()
    if not token.last_used_at or now - token.last_used_at > LAST_USED_PRECISION:
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    token.user.token_project_id = token.project_id
    return token.user
