"""Accounts for programs, and the OIDC clients that act as them."""

from django.db import transaction

from evalplatform.accounts.models import Membership, OidcClient, Project, RoleName, User
from evalplatform.accounts.services.access import require_editable, require_role
from evalplatform.accounts.services.audit import audit
from evalplatform.accounts.services.identities import require_known_issuer
from evalplatform.accounts.services.members import create_user, enrol
from evalplatform.lib.models import validate
from evalplatform_sdk.lib.errors import Conflict, Invalid


@transaction.atomic
def create_machine_account(*, actor: User, project: Project, name: str, role: str) -> Membership:
    require_role(actor, project, RoleName.ADMIN)
    return enrol(actor, project, create_user(name, is_machine=True), role)


@transaction.atomic
def map_client(
    *, actor: User, project: Project, user: User, issuer: str, client_id: str
) -> OidcClient:
    require_role(actor, project, RoleName.ADMIN)
    if not user.is_machine_of(project.pk):
        raise Invalid("A client id maps to a machine account of this project.", field="user_id")
    require_known_issuer(issuer)
    client_id = client_id.strip()
    validate(OidcClient(issuer=issuer, client_id=client_id))
    client, created = OidcClient.objects.get_or_create(
        issuer=issuer,
        client_id=client_id,
        defaults={"project": project, "user": user, "created_by": actor},
    )
    if not created:
        raise Conflict(f"The client id {client_id} is already mapped to a machine account.")
    audit(actor, project.pk, "client.mapped", client, issuer=issuer, user=user.username)
    return client


@transaction.atomic
def unmap_client(*, actor: User, client: OidcClient) -> None:
    require_editable(actor, client)
    audit(actor, client.project_id, "client.unmapped", client, issuer=client.issuer)
    client.delete()
