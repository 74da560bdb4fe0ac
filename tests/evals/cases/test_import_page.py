import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evals.models import EvalSet
from tests.support.factories import EvalSetFactory
from tests.support.files import workbook


@pytest.fixture
def send(client, editor):
    client.force_login(editor)

    def send(content, name="Support.csv", path="/import", **fields):
        return client.post(path, {"file": SimpleUploadedFile(name, content), **fields})

    return send


def test_a_preview_saves_nothing_and_an_import_is_named_after_its_file(send):
    assert "1 case would go into a new set “Support”" in send(b"input\nWhy?\n").text
    assert not EvalSet.objects.exists()
    done = send(b"input\nWhy?\n", **{"import": "yes"})
    assert EvalSet.objects.get(name="Support").get_absolute_url() in done.text


def test_the_page_opens_with_no_complaint_and_asks_for_a_missing_file(send, client):
    assert "Choose a file." not in client.get("/import").text
    assert "Choose a file." in client.post("/import").text


def test_a_bad_file_is_not_imported_into_a_set(send, editor, project):
    eval_set = EvalSetFactory(project=project, created_by=editor)
    page = send(b"id,input\n1,a\n1,b\n", path=f"/sets/{eval_set.pk}/import", **{"import": "yes"})
    assert "row 3: the id `1` is also on row 2" in page.text
    assert not eval_set.cases.exists()


def test_a_sheet_or_an_encoding_is_offered_when_it_would_settle_the_file(send):
    book = workbook(Old=[["input"], ["Stale?"]], New=[["input"], ["Fresh?"]])
    assert '<option value="New">' in send(book, "a.xlsx").text
    assert "Fresh?" in send(book, "a.xlsx", for_file="a.xlsx", sheet="New").text
    assert '<option value="windows-1252">' in send(b"input\nCaf\xe9\n").text
    assert "Café" in send(b"input\nCaf\xe9\n", for_file="Support.csv", encoding="windows-1252").text


def test_a_chosen_header_row_drops_the_columns_chosen_under_another(send):
    text = b"Question,Draft\nPrompt,Answer\nWhy?,So\n"
    earlier = {"for_file": "Support.csv", "for_sheet": "", "column": "input=Question"}
    assert "2 cases would go" in send(text, **earlier).text
    assert "1 case would go" in send(text, **earlier, header_row=2).text


def test_choices_made_for_another_file_are_dropped(send):
    page = send(b"input\nWhy?\n", for_file="earlier.csv", for_sheet="", column="input=ask")
    assert "1 case would go" in page.text
