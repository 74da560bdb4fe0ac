import json

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile

from agents.models import Agent, Transcript
from evals.production.cli import import_transcripts
from evals.production.traces.masking import Masker
from evals.production.traces.message_lists import read_log
from tests.support.api import checked, faulty_places
from tests.support.scripted import tool_call

pytestmark = pytest.mark.postgres

MESSAGES = [
    {"role": "user", "content": "Where is 7?"},
    {"role": "assistant", "content": None, "tool_calls": [tool_call("find", {"n": 7}, id="c")]},
    {"role": "tool", "tool_call_id": "c", "content": "sent"},
    {"role": "assistant", "content": "Sent."},
]


def lines(*values):
    return "".join(f"{json.dumps(value)}\r\n\r\n" for value in values).encode("utf-8-sig")


def upload(api, data, expect=200, **fields):
    form = {"file": SimpleUploadedFile("log.jsonl", data), "agent": "shop", **fields}
    return checked(api.client.post(f"{api.base}/transcript/import", form), expect)


def test_a_conversation_is_recorded_and_then_replaced_by_its_id(api):
    body = {"agent": "shop", "id": 7, "usage": {"prompt_tokens": 3, "completion_tokens": 2}}
    begun = api.post("transcript", body | {"messages": MESSAGES[:1]}, 201)

    ended = api.post("transcript", body | {"messages": MESSAGES}, 200)

    assert (ended["id"], ended["created"]) == (begun["id"], begun["created"])
    assert (ended["output"], ended["input_tokens"], ended["external_id"]) == ("Sent.", 3, "7")
    assert Transcript.objects.get().run.tool_calls[0].arguments == {"n": 7}
    api.post("transcript", body | {"agent": "other", "messages": MESSAGES}, 409)
    assert Agent.objects.count() == 1


def test_a_wrong_conversation_names_its_field(api):
    wrong = [
        ("agent", {"agent": None}),
        ("agent", {"agent": " "}),
        ("messages", {"messages": [{"role": "narrator"}]}),
        ("messages", {"messages": []}),
        ("started_at", {"started_at": "0001-01-01T00:00:00+02:00"}),
    ]
    for field, fault in wrong:
        answer = api.post("transcript", {"agent": "shop", "messages": MESSAGES} | fault, 422)
        assert faulty_places(answer) == [f"body.{field}"]


def test_importing_a_file_again_changes_only_what_changed(api):
    named = {"id": "a", "messages": MESSAGES, "metadata": {"score": 1.50}, "cost": 1e-7}
    data = lines(MESSAGES, MESSAGES, named)
    assert upload(api, data, dry_run=True) == {
        **{"agent_id": None, "dry_run": True, "ids": [], "warnings": []},
        **{"added": 3, "changed": 0, "unchanged": 0},
    }
    assert not Agent.objects.exists()
    first = upload(api, data.replace(b"1.5", b"1.50"))

    again = upload(api, lines(MESSAGES, MESSAGES, named | {"messages": MESSAGES[:1]}))

    assert (again["added"], again["changed"], again["unchanged"]) == (0, 1, 2)
    assert again["ids"] == first["ids"]


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (b'{"messages": [{"role": "cat"}]}', "line 3: Message 1: its role must be"),
        (b'[{"role": "user", "text": "Hi"}]', "line 3: Message 1: it has `text`, but no `content`"),
        (b'{"prompt": "Hi"}', "line 3: it must be a list of messages"),
        (b'{"messages": [', "line 3: not valid JSON"),
        (json.dumps({"id": "a", "messages": MESSAGES}).encode(), "its id is also on line 1"),
    ],
)
def test_one_bad_line_imports_nothing(api, last, cause):
    answer = upload(api, lines({"id": "a", "messages": MESSAGES}) + last, 422)

    assert cause in answer["detail"][0]["msg"]
    assert not Transcript.objects.exists()


def test_the_command_line_imports_a_file(db, tmp_path):
    (log := tmp_path / "log.jsonl").write_bytes(lines(MESSAGES))

    done = CliRunner().invoke(import_transcripts, [str(log), "--agent", "shop"])

    assert done.output == "Transcripts: 1 new, 0 changed, 0 the same.\n"
    assert Agent.objects.get(name="shop").transcripts.get().output == "Sent."


def runs(text):
    return [each.run for each in read_log(text.encode(), "log.json", Masker(), "shop").recordings]


def test_a_list_of_messages_is_one_conversation_however_its_lines_break():
    [run] = runs(json.dumps(MESSAGES))

    assert runs(json.dumps(MESSAGES, indent=2)) == [run]
    assert runs(json.dumps(MESSAGES) * 2) == [run, run]
    assert runs(json.dumps([MESSAGES, MESSAGES], indent=2)) == [run, run]


def test_an_instruction_kept_apart_and_an_older_form_of_call_are_read():
    call = {"role": "assistant", "function_call": {"name": "find", "arguments": '{"n": 7}'}}
    system = [{"type": "text", "text": "Be brief."}]

    [run] = runs(json.dumps({"system": system, "messages": [MESSAGES[0], call]}))

    assert (run.messages[0].role, run.messages[0].content) == ("system", "Be brief.")
    assert [(call.name, call.arguments) for call in run.tool_calls] == [("find", {"n": 7})]


def test_keys_that_are_not_read_are_reported(api):
    [warning] = upload(api, lines({"messages": MESSAGES[:1], "response": "Sent."}))["warnings"]

    assert "not read: `response`" in warning


def test_token_counts_are_read_from_text_or_else_reported():
    def log(**usage):
        return read_log(lines({"messages": MESSAGES, "usage": usage}), "log", Masker(), "shop")

    assert log(prompt_tokens="13", completion_tokens="2").recordings[0].run.usage.total_tokens == 15
    assert "not read: `usage.words_read`" in log(words_read=13).warnings[0]
