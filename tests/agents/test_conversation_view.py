import pytest
from django.template import Context, Template

from agents.templatetags.conversation import Step, turns_of
from evalplatform_sdk.runtime.messages import Message, Run, ToolCall


def draw(source, arguments=""):
    tag = f"{{% load conversation %}}{{% conversation source {arguments} %}}"
    return Template(tag).render(Context({"source": source}))


def step(result, **more):
    call = Message(role="assistant", tool_calls=[ToolCall(id="same", name="look_up")])
    return [call, Message(role="tool", tool_call_id="same", content=result, **more)]


def test_each_call_is_folded_with_its_own_result_though_ids_are_reused():
    turns = turns_of([*step("first"), *step("second")])
    assert [[s.result.content for s in turn.steps] for turn in turns] == [["first"], ["second"]]


def test_a_result_that_answers_no_call_is_still_shown():
    assert "stray" in draw([Message(role="tool", content="stray")])


def test_only_a_failed_call_starts_open():
    assert draw([*step("fine"), *step("broken", is_error=True)]).count('"fold" open') == 1


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ('{"a":1}', '{\n  "a": 1\n}'),
        ('{"price":1.10}', '{"price":1.10}'),
        ('{"a":1,"a":2}', '{"a":1,"a":2}'),
        ("[" * 5000, "[" * 5000),
    ],
    ids=["plain", "trailing zero", "repeated key", "deep"],
)
def test_a_result_is_indented_only_when_that_changes_nothing(result, shown):
    assert Step(ToolCall(name="t"), Message(role="tool", content=result)).result_text == shown


def test_the_instruction_can_be_left_out():
    messages = [Message(role="system", content="House rules"), Message(role="user", content="Hi")]
    assert "House rules" in draw(messages)
    assert "House rules" not in draw(messages, "instruction=False")


def test_many_large_results_make_a_page_of_bounded_size():
    large = "x" * 1_000_000
    html = draw(Run(messages=[message for _ in range(100) for message in step(large)]))
    assert len(html) < 3_000_000
