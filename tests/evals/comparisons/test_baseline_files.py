import json

import pytest

from evalplatform_sdk.files.baseline import parse_baseline
from evalplatform_sdk.lib.errors import Invalid, Refused
from evalplatform_sdk.stats.sides import check_baseline, compare_sides
from evals.comparisons.services import comparisons
from evals.executions.services.exports import export_execution


def file_of(*lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def line(case, outcome="pass", **keys):
    return {"case": case, "outcome": outcome, **keys}


def test_an_export_compares_as_its_execution_does(editor, pair_of):
    baseline, candidate = pair_of("pppfpe", "pfppff", repeats=2)
    export = export_execution(actor=editor, execution=baseline, format="jsonl")
    stored, after = comparisons.read_sides(actor=editor, baseline=baseline, candidate=candidate)
    from_file = parse_baseline(b"".join(export.chunks))
    named = {"summary", "baseline"}
    assert compare_sides(from_file, after).model_dump(exclude=named) == compare_sides(
        stored, after
    ).model_dump(exclude=named)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_reads_the_same(encoding):
    clean = file_of(line("007"), line(8, "fail"))
    saved = clean.decode().replace("\n", "\r\n\r\n").encode(encoding)
    assert parse_baseline(saved) == parse_baseline(clean)
    assert [result.key for result in parse_baseline(saved).results] == ["007", "8"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "holds no results"),
        (b"case,outcome\n1,pass\n", "line 1: not valid JSON.*export ID"),
        (b"<?xml?>", "export ID"),
        (b"PK\x03\x04\xff\xfe", "export ID"),
        (file_of({"id": "1", "verdict": "passed"}), "line 1: has no `case`"),
        (file_of(line("a"), line("b", "maybe")), "line 2: outcome"),
        (file_of(line("a", total_count=2)), "holds 1 of its execution's 2 results"),
        (file_of(line("a"), line("b", None)), "unfinished"),
        (file_of(line("a", repeat=0), line("a", repeat=0)), "repeats the result on line 1"),
        (file_of(line("a", execution="x"), line("b", execution="y")), "another execution"),
    ],
)
def test_a_file_that_is_no_whole_export_is_refused(data, cause):
    with pytest.raises(Invalid, match=cause):
        parse_baseline(data)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([line("x")], "no case id is in both"),
        ([line("a", fingerprint="other")], "1 edited"),
        ([line("a", suite="Theirs")], "another suite, “Theirs”: it shares only 1 of the 3"),
        ([line("a", "error"), line("x")], "all ended in an error"),
    ],
)
def test_a_baseline_that_says_nothing_about_the_cases_is_refused(lines, cause):
    with pytest.raises(Refused, match=cause):
        check_baseline(parse_baseline(file_of(*lines)), "Ours", dict.fromkeys("abc", "same"))
