import json
from collections import Counter
from datetime import date, timedelta
from itertools import permutations
from random import Random

import pytest

from evalplatform_sdk import evaluate
from evalplatform_sdk.lib.errors import Invalid, Refused
from evalplatform_sdk.runtime.context import context_fields, context_items
from evalplatform_sdk.scoring import plugins, registry
from evalplatform_sdk.scoring.checks import check_cases
from evalplatform_sdk.scoring.choices import read_choice
from evalplatform_sdk.scoring.dates import read_date
from evalplatform_sdk.scoring.field_rules import Rule, agree
from evalplatform_sdk.scoring.functions.text import Contains
from evalplatform_sdk.scoring.options import RunOptions
from evalplatform_sdk.stats.metrics import confusion
from tests.support.scoring import case_of, run_of, scored, spec
from tests.support.scripted import chat_reply


async def result_of(function, case, run, **options):
    [result] = (await scored([function], case, run, **options)).functions
    return result


@pytest.mark.parametrize("k", [None, 1, 3, 10])
async def test_retrieval_agrees_with_ir_measures(k):
    import ir_measures as ir

    random, pool = Random(k), [f"d{n}" for n in range(15)]
    grades, rankings = {}, {}
    for query in map(str, range(40)):
        first, *others = random.sample(pool, random.randint(1, 8))
        grades[query] = {first: 1} | {name: random.randint(0, 3) for name in others}
        rankings[query] = random.sample(pool, random.randint(1, 15))
    runs = {q: {name: -float(rank) for rank, name in enumerate(r)} for q, r in rankings.items()}
    theirs = {"recall": ir.SetR, "precision": ir.SetP, "mrr": ir.RR, "ndcg": ir.nDCG}
    if k:
        theirs = {"recall": ir.R, "precision": ir.P, "mrr": ir.RR, "ndcg": ir.nDCG}
        theirs = {name: measure @ k for name, measure in theirs.items()}
    for metric, measure in (theirs | {"hit": ir.Success @ (k or 15)}).items():
        wanted = {each.query_id: each.value for each in ir.iter_calc([measure], grades, runs)}
        for query, ranking in rankings.items():
            case, run = case_of(relevant=grades[query]), run_of(context_ids=ranking)
            result = await result_of(spec("retrieval", metric=metric, k=k), case, run)
            assert result.score / 100 == pytest.approx(wanted[query], abs=1e-9)


@pytest.mark.parametrize(
    ("context", "score"),
    [
        ([{"id": 7, "text": "Seven."}], 100),
        ([{"id": "x"}, {"id": "x"}, {"page_content": "Seven.", "metadata": {"id": "7"}}], 50),
        (["No id.", "None here.", "Nor here.", {"id": "7", "text": "Seven."}], 25),
        (["x", "7"], 50),
        ([], 0),
        (["Only a text."], None),
        (None, None),
    ],
)
async def test_context_is_ranked_by_id_and_unknown_ids_are_an_error(context, score):
    run = run_of(**context_fields(context))
    result = await result_of(spec("retrieval", metric="mrr"), case_of(relevant=["7"]), run)
    assert (result.score, bool(result.error)) == (score, score is None)
    again = context_fields(context_items(run))
    assert (again["context"], again["context_ids"]) == (run.context, run.context_ids)


async def test_relevant_ids_that_nothing_checks_are_a_warning():
    found = await scored(["contains"], case_of("a", relevant=["7"]), run_of("a"))
    assert found.warnings == ["unchecked_retrieval"]


