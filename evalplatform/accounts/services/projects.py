"""Makes projects, and the installation's owner."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from evalplatform.accounts.models import Membership, Organization, Project, Role, RoleName, User
from evalplatform.accounts.services.access import lock, require_role
from evalplatform.accounts.services.audit import audit
from evalplatform.accounts.services.members import OWNER_NAME, enrol
from evalplatform.lib.models import validate
from evalplatform_sdk.lib.errors import Forbidden, Invalid

DEFAULT_NAME = "Default"


@transaction.atomic
def ensure_project(organization_name: str = DEFAULT_NAME, name: str = DEFAULT_NAME) -> Project:
    """The named project with its roles, made if it is new. Only the local command line asks."""
    organization, _ = Organization.objects.get_or_create(name=organization_name)
    project, created = Project.objects.get_or_create(organization=organization, name=name)
    if created:
        create_roles(project)
    return project


def organizations_open_to(actor: User) -> QuerySet[Organization]:
    """Where the actor may create a project: wherever they already administer one."""
    if actor.is_machine or actor.token_project_id:
        return Organization.objects.none()
    administered = Project.objects.editable_by(actor)
    return Organization.objects.filter(pk__in=administered.values("organization")).order_by("name")


@transaction.atomic
def create_project(*, actor: User, organization: Organization, name: str) -> Project:
    if not organizations_open_to(actor).contains(organization):
        raise Forbidden(
            "Creating a project takes the admin role in another project of the organization, "
            "and cannot be done with a token that belongs to one project."
        )
    project = Project(organization=organization)
    _name(project, name)
    create_roles(project)
    audit(actor, project.pk, "project.created", project)
    enrol(actor, project, actor, RoleName.ADMIN)
    return project


@transaction.atomic
def rename_project(*, actor: User, project: Project, name: str) -> Project:
    require_role(actor, project, RoleName.ADMIN)
    lock(project)
    before = project.name
    _name(project, name)
    audit(actor, project.pk, "project.renamed", project, before=before)
    return project


def _name(project: Project, name: str) -> None:
    project.name = name.strip()
    validate(project)
    try:
        with transaction.atomic():
            project.save(update_fields=None if project._state.adding else ["name", "updated_at"])
    except IntegrityError:
        message = f"{project.organization} already has a project named {project.name}."
        raise Invalid(message, field="name") from None


def default_project(organization_name: str) -> Project:
    """An organization's first project, whatever it is called by now. Both are made if new."""
    validate(Organization(name=organization_name))
    projects = Project.objects.filter(organization__name=organization_name)
    return projects.order_by("created_at").first() or ensure_project(organization_name)


def create_roles(project: Project) -> None:
    for role in RoleName.values:
        group = Group.objects.create(name=f"role:{project.pk}:{role}")
        Role.objects.create(project=project, name=role, group=group)


def ensure_owner() -> tuple[User, Project]:
    """Who the local command line acts as, and where."""
    memberships = Membership.objects.filter(user__is_superuser=True, user__is_active=True)
    if first := memberships.select_related("user", "project").order_by("created_at").first():
        return first.user, first.project
    with transaction.atomic():
        project = ensure_project()
        rights = {"is_superuser": True, "is_staff": True, "is_active": True}
        owner, _ = User.objects.update_or_create(
            username=OWNER_NAME,
            defaults=rights,
            create_defaults=rights | {"password": make_password(None)},
        )
        Membership.objects.get_or_create(
            project=project, user=owner, defaults={"role": RoleName.ADMIN}
        )
    return owner, project
