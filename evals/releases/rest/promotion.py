"""An agent's promotion rule, how a revision stands under it, and the releases so far."""

from functools import cached_property
from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool, StrictFloat
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent, Revision
from agents.services.revisions import activate_revision
from evalplatform.accounts.models import RoleName
from evalplatform.accounts.services.access import find_all
from evalplatform.api.bodies import Body
from evalplatform.api.serializers import BlankAsNull, Output, RecordOutput, ValueField
from evalplatform.api.views import ProjectViewSet
from evalplatform_sdk.lib.errors import NotFound
from evals.executions.rest.outputs import ExecutionOutput
from evals.models import EvalRun, PromotionRule, Release
from evals.releases.services import promotion, rollbacks
from evals.releases.services.evidence import Evidence
from evals.releases.services.releases import evidence_reader


class PromotionRuleBody(Body):
    eval_run_ids: list[UUID] | None = Field(None, description="Each must pass on the revision.")
    require_ship: StrictBool | None = Field(
        None, description="A check must say `ship`. False unless you say otherwise."
    )
    require_no_worse: StrictBool | None = Field(None, description="True unless you say otherwise.")
    margin_points: StrictFloat | None = Field(None, ge=0, lt=100, description="By default, 5.")


class RunMissingBody(Body):
    allow_side_effects: StrictBool = Field(
        False, description="A check's repeats and reruns may call tools that have side effects."
    )


class ActivationBody(Body):
    override_reason: str = Field("", description="With it, an admin overrides the rule.")


class PromotionRuleOutput(RecordOutput):
    eval_run_ids = serializers.SerializerMethodField(help_text="Those that you may see.")

    class Meta:
        model = PromotionRule
        fields = ["agent_id", "eval_run_ids", *promotion.TERMS, "modified"]

    def get_eval_run_ids(self, rule: PromotionRule) -> list[UUID]:
        return [each.pk for each in promotion.required_by(rule, self.context["view"].actor)]


class AssessmentOutput(Output):
    revision_id = serializers.UUIDField(source="revision.pk")
    is_active = serializers.BooleanField()
    allowed = serializers.BooleanField(help_text="Whether it may be activated with no override.")
    obstacles = serializers.ListField(child=serializers.CharField())
    evidence = ValueField(list[Evidence])


class ShownEvidence(ValueField):
    def get_attribute(self, release: Release) -> Any:
        return self.context["view"].read_evidence(release)


class ReleaseOutput(RecordOutput):
    override_reason = BlankAsNull()
    evidence = ShownEvidence(list[Evidence])

    class Meta:
        model = Release
        fields = [
            *("id", "agent_id", "revision_id", "previous_id", "guarded", "override_reason"),
            *("undoes_id", "evidence", "created", "created_by_user_id"),
        ]


class OfAgent(ProjectViewSet):
    needs_evals = True
    parent_model, parent_kwarg = Agent, "task_agent_id"
    resource = "task_agent"


class PromotionRuleViewSet(OfAgent):
    serializer_class = PromotionRuleOutput
    write_role = RoleName.ADMIN

    def retrieve(self, request: Request, **path: Any) -> Response:
        """What a revision must show before it is activated. 404 if the agent has no rule."""
        if rule := promotion.rule_of(self.parent):
            return self.show(rule)
        raise NotFound("The agent has no promotion rule.")

    @extend_schema(request=PromotionRuleBody)
    def update(self, request: Request, **path: Any) -> Response:
        """Set or change the rule. For admins."""
        terms = self.body(PromotionRuleBody).given()
        if "eval_run_ids" in terms:
            terms["eval_runs"] = find_all(self.visible(EvalRun), terms.pop("eval_run_ids"))
        return self.show(promotion.set_rule(actor=self.actor, agent=self.parent, **terms))

    def destroy(self, request: Request, **path: Any) -> Response:
        """Remove the rule. For admins."""
        promotion.remove_rule(actor=self.actor, agent=self.parent)
        return Response(status=204)


class PromotionViewSet(OfAgent):
    queryset = Revision.objects.select_related("agent")
    serializer_class = AssessmentOutput
    lookup_url_kwarg = "revision_id"
    pagination_class = None

    @action(["GET"], detail=True)
    def promotion(self, request: Request, **path: Any) -> Response:
        """Whether the promotion rule lets this revision be activated now, and why."""
        return self.show(promotion.assess(actor=self.actor, revision=self.get_object()))

    @extend_schema(request=RunMissingBody, responses={201: ExecutionOutput(many=True)})
    @action(["POST"], detail=True, url_path="promotion/run")
    def run_missing(self, request: Request, **path: Any) -> Response:
        """Launch the executions, re-scores or check that the rule still lacks."""
        revision, allowed = self.get_object(), self.body(RunMissingBody).allow_side_effects
        launched = promotion.run_missing(
            actor=self.actor, revision=revision, allow_side_effects=allowed
        )
        return Response(ExecutionOutput(launched, many=True).data, 201)

    @extend_schema(request=ActivationBody, responses={204: None})
    @action(["POST"], detail=True)
    def activate(self, request: Request, **path: Any) -> Response:
        """Make it the active revision. 409, with the reasons, if the rule is not met."""
        revision, reason = self.get_object(), self.body(ActivationBody).override_reason
        activate_revision(actor=self.actor, revision=revision, override_reason=reason)
        return Response(status=204)


class ReleaseViewSet(mixins.ListModelMixin, OfAgent):
    """Each activation, newest first, with the evidence as it stood then."""

    queryset = Release.objects.select_related("created_by")
    serializer_class = ReleaseOutput
    # It is the agent that the actor must be able to change, and the service checks that.
    roles = {"roll_back": RoleName.EDITOR}

    @extend_schema(request=None)
    @action(["POST"], detail=True, url_path="roll-back")
    def roll_back(self, request: Request, **path: Any) -> Response:
        """Go back from this release, which must be the latest, to the revision before it.

        The promotion rule is not asked. Sending it again gives the same answer. 409 if there has
        been another release since, or none before.
        """
        return self.show(rollbacks.roll_back(actor=self.actor, release=self.get_object()))

    @cached_property
    def read_evidence(self) -> Any:
        return evidence_reader(self.actor, self.parent)
