import pytest
from django.db.models import Sum

from agents.models import LanguageModel
from agents.services.revisions import activate_revision
from evalplatform.accounts.models import AuditEvent
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.lib.errors import Conflict, Invalid, Refused
from evals.comparisons.services import check_events, checks
from evals.comparisons.services.comparisons import read_side
from evals.comparisons.services.sections import decision_words
from evals.executions.services import budgets, control
from evals.executions.services.launch import launch
from evals.executions.services.listing import newest_first
from evals.executions.services.reruns import rescore
from evals.models import Channel, Check, Delivery, Execution, Schedule
from evals.releases.services.notices import announce_due
from evals.releases.services.rollbacks import roll_back
from tests.support import jobs
from tests.support.api import Api
from tests.support.checking import (
    Desk,
    chat_revisions,
    checked,
    ended,
    recorded,
    service_revisions,
    started,
)
from tests.support.factories import (
    AgentFactory,
    LanguageModelFactory,
    RevisionFactory,
    TestCaseFactory,
    answered,
    written,
)
from tests.support.running import drained, run
from tests.support.scripted import Reply, ScriptedServer, chat_reply, error_reply

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def server(desk):
    with ScriptedServer(desk) as server:
        yield server


@pytest.fixture
def chat(editor, project, server):
    return chat_revisions(editor, project, server)


@pytest.fixture
def service(editor, project, server):
    return service_revisions(editor, project, server)


def run_one_job():
    held, jobs.pending[1:] = jobs.pending[1:], []
    function, args = jobs.pending.pop()
    jobs.import_string(function)(*args)
    jobs.pending.extend(held)


def test_an_unchanged_revision_ships_and_its_baseline_is_paid_for_once(chat, desk):
    assert checked(*chat).decision == "ship"
    again = checked(*chat)
    assert (again.decision, again.figures()["runs"]) == ("ship", 18)
    assert (desk.runs_of("old"), desk.runs_of("new")) == (30, 36)


@pytest.mark.postgres
@pytest.mark.sqlite
def test_a_broken_case_holds_and_a_stumble_is_cleared(chat, desk, editor, project):
    eval_run, revision = chat
    recorded(eval_run)
    Channel.objects.create(
        project=project,
        owner=editor,
        kind="email",
        events=["comparison.worse", "execution.finished"],
    )
    desk.wrong = {("new", "Question 1")}
    desk.script["Question 2"] = [chat_reply("No.")] * 2
    api = Api(editor, project)
    begun = api.post(f"eval-run/{eval_run.pk}/check", {"revision_id": str(revision.pk)}, 201)
    assert (begun["status"], begun["decision"], begun["broken"]) == ("running", None, [])
    jobs.run_all()

    found = api.get(f"check/{begun['id']}")
    assert (found["decision"], found["broken"], found["flaky"]) == ("hold", ["case-1"], ["case-2"])
    assert found["summary"] == "Hold: 1 case that worked is broken: case-1."
    assert found["runs"] == desk.runs_of("new")
    assert found.items() >= Check.objects.get().figures().items()
    assert [each["id"] for each in api.list("check", decision="hold")] == [begun["id"]]
    assert len(newest_first(Execution.objects.all())) == len(api.list("execution")) == 2

    announce_due()
    payload = Delivery.objects.get().payload
    assert payload["type"] == "comparison.worse"
    assert payload["data"]["title"].startswith("Hold: revision 2")
    assert payload["data"]["text"].splitlines()[:2] == [found["summary"], "Broken: Question 1"]


def test_a_thin_baseline_is_completed_and_a_break_is_tried_on_it(chat, desk):
    eval_run, _ = chat
    rescored = rescore(actor=eval_run.created_by, execution=run(eval_run))
    drained(rescored)
    desk.wrong = {("new", "Question 1")}
    assert checked(*chat).failing_on_baseline == []
    assert (desk.asked["old", "Question 0"], desk.asked["old", "Question 1"]) == (5, 8)

    desk.wrong.add(("old", "Question 1"))
    check = checked(*chat)
    assert (check.decision, check.failing_on_baseline) == ("hold", ["case-1"])
    assert "The baseline now fails case-1 too" in check.summary
    assert desk.asked["old", "Question 0"] == 5


