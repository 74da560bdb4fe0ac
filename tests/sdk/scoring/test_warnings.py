import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform_sdk.runtime.formats import read_messages
from evalplatform_sdk.runtime.messages import Message, Run, ToolCall
from evalplatform_sdk.runtime.specs import HttpAgent
from evalplatform_sdk.scoring.aggregate import Row, decide
from evalplatform_sdk.scoring.cases import Case, Rules
from evalplatform_sdk.scoring.options import RunOptions
from evalplatform_sdk.scoring.protocol import Context
from evalplatform_sdk.scoring.scorer import Scorer
from tests.support.scoring import case_of, run_of

ANSWER = Message(role="assistant", content="Oslo", generated=True)
ASKED = {"role": "user", "content": "Capital?"}
SAID = {"role": "assistant", "content": "Of what?"}


async def warnings_of(case, run=None, functions=("exact_match",), agent=None):
    scorer = Scorer(RunOptions(functions=functions), Context(runtime=None), agent)
    score = await scorer.score(case, run or Run(messages=[*case.messages, ANSWER]), timeout=60)
    assert score.outcome != "error"
    return score.warnings


def written(*messages):
    return Case(messages=read_messages(list(messages)), expected="Oslo")


@pytest.mark.parametrize("answer", ["Oslo", "Os"])
async def test_an_answer_that_was_cut_off_is_marked_whether_it_passes_or_not(answer):
    assert await warnings_of(case_of("Oslo"), run_of(answer, cut_off=True)) == ["cut_off"]
    assert await warnings_of(case_of("Oslo"), run_of(answer)) == []


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": "flag.png"}},
        {"type": "input_image", "image_url": "flag.png"},
        {"type": "image", "source": {"type": "base64", "data": "AA=="}},
        {"type": "input_audio", "input_audio": {"data": "AA=="}},
        {"type": "document", "source": {}},
        {"type": "file", "file": {}},
        {"inlineData": {"mimeType": "image/png", "data": "AA=="}},
    ],
)
async def test_a_part_that_is_not_text_is_named(part):
    case = written({"role": "user", "content": [{"type": "text", "text": "Whose?"}, part]})
    assert await warnings_of(case) == ["media"]


@pytest.mark.parametrize("name", ["json_match", "final_state"])
@pytest.mark.parametrize(
    ("cart", "subset", "warned"),
    [({}, True, True), ([{}], True, True), ({"hat": 1}, True, False), ({}, False, False)],
)
async def test_an_empty_object_that_matches_any_is_named(name, cart, subset, warned):
    wanted = {"paid": True, "cart": cart}
    left = wanted | {"cart": [{"hat": 1}] if isinstance(cart, list) else {"hat": 1}}
    case = case_of(json.dumps(wanted), expected_state=wanted)
    function = {"id": name, "config": {"subset": subset}}
    found = await warnings_of(case, run_of(json.dumps(left), state=left), [function])
    assert ("empty_object" in found) is warned


@pytest.mark.parametrize("key", ["images", "attachments"])
async def test_media_beside_a_messages_content_is_named(key):
    assert await warnings_of(written(ASKED | {key: ["AA=="]})) == ["media"]
    assert await warnings_of(written(ASKED | {key: []})) == []


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("It is {metadata.status}.", ["placeholder"]),
        ("It is {{ metadata.status }}.", ["placeholder"]),
        ("Order {order_id} has shipped.", ["placeholder"]),
        ('{"order_id": 7, "template": "Dear {name}"}', []),
    ],
)
async def test_a_placeholder_in_a_tools_reply_is_named(reply, found):
    call = ToolCall(name="find", arguments={"order_id": 7})
    steps = [
        Message(role="assistant", tool_calls=[call], generated=True),
        Message(role="tool", content=reply, generated=True),
    ]
    assert await warnings_of(case_of("Oslo"), Run(messages=[*steps, ANSWER])) == found


async def test_a_placeholder_is_named_in_an_instruction_but_is_plain_text_in_a_case():
    system = {"role": "system", "content": "Answer in {metadata.language}."}
    run = Run(messages=[*read_messages([system, ASKED]), ANSWER])
    assert await warnings_of(written(ASKED), run) == ["placeholder"]
    assert await warnings_of(written(system, ASKED), run) == []


async def test_a_programs_second_reply_is_named():
    assert await warnings_of(case_of("Oslo"), run_of("Oslo", extra_reply=True)) == ["extra_reply"]


async def test_a_question_that_the_case_answers_itself_is_named_as_unsent():
    assert await warnings_of(written(ASKED, ASKED, SAID), run_of("Oslo")) == ["unsent_messages"]


@pytest.mark.parametrize(
    ("body", "messages", "found"),
    [
        ({"q": "{input}"}, [ASKED, SAID, ASKED], ["unsent_messages"]),
        ({"q": "{input}"}, [ASKED, ASKED], []),
        ({"q": "{{ messages }}"}, [ASKED, SAID, ASKED], []),
        (None, [ASKED, SAID, ASKED], []),
    ],
)
async def test_history_that_an_http_body_leaves_out_is_named(body, messages, found):
    agent = HttpAgent(url="https://agent.invalid/", body=body)
    assert await warnings_of(written(*messages), agent=agent) == found


async def test_expected_calls_that_nothing_checks_are_named():
    case, run = case_of("Oslo", expected_tools=["find"]), run_of("Oslo", calls=["find"])
    assert await warnings_of(case, run) == ["unchecked_tools"]
    assert await warnings_of(case, run, ["exact_match", "tool_calls"]) == []


@given(st.lists(st.tuples(st.integers(0, 49), st.integers(50, 100)), min_size=1))
def test_with_every_function_required_failed_cases_alone_never_pass(scores):
    rows = [Row(n, "fail", (low + high) / 2, lowest=low) for n, (low, high) in enumerate(scores)]
    assert decide(rows, Rules(require_all=True)).verdict == "failed"
