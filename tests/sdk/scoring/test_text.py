import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.lib.limits import LIMITS
from tests.support.scoring import case_of, run_of, scored, spec


@pytest.mark.parametrize(
    ("function", "expected", "answer", "score"),
    [
        ("exact_match", "Paris", " Paris\n", 100),
        ("exact_match", "Paris", "paris", 0),
        ("exact_match", "00123", "123", 0),
        ("exact_match", "0", "0", 100),
        ("exact_match", "a\r\nb", "a\nb", 100),
        ("exact_match", "caf\u00e9", "cafe\u0301", 100),
        ("exact_match", ["Paris", "Lutetia"], "Lutetia", 100),
        (spec("exact_match", case_sensitive=False), "STRASSE", "straße", 100),
        (spec("exact_match", value=0), "ignored", "0", 100),
        (spec("exact_match", value=False), None, "false", 100),
        (spec("exact_match", value="", negate=True), None, "", 0),
        ("contains", "a.c", "abc", 0),
        ("contains", ["", "no"], "yes", 0),
        (spec("contains", value=["a", "b"]), None, "b", 100),
        (spec("contains", value=["a", "b"], match="all"), None, "b", 0),
        (spec("contains", value=["a", "b"], negate=True), None, "b", 0),
        (spec("contains", value=["a", "b"], match="all", negate=True), None, "b", 100),
        ("regex", r"^\d{3}$", "123", 100),
        (spec("regex", pattern="ORDER", case_sensitive=False), None, "my order", 100),
        (spec("regex", value=r"\d", negate=True), None, "4", 0),
        ("numeric_match", "1200", "First 3, then $1,200.", 100),
        ("numeric_match", "1,200", "1200.00", 100),
        ("numeric_match", "5", "It is -5", 0),
        ("numeric_match", "5", "It is \N{MINUS SIGN}5", 0),
        ("numeric_match", "-5", "It is \N{MINUS SIGN}5", 100),
        ("numeric_match", "0", "0", 100),
        ("numeric_match", "0", "none", 0),
        ("numeric_match", "1e5", "100,000", 100),
        ("numeric_match", ".5", "0.5", 100),
        ("numeric_match", "2 + 2\n#### 4", "4", 100),
        ("numeric_match", "123456789012345678", "123456789012345679", 0),
        (spec("numeric_match", tolerance=0.1), "0.3", "0.4", 100),
        (spec("numeric_match", tolerance=0.1), "0.3", "0.41", 0),
        (spec("numeric_match", relative_tolerance=0.01), "-200", "-202", 100),
        ("token_f1", "The Eiffel Tower!", "eiffel tower", 100),
        ("token_f1", "red red blue", "red", 50),
        ("token_f1", ["green", "red blue"], "red yellow", 50),
        ("token_f1", "red", "", 0),
        ("token_f1", "2.75", "275", 0),
        ("token_f1", "-5", "5", 0),
        ("token_f1", "1,200 dollars", "1200 dollars.", 100),
        ("token_f1", "A", "", 0),
        ("token_f1", "A", "the", 0),
        ("token_f1", "A", "a.", 100),
        ("token_f1", "?", "", 0),
        ("token_f1", "C++", "C#", 0),
        ("token_f1", "✓", "✗", 0),
        ("token_f1", "The U.S. doesn't", "\u201cUS doesn\u2019t\u201d", 100),
        ("token_f1", "well known", "well-known", 100),
        ("token_f1", "東京は日本の首都です。", "東京は日本の首都です", 100),
        ("token_f1", "東京です", "大阪です", 50),
        ("token_f1", "काम", "कम", 0),
        (spec("token_f1", rule="squad"), "2.75", "275", 100),
        (spec("token_f1", rule="squad"), "A", "", 100),
        (spec("token_f1", rule="squad"), "well known", "well-known", 0),
        ("numeric_match", "3/4", "1/4", 0),
        ("numeric_match", "3/4", "0.75", 100),
        ("numeric_match", "0,75", "75", 0),
        ("numeric_match", "2", r"\sqrt{2}", 0),
        ("numeric_match", ["five", "5"], "5", 100),
        (spec("numeric_match", tolerance=0.001), "1/3", "0.333", 100),
        ("contains", "30 days", "Within 30\u00a0days.", 100),
        ("contains", "30\u202fdays", "Within 30 days.", 100),
        ("contains", "can't", "I can\u2019t.", 100),
        ("contains", "cafe", "cafe\u0301", 0),
        ("contains", "\u200b", "any", 0),
        (spec("contains", value="\u2014", negate=True), None, "well-known", 100),
        (spec("contains", value="\u2014", negate=True), None, "well\u2014known", 0),
        (spec("contains", value="secret", negate=True), None, "se\u00adcret", 0),
        (spec("contains", fold_typography=False), "can't", "can\u2019t", 0),
        ("exact_match", "105", "10⁵", 0),
        ("exact_match", "fine...", "\ufb01ne\u2026", 100),
        ("regex", "^caf\u00e9$", "cafe\u0301", 100),
        ("regex", "^cafe\u0301$", "caf\u00e9", 100),
        ("regex", r"\d+ days", "30\u00a0days", 100),
        ("regex", "^can\u2019t$", "can't", 100),
        ("regex", "^\uff08税込\uff09$", "(税込)", 100),
        ("regex", "^\uff08税込\uff09$", "税込", 0),
        ("regex", "a[\u3000-\u303f]", "ab", 0),
        ("regex", "^a[^\u2014]*$", "a\u2014b", 0),
        ("regex", r"^[\x00-\x7f]*$", "can\u2019t", 0),
    ],
)
async def test_a_text_function_scores_with_a_reason(function, expected, answer, score):
    result = await scored([function], case_of(expected), run_of(answer))
    assert result.score == score
    assert result.functions[0].reason


async def test_a_pattern_that_backtracks_for_ever_is_an_error(monkeypatch):
    monkeypatch.setattr(LIMITS, "max_regex_ms", 20)
    result = await scored([spec("regex", value="(a|aa)+$")], case_of(), run_of("a" * 80 + "!"))
    assert result.outcome == "error"
    assert "EVALPLATFORM_MAX_REGEX_MS" in result.failure.message


@settings(derandomize=True, deadline=None, max_examples=50)
@given(one=st.text("ab c.", min_size=1).filter(str.strip), other=st.text("ab c.").filter(str.strip))
async def test_token_f1_is_symmetric(one, other):
    forwards = await scored(["token_f1"], case_of(one), run_of(other))
    backwards = await scored(["token_f1"], case_of(other), run_of(one))
    assert forwards.score == backwards.score is not None


async def test_gsm8k_gives_the_published_counts(reference_data):
    def lines(name):
        with (reference_data / "gsm8k" / name).open() as file:
            return [json.loads(line) for line in file]

    cases = {row["question"]: case_of(row["answer"]) for row in lines("cases.jsonl")}
    right = Counter()
    for row in lines("answers.jsonl"):
        result = await scored(["numeric_match"], cases[row["prompt"]], run_of(row["reply"]))
        right[row["model"]] += result.outcome == "pass"
    assert right == {
        "6b_finetuning": 286,
        "6b_verification": 515,
        "175b_finetuning": 458,
        "175b_verification": 742,
    }