def test_class_figures_agree_with_scikit_learn():
    from sklearn import metrics

    random = Random(3)
    for _ in range(25):
        names = list("abcdef"[: random.randint(2, 6)])
        truth = random.choices(names, k=random.randint(2, 60))
        said = [random.choice([each, random.choice([*names, "", "z"])]) for each in truth]
        ours = confusion(Counter(zip(truth, said, strict=True)))
        labels = [each["label"] for each in ours["classes"]]
        *theirs, support = metrics.precision_recall_fscore_support(
            truth, said, labels=labels, zero_division=0
        )
        for name, values in zip(("precision", "recall", "f1"), theirs, strict=True):
            assert [c[name] or 0 for c in ours["classes"]] == pytest.approx(values, abs=1e-9)
        assert [each["support"] for each in ours["classes"]] == list(support)
        assert ours["macro_f1"] == pytest.approx(theirs[2].mean(), abs=1e-9)
        assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(truth, said), abs=1e-9)
        every = [*names, "", "z"]
        cells = {(cell["expected"], cell["predicted"]): cell["count"] for cell in ours["cells"]}
        grid = [[cells.get((row, column), 0) for column in every] for row in every]
        assert grid == metrics.confusion_matrix(truth, said, labels=every).tolist()


@pytest.mark.parametrize(
    ("answer", "known", "unknown"),
    [
        (" **SPAM**.\n", "Spam", "spam"),
        ("Not spam", "Not spam", "not spam"),
        ("It sells pills.\n**Label:** spam", "Spam", "spam"),
        ("Spam\nIt sells pills.", "Spam", ""),
        (".spam", "", ".spam"),
        ("Spam\nNot spam", "", ""),
        ("This is not spam", "", "this is not spam"),
        ("", "", ""),
    ],
)
async def test_a_label_is_read_only_where_it_stands_alone(answer, known, unknown):
    for labels, label, right in ((["Spam", "Not spam"], known, "Spam"), ([], unknown, "spam")):
        result = await result_of(spec("label", labels=labels), case_of("spam"), run_of(answer))
        assert result.labels.model_dump() == {"expected": right, "predicted": label}
        assert result.score == 100 * (label == right)


@pytest.mark.parametrize(
    ("answer", "choice"),
    [
        ("b", "B"),
        ("(B) Paris", "B"),
        ("Paris.", "B"),
        ("The answer is Paris.", "B"),
        ("A is wrong, and so is C. The answer is **B**.", "B"),
        ("The answer is A. Wait, no. Final answer: (b)", "B"),
        ("So $\\boxed{\\text{B}}$", "B"),
        ("**Answer:**\nB) Paris", "B"),
        ('{"answer": "B"}', "B"),
        ("A) Rome is in Italy.\nB) Paris is in France.\n\nB", "B"),
        ("Option B is correct.", "B"),
        ("I would choose option A because it is oldest.", "A"),
        ("The answer is B, I think.", "B"),
        ("The answer is B. The wrong answer is C.", "B"),
        ("<answer>B</answer>", "B"),
        ("Output (b)", "B"),
        ("Output (a) is longer. Therefore, Output (b) is better.", "B"),
        ("The answer is B. Wait, let me check. A city on the Seine: yes, B.", "B"),
        ("Since A is not in France, I think the answer is B.", "B"),
        ("I am not sure but the answer is B.", "B"),
        ("The answer is clearly B. Actually A is wrong too.", "B"),
        ("The answer is B. No, it's C.", ""),
        ("The answer is B. Sorry, I meant C.", ""),
        ("Many say the answer is B, but the real one is C.", ""),
        ("B is correct. C is also correct.", ""),
        ("B is better than A.", ""),
        ("I don't think the answer is B.", ""),
        ("One might think the answer is B, but it is not.", ""),
        ("The answer is B. Wait, that is wrong; it's C.", ""),
        ("The answer is (B) or maybe (C).", ""),
        ("The answer is B (Paris) or C (Oslo).", ""),
        ("Answer: A French city", ""),
        ("The answer is a city.", ""),
        ("The answer is Berlin.", ""),
        ("The answer is not B.", ""),
        ("The answer is B or C.", ""),
        ("Answer: B, C", ""),
        ("The answer is B. On reflection, the answer is not B.", ""),
        ("Neither A nor B is correct.", ""),
        ("I do not think B is correct.", ""),
        ("A) Rome\nB) Paris\nC) Oslo", ""),
        ("I cannot tell.", ""),
    ],
)
async def test_a_choice_is_the_last_one_stated(answer, choice):
    case = case_of("Paris", asks="Capital of France?\nA) Rome\nB) Paris\nC) Oslo")
    result = await result_of("choice", case, run_of(answer))
    assert (result.labels.predicted, result.score) == (choice, 100 * (choice == "B"))


