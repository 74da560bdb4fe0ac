import asyncio
import json
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import date

import pytest

from evalplatform_sdk import DomainError, evaluate, evaluate_async
from evalplatform_sdk.evaluation.arguments import Options
from evalplatform_sdk.scoring.options import RunOptions
from tests.support.files import workbook
from tests.support.scripted import ScriptedServer, chat_reply, error_reply

EXACT = {"functions": ["exact_match"]}


def cases(count):
    return [{"id": f"c{n}", "input": f"q{n}", "expected": f"q{n}"} for n in range(count)]


def echo(text):
    return text


async def async_echo(text):
    return text


def model(server, **keys):
    return {"base_url": server.base_url, "name": "scripted", **keys}


@pytest.mark.parametrize("agent", [echo, async_echo])
async def test_a_function_is_evaluated_even_while_an_event_loop_runs(agent):
    def brief(output):
        return len(output) < 3

    report = evaluate(agent, cases(11), functions=["contains", brief], repeats=2)
    assert (report.verdict, report.pass_count, report.fail_count) == ("passed", 20, 2)
    assert [(r["case"], r["repeat"]) for r in report.results[-2:]] == [("c10", 0), ("c10", 1)]
    assert report.results[-1]["functions"]["brief"]["passed"] is False


def test_a_key_that_a_scorers_exception_quotes_is_hidden(monkeypatch):
    monkeypatch.setenv("JUDGE_API_KEY", key := "not-a-real-key-1234")

    def judged(output):
        raise ValueError(f"Incorrect key: {key}")

    results = json.dumps(evaluate(echo, cases(1), functions=[judged]).results)
    assert "ValueError: Incorrect key: [hidden]" in results
    assert key not in results


async def test_an_async_agent_keeps_one_loop_between_calls_or_runs_on_the_callers():
    loops = []

    async def agent(text):
        loops.append(asyncio.get_running_loop())
        return text

    assert evaluate(agent, cases(1), **EXACT)
    assert evaluate(agent, cases(1), **EXACT)
    assert await evaluate_async(agent, cases(1), **EXACT)
    assert loops[0] is loops[1]
    assert loops[2] is asyncio.get_running_loop()


def test_evaluating_within_an_async_agent_is_an_error_and_no_deadlock():
    async def nested(text):
        return str(evaluate(echo, cases(1), **EXACT))

    assert "await evaluate_async" in evaluate(nested, cases(1), **EXACT).results[0]["error"]


def test_sync_functions_run_exactly_as_many_at_once_as_asked():
    together = threading.Barrier(40, timeout=30)

    def agent(text):
        together.wait()
        return text

    assert evaluate(agent, cases(80), concurrency=40, **EXACT).pass_count == 80
    running = []

    def alone(text):
        running.append(text)
        time.sleep(0.001)
        return running.pop(0) if len(running) == 1 else "crowded"

    assert evaluate(alone, cases(10), concurrency=1, **EXACT).pass_count == 10


