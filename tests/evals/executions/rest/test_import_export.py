import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalplatform_sdk.lib.limits import LIMITS, MB
from evals.models import EvalSet, TestCase
from tests.support.api import Api, checked
from tests.support.factories import finished


@pytest.fixture
def api(editor, project):
    return Api(editor, project)


def upload(api, path, text, expect=200, name="cases.csv", **fields):
    file = SimpleUploadedFile(name, text.encode() if isinstance(text, str) else text)
    return checked(api.client.post(f"{api.base}/{path}", {"file": file, **fields}), expect)


def test_a_file_is_previewed_imported_exported_and_imported_again(api):
    text, chosen = "ask,answer,area\nWhy?,007,billing\n", {"input": "ask", "column": ["tags=area"]}
    previewed = upload(api, "set/import", text, set="Support", dry_run="true", **chosen)
    assert (previewed["set_id"], EvalSet.objects.count()) == (None, 0)
    assert previewed["columns"] == {"input": "ask", "tags": "area", "expected": "answer"}

    made = upload(api, "set/import", text, set="Support", **chosen)
    assert made["cases"] == [{"id": TestCase.objects.get().key, "input": "Why?", "expected": "007"}]

    file = api.send("GET", f"set/{made['set_id']}/export", query={"format": "xlsx"})
    assert file["Content-Disposition"] == 'attachment; filename="support.xlsx"'
    again = upload(api, f"set/{made['set_id']}/import", file.getvalue(), name="support.xlsx")
    assert (again["added"], again["unchanged"]) == (0, 1)


def test_a_corrected_file_is_paired_with_the_set_of_its_name(api):
    text = "Question,Draft\nQuestion,Answer\nHow do I get a refnud?,Ask\n"
    upload(api, "set/import", text, header_row=2)
    text = text.replace("refnud", "refund")
    [similar] = upload(api, "set/import", text, header_row=2, dry_run="true")["similar"]
    done = upload(api, "set/import", text, header_row=2, pair=[similar["pair"]])
    assert (done["set"], done["changed"], TestCase.objects.count()) == ("cases", 1, 1)


def test_a_bad_row_900_of_1000_imports_nothing_and_is_named(api):
    rows = [f"q{number},{'maybe' if number == 900 else 'no'}" for number in range(2, 1002)]
    answer = upload(api, "set/import", "\n".join(["input,must_pass", *rows]), 422, set="Support")
    message = "cases.csv: row 900, column `must_pass`: `maybe` is neither yes nor no."
    assert answer["detail"][0]["msg"] == message
    assert not EvalSet.objects.exists()


def test_an_ambiguous_file_points_at_the_field_that_settles_it(api):
    answer = upload(api, "set/import", "question,prompt\na,b\n", 422, set="Support")
    assert answer["detail"][0]["loc"] == ["body", "input"]


def test_an_upload_past_the_limit_is_refused(api, monkeypatch):
    monkeypatch.setattr(LIMITS, "max_upload_bytes", 100)
    assert "100 bytes" in str(upload(api, "set/import", "input\n" + "a" * 100, 422, set="Support"))
    assert "100 bytes" in str(upload(api, "set/import", "a" * 2 * MB, 413, set="Support"))


def test_an_execution_streams_and_its_eval_run_downloads_as_a_suite(api, editor, project):
    execution = finished(["pass", "fail"], project=project, created_by=editor, name="Nightly")
    answer = api.send("GET", f"execution/{execution.pk}/export")
    assert (answer.streaming, answer["Content-Type"]) == (True, "application/x-ndjson")
    assert [json.loads(row)["outcome"] for row in answer.getvalue().splitlines()] == [
        "pass",
        "fail",
    ]
    api.get(f"execution/{execution.pk}/export", expect=422, format="pdf")
    assert (
        b"\nname: Nightly\n"
        in api.send("GET", f"eval-run/{execution.eval_run_id}/export").getvalue()
    )
