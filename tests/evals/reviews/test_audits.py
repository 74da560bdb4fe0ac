import pytest

from evalplatform_sdk.stats.judge_wording import audit_notes, audit_summary
from evals.models import ReviewItem
from evals.reviews.services.audits import audit_judge, audited_items
from evals.reviews.services.queue import draw_sample, queue_results
from evals.reviews.services.reviews import add_review, review_item
from tests.support.factories import finished
from tests.support.reviewing import review_sample

pytestmark = pytest.mark.postgres


@pytest.fixture
def execution(project, editor):
    return finished(["pass"] * 4 + ["fail"] * 2 + ["error"], project=project, created_by=editor)


def test_the_audit_counts_both_kinds_of_mistake(editor, execution):
    verdicts = ["pass", "pass", "fail", "unsure", "fail", "pass"]
    review_sample(editor, execution, lambda result: verdicts[result.position])
    audit = audit_judge(actor=editor, execution=execution)
    assert (audit.reviewed, audit.agreed, audit.false_passes, audit.false_fails) == (5, 3, 1, 1)
    assert (audit.unsure, audit.errors, audit.scored) == (1, 1, 6)
    assert audit.corrected_pass_rate == pytest.approx(4 / 6 * 2 / 3 + 2 / 6 * 1 / 2)
    assert [(f.key, f.agreed) for f in audit.functions] == [("exact_match", 3)]
    disagreements = audited_items(actor=editor, execution=execution)
    assert [item.result.position for item in disagreements] == [2, 5]


def test_reviews_that_people_picked_never_feed_the_estimate(editor, execution):
    review_sample(editor, execution, lambda result: result.outcome, size=3)
    draw_sample(actor=editor, execution=execution)
    before = audit_judge(actor=editor, execution=execution)

    queue_results(actor=editor, execution=execution, outcome="fail")
    for item in ReviewItem.objects.filter(sampled=False):
        review_item(actor=editor, item=item, verdict="pass")
    for result in execution.results.all():
        add_review(actor=editor, result=result, verdict="fail")

    after = audit_judge(actor=editor, execution=execution)
    assert after == before.model_copy(update={"picked_reviews": 9})
    assert (after.reviewed, after.waiting) == (3, 3)
    assert "provisional" in " ".join(audit_notes(after))


def test_the_last_answer_to_an_item_counts_and_is_not_called_blind(editor, execution):
    review_sample(editor, execution, lambda result: "unsure", size=1)
    item = ReviewItem.objects.get()
    review_item(actor=editor, item=item, verdict=item.result.outcome)
    audit = audit_judge(actor=editor, execution=execution)
    assert (audit.reviewed, audit.agreed, audit.unsure) == (1, 1, 0)
    assert [review.blind for review in item.reviews.order_by("created_at")] == [True, False]


@pytest.mark.parametrize("outcomes", [["pass"], ["pass"] * 3, ["fail"] * 3])
def test_no_reviews_or_one_verdict_gives_no_nan_and_no_empty_interval(project, editor, outcomes):
    execution = finished(outcomes, project=project, created_by=editor)
    empty = audit_judge(actor=editor, execution=execution)
    assert (empty.agreement, empty.kappa, empty.corrected_interval) == (None, None, None)
    assert "not been audited" in audit_summary(empty)

    review_sample(editor, execution, lambda result: result.outcome)
    audit = audit_judge(actor=editor, execution=execution)
    assert (audit.agreement, audit.kappa) == (1, None)
    assert audit.corrected_interval[1] - audit.corrected_interval[0] > 0.5


def test_figures_are_called_provisional_only_once_there_are_some(project, editor):
    execution = finished(["pass"] * 3, project=project, created_by=editor)
    draw_sample(actor=editor, execution=execution, size=3)

    def notes():
        return " ".join(audit_notes(audit_judge(actor=editor, execution=execution)))

    assert notes() == "Still to review: 3 of the 3 in the sample."
    review_item(actor=editor, item=ReviewItem.objects.first(), verdict="pass")
    assert "2 of the 3 in the sample. The figures are provisional" in notes()