def test_an_exception_is_an_error_with_its_traceback_and_without_keys(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-very-secret")

    def agent(text):
        raise KeyError("-".join(["sk", "very", "secret"]))

    report = evaluate(agent, cases(2), **EXACT)
    assert (report.verdict, report.score, report.error_count) == ("inconclusive", None, 2)
    assert "line" in report.results[0]["error"]
    assert "in agent\n" in str(report)
    assert "in agent\n" in report._repr_html_()
    assert "sk-very-secret" not in str(report) + json.dumps(report.results)
    with pytest.raises(AssertionError, match=r"KeyError: '\[hidden\]'"):
        report.assert_passed()


@pytest.mark.parametrize("returned", [None, 9, {"answer": "q0"}, {"output": None}])
def test_what_is_not_an_answer_is_an_error(returned):
    assert evaluate(lambda text: returned, cases(1), functions=lambda output: True).error_count == 1


def test_a_hung_function_times_out_and_holds_up_no_other_case():
    release = threading.Event()

    def agent(text):
        return text if text != "q0" or release.wait() else ""

    report = evaluate(agent, cases(3), concurrency=1, timeout_in_seconds=0.5, **EXACT)
    release.set()
    assert [result["error_kind"] for result in report.results] == ["timeout", None, None]


@pytest.mark.parametrize("blocks", [True, False])
def test_a_late_answer_is_no_pass_though_the_function_could_not_be_stopped(blocks):
    async def agent(text):
        with suppress(asyncio.CancelledError):
            time.sleep(0.1) if blocks else await asyncio.sleep(60)  # noqa: ASYNC251
        return text

    report = evaluate(agent, cases(1), timeout_in_seconds=0.05, **EXACT)
    assert report.results[0]["error_kind"] == "timeout"


INTERRUPTED = """
import gc, os, signal, threading
from evalplatform_sdk import NotRecorded, check, evaluate

def stopping_at(last):
    calls = iter(range(1, 1000))
    def answer(text):
        if next(calls) == last:
            os.kill(os.getpid(), signal.SIGINT)
            threading.Event().wait()
        return text
    return answer

cases = [{"id": n, "input": n, "expected": n} for n in range(10)]
options = {"functions": ["exact_match"], "concurrency": 1}
threshold = gc.get_threshold()
report = evaluate(stopping_at(10), cases, **options)
assert gc.get_threshold() == threshold
print(report.verdict, report.pass_count, report.results[-1]["outcome"])
report.save("partial.jsonl")
check(stopping_at(0), cases, record="baseline.jsonl", **options)
before = open("baseline.jsonl").read()
print(check(stopping_at(30), cases, baseline="baseline.jsonl", **options).decision)
try:
    check(stopping_at(50), cases, record="baseline.jsonl", **options)
except NotRecorded as error:
    print(error.report.pass_count, open("baseline.jsonl").read() == before)
check(stopping_at(0), cases, baseline="partial.jsonl", **options)
"""


def test_ctrl_c_keeps_what_finished_passes_nothing_and_lets_python_exit(tmp_path):
    command = [sys.executable, "-c", INTERRUPTED]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.stdout.splitlines() == ["inconclusive 9 None", "undecided", "49 True"], done.stderr
    assert "holds 9 of its execution's 10 results" in done.stderr


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        ([], EXACT, "no case to run"),
        (iter(()), EXACT, "no case to run"),
        (None, EXACT, "Give the cases"),
        ("missing.csv", EXACT, "There is no file"),
        (cases(1), {}, "No eval function would score case c0"),
        (cases(1) * 2, EXACT, "`c0` is also on item 1"),
        (["No answer?"], EXACT, "needs an expected value"),
        ([{"input": object()}], EXACT, "item 1: a value cannot be written as JSON"),
        (cases(1), EXACT | {"timeout": 5}, "Did you mean `timeout_in_seconds`"),
        (cases(1), EXACT | {"concurrency": 0}, "concurrency"),
        (cases(1), {"functions": ["reference_judge"]}, "needs a judge"),
        (cases(1), {"functions": ["reference_judge"], "judge": "big"}, "only a name"),
    ],
)
def test_a_mistake_is_refused_before_the_agent_is_called(given, options, cause):
    asked = []
    with pytest.raises(DomainError, match=cause):
        evaluate(lambda text: asked.append(text), given, **options)
    assert not asked


def test_cases_in_python_are_read_like_a_files(tmp_path):
    rows = [{"Question": "0", "Answer": 0, "day": date(2024, 1, 2), "note": float("nan")}]
    [result] = evaluate(echo, rows, **EXACT).results
    assert (result["outcome"], result["metadata"]) == ("pass", {"day": "2024-01-02"})

    (tmp_path / "cases.csv").write_text("\ufeffQuestion;Answer\r\n0;0\r\n")
    (tmp_path / "cases.xlsx").write_bytes(workbook(Cases=[["Question", "Answer"], [0, 0]]))
    for name in ("cases.csv", "cases.xlsx"):
        [read] = evaluate(echo, tmp_path / name, **EXACT).results
        assert (read["case"], read["fingerprint"]) == (result["case"], result["fingerprint"])


def test_a_case_may_bring_its_own_python_function():
    own = [{"input": "a", "functions": [lambda output: output == "b"]}, {"input": "b"}]
    report = evaluate(echo, own, functions=[lambda output: True])
    assert [result["outcome"] for result in report.results] == ["fail", "pass"]


def test_a_judge_scores_and_its_tokens_are_counted():
    with ScriptedServer(chat_reply('{"reason": "Wrong.", "verdict": "fail"}')) as server:
        report = evaluate(echo, cases(2), functions=["reference_judge"], judge=model(server))
    assert (report.verdict, report.fail_count, report.tokens) == ("failed", 2, 30)


def test_a_wrong_key_stops_after_a_few_calls_with_the_cause():
    with ScriptedServer(error_reply(401, "Bad key")) as server:
        report = evaluate({"model": model(server)}, cases(100), **EXACT)
    assert (report.verdict, report.finished) == ("inconclusive", False)
    assert "Bad key" in report.reason
    assert len(server.requests) <= 16