def test_the_choices_of_llmbars_judges_are_read_as_its_makers_read_them(reference_data):
    read = []
    for name in ("natural", "mt-bench"):
        lines = (reference_data / f"llmbar/{name}.jsonl").read_text().splitlines()
        for pair in map(json.loads, lines):
            for judge in (key.removesuffix("_reply") for key in pair if key.endswith("_reply")):
                shown = dict(enumerate("BA" if judge.endswith("swapped") else "AB", 1))
                ours = read_choice(pair[f"{judge}_reply"], ["A", "B"], {})
                read.append(ours == shown.get(pair[f"{judge}_verdict"]))
    assert read == [True] * 1800


@pytest.mark.parametrize(
    ("rule", "expected", "right", "wrong"),
    [
        ("auto", 1234.5, [1234.50, "$1,234.50", "1234.5 EUR"], [1234.51, "over 1234.5", None]),
        ("auto", 1, [1.0, "1"], [True, "1 million", "-1", [1]]),
        ("number", "$5", ["$5.00", "5 USD", "US$5", 5], ["€5", "5 EUR", "5%", "$5 GBP"]),
        ("number", "5 CAD", ["$5", "C$5", "CAD 5"], ["5 USD", "US$5", "£5"]),
        ("number", "₱5", ["5 PHP"], ["5 VND", "₫5"]),
        ({"tolerance": 1}, "€5", ["6 EUR"], ["$5", "₹5"]),
        ("auto", "007", ["007"], [7, "7"]),
        ("auto", "Acme Ltd", [" acme  LTD"], ["Acme", ""]),
        ("auto", None, [None], ["", 0, False]),
        ("auto", False, [False], [0, None]),
        ("auto", "2025-03-04", ["March 4th, 2025", "4 Mar 2025"], ["03/04/2025", "2025-04-03"]),
        ({"day_first": True}, "2025-03-04", ["04.03.2025"], ["03/04/2025"]),
        ({"tolerance": 0.01}, 0.3, [0.31, 0.29], [0.311]),
        ({"relative_tolerance": 0.1}, -10, [-11], [-11.1, 10]),
        ("exact", "Acme", ["Acme"], ["acme"]),
        ("auto", ["a", "b"], [["A", "b"]], [["b", "a"], ["a"]]),
        ("unordered", ["a", "a", "b"], [["b", "a", "a"]], [["a", "b", "b"], ["a", "b"], "aab"]),
        ("unordered", [{"n": 1}, {"n": 2}], [[{"n": 2}, {"n": "1"}]], [[{"n": 2}, {}]]),
    ],
)
async def test_each_rule_tells_right_from_wrong(rule, expected, right, wrong):
    function, case = spec("json_fields", fields={"f": rule}), case_of(json.dumps({"f": expected}))
    scores = [
        (await result_of(function, case, run_of(json.dumps({"f": value})))).score
        for value in right + wrong
    ]
    assert scores == [100] * len(right) + [0] * len(wrong)


def test_unordered_lists_agree_exactly_when_some_order_does():
    random = Random(4)
    for _ in range(200):
        one, other = ([random.randint(0, 5) for _ in range(4)] for _ in range(2))
        fits = any(
            all(abs(a - b) <= 1 for a, b in zip(one, order, strict=True))
            for order in permutations(other)
        )
        assert agree(one, other, "f", {"f": Rule(type="unordered", tolerance=1)}) == fits


