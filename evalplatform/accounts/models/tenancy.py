from typing import Self

from django.core.validators import MinValueValidator
from django.db import models

from evalplatform.accounts.models.roles import RoleName
from evalplatform.accounts.models.users import User
from evalplatform.lib.fields import CharField
from evalplatform.lib.models import Record


class OrganizationQuerySet(models.QuerySet["Organization"]):
    def visible_to(self, actor: User) -> Self:
        return self.filter(pk__in=Project.objects.visible_to(actor).values("organization"))

    def editable_by(self, actor: User) -> Self:
        return self.visible_to(actor) if actor.is_superuser else self.none()


class Organization(Record):
    name = CharField(max_length=255, unique=True)
    contact_email = models.EmailField(blank=True)
    evals_enabled = models.BooleanField("evals entitlement", default=True)

    objects = OrganizationQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


class ProjectQuerySet(models.QuerySet["Project"]):
    def visible_to(self, actor: User) -> Self:
        return self.filter(pk__in=actor.project_roles.projects())

    def editable_by(self, actor: User) -> Self:
        return self.filter(pk__in=actor.project_roles.projects(RoleName.ADMIN))


class Project(Record):
    organization = models.ForeignKey(Organization, models.PROTECT, related_name="projects")
    name = CharField(max_length=255)
    queue_paused = models.BooleanField(default=False)
    monthly_max_cost = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0)])
    monthly_max_tokens = models.PositiveBigIntegerField(null=True, blank=True)

    objects = ProjectQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["organization", "name"], name="project_name_once")
        ]

    def __str__(self) -> str:
        return self.name

    def lock(self) -> None:
        """Make others who look a name up and then create it wait for this transaction."""
        list(Project.objects.select_for_update(no_key=True).filter(pk=self.pk).values("pk"))
