from evalplatform.accounts.models.asking import Listing, rows_for
from evalplatform.accounts.models.audit import AuditEvent
from evalplatform.accounts.models.credentials import ApiToken, Attempt, Invitation, SignInLink
from evalplatform.accounts.models.identities import Identity, OidcClient
from evalplatform.accounts.models.members import Membership, Role, Team
from evalplatform.accounts.models.nesting import ids_under
from evalplatform.accounts.models.roles import RoleName
from evalplatform.accounts.models.scoping import ProjectRecord, ScopedQuerySet
from evalplatform.accounts.models.sharing import RightsMode, Shared, SharedQuerySet
from evalplatform.accounts.models.tenancy import Organization, Project
from evalplatform.accounts.models.users import User

__all__ = [
    "ApiToken",
    "Attempt",
    "AuditEvent",
    "Identity",
    "Invitation",
    "Listing",
    "Membership",
    "OidcClient",
    "Organization",
    "Project",
    "ProjectRecord",
    "RightsMode",
    "Role",
    "RoleName",
    "ScopedQuerySet",
    "Shared",
    "SharedQuerySet",
    "SignInLink",
    "Team",
    "User",
    "ids_under",
    "rows_for",
]
