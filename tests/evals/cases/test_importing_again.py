"""A corrected file, or a transcript that is added again, keeps what people made in the set."""

import pytest

from evalplatform_sdk.files.reader import Choices
from evalplatform_sdk.files.set_writer import SET_FORMATS
from evalplatform_sdk.lib.errors import Invalid
from evals.cases.services import imports
from evals.cases.services.cases import update_case
from evals.cases.services.exports import export_set
from evals.cases.services.references import add_transcripts
from evals.models import EvalSet, TestCase
from tests.support.factories import AgentFactory, EvalSetFactory, TranscriptFactory

SHEET = "Ref,Question,Answer,Topic\nR1,How do I get a refnud?,Ask,money\nR2,Open when?,9,hours\n"
MENDED = SHEET.replace("refnud", "refund")


@pytest.fixture
def bring(editor, project):
    def bring(content, name="Support QA.csv", into="", columns=None, **options):
        data = content.encode() if isinstance(content, str) else content
        who, choices = {"actor": editor, "project": project}, Choices(columns=columns or {})
        into, seen = imports.read_file(**who, into=into, data=data, name=name, choices=choices)
        return imports.import_cases(**who, into=into, found=seen.whole(), **options)

    return bring


@pytest.fixture
def edit_first(editor):
    def edit(**parts):
        first = TestCase.objects.in_order().first()
        update_case(actor=editor, test_case=first, case=first.value.model_copy(update=parts))

    return edit


def cases():
    return [case.value for case in TestCase.objects.alive().in_order()]


@pytest.mark.postgres
@pytest.mark.sqlite
def test_parts_with_no_column_stay_and_an_empty_cell_clears_its_part(bring, edit_first):
    bring(SHEET)
    edit_first(must_pass=True, tags=["vip"], metadata={"Topic": "money", "owner": "Ann"})
    again = bring(SHEET.replace("Ask,money", ","))
    first = cases()[0]
    assert (first.must_pass, first.tags, first.expected) == (True, ["vip"], None)
    assert first.metadata == {"Ref": "R1", "owner": "Ann"}
    [change] = again.report()["changes"]
    assert change["parts"][0] == {"part": "expected", "before": "Ask", "after": ""}


def test_a_mark_made_while_the_file_is_being_checked_stays(bring, edit_first, monkeypatch):
    bring(SHEET)
    prepare = imports.prepare
    monkeypatch.setattr(imports, "prepare", lambda *a: edit_first(must_pass=True) or prepare(*a))
    bring(SHEET)
    assert cases()[0].must_pass


def test_a_set_remembers_its_columns_while_the_file_has_them(bring):
    bring(SHEET, columns={"id": "Ref", "tags": "Topic"})
    assert bring(MENDED).counts == {"added": 0, "changed": 1, "unchanged": 1, "removed": 0}
    assert bring("Question,Answer\nOpen when?,10\n").saved.changed == 1
    assert [(c.key, c.expected, c.tags) for c in cases()][1:] == [("R2", "10", ["hours"])]


@pytest.mark.postgres
@pytest.mark.sqlite
def test_cases_take_the_ids_of_a_column_that_is_chosen_later(bring):
    assert bring(SHEET).report()["suggested_id"] == "Ref"
    assert bring(SHEET, columns={"id": "Ref"}).saved.added == 0
    assert [case.key for case in cases()] == ["R1", "R2"]


def test_the_same_question_under_another_id_is_another_case(bring):
    bring("id,input\na,Why?\n")
    assert bring("id,input\nb,Why?\n").saved.added == 1


def test_a_reworded_question_is_offered_as_a_pair_and_stays_paired(bring):
    bring(SHEET)
    keys = [case.key for case in cases()]
    report = bring(MENDED, dry_run=True).report()
    assert report["added"] == 1
    assert report["unmatched"] == [{"id": keys[0], "input": "How do I get a refnud?"}]
    [similar] = report["similar"]
    assert bring(MENDED, dry_run=True, pair_similar=True).saved.added == 0
    assert bring(MENDED, pairs=[similar["pair"]], replace=True).saved.changed == 1
    assert bring(MENDED).saved.unchanged == 2
    assert [case.key for case in cases()] == keys


@pytest.mark.parametrize(
    ("pairs", "cause"), [(["c=nothing"], "does not pair"), (["c=a=1", "d=a=1"], "only one other")]
)
def test_a_pair_that_does_not_fit_imports_nothing(bring, pairs, cause):
    bring("id,input\na=1,Why?\n")
    with pytest.raises(Invalid, match=cause):
        bring("id,input\nc,How?\nd,When?\n", pairs=pairs)
    assert len(cases()) == 1


@pytest.mark.parametrize("format", SET_FORMATS)
def test_a_sets_own_export_finds_its_set(bring, editor, format):
    eval_set = bring(SHEET, columns={"tags": "Topic"}).eval_set
    file = export_set(actor=editor, eval_set=eval_set, format=format)
    data, names = b"".join(file.chunks), [file.filename, f"support-qa (1).{format}"]
    for name in names if format == "jsonl" else [*names, f"For Ann.{format}"]:
        assert bring(data, name).saved.unchanged == 2
    assert EvalSet.objects.count() == 1


def test_a_correction_stays_when_its_transcript_is_added_again(editor, project, edit_first):
    eval_set = EvalSetFactory(project=project, created_by=editor)
    transcript = TranscriptFactory(agent=AgentFactory(project=project, created_by=editor))
    add_transcripts(actor=editor, eval_set=eval_set, transcripts=[transcript])
    edit_first(expected="The right answer", key="renamed")
    saved = add_transcripts(actor=editor, eval_set=eval_set, transcripts=[transcript])
    assert (saved.unchanged, [case.expected for case in cases()]) == (1, ["The right answer"])
