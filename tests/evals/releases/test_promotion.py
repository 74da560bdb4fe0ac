import pytest

from agents.models import Agent
from evalplatform.accounts.models import AuditEvent
from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.lib.errors import Conflict
from evals.eval_runs.services import delete_eval_run
from evals.models import EvalRun, Release
from evals.releases.services.schedules import create_schedule
from evals.releases.services.ticks import queue_revision
from evals.suites.services.apply import run_suite
from tests.support.api import Api
from tests.support.factories import (
    EvalRunFactory,
    RevisionFactory,
    TestCaseFactory,
    finished,
    member,
    written,
)
from tests.support.pages import words
from tests.support.sessions import signed_in

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

PASSES, FAILS = ["pass"] * 8, ["fail"] * 8


@pytest.fixture
def admin_api(admin, project):
    return Api(admin, project)


@pytest.fixture
def set_rule(admin_api, agent):
    return lambda expect=None, **terms: admin_api.post(
        f"task-agent/{agent.pk}/promotion-rule", terms, expect
    )


@pytest.fixture
def candidate(agent, eval_run, set_rule):
    """Under a rule whose margin eight cases can meet. It has not run yet."""
    set_rule(eval_run_ids=[str(eval_run.pk)], margin_points=50)
    return RevisionFactory(agent=agent)


def path_of(revision):
    return f"task-agent/{revision.agent_id}/revision/{revision.pk}"


def obstacles(api, revision):
    return " ".join(api.get(f"{path_of(revision)}/promotion")["obstacles"])


def is_active(revision):
    return Agent.objects.filter(active_revision=revision).exists()


def through_rest(user, revision):
    path = f"{path_of(revision)}/activate"
    return Api(user, revision.project).send("POST", path, {}).text


def through_the_agents_update(user, revision):
    body = {"active_revision_id": str(revision.pk)}
    return Api(user, revision.project).send("POST", f"task-agent/{revision.agent_id}", body).text


def through_the_console(user, revision):
    return words(signed_in(user).post(f"/revisions/{revision.pk}/activate", follow=True))


def through_the_admin(user, revision):
    user.is_staff = True
    user.save()
    form = {"action": "activate", "_selected_action": revision.pk, "confirmed": 1}
    return words(signed_in(user).post("/admin/agents/revision/", form, follow=True))


@pytest.mark.parametrize(
    "activate", [through_rest, through_the_agents_update, through_the_console, through_the_admin]
)
def test_a_regression_is_refused_and_its_fix_allowed(activate, admin, eval_run, candidate):
    finished(PASSES, eval_run)
    finished(FAILS, eval_run, candidate)
    assert "8 cases broke" in activate(admin, candidate)
    assert not is_active(candidate)

    fixed = RevisionFactory(agent=eval_run.agent)
    finished(PASSES, eval_run, fixed)
    activate(admin, fixed)
    assert is_active(fixed)


def test_a_suite_runs_its_new_revision_and_leaves_it_inactive(
    admin, project, agent, candidate, model_server
):
    spec = {"kind": "chat", "model": {"base_url": model_server.url, "name": "other"}}
    suite = Suite(
        name="CI", agent_name=agent.name, agent=spec, cases=[written()], functions=["exact_match"]
    )
    revision = run_suite(actor=admin, project=project, suite=suite).revision
    assert (revision.agent, revision.number, is_active(revision)) == (agent, 3, False)


def test_only_an_admin_overrides_and_the_reason_is_kept(api, admin_api, eval_run, candidate):
    finished(PASSES, eval_run)
    execution = finished(FAILS, eval_run, candidate)
    path, reason = f"{path_of(candidate)}/activate", {"override_reason": "The cases are stale."}
    api.post(path, reason, expect=403)
    admin_api.post(path, {"override_reason": " \n"}, expect=409)
    admin_api.post(path, reason, expect=204)
    assert AuditEvent.objects.get(action="agent.activated").detail == reason | {"revision": 2}

    execution.delete()
    [release] = api.list(f"task-agent/{candidate.agent_id}/release")
    [evidence] = release["evidence"]
    assert release["override_reason"] == reason["override_reason"]
    assert (evidence["fail_count"], evidence["comparison_verdict"]) == (8, "worse")


def test_what_is_missing_is_named_and_launched_once(api, candidate):
    assert "not run in full on the active revision, 1" in obstacles(api, candidate)
    assert len(api.post(f"{path_of(candidate)}/promotion/run")) == 2
    api.post(f"{path_of(candidate)}/promotion/run", expect=409)
    assert "has not finished" in obstacles(api, candidate)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda run, _: TestCaseFactory(eval_set=run.eval_set), "cases or scoring changed"),
        (lambda *_: EvalRun.objects.update(functions=["contains"]), "cases or scoring changed"),
        (lambda run, revision: finished(FAILS, run, revision), "is worse"),
        (lambda run, revision: finished(["error"] * 8, run, revision), "Errors could hide"),
    ],
    ids=["a new case", "other scoring", "a later failure", "only errors"],
)
def test_an_earlier_pass_no_longer_counts_after(change, said, api, eval_run, candidate):
    finished(PASSES, eval_run)
    finished(PASSES, eval_run, candidate)
    assert obstacles(api, candidate) == ""
    change(eval_run, candidate)
    assert said in obstacles(api, candidate)


def test_an_inconclusive_comparison_is_not_enough(api, eval_run, candidate, set_rule):
    finished(PASSES, eval_run)
    finished(PASSES, eval_run, candidate)
    set_rule(margin_points=5)
    assert "does not rule out a drop of 5 points" in obstacles(api, candidate)
    set_rule(require_no_worse=False)
    assert obstacles(api, candidate) == ""


def test_a_hidden_eval_run_still_holds_it_back_and_stays_hidden(project, eval_run, candidate):
    EvalRun.objects.update(rights_mode="private")
    said = through_rest(member(project), candidate)
    assert "that you may not see" in said
    assert (eval_run.name in said, is_active(candidate)) == (False, False)


def test_a_rule_cannot_be_emptied(api, editor, project, eval_run, candidate, set_rule):
    set_rule(422, eval_run_ids=[])
    set_rule(422, eval_run_ids=[str(EvalRunFactory(project=project).pk)])
    set_rule(422, margin_points=100)
    with pytest.raises(Conflict, match="promotion rule"):
        delete_eval_run(actor=editor, eval_run=eval_run)
    assert eval_run.name in obstacles(api, candidate)


def test_a_revision_that_a_schedule_will_run_says_so_and_keeps_its_page_fresh(
    editor, project, eval_run, candidate
):
    client, path = signed_in(editor), candidate.get_absolute_url()
    create_schedule(actor=editor, project=project, eval_run=eval_run, on_new_revision=True)
    assert 'hx-select="#promotion"' not in client.get(path).text

    queue_revision(candidate)
    page = client.get(path)
    assert 'hx-select="#promotion"' in page.text
    assert "A schedule will run it next." in words(page)


def test_a_release_from_before_the_rule_does_not_say_that_there_is_none(editor, candidate):
    Release.objects.get_or_create(
        agent=candidate.agent,
        revision=candidate.agent.active_revision,
        defaults={"project": candidate.project, "created_by": editor},
    )
    page = words(signed_in(editor).get("/releases"))
    assert "No rule then" in page
    assert "In force" in page
