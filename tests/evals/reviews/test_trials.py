import pytest

from evalplatform_sdk.lib.errors import Conflict, Invalid
from evals.eval_runs.services import update_eval_run
from evals.executions.services.launch import launch
from evals.reviews.services.reviews import add_review
from evals.reviews.services.trials import adopt, trial_report, try_judge
from tests.support import jobs
from tests.support.factories import LanguageModelFactory
from tests.support.reviewing import good_answers_pass, review_sample

pytestmark = pytest.mark.postgres


def tried(actor, execution, **terms):
    trial = try_judge(actor=actor, execution=execution, **terms)
    jobs.run_all()
    trial.refresh_from_db()
    return trial


@pytest.mark.parametrize("new", ["prompt", "judge"])
def test_a_better_judge_changes_nothing_until_it_is_adopted(judged, judge, admin, project, new):
    execution = judged(["good", "bad"] + ["vague"] * 6)
    review_sample(admin, execution, good_answers_pass)
    strict = LanguageModelFactory(project=project, name="strict", base_url=judge.base_url)
    trial = tried(admin, execution, **{new: {"prompt": "Be strict.", "judge": strict}[new]})

    contest = trial_report(actor=admin, trial=trial).sample
    assert (contest.current.false_passes, contest.trial.agreed) == (6, 8)
    assert (contest.fixed, contest.regressed, contest.closer) == (6, 0, "trial")
    assert (trial.status, trial.tokens) == ("completed", 8 * 15)
    assert execution.results.filter(outcome="pass").count() == 7

    later = launch(actor=admin, eval_run=adopt(actor=admin, trial=trial))
    jobs.run_all()
    assert later.results.filter(outcome="pass").count() == 1


def test_picked_reviews_are_reported_apart_and_decide_nothing(judged, admin):
    execution = judged(["vague"] * 7)
    for result in execution.results.in_order()[:6]:
        add_review(actor=admin, result=result, verdict="fail")
    trial = tried(admin, execution, prompt="Be strict.\r\nVery.\rTruly.\r")
    assert trial.prompt == "Be strict.\nVery.\nTruly."
    report = trial_report(actor=admin, trial=trial)
    assert (report.all_reviewed.trial.reviewed, report.all_reviewed.fixed) == (6, 6)
    assert (report.sample.trial.reviewed, report.sample.closer) == (0, "neither")


def test_a_trial_that_could_not_work_is_refused_before_any_call(judged, judge, admin):
    functions = [
        {"id": "llm_as_judge", "name": name, "config": {"prompt": "Fine?"}} for name in "ab"
    ]
    execution = judged(["good"], functions=functions)
    with pytest.raises(Conflict, match="Review a sample"):
        try_judge(actor=admin, execution=execution, prompt="Kind?", function="b")
    review_sample(admin, execution, good_answers_pass)
    for terms, cause in [
        ({}, "another prompt"),
        ({"prompt": "Kind?"}, "a, b"),
        ({"prompt": "{metadata.tier}", "function": "b"}, "case-0"),
    ]:
        with pytest.raises(Invalid, match=cause):
            try_judge(actor=admin, execution=execution, **terms)
    assert (len(judge.requests), jobs.pending) == (2, [])


def test_adopting_finds_the_function_by_name_and_keeps_the_rest(judged, admin):
    execution = judged(["good"])
    review_sample(admin, execution, good_answers_pass)
    trial = tried(admin, execution, prompt="Be strict.")
    eval_run = trial.execution.eval_run

    update_eval_run(actor=admin, eval_run=eval_run, functions=["exact_match"])
    with pytest.raises(Conflict, match="no longer"):
        adopt(actor=admin, trial=trial)
    own = {"id": "llm_as_judge", "colour": "red", "config": {"prompt": "x", "params": {"seed": 1}}}
    update_eval_run(actor=admin, eval_run=eval_run, functions=["exact_match", own])
    changed = own | {"config": {"prompt": "Be strict.", "params": {"seed": 1}}}
    assert adopt(actor=admin, trial=trial).functions == ["exact_match", changed]
