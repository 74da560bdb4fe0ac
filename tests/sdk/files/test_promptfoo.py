import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform_sdk.files.importers.assertion_cells import split_items
from evalplatform_sdk.files.sheets import csv_chunks
from evalplatform_sdk.runtime.messages import Message, Run
from evalplatform_sdk.scoring.protocol import Sample
from evalplatform_sdk.scoring.registry import lookup
from tests.support.files import read

NAMED = {"type": "object", "required": ["name"]}
CONTAINS = {"type": "contains", "value": "a"}
# The rest of the types of promptfoo 0.121.20, and one that it does not have.
OTHER_TYPES = """agent-rubric answer-relevance bleu classifier contains-html contains-sql
contains-xml context-recall context-relevance conversation-relevance finish-reason gleu guardrails
is-html is-refusal is-sql is-valid-function-call is-valid-openai-function-call
is-valid-openai-tools-call is-xml javascript levenshtein pi meteor moderation perplexity
perplexity-score python rouge-n ruby similar similar:cosine similar:dot similar:euclidean
tool-call-f1 skill-used trajectory:goal-success trajectory:tool-args-match trajectory:step-count
trajectory:tool-sequence trajectory:tool-used trace-error-spans trace-span-count
trace-span-duration search-rubric webhook word-count some-later-check"""


def in_a_cell(text):
    return read(b"".join(csv_chunks([["q", "city", "__expected"], ["Hi", "Oslo, Norway", text]])))


def in_a_config(*tests, **config):
    return read(
        json.dumps({"tests": [{"vars": {"q": "Hi"}} | t for t in tests], **config}), "a.json"
    )


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ('"2,500",in stock', ["2,500", "in stock"]),
        (' " a" , ,b "c",', [" a", 'b "c"']),
        (r'"say \"hi\"","6"" \\ \n"', ['say "hi"', r'6" \ \n']),
        ("{{city}},b", ["Oslo, Norway", "b"]),
    ],
)
def test_a_list_is_split_at_commas_outside_quotes(text, items):
    [spec] = in_a_cell(f"contains-all:{text}").cases[0].functions
    assert spec.config == {"value": items, "match": "all"}


@given(st.lists(st.text('a,"\\ \n')))
def test_any_quoted_items_come_back(items):
    quoted = (item.replace("\\", "\\\\").replace('"', '""') for item in items)
    assert split_items(", ".join(f'"{item}"' for item in quoted)) == items


@pytest.mark.parametrize("form", ["{}:x", "not-{}(0.8):x"])
def test_no_type_of_check_becomes_a_match_on_its_own_text(form):
    for kind in OTHER_TYPES.split():
        found = in_a_cell(form.format(kind))
        [case] = found.cases
        assert (case.functions, case.expected) == ([], None), kind
        assert case.metadata["unmapped"][0]["value"] == "x"
        assert f"{kind}` has no equal" in found.warnings[-1]


@pytest.mark.parametrize("text", ["check-in: 3pm", "well-known", "grade", "Note: none", "10:30"])
def test_other_text_is_what_the_answer_must_equal(text):
    assert in_a_cell(text).cases[0].expected == text


@pytest.mark.parametrize(
    ("kind", "schema", "answer", "passes"),
    [
        ("contains-json", NAMED, 'First {"id": 1}, then {"name": "Ada"}.', True),
        ("not-contains-json", NAMED, 'First {"id": 1}, then {"name": "Ada"}.', False),
        ("contains-json", NAMED, '{"inner": {"name": "Ada"}}', False),
        ("contains-json", NAMED, '[{"name": "Ada"}]', True),
        ("contains-json", None, "As [1] shows, it is {late}.", False),
        ("not-contains-json", None, "42", True),
        ("is-json", None, '```json\n{"a": 1}\n```', False),
        ("is-json", None, ' {"a": 1}\n', True),
    ],
)
def test_a_json_check_passes_what_promptfoo_passes(kind, schema, answer, passes):
    [case] = in_a_config({"assert": [{"type": kind, "value": schema}]}).cases
    [spec] = case.functions
    run = Run(messages=[Message(role="assistant", content=answer, generated=True)])
    function = lookup(spec.id).model_validate(spec.config)
    score = asyncio.run(function.score(Sample(case=case, run=run), None))
    assert score.value == (100 if passes else 0)


def test_a_test_may_turn_the_default_checks_off():
    found = in_a_config(
        {"options": {"disableDefaultAsserts": True}, "assert": [{"type": "is-json"}]},
        {"options": {"disableDefaultAsserts": False}},
        defaultTest={"assert": [CONTAINS]},
    )
    ids = [[spec.id for spec in case.functions] for case in found.cases]
    assert (ids, found.warnings) == ([["json_schema"], ["contains"]], [])


@pytest.mark.parametrize(
    "test",
    [
        {"assert": [{"type": "contains-all", "value": '"2,500'}]},
        {"assert": [{"type": "contains-any", "value": '"a" b'}]},
        {"assert": [{"type": "contains-all", "value": ","}]},
        {"assert": [{"type": "is-json", "value": {"type": "string", "format": "email"}}]},
        {"assert": [{"type": "context-faithfulness"}], "vars": {"query": "a", "context": "b"}},
        {"assert": [CONTAINS], "options": {"transform": "output.trim()"}},
    ],
)
def test_a_check_that_would_mean_something_else_here_is_reported(test):
    found = in_a_config(test)
    assert found.cases[0].functions == []
    assert test["assert"][0] in found.cases[0].metadata["unmapped"]
    assert f"`{test['assert'][0]['type']}` has no equal" in found.warnings[-1]
