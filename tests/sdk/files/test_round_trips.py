from io import BytesIO

import pytest
from hypothesis import given, settings
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from evalplatform_sdk.files.set_writer import SET_FORMATS, case_record, set_chunks
from evalplatform_sdk.files.sheets import CUT_MARK, XLSX_CELL_LENGTH, xlsx_chunks
from evalplatform_sdk.files.suite_file import load_suite
from evalplatform_sdk.files.suite_writer import suite_chunks
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.scoring.cases import Case
from tests.support.files import read, sets

seeded = settings(max_examples=60, derandomize=True, deadline=None)


def dumped(cases):
    # As text, since 1 == 1.0 == True.
    return [case.model_dump_json() for case in cases]


@pytest.mark.parametrize("format", SET_FORMATS)
@seeded
@given(cases=sets)
def test_exporting_a_set_and_importing_it_again_changes_nothing(format, cases):
    found = read(b"".join(set_chunks(cases, format)), f"set.{format}")
    assert dumped(found.cases) == dumped(cases)
    assert found.warnings == []


@seeded
@given(cases=sets)
def test_a_written_suite_reads_back_unchanged(tmp_path_factory, cases):
    instruction, params = cases[0].description, cases[0].metadata
    agent = {"name": "bot", "model": "small", "instruction": instruction, "params": params}
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_bytes(
        b"".join(suite_chunks({"name": "1.10", "agent": agent}, map(case_record, cases)))
    )
    suite = load_suite(path)
    assert dumped(suite.cases) == dumped(cases)
    assert (suite.name, suite.agent.instruction, suite.agent.params) == (
        "1.10",
        instruction,
        params,
    )


def test_a_case_too_long_for_a_workbook_is_refused_before_any_byte_is_written():
    case = Case.parse({"key": "long", "messages": [{"role": "user", "content": "😀" * 20_000}]})
    with pytest.raises(Invalid, match=r"Case long: `input` is longer .* JSONL or CSV"):
        set_chunks([case], "xlsx")


def test_a_workbooks_cell_is_escaped_and_measured_as_excel_reads_it():
    data = b"".join(xlsx_chunks([["a_x0041_", "😀" * 20_000]], "Results"))
    [(escaped, long)] = load_workbook(BytesIO(data)).active.values
    assert unescape(escaped) == "a_x0041_"
    assert long == "😀" * ((XLSX_CELL_LENGTH - len(CUT_MARK)) // 2) + CUT_MARK
