import pytest
from django.urls import reverse

from evals.executions.services.control import resume
from evals.models import Review, ReviewItem
from evals.reviews.services.audits import audit_judge
from evals.reviews.services.queue import draw_sample, queue_results
from evals.reviews.services.reviews import add_review, review_item
from tests.support.factories import finished, member
from tests.support.html_forms import Form, form_at
from tests.support.pages import words
from tests.support.releasing import answer

pytestmark = pytest.mark.django_db


def test_a_review_of_an_error_says_nothing_of_the_answer_that_a_retry_gave(client, admin, project):
    execution = finished(["error"], project=project)
    result = execution.results.get()
    old = add_review(actor=admin, result=result, verdict="fail", note="It timed out.")
    assert not old.of_earlier_try
    resume(actor=admin, execution=execution, retry_unsafe=True)
    assert not Review.objects.of_latest_try().exists()
    answer(execution, "pass")

    client.force_login(admin)
    assert "Of an earlier try" in words(client.get(result.get_absolute_url()))
    assert audit_judge(actor=admin, execution=execution).picked_reviews == 0
    result.refresh_from_db()
    new = add_review(actor=admin, result=result, verdict="pass")
    assert list(Review.objects.of_latest_try()) == [new]


@pytest.mark.parametrize("queued", [True, False])
def test_a_review_written_before_a_retry_waits_until_the_new_answer_was_shown(
    client, admin, project, queued
):
    execution = finished(["error"], project=project)
    queue_results(actor=admin, execution=execution)
    client.force_login(admin)
    shown = ReviewItem.objects.get() if queued else execution.results.get()
    form = form_at(client, shown.get_absolute_url())
    resume(actor=admin, execution=execution, retry_unsafe=True)
    answer(execution, "pass")

    page = form.send(verdict="fail", note="It timed out.")
    assert "retried after you opened it" in words(page)
    assert (Form(page)["note"], Review.objects.count()) == ("It timed out.", 0)
    Form(page).send(verdict="pass", note="Fine now.")
    assert Review.objects.get().note == "Fine now."


def test_two_people_who_save_one_item_both_keep_their_notes(client, admin, reviewer, project):
    execution = finished(["pass"], project=project)
    draw_sample(actor=admin, execution=execution)
    item = ReviewItem.objects.get()
    review_item(actor=admin, item=item, verdict="pass", note="First")
    client.force_login(reviewer)
    page = client.post(item.get_absolute_url(), {"verdict": "fail", "note": "Second"}, follow=True)
    review_item(actor=reviewer, item=item, verdict="fail", note="Third")

    assert "Your review is kept" in words(page)
    kept = {review.note: review.sampled for review in Review.objects.all()}
    assert kept == {"First": True, "Second": False, "Third": False}


def test_no_machine_account_is_offered_as_a_reviewer(client, admin, project):
    member(project, username="nightly-robot", is_machine=True)
    execution = finished(project=project)
    queue_results(actor=admin, execution=execution)
    client.force_login(admin)
    form = client.get(reverse("review-assign", args=[execution.pk])).context["form"]
    offered = str(form["assignees"])
    assert admin.username in offered
    assert "nightly-robot" not in offered