def test_a_date_reads_the_same_in_every_form():
    random = Random(5)
    for day in (date(1990, 1, 1) + timedelta(random.randrange(20_000)) for _ in range(200)):
        for form in ("%Y-%m-%dT10:00:00Z", "%Y/%m/%d", "%A, %d %B %Y", "%b. %d, %Y", "%d-%b-%Y"):
            assert read_date(day.strftime(form)) == day
        assert read_date(day.strftime("%m/%d/%Y"), day_first=False) == day
        is_clear = day.day > 12 or day.day == day.month
        assert read_date(day.strftime("%d/%m/%Y")) == (day if is_clear else None)


def test_a_report_gives_each_field_a_score_a_reason_and_an_accuracy():
    wanted = {"total": 5, "to": {"city": "Oslo"}, "note": "x"}
    answers = ['```json\n{"total": 5, "to": {}, "tip": 1}\n```', json.dumps(wanted), "Sorry."]
    cases = [{"id": str(n), "input": text, "expected": wanted} for n, text in enumerate(answers)]
    function = spec("json_fields", fields={"note": "ignore"})

    report = evaluate(lambda text: text, cases, functions=[function])

    first = report.results[0]["functions"]["json_fields"]
    assert first["fields"]["to.city"]["reason"] == 'to.city is missing; expected "Oslo".'
    assert first["reason"].endswith("Not expected, and not scored: tip.")
    assert [result["score"] for result in report.results] == [50, 100, 0]
    fields = report.functions["json_fields"]["fields"]
    assert [(f["name"], f["right"], f["wrong"]) for f in fields] == [
        ("to.city", 1, 2),
        ("total", 2, 1),
    ]
    assert "to.city                  33.3%      1      2" in str(report)
    assert "json_fields by field" in report._repr_html_()


@pytest.mark.parametrize("rules", [{}, {"pass_threshold": 70}, {"scoring_method": "MEDIAN"}])
@pytest.mark.parametrize(
    ("function", "outcome", "verdict"),
    [
        ("json_fields", "fail", "failed"),
        (spec("json_fields", min_share=0.75), "pass", "passed"),
        ({"id": "json_fields", "required": False}, "pass", "passed"),
    ],
)
def test_one_wrong_field_fails_the_case_and_the_execution(function, outcome, verdict, rules):
    wanted = dict.fromkeys("abcd", 1)
    cases = [{"input": json.dumps(wanted | {"d": 2}), "expected": wanted}]
    report = evaluate(lambda text: text, cases, functions=[function], **rules)
    [result] = report.results
    assert (result["score"], result["outcome"], report.verdict) == (75, outcome, verdict)


@pytest.mark.parametrize("threshold", [70, 90])
def test_a_higher_threshold_does_not_forgive_a_wrong_field(threshold):
    wanted = dict.fromkeys("abcd", 1)
    cases = [{"input": json.dumps(wanted | {"d": d}), "expected": wanted} for d in (1, 1, 2)]
    rules = {"functions": ["json_fields"], "pass_threshold": threshold, "require_all": True}
    assert evaluate(lambda text: text, cases, **rules).verdict == "failed"


def test_similarity_with_an_anthropic_judge_is_refused_before_the_agent_runs(server):
    asked, judge = [], {"base_url": server.base_url, "name": "claude", "api": "anthropic"}
    cases = [{"input": "a", "expected": "a"}]
    with pytest.raises(Refused, match="Name another judge"):
        evaluate(asked.append, cases, functions=["similarity"], judge=judge)
    assert not asked