def test_new_code_is_never_run_as_its_own_baseline(service, desk):
    eval_run, _ = service
    assert "no earlier runs" in checked(*service).summary
    run(eval_run)
    desk.wrong = {("", "Question 1")}
    check = checked(*service)
    assert (check.decision, check.figures()["unsettled"]) == ("undecided", ["case-1"])
    assert "--record FILE" in check.summary
    assert eval_run.agent.active_revision.executions.count() == 1


def test_nightly_runs_after_a_deploy_do_not_replace_the_old_codes_baseline(service, desk):
    eval_run, older = service
    recorded(eval_run)
    revision = RevisionFactory(agent=older.agent, content=older.content, llm_model=None)
    desk.wrong = {("", "Question 1")}
    recorded(eval_run)
    assert checked(eval_run, revision).figures()["broken"] == ["case-1"]


def test_runs_that_may_be_the_new_codes_ship_nothing_unless_they_are_named(service, desk):
    desk.wrong = {("", "Question 1")}
    later = recorded(service[0])
    check = checked(*service)
    assert check.decision == "undecided"
    assert "while the old code answers, and then add a revision" in check.summary
    assert checked(*service, baseline=later).decision == "ship"

    eval_run, older = service
    revision = RevisionFactory(agent=older.agent, content=older.content, llm_model=None)
    drained(rescore(actor=eval_run.created_by, execution=later))
    assert checked(eval_run, revision).decision == "ship"


def test_two_specs_at_one_address_run_the_same_code(service):
    plan = recorded(service[0]).plan
    agent = plan.agent.model_copy(update={"sandboxed": True})
    assert plan.runs_same_code(plan.model_copy(update={"agent": agent, "directory": "suites"}))


def test_a_case_without_an_id_is_named_by_its_input(chat, desk):
    TestCaseFactory(eval_set=chat[0].eval_set, key="0123456789ab", case=written("Refund me"))
    desk.wrong = {("new", "Refund me"), ("new", "Question 1")}
    check = checked(*chat)
    assert check.summary.startswith("Hold: 2 cases that worked are broken: “Refund me”, case-1.")
    assert check.figures()["broken"] == ["0123456789ab", "case-1"]
    assert decision_words(check)[0] == "Hold: 2 cases that worked are broken"


def test_a_file_is_enough_and_new_and_edited_cases_are_only_listed(service, desk, editor, project):
    eval_run, revision = service
    api, baseline = Api(editor, project), recorded(eval_run)
    file = api.get(f"execution/{baseline.pk}/outcomes")
    control.delete_execution(actor=editor, execution=baseline)
    for result in file["results"]:
        result["fingerprint"] += "x" * (result["key"] == "case-0")
    TestCaseFactory(eval_set=eval_run.eval_set)
    desk.wrong = {("", f"Question {n}") for n in (0, 1, 6)}
    body = {"revision_id": str(revision.pk), "baseline": file}
    [warning] = api.post(f"eval-run/{eval_run.pk}/check", body)["warnings"]
    assert "repeats any side effects" in warning
    figures = ended(Check.objects.get()).figures()
    lists = [figures[name] for name in ("broken", "edited", "added")]
    assert lists == [["case-1"], ["case-0"], ["case-6"]]


def test_a_baseline_that_could_hide_a_break_never_ships(service, editor):
    eval_run, _ = service
    some = eval_run.eval_set.cases.values_list("pk", flat=True)[:4]
    assert checked(*service, baseline=run(eval_run, case_ids=some)).decision == "undecided"

    cancelled = control.cancel(actor=editor, execution=launch(actor=editor, eval_run=eval_run))
    with pytest.raises(Conflict, match="was cancelled"):
        started(*service, baseline=cancelled)

    baseline = recorded(eval_run)
    eval_run.functions = ["contains"]
    eval_run.save()
    for named in (baseline, read_side(actor=editor, execution=baseline)):
        with pytest.raises(Refused, match="different functions"):
            started(*service, baseline=named)
    assert checked(*service).decision == "undecided"


def test_the_first_case_with_functions_of_its_own_leaves_the_baseline_usable(chat, desk):
    eval_run, _ = chat
    eval_run.require_all = True
    eval_run.save()
    baseline = recorded(eval_run)
    own = written("Question 6", functions=[{"id": "contains"}])
    TestCaseFactory(eval_set=eval_run.eval_set, case=own)
    assert checked(*chat, baseline=baseline).decision == checked(*chat).decision == "ship"
    assert desk.runs_of("old") == 30


