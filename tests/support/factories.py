"""Builds records. Give a factory its parent, and the rest joins the parent's project."""

from uuid import uuid4

import factory
from django.db import transaction
from django.utils import timezone
from factory.django import DjangoModelFactory

from agents.models import Agent, LanguageModel, Revision, Secret, Transcript
from evalplatform.accounts.models import Membership, Organization, Project, User
from evalplatform.accounts.services.projects import create_roles
from evalplatform_sdk.lib.credentials import origin_of
from evalplatform_sdk.runtime.messages import Failure, Message, Run, Usage
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.results import CaseScore, FunctionResult
from evals.engine import states
from evals.engine.items import LeasedResult, Report
from evals.engine.result_writer import save_report
from evals.executions.services.launch import launch
from evals.models import CaseVersion, EvalRun, EvalSet, TestCase
from tests.support import jobs


class UserFactory(DjangoModelFactory):
    class Meta:
        model = User

    username = factory.Sequence(lambda n: f"user-{n}")
    email = factory.LazyAttribute(lambda user: f"{user.username}@example.com")


class OrganizationFactory(DjangoModelFactory):
    class Meta:
        model = Organization

    name = factory.Sequence(lambda n: f"Organization {n}")


class ProjectFactory(DjangoModelFactory):
    class Meta:
        model = Project
        skip_postgeneration_save = True

    organization = factory.SubFactory(OrganizationFactory)
    name = factory.Sequence(lambda n: f"Project {n}")
    with_roles = factory.PostGeneration(lambda project, *_: create_roles(project))


def member(project, role="editor", **fields):
    user = UserFactory(**fields)
    Membership.objects.create(project=project, user=user, role=role)
    return user


class ProjectRecordFactory(DjangoModelFactory):
    class Meta:
        skip_postgeneration_save = True

    project = factory.SubFactory(ProjectFactory)
    created_by = factory.LazyAttribute(lambda record: member(record.project))


class LanguageModelFactory(ProjectRecordFactory):
    class Meta:
        model = LanguageModel

    id = factory.LazyFunction(uuid4)
    name = "echo"
    # Never called. Pass a stand-in's address for a model that answers.
    base_url = "https://model.invalid/v1"
    secret = factory.LazyAttribute(
        lambda model: Secret.objects.create(
            project=model.project, slot=f"model:{model.id}/key", origin=origin_of(model.base_url)
        )
    )


class RevisionFactory(ProjectRecordFactory):
    """A `chat` revision. `spec` adds to its content."""

    class Meta:
        model = Revision
        skip_postgeneration_save = True

    class Params:
        spec = {}
        url = LanguageModelFactory.base_url

    agent = factory.SubFactory("tests.support.factories.AgentFactory", revision=None)
    project = factory.SelfAttribute("agent.project")
    created_by = factory.SelfAttribute("agent.created_by")
    number = factory.LazyAttribute(lambda revision: revision.agent.revisions.count() + 1)
    kind = factory.LazyAttribute(lambda revision: revision.content["kind"])
    digest = factory.Sequence(str)
    llm_model = factory.LazyAttribute(
        lambda r: LanguageModelFactory(project=r.project, created_by=r.created_by, base_url=r.url)
    )

    @factory.lazy_attribute
    def content(self):
        return {"kind": "chat", "model": self.llm_model.endpoint.dump()} | self.spec

    @factory.post_generation
    def activated_if_first(self, *_):
        if self.number == 1:
            self.agent.active_revision = self
            self.agent.save()


class AgentFactory(ProjectRecordFactory):
    """With an active revision: `AgentFactory(revision__url=model_server.url)`."""

    class Meta:
        model = Agent
        skip_postgeneration_save = True

    name = factory.Sequence(lambda n: f"Agent {n}")
    revision = factory.RelatedFactory(RevisionFactory, factory_related_name="agent")


def answered(question="Hello?", answer="Hello.", **fields):
    """A run of one turn."""
    said = Message(role="assistant", content=answer, generated=True)
    measured = {"usage": Usage(input_tokens=10, output_tokens=5), "duration_ms": 100}
    return Run(messages=[Message(role="user", content=question), said], **measured | fields)