def test_a_spent_budget_stops_it_short_of_a_verdict():
    def agent(text):
        return {"output": text, "cost": 1}

    report = evaluate(agent, cases(10), concurrency=1, max_cost=9, **EXACT)
    assert (report.verdict, report.pass_count, report.cost) == ("inconclusive", 9, 9)
    assert "$9.00 is spent" in report.reason


def test_a_budget_that_cannot_be_measured_is_warned_of():
    assert "`max_cost` capped nothing" in str(evaluate(echo, cases(1), max_cost=1, **EXACT))


def test_a_scorer_that_hangs_or_is_cancelled_is_an_error():
    release = threading.Event()

    async def cancelled(output):
        raise asyncio.CancelledError

    for scorer in (cancelled, lambda output: release.wait()):
        report = evaluate(echo, cases(2), functions=[scorer], timeout_in_seconds=0.2)
        assert (report.error_count, report.finished) == (2, True)
    release.set()


def test_an_agent_that_raises_keyboard_interrupt_stops_this_run_and_not_the_next():
    def agent(text):
        if text == "q2":
            raise KeyboardInterrupt
        return text

    report = evaluate(agent, cases(3), concurrency=1, **EXACT)
    assert (report.verdict, report.pass_count) == ("inconclusive", 2)
    assert evaluate(echo, cases(1), **EXACT)


def test_a_suites_file_runs_its_program_in_its_own_folder(tmp_path):
    program = 'import sys\nfor line in sys.stdin: print(\'{"output": "q0"}\', flush=True)'
    (tmp_path / "agent.py").write_text(program)
    agent = {"name": "a", "kind": "command", "run": [sys.executable, "agent.py"]}
    suite = {"name": "Mine", "agent": agent, "cases": cases(2), **EXACT}
    (tmp_path / "suite.yaml").write_text(json.dumps(suite))
    report = evaluate(tmp_path / "suite.yaml", repeats=2, concurrency=1)
    assert (report.name, report.pass_count, report.fail_count) == ("Mine", 2, 2)


def test_a_replay_of_a_function_needs_the_users_word():
    said = [{"role": "user", "content": "a"}, {"role": "assistant", "generated": True}]
    recorded = [{"input": "a", "expected": "a", "reference_run": {"messages": said}}]
    with pytest.raises(DomainError, match="side effects"):
        evaluate(echo, recorded, **EXACT)
    assert evaluate(echo, recorded, sandboxed=True, **EXACT)


def test_an_answer_is_inert_in_a_terminal_and_a_notebook_and_can_be_saved(tmp_path):
    report = evaluate(lambda text: "\x1b[2J<script>\ud800", cases(1), name="<b>", **EXACT)
    assert str(report).startswith("✗ Failed: <b>\n")
    assert "\x1b" not in str(report)
    page = report._repr_html_()
    assert ("&lt;script&gt;" in page, "<script>" in page, "<b>" in page) == (True, False, False)
    report.save(tmp_path / "new/results.jsonl")
    assert [json.loads((tmp_path / "new/results.jsonl").read_text())] == report.results


@pytest.mark.parametrize("progress", [True, False])
def test_a_terminal_shows_a_bar_while_cases_run(monkeypatch, capsys, progress):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = []

    def agent(text):
        for _ in range(0 if text == "q0" else 500 if progress else 25):
            time.sleep(0.01)
            shown.append(capsys.readouterr().err)
            if "1 of 2: 1 passed" in "".join(shown):
                break
        return text

    evaluate(agent, cases(2), progress=progress, **EXACT)
    assert ("█░░░░░░░░░░ 1 of 2: 1 passed" in "".join(shown)) == progress


def test_gsm8k_gives_the_published_counts(reference_data):
    folder = reference_data / "gsm8k"
    rules = [json.loads(line) for line in (folder / "answers.jsonl").read_text().splitlines()]
    columns = {"file": folder / "cases.jsonl", "input": "question", "expected": "answer"}
    published = {
        "6b_finetuning": 286,
        "6b_verification": 515,
        "175b_finetuning": 458,
        "175b_verification": 742,
    }
    for system, correct in published.items():
        replies = {rule["prompt"]: rule["reply"] for rule in rules if rule["model"] == system}
        report = evaluate(replies.get, columns, functions=["numeric_match"])
        assert (report.pass_count, report.fail_count) == (correct, 1319 - correct)
    assert report.figures()["pass_rate_interval"] == pytest.approx([0.5356, 0.5891], abs=5e-5)


def test_every_run_option_is_an_argument():
    assert RunOptions.model_fields.keys() <= Options.__annotations__.keys()