def test_a_ship_says_so_while_its_revision_is_rolled_back(chat, editor, client):
    _, revision = chat
    checked(*chat)
    client.force_login(editor)

    def is_told():
        return "rolled back</a>" in client.get(revision.get_absolute_url()).text

    activate_revision(actor=editor, revision=revision)
    roll_back(actor=editor, release=revision.agent.releases.latest("created_at"))
    assert is_told()
    activate_revision(actor=editor, revision=revision)
    assert not is_told()


def test_another_judge_of_the_same_name_gives_no_baseline(service, editor, project):
    eval_run, revision = service
    eval_run.functions = [{"id": "llm_as_judge", "config": {"prompt": "Is it kind?"}}]

    def runs_found():
        return checks.forecast_check(
            actor=editor, eval_run=eval_run, revision=revision
        ).baseline_runs

    with ScriptedServer(chat_reply('{"reason": "It is.", "score": 100}')) as judge:
        first, second = LanguageModelFactory.create_batch(
            2, project=project, created_by=editor, base_url=judge.base_url
        )
        eval_run.judge = first
        eval_run.save()
        baseline = recorded(eval_run)
        assert (runs_found(), checked(*service).baseline) == (5, baseline)
        eval_run.judge = second
        eval_run.save()
        assert (runs_found(), checked(*service).decision) == (0, "undecided")


def test_a_rescore_puts_no_old_answers_ahead_of_newer_ones(chat, desk, editor):
    eval_run, _ = chat
    desk.wrong = {("old", "Question 1")}
    before = recorded(eval_run)
    desk.wrong = {("new", "Question 1")}
    recorded(eval_run)
    drained(rescore(actor=editor, execution=before))
    assert checked(*chat).figures()["broken"] == ["case-1"]


def test_errors_are_retried_and_never_cleared_as_passes(chat, desk):
    recorded(chat[0])
    desk.script["Question 1"] = [Reply({"choices": []})] * 3
    mended = checked(*chat)
    assert (mended.decision, mended.candidate.error_count) == ("ship", 0)

    desk.script["Question 1"] = [Reply({"choices": []})] * 200
    check = checked(*chat)
    assert (check.decision, check.figures()["unsettled"]) == ("undecided", ["case-1"])


def test_a_halted_check_is_undecided_until_it_is_resumed(chat, desk, server, editor):
    recorded(chat[0])
    server.handler = error_reply(401, "Wrong key")
    check = checked(*chat)
    assert (check.status, check.decision) == ("stopped", "undecided")
    assert "Wrong key" in check.summary
    server.handler = desk
    assert ended(checks.resume_check(actor=editor, check=check)).decision == "ship"


@pytest.mark.parametrize("jobs_first", [0, 1])
def test_a_cancelled_check_goes_on_where_it_stopped(chat, desk, editor, project, jobs_first):
    recorded(chat[0])
    desk.wrong = {("new", "Question 1")}
    api, check = Api(editor, project), started(*chat)
    for _ in range(jobs_first):
        run_one_job()
    # The first runs alone show that the set passes less often.
    assert api.post(f"check/{check.pk}/cancel")["decision"] == ["undecided", "hold"][jobs_first]
    assert ended(check).status == "stopped"
    assert api.post(f"check/{check.pk}/resume")["decision"] is None
    assert ended(check).figures()["broken"] == ["case-1"]
    assert check.figures()["runs"] == desk.runs_of("new")
    api.post(f"check/{check.pk}/resume", expect=409)


def test_the_sweep_takes_each_lost_step_once(chat, desk, settings):
    recorded(chat[0])
    desk.wrong = {("new", "Question 1")}
    settings.LISTENERS = settings.LISTENERS | {"execution_ended": []}
    check = checked(*chat)
    assert (check.decision, check.reruns.count()) == ("", 0)
    check_events.sweep()
    check_events.sweep()
    checks.advance(check.pk)
    assert check.reruns.count() == 1
    assert checks.run_to_end(check, drained).decision == "hold"


def test_a_restore_stops_a_check_before_its_next_rerun(chat, settings):
    settings.LISTENERS = settings.LISTENERS | {"execution_ended": []}
    check = checked(*chat)
    assert "1" in check_events.stop_restored()
    check_events.sweep()
    assert (ended(check).status, check.reruns.count()) == ("stopped", 0)


