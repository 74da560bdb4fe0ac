"""What a project may spend on evals in a month, and what it has spent."""

from typing import Annotated, Any

from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictFloat, StrictInt
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.accounts.models import RoleName
from evalplatform.api.bodies import Body
from evalplatform.api.serializers import Output
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.lib.values import Json
from evals.executions.services.budgets import set_monthly_budget
from evals.models import MonthlySpend
from evals.models.spending import this_month


class BudgetBody(Body):
    """Null lifts a limit. The cost is in dollars."""

    max_cost: Annotated[StrictFloat, Field(gt=0)] | None = None
    max_tokens: Annotated[StrictInt, Field(gt=0, le=10**15)] | None = None

    def over(self, max_cost: float | None, max_tokens: int | None) -> Json:
        present = {"max_cost": max_cost, "max_tokens": max_tokens}
        return present | self.given(*present)


class BudgetOutput(Output):
    month = serializers.DateField()
    cost = serializers.FloatField()
    tokens = serializers.IntegerField()
    max_cost = serializers.FloatField(source="project.monthly_max_cost", allow_null=True)
    max_tokens = serializers.IntegerField(source="project.monthly_max_tokens", allow_null=True)


class BudgetViewSet(ProjectViewSet):
    serializer_class = BudgetOutput
    write_role = RoleName.ADMIN
    needs_evals = True
    resource = "project"

    def retrieve(self, request: Request, **path: Any) -> Response:
        """This month's spending, and the monthly limits."""
        month = {"project": self.project, "month": this_month()}
        return self.show(
            self.visible(MonthlySpend).filter(**month).first() or MonthlySpend(**month)
        )

    @extend_schema(request=BudgetBody)
    def update(self, request: Request, **path: Any) -> Response:
        """Set the monthly limits. Executions pause when one is reached."""
        project = self.project
        limits = self.body(BudgetBody).over(project.monthly_max_cost, project.monthly_max_tokens)
        set_monthly_budget(actor=self.actor, project=project, **limits)
        project.refresh_from_db()
        return self.retrieve(request)