class TranscriptFactory(ProjectRecordFactory):
    class Meta:
        model = Transcript

    agent = factory.SubFactory(AgentFactory)
    project = factory.SelfAttribute("agent.project")
    created_by = factory.SelfAttribute("agent.created_by")
    revision = factory.SelfAttribute("agent.active_revision")
    trigger = "api"
    finished_at = factory.LazyFunction(timezone.now)
    run = factory.LazyFunction(answered)

    @classmethod
    def _adjust_kwargs(cls, run, **fields):
        return Transcript.columns(run) | fields


class EvalSetFactory(ProjectRecordFactory):
    class Meta:
        model = EvalSet

    name = factory.Sequence(lambda n: f"Set {n}")


def written(text="Hello?", **fields):
    """A case that an echoing model passes, unless it is given another `expected`."""
    return Case(messages=[Message(role="user", content=text)], **{"expected": text} | fields)


class TestCaseFactory(ProjectRecordFactory):
    __test__ = False

    class Meta:
        model = TestCase

    eval_set = factory.SubFactory(EvalSetFactory)
    project = factory.SelfAttribute("eval_set.project")
    created_by = factory.SelfAttribute("eval_set.created_by")
    position = factory.LazyAttribute(
        lambda case: case.eval_set.cases.count() if case.eval_set else 0
    )
    key = factory.LazyAttribute(lambda case: f"case-{case.position}")
    case = factory.LazyAttribute(lambda case: written(f"Question {case.position}"))

    @classmethod
    @transaction.atomic
    def _create(cls, model, case, **fields):
        test_case = model.objects.create(current_id=uuid4(), **fields)
        CaseVersion.objects.create(
            pk=test_case.current_id, case=test_case, **CaseVersion.columns(case)
        )
        return test_case


class EvalRunFactory(ProjectRecordFactory):
    """`EvalRunFactory(cases=3)` fills its set."""

    class Meta:
        model = EvalRun
        skip_postgeneration_save = True

    name = factory.Sequence(lambda n: f"Eval run {n}")
    agent = factory.SubFactory(
        AgentFactory,
        project=factory.SelfAttribute("..project"),
        created_by=factory.SelfAttribute("..created_by"),
    )
    eval_set = factory.LazyAttribute(
        lambda run: EvalSetFactory(project=run.project, created_by=run.created_by)
    )
    functions = ["exact_match"]

    @factory.post_generation
    def cases(self, _, count):
        TestCaseFactory.create_batch(count or 0, eval_set=self.eval_set)

    @classmethod
    def _generate(cls, strategy, params):
        if agent := params.get("agent"):
            params = {"project": agent.project, "created_by": agent.created_by} | params
        return super()._generate(strategy, params)


def finished(outcomes=("pass", "fail"), eval_run=None, revision=None, **eval_run_fields):
    """A completed execution whose results have these outcomes, in order. No model is called.

    It is launched and saved by the product's own code. An empty set is filled to fit.
    """
    eval_run = eval_run or EvalRunFactory(**eval_run_fields)
    if not eval_run.eval_set.cases.exists():
        TestCaseFactory.create_batch(len(outcomes) // eval_run.repeats, eval_set=eval_run.eval_set)
    execution = launch(actor=eval_run.created_by, eval_run=eval_run, revision=revision)
    jobs.pending[:] = [job for job in jobs.pending if job[1] != (str(execution.pk),)]
    results = execution.results.in_order().select_related("version")
    ended = [_ended(result, outcome) for result, outcome in zip(results, outcomes, strict=True)]
    with transaction.atomic():
        execution.started_at = timezone.now()
        execution.save()
        save_report(execution, Report(ended=ended), {work.id: None for work in ended})
        states.complete_if_done(execution)
    return execution


def _ended(result, outcome):
    case, now = result.version.value, timezone.now()
    question = case.messages[-1].content
    if outcome == "error":
        failure = Failure(kind="agent", message="The model answered with status 500.")
        run = Run(messages=case.messages, failure=failure)
        score = CaseScore(outcome="error", failure=failure)
    else:
        passed = outcome == "pass"
        run = answered(question, question if passed else "Something else.")
        function = FunctionResult(
            id="exact_match",
            name="Exact match",
            key="exact_match",
            score=100 * passed,
            passed=passed,
            reason="It matches." if passed else "It does not match.",
        )
        score = CaseScore(outcome=outcome, score=function.score, functions=[function])
    return LeasedResult(
        result.pk, result.repeat, 0, case, run, score=score, started_at=now, finished_at=now
    )
