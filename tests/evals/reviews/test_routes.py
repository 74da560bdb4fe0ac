import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evals.models import ReviewItem
from evals.reviews.services.pairwise import judge_pairwise
from evals.reviews.services.queue import draw_sample, queue_results
from evals.reviews.services.trials import try_judge
from tests.support import jobs
from tests.support.api import Api, project_path, token_for
from tests.support.factories import finished
from tests.support.reviewing import good_answers_pass, review_sample


@pytest.fixture
def execution(project, editor):
    return finished(["fail", "fail"], project=project, created_by=editor, rights_mode="public")


def test_a_reviewer_works_through_a_blind_sample_over_rest(project, reviewer, execution):
    api, queue = Api(reviewer, project), f"execution/{execution.pk}/review-queue"
    api.post(f"{queue}/sample", {"assignees": ["nobody"]}, expect=422)
    assert api.post(f"{queue}/sample", {"assignees": [reviewer.username]}) == {"count": 2}

    for _ in range(2):
        item = api.post("review-item/next", expect=200)
        assert (item["output"], item["outcome"]) == ("Something else.", None)
        body = {"verdict": "pass", "correction": item["output"]}
        review = api.post(f"review-item/{item['id']}/review", body)
    api.post("review-item/next", expect=204)

    assert (review["blind"], review["sampled"]) == (True, True)
    assert api.get(f"review-item/{item['id']}")["outcome"] == "fail"
    assert api.get(f"execution/{execution.pk}/audit")["false_fails"] == 2
    assert api.post(f"review/{review['id']}/apply-correction")["version"] == 2


def test_a_result_of_another_execution_cannot_be_queued(project, editor, execution):
    other = finished(["pass", "pass"], execution.eval_run).results.first()
    body = {"result_ids": [str(other.pk)]}
    Api(editor, project).post(f"execution/{execution.pk}/review-queue/add", body, expect=404)


def test_a_blind_page_holds_nothing_of_the_machines_verdict(client, reviewer, execution):
    draw_sample(actor=reviewer, execution=execution, size=1)
    queue_results(actor=reviewer, execution=execution)
    blind, plain, _ = (item.get_absolute_url() for item in ReviewItem.objects.in_order())
    client.force_login(reviewer)
    for url, shown in [(blind, False), (plain, True), (f"{plain}?blind=1", False)]:
        text = client.get(url).text
        assert "Something else." in text
        assert [mark in text for mark in ("does not match", "Failed", "/results/")] == [shown] * 3


def test_a_review_without_a_verdict_keeps_what_was_typed(client, reviewer, execution):
    draw_sample(actor=reviewer, execution=execution, size=1)
    item = ReviewItem.objects.get()
    client.force_login(reviewer)
    for url in (item.get_absolute_url(), f"/results/{item.result_id}/reviews"):
        text = client.post(url, {"note": "A <long> thought"}).text
        assert "Choose pass, fail or unsure." in text
        assert "A &lt;long&gt; thought" in text


def test_more_rows_cost_no_more_queries(client, judged, admin, project):
    client.force_login(admin)
    bearer, api = {"Authorization": f"Bearer {token_for(admin)}"}, project_path(project)

    def queries(answers):
        baseline, execution = judged(["bad"] * len(answers)), judged(answers)
        review_sample(admin, execution, good_answers_pass)
        queue_results(actor=admin, execution=execution)
        trial = try_judge(actor=admin, execution=execution, prompt="Be strict.")
        pairwise = judge_pairwise(actor=admin, baseline=baseline, candidate=execution)
        jobs.run_all()
        pages = ["/review", f"/executions/{execution.pk}/audit"]
        pages += [task.get_absolute_url() for task in (trial, pairwise)]
        lists = ["review", "review-item", "judge-trial", "pairwise"]
        lists += [f"judge-trial/{trial.pk}/result", f"pairwise/{pairwise.pk}/pair"]
        client.get(f"{api}/review", headers=bearer)  # A token's first use is noted.
        counts = []
        for url in [*pages, *(f"{api}/{path}" for path in lists)]:
            with CaptureQueriesContext(connection) as captured:
                assert client.get(url, headers=bearer).status_code == 200
            counts.append(len(captured))
        return counts

    assert queries(["vague"]) == queries(["vague"] * 6)


def test_a_correction_from_the_queue_links_to_where_it_is_applied(client, reviewer, execution):
    draw_sample(actor=reviewer, execution=execution, size=1)
    item = ReviewItem.objects.get()
    client.force_login(reviewer)
    after = client.post(
        item.get_absolute_url(), {"verdict": "pass", "correction": "7"}, follow=True
    )
    assert f'<a href="/results/{item.result_id}#reviews">Apply it</a>' in after.text
