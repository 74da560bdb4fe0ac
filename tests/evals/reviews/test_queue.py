from collections import Counter

import pytest
from django.utils import timezone

from evalplatform_sdk.lib.errors import Conflict, Forbidden, Invalid
from evals.executions.services.control import delete_execution
from evals.executions.services.launch import launch
from evals.models import EvalRun, Review, ReviewItem, TestCase
from evals.reviews.services import queue
from evals.reviews.services.backlog import backlog
from evals.reviews.services.reviews import add_review, review_item
from tests.support.factories import AgentFactory, EvalRunFactory, finished, member

pytestmark = pytest.mark.postgres


@pytest.fixture
def execution(project, editor):
    outcomes = ["pass"] * 6 + ["fail"] * 4 + ["error"]
    return finished(outcomes, project=project, created_by=editor, rights_mode="public")


def queued():
    return list(ReviewItem.objects.in_order().values_list("result", flat=True))


def test_a_second_sample_adds_to_the_first_and_errors_are_never_drawn(reviewer, execution):
    assert queue.draw_sample(actor=reviewer, execution=execution, size=4) == 4
    assert queue.draw_sample(actor=reviewer, execution=execution, size=50) == 6
    assert sorted(queued()) == sorted(r.pk for r in execution.results.exclude(outcome="error"))
    with pytest.raises(Conflict, match="already"):
        queue.draw_sample(actor=reviewer, execution=execution)


def test_a_sample_favours_no_place_in_the_execution(project, editor):
    execution = finished(["pass"] * 200, project=project, created_by=editor)
    queue.draw_sample(actor=editor, execution=execution, size=100)
    # Chance leaves these bounds less than once in ten million draws.
    assert 30 <= ReviewItem.objects.filter(result__position__lt=100).count() <= 70


def test_withdrawing_a_sample_gives_no_second_throw(reviewer, execution):
    queue.draw_sample(actor=reviewer, execution=execution, size=4)
    first = queued()
    assert queue.withdraw(actor=reviewer, execution=execution) == 4
    queue.draw_sample(actor=reviewer, execution=execution, size=4)
    assert queued() == first


def test_a_skipped_result_of_the_sample_cannot_be_withdrawn(reviewer, execution):
    queue.draw_sample(actor=reviewer, execution=execution, size=5)
    skipped, answered, *_ = ReviewItem.objects.in_order()
    review_item(actor=reviewer, item=answered, verdict="pass")
    assert queue.withdraw(actor=reviewer, execution=execution) == 3
    assert list(ReviewItem.objects.in_order()) == [skipped, answered]


def test_an_unfinished_execution_gives_no_sample_and_no_review(editor, project):
    eval_run = EvalRunFactory(project=project, created_by=editor, cases=1)
    execution = launch(actor=editor, eval_run=eval_run)
    with pytest.raises(Conflict, match="pending"):
        queue.draw_sample(actor=editor, execution=execution)
    with pytest.raises(Conflict, match="not finished"):
        add_review(actor=editor, result=execution.results.get(), verdict="pass")


def test_queueing_the_failures_twice_queues_them_once(reviewer, execution):
    counts = [
        queue.queue_results(actor=reviewer, execution=execution, outcome="fail") for _ in "12"
    ]
    assert counts == [4, 0]


def test_assignees_share_evenly_and_answer_only_their_own(project, editor, reviewer, execution):
    queue.draw_sample(actor=editor, execution=execution, assignees=[editor, reviewer])
    [entry] = backlog(actor=reviewer, project=project)
    assert (entry.waiting, entry.for_me) == (10, 5)
    assert entry.assignees == Counter({editor.username: 5, reviewer.username: 5})
    with pytest.raises(Forbidden, match=editor.username):
        review_item(
            actor=reviewer, item=ReviewItem.objects.filter(assignee=editor)[0], verdict="pass"
        )

    queue.assign(actor=editor, execution=execution, assignees=[reviewer])
    assert queue.take_next(actor=editor, project=project) is None
    assert queue.waiting_for(reviewer, project).count() == 10


def test_only_a_reviewer_who_sees_the_execution_can_be_assigned(
    editor, reviewer, viewer, execution
):
    with pytest.raises(Invalid, match=viewer.username):
        queue.draw_sample(actor=editor, execution=execution, assignees=[viewer])
    EvalRun.objects.update(rights_mode="private")
    with pytest.raises(Invalid, match="Share"):
        queue.draw_sample(actor=editor, execution=execution, assignees=[reviewer])
    assert queued() == []


def test_a_restricted_case_is_drawn_but_not_shown_or_dealt(project, reviewer, execution):
    private = AgentFactory(project=project, rights_mode="private")
    TestCase.objects.filter(key="case-0").update(source_agent=private)
    execution.has_restricted_cases = True
    execution.save()
    assert queue.draw_sample(actor=reviewer, execution=execution, assignees=[reviewer]) == 10
    assert ReviewItem.objects.get(assignee=None).result.case.key == "case-0"
    assert ReviewItem.objects.visible_to(reviewer).count() == 9


def test_two_reviewers_are_handed_different_results_until_a_hold_lapses(
    project, editor, reviewer, execution
):
    queue.draw_sample(actor=editor, execution=execution, size=2)
    mine, theirs = (queue.take_next(actor=user, project=project) for user in (reviewer, editor))
    assert mine != theirs
    assert queue.take_next(actor=reviewer, project=project) == mine
    late = member(project, "reviewer")
    assert queue.take_next(actor=late, project=project) is None
    ReviewItem.objects.update(held_until=timezone.now())
    assert queue.take_next(actor=late, project=project) == mine


def test_reviews_are_appended_and_change_no_verdict(reviewer, execution):
    result = execution.results.in_order()[0]
    first = add_review(actor=reviewer, result=result, verdict="fail", note="Rude\x00.\r\nVery.")
    add_review(actor=reviewer, result=result, verdict="unsure")
    first.verdict = "pass"
    with pytest.raises(Conflict):
        first.save()
    result.refresh_from_db()
    assert result.outcome == "pass"
    saved = result.reviews.order_by("created_at").values_list("verdict", "note")
    assert list(saved) == [("fail", "Rude\ufffd.\nVery."), ("unsure", "")]


@pytest.mark.parametrize("fault", [{"verdict": "good"}, {"note": "x" * (2**20 + 1)}])
def test_a_bad_review_leaves_its_item_waiting(reviewer, execution, fault):
    queue.draw_sample(actor=reviewer, execution=execution, size=1)
    with pytest.raises(Invalid):
        review_item(actor=reviewer, item=ReviewItem.objects.get(), **{"verdict": "pass"} | fault)
    assert ReviewItem.objects.waiting().exists()


def test_a_reviewed_execution_can_be_deleted(editor, execution):
    queue.draw_sample(actor=editor, execution=execution, size=1)
    review_item(actor=editor, item=ReviewItem.objects.get(), verdict="pass")
    delete_execution(actor=editor, execution=execution)
    assert not Review.objects.exists()