@pytest.mark.parametrize(
    ("function", "case", "message"),
    [
        ("retrieval", case_of(relevant={"a": 0}), "at least one `relevant` id"),
        ("json_fields", case_of("{}"), "a JSON object with"),
        ("json_fields", case_of("[1]"), "a JSON object with"),
        (spec("json_fields", fields={"a": "fuzzy"}), case_of('{"a": 1}'), "fields.a.type"),
        (spec("label", labels=["a", "b"]), case_of("c"), "one of the `labels`"),
        (spec("label", labels=["a", "A"]), case_of("a"), "each must differ"),
        ("choice", case_of("Paris"), "one of the `options`"),
        ("correctness", case_of(" "), "an expected value"),
        (spec("contains", path="a["), case_of("a"), "JMESPath"),
    ],
)
def test_what_cannot_be_scored_is_refused_at_launch(function, case, message):
    with pytest.raises(Invalid, match=message):
        check_cases(RunOptions(functions=[function]), [case])


@pytest.mark.parametrize(
    ("function", "answer", "score"),
    [
        (spec("exact_match", path="$.a[0].b"), '{"a": [{"b": "0"}]}', 100),
        (spec("numeric_match", path="a"), '{"a": 0, "b": 5}', 100),
        (spec("contains", path="a"), '{"a": "1", "b": "0"}', 0),
        (spec("contains", path="a", negate=True), '{"b": "1"}', 0),
        (spec("contains", path="a", negate=True), "No JSON.", 0),
    ],
)
async def test_a_text_function_looks_only_at_its_path(function, answer, score):
    assert (await result_of(function, case_of("0"), run_of(answer))).score == score


async def test_a_regular_expression_reads_its_path_as_the_other_text_functions_do():
    function = spec("regex", value="^paid$", path="$.status")
    assert (await result_of(function, case_of("0"), run_of('{"status": "paid"}'))).score == 100


async def test_similarity_is_the_cosine_to_the_nearest_accepted_answer(server, context):
    vectors = {"said": [3, 4], "near": [4, 3], "far": [-3, -4]}

    def embed(request):
        data = [{"index": n, "embedding": vectors[t]} for n, t in enumerate(request.json["input"])]
        return {"data": data[::-1], "usage": {"prompt_tokens": 6, "total_tokens": 6}}

    async def similar(expected, **config):
        function = spec("similarity", model="small", **config)
        return await result_of(function, case_of(expected), run_of("said"), context=context)

    server.handler = embed
    result = await similar(["far", "near"], price=1e6)
    assert (result.score, result.cost) == (pytest.approx(96), 6)
    assert (server.requests[0].path, server.requests[0].json["model"]) == (
        "/v1/embeddings",
        "small",
    )
    assert (await similar("far")).score == 0
    assert (await similar("near", min_similarity=0.97)).score == 0
    for data in ([], [[1, 0]], [[1, 0], [1]], [[1, 0], [0, 0]], [[1, 0], "AAAA"]):
        server.handler = lambda _, data=data: {"data": [{"embedding": each} for each in data]}
        assert (await similar("near")).error.startswith("The embedding model failed")


@pytest.mark.parametrize(
    ("function", "ruling", "score", "asks", "sees_expected"),
    [
        ("correctness", {"verdict": "pass"}, 100, "is correct", True),
        ("relevance", {"score": 50}, 50, "responds to", False),
        ("refusal", {"verdict": "fail"}, 0, "Pass it if it refused", False),
        (spec("refusal", expect="answer"), {"verdict": "pass"}, 100, "Fail it if it ref", False),
    ],
)
async def test_a_ready_rubric_shows_the_judge_what_it_needs(
    server, context, function, ruling, score, asks, sees_expected
):
    server.handler = lambda _: chat_reply(json.dumps({"reasoning": "So.", **ruling}))
    result = await result_of(function, case_of("At nine."), run_of("At {9}."), context=context)
    assert result.score == score
    assert all(part in result.prompt for part in (asks, "Question?", "At {9}."))
    assert result.prompt.count("At nine.") == sees_expected


def test_a_plugin_keeps_an_id_that_was_built_in_later(monkeypatch):
    monkeypatch.setattr(plugins, "installed", lambda: {"label": None})
    monkeypatch.setattr(plugins, "load", lambda _: Contains)
    assert registry.lookup("label") is Contains
