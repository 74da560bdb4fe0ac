import pytest

from agents.models import LanguageModel
from evalplatform.accounts.models import AuditEvent
from evalplatform_sdk.lib.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotEvaluable,
    NotFound,
    QueueUnavailable,
    Refused,
)
from evalplatform_sdk.lib.limits import LIMITS
from evalplatform_sdk.scoring.options import RunOptions
from evals.cases.services.references import add_transcripts
from evals.cases.services.sets import share_set
from evals.executions.services.launch import launch, replay, score_transcripts
from evals.models import Execution, JobResult, TestCase
from tests.support import jobs
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    LanguageModelFactory,
    RevisionFactory,
    TestCaseFactory,
    TranscriptFactory,
    answered,
    member,
    written,
)
from tests.support.running import drained, start

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

EXACT = RunOptions(functions=["exact_match"])


def queue_is_down(function, args):
    raise QueueUnavailable("Down.")


def test_a_launch_writes_waiting_results_and_wakes_one_worker():
    execution = start(EvalRunFactory(cases=2, repeats=2))
    rows = execution.results.in_order().values_list("case__key", "repeat", "state")
    assert list(rows) == [(f"case-{n}", repeat, "waiting") for n in (0, 1) for repeat in (0, 1)]
    assert (execution.status, execution.partial, len(jobs.pending)) == ("pending", False, 1)


def test_some_of_the_cases_make_a_partial_execution():
    eval_run = EvalRunFactory(cases=3)
    foreign = TestCaseFactory()
    execution = start(eval_run, case_ids=[eval_run.eval_set.cases.first().pk, foreign.pk])
    assert (execution.total_count, execution.partial) == (1, True)


def test_a_key_launches_once_and_only_for_the_same_request():
    eval_run = EvalRunFactory(cases=1)
    assert start(eval_run, idempotency_key="k") == start(eval_run, idempotency_key="k")
    with pytest.raises(Conflict):
        start(eval_run, idempotency_key="k", revision=RevisionFactory(agent=eval_run.agent))
    assert Execution.objects.count() == len(jobs.pending) == 1


def test_a_launch_that_cannot_be_queued_leaves_nothing(settings):
    settings.DISPATCH_BACKEND = f"{__name__}.queue_is_down"
    transcript = TranscriptFactory()
    with pytest.raises(QueueUnavailable):
        replay(
            actor=transcript.created_by,
            revision=transcript.revision,
            transcripts=[transcript],
            options=EXACT,
        )
    for model in (Execution, JobResult, TestCase, AuditEvent):
        assert not model.objects.exists()


def test_what_cannot_be_scored_is_refused_before_anything_is_queued(monkeypatch):
    eval_run = EvalRunFactory()
    with pytest.raises(Refused, match="no case"):
        start(eval_run)
    TestCaseFactory(eval_set=eval_run.eval_set, key="open", case=written(expected=None))
    with pytest.raises(Invalid, match="missing from case open"):
        start(eval_run)
    monkeypatch.setattr(LIMITS, "max_results_per_execution", 5)
    with pytest.raises(Invalid, match="MAX_RESULTS_PER_EXECUTION"):
        start(EvalRunFactory(cases=2, repeats=3))
    assert jobs.pending == []


def test_launching_takes_an_editor_who_sees_the_agent():
    eval_run = EvalRunFactory(cases=1, agent__rights_mode="private")
    with pytest.raises(Forbidden):
        launch(actor=member(eval_run.project, "reviewer"), eval_run=eval_run)
    with pytest.raises(NotFound):
        launch(actor=member(eval_run.project), eval_run=eval_run)
    with pytest.raises(NotFound):
        start(eval_run, revision=AgentFactory(project=eval_run.project).active_revision)


def test_only_the_command_line_launches_what_needs_its_environment():
    eval_run = EvalRunFactory(cases=1)
    LanguageModel.objects.update(api_key_env="MODEL_KEY")
    with pytest.raises(NotEvaluable, match="environment"):
        start(eval_run)


def test_a_replay_needs_a_judge_and_the_first_given_becomes_the_default():
    transcript = TranscriptFactory()
    arguments = {
        "actor": transcript.created_by,
        "revision": transcript.revision,
        "transcripts": [transcript],
    }
    with pytest.raises(Refused, match="default judge"):
        replay(**arguments)
    judge = LanguageModelFactory(project=transcript.project)
    replay(**arguments, judge=judge)
    assert replay(**arguments).judge == judge


def test_an_agent_that_runs_its_own_tools_is_not_replayed_unless_sandboxed():
    transcript = TranscriptFactory()
    service = {"kind": "http", "url": "https://agent.invalid/"}
    arguments = {"actor": transcript.created_by, "transcripts": [transcript], "options": EXACT}
    with pytest.raises(NotEvaluable, match="side effects"):
        replay(revision=RevisionFactory(agent=transcript.agent, content=service), **arguments)
    sandboxed = RevisionFactory(agent=transcript.agent, content=service | {"sandboxed": True})
    assert replay(revision=sandboxed, **arguments).reference_ids == [str(transcript.pk)]


def test_a_case_from_a_private_transcript_stays_private_until_its_set_is_shared():
    eval_run = EvalRunFactory(cases=1, agent__run_visibility="owner_only")
    owner, colleague = eval_run.created_by, member(eval_run.project)
    arguments = {
        "eval_set": eval_run.eval_set,
        "transcripts": [TranscriptFactory(agent=eval_run.agent)],
    }
    with pytest.raises(NotFound):
        add_transcripts(actor=colleague, **arguments)
    add_transcripts(actor=owner, **arguments)
    whole = start(eval_run)
    assert (whole.total_count, JobResult.objects.of(whole, colleague).count()) == (2, 1)
    assert launch(actor=colleague, eval_run=eval_run).partial

    assert share_set(actor=colleague, eval_set=eval_run.eval_set) == 0
    assert share_set(actor=owner, eval_set=eval_run.eval_set) == 1
    assert JobResult.objects.of(whole, colleague).count() == 2


@pytest.mark.django_db(transaction=True)
def test_transcripts_of_an_agent_without_revisions_are_scored_as_they_are():
    agent = AgentFactory(revision=None)
    transcripts = [TranscriptFactory(agent=agent, run=answered(duration_ms=ms)) for ms in (50, 9e6)]
    options = RunOptions(functions=[{"id": "max_latency", "config": {"seconds": 1}}])
    execution = score_transcripts(actor=agent.created_by, transcripts=transcripts, options=options)
    assert (drained(execution).pass_count, execution.fail_count, execution.tokens) == (1, 1, 0)
    agent.refresh_from_db()
    assert agent.active_revision is None
