"""A promotion rule that asks for `ship`, with checks that run on the engine."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from agents.services.revisions import activate_revision, add_revision, draft_of
from evalplatform_sdk.lib.errors import Conflict, DomainError
from evals.cases.services.batches import save_cases
from evals.cases.services.cases import update_case
from evals.comparisons.services import checks
from evals.comparisons.services.holds import standing_holds
from evals.executions.services import control
from evals.executions.services.launch import launch
from evals.executions.services.reruns import rescore
from evals.models import Check, Execution, PromotionRule
from evals.releases.services import promotion
from evals.releases.services.evidence import Assessor
from tests.support import jobs
from tests.support.api import Api
from tests.support.checking import Desk, chat_revisions, checked, service_revisions, started
from tests.support.factories import finished, written
from tests.support.pages import words
from tests.support.releasing import answer
from tests.support.scripted import ScriptedServer, chat_reply
from tests.support.sessions import signed_in

pytestmark = pytest.mark.django_db(transaction=True)

BREAK = ("new", "Question 0")
GOOD, ONE_BROKEN = ["pass"] * 6, ["fail"] + ["pass"] * 5


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def server(desk):
    with ScriptedServer(desk) as server:
        yield server


def ruled(admin, eval_run, revision):
    terms = {"require_ship": True, "require_no_worse": False}
    promotion.set_rule(actor=admin, agent=revision.agent, eval_runs=[eval_run], **terms)
    return eval_run, revision


@pytest.fixture
def chat(admin, editor, project, server):
    return ruled(admin, *chat_revisions(editor, project, server))


def evidence(revision):
    [found] = promotion.assess(actor=revision.created_by, revision=revision).evidence
    return found


def test_the_form_asks_for_ship_by_default_and_rest_does_not(admin, project, eval_run):
    client, path = signed_in(admin), f"/agents/{eval_run.agent_id}/promotion-rule"
    form = client.get(path).context["form"]
    assert (form["require_ship"].value(), bool(form["require_no_worse"].value())) == (True, False)
    body = {"eval_run_ids": [str(eval_run.pk)]}
    rule = Api(admin, project).post(f"task-agent/{eval_run.agent_id}/promotion-rule", body)
    assert (rule["require_ship"], rule["require_no_worse"]) == (False, True)
    assert not client.get(path).context["form"]["require_ship"].value()
    client.post(path, {"eval_runs": eval_run.pk, "require_ship": "on", "margin_points": 5})
    assert PromotionRule.objects.values_list("require_ship", "require_no_worse").get() == (1, 0)


def test_run_what_is_missing_starts_the_check_and_six_cases_are_enough(api, editor, chat):
    _, revision = chat
    path = f"task-agent/{revision.agent_id}/revision/{revision.pk}/promotion/run"
    [first_runs] = api.post(path)
    assert str(Check.objects.get().candidate_id) == first_runs["id"]
    api.post(path, expect=409)
    jobs.run_all()
    activate_revision(actor=editor, revision=revision)
    [kept] = api.list(f"task-agent/{revision.agent_id}/release")[0]["evidence"]
    assert (kept["decision"], kept["check_id"]) == ("ship", str(Check.objects.get().pk))


def test_run_what_is_missing_asks_before_side_effects(admin, api, editor, project, server):
    spec = {"tools": [{"name": "refund", "url": f"{server.url}/refund"}]}
    _, revision = ruled(admin, *chat_revisions(editor, project, server, spec=spec))
    asked = signed_in(editor).post(f"/revisions/{revision.pk}/run-missing")
    assert (asked.url, Execution.objects.count()) == (f"/revisions/{revision.pk}/check", 0)
    path = f"task-agent/{revision.agent_id}/revision/{revision.pk}/promotion/run"
    assert "refund" in api.send("POST", path, {}).text
    api.post(path, {"allow_side_effects": True})
    assert Check.objects.get().allow_side_effects


def test_a_hold_stands_until_its_break_is_accepted(editor, chat, desk):
    _, revision = chat
    desk.wrong.add(BREAK)
    hold = checked(*chat)
    desk.wrong.clear()
    ship = checked(*chat)
    assert (hold.decision, ship.decision) == ("hold", "ship")
    for execution in hold.executions:
        with pytest.raises(Conflict, match=r"evidence|belongs to Check"):
            control.delete_execution(actor=editor, execution=execution)
    with pytest.raises(Conflict, match="says hold: 1 case"):
        activate_revision(actor=editor, revision=revision)
    for path in ("/releases", f"/agents/{revision.agent_id}/releases"):
        assert "Hold" in words(signed_in(editor).get(path))
    openers = ["/", *(each.get_absolute_url() for each in (revision, revision.agent, chat[0]))]
    for path in openers:
        assert "Hold: 1 case" in words(signed_in(editor).get(path)), path
    assert "An earlier check" in words(signed_in(editor).get(ship.get_absolute_url()))

    checks.accept_break(actor=editor, check=hold, case="case-0", reason="The policy changed.")
    found = evidence(revision)
    assert (found.obstacle, found.changes) == ("", [f"{editor} accepted 1 break."])
    assert "Hold" not in words(signed_in(editor).get("/"))


def test_a_hold_ends_on_home_as_in_the_rule_once_its_case_is_rewritten(editor, chat, desk):
    eval_run, revision = chat
    desk.wrong.add(BREAK)
    checked(*chat)
    broken = eval_run.eval_set.cases.get(key="case-0")
    update_case(actor=editor, test_case=broken, case=written("New", expected="New"))
    checked(*chat)
    assert evidence(revision).obstacle == ""
    assert "Hold: 1 case" not in words(signed_in(editor).get("/"))


def test_a_hold_for_the_whole_set_outlasts_a_new_case_but_not_an_edited_one(editor, chat, desk):
    eval_run, revision = chat
    for _ in range(5):
        finished(GOOD, eval_run)
    desk.script = {f"Question {n}": [chat_reply("No.")] for n in range(6)}
    hold = checked(*chat)
    assert (hold.decision, hold.report["broken"]) == ("hold", [])

    save_cases(actor=editor, eval_set=eval_run.eval_set, cases=[written(key="added")])
    lucky = checked(*chat)
    assert (lucky.decision, standing_holds([lucky.pk])) == ("ship", {lucky.pk: hold.pk})
    assert "says hold, for the set as a whole" in evidence(revision).obstacle

    first = eval_run.eval_set.cases.get(key="case-0")
    update_case(actor=editor, test_case=first, case=written("New"))
    assert standing_holds([checked(*chat).pk]) == {}
    assert evidence(revision).check_id != hold.pk


def test_rewording_a_broken_case_ships_only_once_it_is_accepted(editor, chat, desk):
    eval_run, revision = chat
    finished(GOOD, eval_run)
    desk.wrong.add(BREAK)
    reworded = written("Question 0", expected=["Question 0", "Question nought"])
    update_case(actor=editor, test_case=eval_run.eval_set.cases.get(key="case-0"), case=reworded)
    check = checked(*chat)
    assert (check.decision, check.report["unsettled"]) == ("undecided", ["case-0"])
    assert "did not say ship" in evidence(revision).obstacle
    assert "Accept this change" in words(signed_in(editor).get(check.get_absolute_url()))
    checks.accept_break(actor=editor, check=check, case="case-0", reason="It is harder now.")
    assert (check.decision, evidence(revision).obstacle) == ("ship", "")


@pytest.mark.parametrize("require_ship", [True, False])
def test_saving_a_failed_revision_again_is_no_fresh_start(require_ship, admin, editor, chat, desk):
    eval_run, revision = chat
    promotion.set_rule(actor=admin, agent=revision.agent, require_ship=require_ship)
    draft = draft_of(revision)
    failed, copy, relabelled = (
        add_revision(actor=editor, agent=revision.agent, draft=replace(draft, label=label))
        for label in ("a", "a", "b")
    )
    desk.wrong = {BREAK} if require_ship else {("new", f"Question {n}") for n in range(6)}
    checked(eval_run, failed)
    desk.wrong.clear()
    assert {checked(eval_run, each).decision for each in (copy, relabelled)} == {"ship"}
    with pytest.raises(Conflict, match="same spec and label as revision 3"):
        activate_revision(actor=editor, revision=copy)
    activate_revision(actor=editor, revision=relabelled)


def test_cancelling_a_check_before_it_holds_does_not_hide_its_failures(editor, chat):
    eval_run, revision = chat
    for _ in range(5):
        finished(GOOD, eval_run)
    for _ in range(4):
        check = started(*chat)
        jobs.pending.clear()
        answer(check.candidate, "fail", most=2)
        checks.cancel_check(actor=editor, check=check)
    assert checked(*chat).decision == "ship"
    assert "a break is not ruled out" in evidence(revision).obstacle


def test_a_check_against_the_revisions_own_runs_does_not_count(chat, desk):
    eval_run, revision = chat
    for _ in range(5):
        finished(GOOD, eval_run)
    desk.wrong.add(BREAK)
    assert checked(*chat, baseline=finished(ONE_BROKEN, eval_run, revision)).decision != "hold"
    assert "not been checked against the active revision" in evidence(revision).obstacle


def test_a_ship_is_for_the_cases_that_it_ran(editor, chat):
    eval_run, revision = chat
    checked(*chat)
    update_case(actor=editor, test_case=eval_run.eval_set.cases.first(), case=written("New"))
    assert "since its cases or scoring changed" in evidence(revision).obstacle
    promotion.run_missing(actor=editor, revision=revision)
    jobs.run_all()
    assert evidence(revision).obstacle == ""


def test_runs_that_complete_a_thin_baseline_count_whatever_their_outcome(editor, chat, desk):
    eval_run, revision = chat
    for _ in range(4):
        finished(GOOD, eval_run)
    added = written("Question 6", key="added")
    save_cases(actor=editor, eval_set=eval_run.eval_set, cases=[added])
    finished([*GOOD, "pass"], eval_run)
    desk.wrong |= {("old", "Question 6"), ("new", "Question 6")}
    assert checked(*chat).decision == "ship"
    baseline = Assessor(eval_run, revision, eval_run.agent.active_revision).baseline
    assert [row.outcome for row in baseline.rows(max)].count("fail") == 4


def test_a_baseline_that_the_new_code_gave_ships_nothing(admin, editor, project, server):
    eval_run, revision = ruled(admin, *service_revisions(editor, project, server))
    later = finished(GOOD, eval_run)
    assert checked(eval_run, revision, baseline=later).decision == "ship"
    assert "compare the new code with itself" in evidence(revision).obstacle


@pytest.mark.parametrize("seed", range(2))
def test_no_sequence_of_clicks_ships_what_a_check_held(seed, editor, chat, desk):
    """After the hold, the agent is as lucky as it can be."""
    (eval_run, revision), dice = chat, random.Random(seed)
    desk.wrong.add(BREAK)
    checked(*chat)
    desk.wrong = {("old", "Question 0")}

    def one(model):
        return dice.choice(list(model.objects.order_by("created_at")))

    clicks = [
        lambda: started(*chat),
        lambda: started(*chat, baseline=one(Execution)),
        lambda: checks.cancel_check(actor=editor, check=started(*chat)),
        lambda: checks.resume_check(actor=editor, check=one(Check)),
        lambda: launch(actor=editor, eval_run=eval_run, revision=one(Execution).revision),
        lambda: rescore(actor=editor, execution=one(Execution)),
        lambda: control.resume(actor=editor, execution=one(Execution)),
        lambda: control.delete_execution(actor=editor, execution=one(Execution)),
    ]
    for click in dice.sample(clicks, len(clicks)):
        with suppress(DomainError):
            click()
        jobs.run_all()
        assert "says hold" in evidence(revision).obstacle