@pytest.mark.parametrize(("spent", "a_call"), [("tokens", 15), ("cost", 1)])
def test_one_budget_covers_all_of_a_checks_executions(editor, project, server, desk, spent, a_call):
    eval_run, revision = chat_revisions(editor, project, server, concurrency=1)
    LanguageModel.objects.update(prices={"input": 50_000, "output": 100_000})
    revision.llm_model.refresh_from_db()
    recorded(eval_run)
    setattr(eval_run, f"max_{spent}", 21 * a_call)
    eval_run.save()
    desk.wrong = {("new", "Question 1")}
    check = checked(eval_run, revision)
    assert (check.status, check.decision) == ("paused", "")
    assert "spent its budget" in check.summary
    assert check.executions.aggregate(all=Sum(spent))["all"] == 21 * a_call
    caps = {"max_cost": None, "max_tokens": None, f"max_{spent}": 10_000}
    budgets.set_budget(actor=editor, execution=check.current, **caps)
    assert ended(check).decision == "hold"


def test_stopping_early_skips_the_reruns_of_a_sure_hold(chat, desk):
    recorded(chat[0])
    desk.wrong = {("new", f"Question {n}") for n in range(3)}
    check = checked(*chat, stop_early=True)
    assert (check.decision, desk.runs_of("new")) == ("hold", 18)
    assert "saved the reruns of 3 suspects" in check.summary


def test_an_accepted_break_is_recorded_and_decided_again(chat, desk, editor, project):
    desk.wrong = {("new", "Question 1")}
    api, check = Api(editor, project), checked(*chat)
    path, asked = f"check/{check.pk}/accept", desk.asked.total()
    api.post(path, {"case": "case-0", "reason": "It works."}, 422)
    api.post(path, {"case": "case-1", "reason": " "}, 422)
    for reason in ("New policy.", "A second click."):
        found = api.post(path, {"case": "case-1", "reason": reason})
    assert (found["decision"], found["accepted"]) == ("ship", ["case-1"])
    assert [each["reason"] for each in found["accepted_breaks"]] == ["New policy."]
    assert AuditEvent.objects.get(action="check.break_accepted").created_by == editor
    assert desk.asked.total() == asked

    assert checked(*chat, accept=["case-1"]).decision == "ship"
    with pytest.raises(Invalid, match="no case 'typo'"):
        started(*chat, accept=["typo"])
    assert Check.objects.count() == 2


def test_a_tool_with_side_effects_needs_consent_before_any_call(
    editor, project, server, desk, client
):
    spec = {"tools": [{"name": "refund", "url": f"{server.url}/refund"}]}
    eval_run, revision = chat_revisions(editor, project, server, spec=spec)
    with pytest.raises(Refused, match="side effects: refund"):
        started(eval_run, revision)
    with pytest.raises(Refused, match="side effects: refund"):
        recorded(eval_run)
    api = Api(editor, project)
    api.post(
        "schedule", {"eval_run_id": str(eval_run.pk), "cron": "0 3 * * *", "runs_check": True}, 400
    )
    forecast = checks.forecast_check(actor=editor, eval_run=eval_run, revision=revision)
    assert (forecast.unsafe_tools, forecast.first.results) == (["refund"], 18)
    assert not Execution.objects.exists()

    desk.wrong = {("new", "Question 1")}
    pair = {"baseline": run(eval_run).pk, "candidate": run(eval_run, revision=revision).pk}
    api.post("recheck", {f"{side}_id": str(pk) for side, pk in pair.items()}, 400)
    client.force_login(editor)
    assert "may really call" in client.post("/compare/recheck", pair).text
    assert Execution.objects.count() == 2
    client.post("/compare/recheck", pair | {"allow_side_effects": "on"})
    assert Execution.objects.count() == 4
    assert checked(eval_run, revision, allow_side_effects=True).decision == "hold"


def test_a_service_that_reports_tool_calls_is_rerun_only_with_consent(
    editor, project, server, desk
):
    eval_run, revision = service_revisions(editor, project, server, tool_calls="calls")
    recorded(eval_run)
    refunded = chat_reply("No.").body | {"calls": [{"name": "refund", "arguments": {}}]}
    desk.script["Question 1"] = [refunded] * 100
    check = checked(eval_run, revision)
    assert (check.status, desk.asked["", "Question 1"]) == ("stopped", 5 + 3)
    assert "side effects: refund" in check.summary
    checks.resume_check(actor=editor, check=check, allow_side_effects=True)
    assert ended(check).figures()["broken"] == ["case-1"]


