"""Google ADK eval sets. The agent answers each turn; the last answer is the expected one."""

from typing import Any

from evalplatform_sdk.files.columns import simplified
from evalplatform_sdk.files.scalars import as_text
from evalplatform_sdk.files.table import Record, Table, placed
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Json


def from_eval_set(document: Json) -> Table | None:
    cases = _get(document, "eval_cases")
    if not isinstance(cases, list):
        return None
    table = Table.of(Record(place, _case(place, case)) for place, case in placed(cases))
    notes = {
        "earlier_answers": "Answers before a conversation's last one are not checked.",
        "session_input": "A session's starting state is not set up.",
        "rubrics": "Rubrics are not checked.",
    }
    table.warnings += [
        f"{note} See the metadata `{key}`." for key, note in notes.items() if key in table.columns
    ]
    return table


def _case(place: str, case: Any) -> Json:
    turns = _items(case, "conversation")
    asked = [_text(_get(turn, "user_content")) for turn in turns]
    if not asked or not all(asked):
        raise Invalid(f"{place}: give a `conversation` whose turns each have text from the user.")
    *earlier, last = (_text(_get(turn, "final_response")) for turn in turns)
    steps = [_get(turn, "intermediate_data") for turn in turns]
    optional = {
        "id": _get(case, "eval_id"),
        "expected": last,
        "earlier_answers": earlier,
        "session_input": _get(case, "session_input"),
        "rubrics": [rubric for part in (case, *turns) for rubric in _items(part, "rubrics")],
    }
    return {key: value for key, value in optional.items() if value} | {
        "input": [{"role": "user", "content": text} for text in asked],
        "expected_tools": [call for s in steps for call in _calls(s)] if any(steps) else None,
    }


def _calls(steps: Any) -> list[Json]:
    events = _items(steps, "invocation_events")
    parts = [part for event in events for part in _items(_get(event, "content"), "parts")]
    calls = _items(steps, "tool_uses") + [_get(part, "function_call") for part in parts]
    return [{"name": _get(c, "name"), "arguments": _get(c, "args") or {}} for c in calls if c]


def _text(content: Any) -> str:
    texts = (_get(part, "text") for part in _items(content, "parts") if not _get(part, "thought"))
    return "\n".join(as_text(text) for text in texts if text)


def _items(node: Any, key: str) -> list[Any]:
    value = _get(node, key)
    return value if isinstance(value, list) else []


def _get(node: Any, key: str) -> Any:
    """ADK writes its keys in snake_case or camelCase."""
    items = node.items() if isinstance(node, dict) else ()
    return next((value for name, value in items if simplified(name) == simplified(key)), None)
