"""Executions of recorded answers, and judges that a test scripts."""

import json
import re

from evalplatform_sdk.files.suite_file import load_suite
from evals.models import ReviewItem
from evals.reviews.services.queue import draw_sample
from evals.reviews.services.reviews import review_item
from evals.suites.services.apply import run_suite
from tests.support import jobs
from tests.support.scripted import chat_reply


def write_recorded(folder, rows, judge_url=None, judge="judge", **keys):
    """A suite file. Each row is a case with its `answer`."""
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    suite = {
        "name": "Support",
        "agent": {"name": "support", "kind": "recorded", "output": "answer"},
        "cases": {"file": "cases.jsonl"},
        "functions": [{"id": "llm_as_judge", "config": {"prompt": "Is it helpful?"}}],
    }
    if judge_url:
        suite["judge"] = {"base_url": judge_url, "name": judge}
    (folder / "suite.yaml").write_text(json.dumps(suite | keys))
    return folder / "suite.yaml"


def run_recorded(admin, project, folder, rows, *args, **keys):
    suite = load_suite(write_recorded(folder, rows, *args, **keys))
    execution = run_suite(actor=admin, project=project, suite=suite)
    jobs.run_all()
    execution.refresh_from_db()
    return execution


def rows_of(answers):
    return [
        {"id": f"case-{n}", "input": f"Question {n}?", "answer": answer}
        for n, answer in enumerate(answers)
    ]


def between(tag, prompt):
    return re.search(rf"<{tag}>\n(.*?)\n</{tag}>", prompt, re.S)[1]


def ruling(**fields):
    return chat_reply(json.dumps({"reasoning": "So it seems.", **fields}))


def keyword_judge(request):
    """Prefers the longer answer. Passes all but "bad" ones or, if strict, only "good" ones."""
    if "<answer_a>" in request.prompt:
        first, second = (len(between(tag, request.prompt)) for tag in ("answer_a", "answer_b"))
        return ruling(winner="B" if second > first else "A")
    answer = between("actual_output", request.prompt)
    is_strict = "strict" in request.prompt + request.json["model"]
    return ruling(score=100 * ("good" in answer if is_strict else "bad" not in answer))


def review_sample(reviewer, execution, verdict_of, size=10_000):
    draw_sample(actor=reviewer, execution=execution, size=size)
    reviewer.remember_roles()
    for item in ReviewItem.objects.waiting().filter(result__execution=execution, sampled=True):
        review_item(actor=reviewer, item=item, verdict=verdict_of(item.result))


def good_answers_pass(result):
    return "pass" if "good" in result.transcript.output else "fail"