def test_a_schedule_keeps_holding_the_active_revision_while_it_is_broken(
    service, desk, editor, project
):
    api, eval_run = Api(editor, project), service[0]
    body = {"eval_run_id": str(eval_run.pk), "cron": "0 3 * * *", "runs_check": True}
    schedule = api.post("schedule", body)["id"]

    def tonight():
        return ended(
            Check.objects.get(pk=api.post(f"schedule/{schedule}/run")["check_id"])
        ).decision

    assert [tonight(), tonight()] == ["undecided", "ship"]
    desk.wrong = {("", "Question 1")}
    assert [tonight(), tonight(), tonight()] == ["hold"] * 3

    api.post(f"schedule/{schedule}/run")
    run_one_job()
    assert Schedule.objects.get().ticks.running().count() == 1


def test_a_revision_that_was_just_activated_is_checked_against_the_one_it_replaced(
    chat, desk, editor
):
    eval_run, revision = chat
    replaced = eval_run.agent.active_revision
    activate_revision(actor=editor, revision=revision)
    desk.wrong = {("new", "Question 1")}
    for _ in range(2):
        check = checked(*chat)
        assert (check.figures()["broken"], check.baseline_revision) == (["case-1"], replaced)


def test_hidden_cases_never_ship_and_hide_the_check_that_names_them(chat, editor, admin, project):
    eval_run, revision = chat
    private = AgentFactory(project=project, created_by=admin, rights_mode="private")
    TestCaseFactory(
        eval_set=eval_run.eval_set,
        case=written("Secret"),
        source_agent=private,
        source_owner=admin,
        created_by=admin,
    )
    own = checked(*chat)
    assert (own.decision, checks.latest_check(editor, revision)) == ("undecided", own)
    assert "may not see them" in own.summary
    assert checked(*chat, actor=admin).decision == "ship"
    assert list(Check.objects.visible_to(editor)) == [own]
    assert checks.latest_check(editor, revision) is None


def test_a_checks_reruns_are_deleted_only_with_its_first_runs(chat, desk, editor):
    baseline = recorded(chat[0])
    desk.wrong = {("new", "Question 1")}
    check = checked(*chat)
    with pytest.raises(Conflict, match="belongs to"):
        control.delete_execution(actor=editor, execution=check.reruns.first().execution)
    control.delete_execution(actor=editor, execution=check.candidate)
    assert (list(Execution.objects.all()), Check.objects.count()) == ([baseline], 0)


def test_a_sent_suite_is_recorded_and_checked_once_for_a_key(admin, project, server, desk):
    api, model = Api(admin, project), {"base_url": server.base_url, "name": "desk"}

    def suite(instruction, **agent):
        said = [{"role": "user", "content": "Hi"}]
        cases = [{"key": "hi", "messages": said, "expected": "Hi"}]
        agent = agent or {"kind": "chat", "model": model, "instruction": instruction}
        return {
            "name": "Desk",
            "agent_name": "desk",
            "agent": agent,
            "cases": cases,
            "functions": [{"id": "exact_match"}],
        }

    body, key = {"suite": suite("old")}, {"Idempotency-Key": "record"}
    baseline, again = (api.post("check/record", body, headers=key) for _ in range(2))
    assert baseline["id"] == again["id"]
    jobs.run_all()
    desk.wrong = {("new", "Hi")}
    body, key = {"suite": suite("new"), "baseline": baseline["id"]}, {"Idempotency-Key": "once"}
    assert len({api.post("check", body, headers=key)["id"] for _ in range(2)}) == 1
    api.post("check", body | {"stop_early": True}, 409, headers=key)
    assert ended(Check.objects.get()).figures()["broken"] == ["hi"]


def test_recorded_answers_are_never_rerun_to_settle_a_suspect(editor, project):
    def suite(wrong, repeats):
        texts = "abcdef"
        answers = {t: [answered(t, "No." if t == wrong else t)] * repeats for t in texts}
        return Suite.parse(
            {
                "name": "Desk",
                "agent_name": "desk",
                "agent": {"kind": "recorded"},
                "cases": [written(text, key=text) for text in texts],
                "functions": [{"id": "exact_match"}],
                "answers": answers,
            }
        )

    drained(checks.record_baseline(actor=editor, project=project, source=suite("", 5)))
    check = ended(checks.check_suite(actor=editor, project=project, suite=suite("b", 1)))
    assert (check.decision, check.figures()["unsettled"]) == ("undecided", ["b"])
    assert "Recorded answers cannot be run again" in check.summary
    accepted = checks.accept_break(actor=editor, check=check, case="b", reason="Intended.")
    assert accepted.decision == "ship"
