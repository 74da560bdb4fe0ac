"""Seeded random projects, in which the querysets must agree with the plain model for everyone."""

import random

import pytest

from agents.models import Agent, Revision, Transcript
from agents.models.agents import RunVisibility
from evalplatform.accounts.models import Membership, RightsMode, RoleName
from evalplatform.accounts.services.sharing import Grants, share
from evalplatform.accounts.services.teams import create_team
from evals.cases.services.references import add_transcripts
from evals.models import EvalRun, Execution, JobResult, TestCase
from tests.support import access_model as model
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    EvalSetFactory,
    ProjectFactory,
    TestCaseFactory,
    TranscriptFactory,
    member,
)

TEAMS = ("Support", "Sales")
NEED_THE_ENTITLEMENT = (EvalRun, Execution, JobResult, TestCase)


class World:
    """Builds each record twice. `rows` holds the stored one, by its twin in the model."""

    def __init__(self, seed, project, admin):
        self.random, self.project, self.admin = random.Random(seed), project, admin
        self.rows = {}
        self.people = [self.person(role) for role in [*RoleName.values, "editor", "editor", None]]
        self.teams = {name: self.team(name) for name in TEAMS}
        self.roles = {role.name: role for role in project.roles.all()}
        self.eval_set = EvalSetFactory(project=project, created_by=admin)

        agents = [self.agent(mode) for mode in RightsMode.values]
        eval_runs = [self.eval_run(mode, self.random.choice(agents)) for mode in RightsMode.values]
        cases = [self.written_case(), *(self.case_from(self.transcript(a)) for a in agents)]
        for agent, eval_run in zip(agents, eval_runs, strict=True):
            self.result(self.execution(agent, None), self.random.choice(cases))
            self.result(self.execution(agent, eval_run), self.random.choice(cases))

    def keep(self, twin, row):
        self.rows[twin] = row
        return twin

    def person(self, role):
        teams = frozenset(name for name in TEAMS if self.random.random() < 0.4)
        # A role elsewhere must count for nothing here.
        user = member(ProjectFactory(), self.random.choice(RoleName.values))
        Membership.objects.create(project=self.project, user=user, role=role or "editor")
        return self.keep(model.Person(role, self.random.random() < 0.85, teams), user)

    def team(self, name):
        members = [self.rows[person] for person in self.people if name in person.teams]
        return create_team(actor=self.admin, project=self.project, name=name, members=members)

    def someone(self):
        person = self.random.choice(self.people)
        return person, {"project": self.project, "created_by": self.rows[person]}

    def shared(self, creator, mode, row, **fields):
        rows = {"users": self.rows, "roles": self.roles, "teams": self.teams}
        holders = {"users": self.people, "roles": RoleName.values, "teams": TEAMS}
        grants = {
            kind: {
                h: self.random.choice(["read", "write"]) for h in some if self.random.random() < 0.5
            }
            for kind, some in holders.items()
        }
        by_id = {k: {rows[k][h].pk: rights for h, rights in g.items()} for k, g in grants.items()}
        share(actor=self.admin, record=row, rights_mode=mode, grants=Grants(**by_id))
        return self.keep(model.Shared(creator, mode, grants, **fields), row)

    def agent(self, mode):
        creator, made = self.someone()
        runs = {"run_visibility": self.random.choice(RunVisibility.values)}
        return self.shared(creator, mode, AgentFactory(**made, **runs), **runs)

    def eval_run(self, mode, agent):
        creator, made = self.someone()
        row = EvalRunFactory(**made, agent=self.rows[agent], eval_set=self.eval_set)
        return self.shared(creator, mode, row)

    def transcript(self, agent):
        maker, made = self.someone()
        return self.keep(model.Run(maker, agent), TranscriptFactory(**made, agent=self.rows[agent]))

    def written_case(self):
        return self.keep(model.Case(None), TestCaseFactory(eval_set=self.eval_set))

    def case_from(self, transcript):
        source = self.rows[transcript]
        add_transcripts(actor=self.admin, eval_set=self.eval_set, transcripts=[source])
        row = self.eval_set.cases.get(source_transcript_id=source.pk)
        return self.keep(model.Case(transcript), row)

    def execution(self, agent, eval_run):
        maker, made = self.someone()
        row = Execution.objects.create(
            **made,
            agent=self.rows[agent],
            revision=self.rows[agent].active_revision,
            eval_run=self.rows.get(eval_run),
            frozen_plan={},
        )
        return self.keep(model.Run(maker, agent, eval_run), row)

    def result(self, execution, case):
        run, stored = self.rows[execution], self.rows[case]
        transcript = TranscriptFactory(agent=run.agent, trigger="eval", created_by=run.created_by)
        row = JobResult.objects.create(
            execution=run, case=stored, version=stored.current, position=0, transcript=transcript
        )
        self.keep(model.Result(execution, case), row)
        self.keep(model.Result(execution, case), transcript)

    def settle(self):
        """Deactivate and remove people only now, so that their records and grants are left over."""
        for person in self.people:
            user = self.rows[person]
            user.is_active = person.active
            user.save()
            if person.role is None:
                user.memberships.filter(project=self.project).delete()

    def expected(self, kind, rule, person, entitled):
        if not entitled and kind in NEED_THE_ENTITLEMENT:
            return set()
        # The transcripts that evals wrote are hidden with their results.
        hidden = () if entitled else model.Result
        return {
            row
            for twin, row in self.rows.items()
            if isinstance(row, kind)
            and not isinstance(twin, hidden)
            and getattr(twin, rule)(person)
        }


RULES = [
    ("visible_to", "seen_by", (Agent, Transcript, *NEED_THE_ENTITLEMENT)),
    ("editable_by", "changed_by", (Agent, EvalRun, Execution)),
    ("managed_by", "managed_by", (Agent, EvalRun)),
]


@pytest.mark.postgres
@pytest.mark.parametrize("seed", range(6))
def test_the_querysets_agree_with_the_plain_model(seed, project, admin):
    world = World(seed, project, admin)
    world.settle()
    entitled = project.organization.evals_enabled = seed != 5
    project.organization.save()
    for person in world.people:
        user = world.rows[person].remember_roles()
        for method, rule, kinds in RULES:
            for kind in kinds:
                found = list(getattr(kind.objects, method)(user))
                expected = world.expected(kind, rule, person, entitled)
                assert (set(found), len(found)) == (expected, len(expected)), (kind, method, person)
        revised = {revision.agent for revision in Revision.objects.visible_to(user)}
        assert revised == world.expected(Agent, "seen_by", person, entitled)


def test_the_deepest_rule_still_fits_in_a_subquery(editor, project):
    Membership.objects.create(project=ProjectFactory(), user=editor, role="admin")
    transcript = TranscriptFactory(agent__project=project)
    seen = Transcript.objects.visible_to(editor)
    assert Agent.objects.visible_to(editor).get(transcripts__in=seen) == transcript.agent
