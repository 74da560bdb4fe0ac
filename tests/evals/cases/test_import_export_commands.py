import json

import pytest
from click.testing import CliRunner

from evalplatform.accounts.services.projects import ensure_owner
from evalplatform_sdk.lib.errors import Invalid, NotFound
from evals.cases.cli import import_
from evals.executions.cli.export import export
from tests.support.factories import finished


def call(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_templates_and_typed_text_stay_literal_from_the_file_to_the_export(embedded, model_server):
    texts = ["{name} {{x}} ${x} {% x %} 'a'", "00123", "1e5", "false"]
    rows = "".join(f"{number};{text};{text}\r\n" for number, text in enumerate(texts))
    (embedded.folder / "cases.csv").write_text(f"ID;Ask;Answer\r\n{rows}", "utf-16", newline="")
    imported = embedded.json("import", "cases.csv", "--set", "Echo", "--input", "ask", check=0)
    assert imported["cases"][1] == {"id": "1", "input": "00123", "expected": "00123"}
    assert imported["warnings"] == []

    suite = embedded.write_suite(model_server.url, {"file": "cases.csv", "input": "ask"})
    execution = embedded.json("run", suite, check=0)
    lines = embedded.run(
        "export", execution["id"], "--format", "jsonl", check=0
    ).stdout.splitlines()
    assert [(r["output"], r["outcome"]) for r in map(json.loads, lines)] == [
        (t, "pass") for t in texts
    ]


@pytest.mark.django_db
def test_a_dry_run_shows_the_first_cases_and_warns_on_stderr(tmp_path):
    (tmp_path / "a.csv").write_text("Title\nquestion,answer\nWhy\x1b[2J?,So\n")
    done = call(import_, tmp_path / "a.csv", "--set", "Support", "--dry-run")
    assert "Why [2J?\n    expects: So\n1 case would go into a new set" in done.stdout
    assert "Row 2 names the columns" in done.stderr


@pytest.mark.django_db
def test_a_corrected_file_is_previewed_and_paired_from_a_chosen_header_row(tmp_path):
    file, top = tmp_path / "Support.csv", "Question,Draft\nQuestion,Answer\n"
    file.write_text(f"{top}How do I get a refnud?,Ask\nOpen when?,8\n")
    call(import_, file, "--header-row", 2)
    file.write_text(f"{top}How do I get a refund?,Ask\nOpen when?,9\n")
    shown = call(import_, file, "--header-row", 2, "--dry-run").stdout
    assert "Changes: Open when?\n    expected: 8 -> 9\n" in shown
    pair = shown.split("--pair ")[1].split()[0]
    assert "“Support”: 2 changed." in call(import_, file, "--header-row", 2, "--pair", pair).stdout


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"a,b\n1,2\n", "The option is --input."),
        (b"input\nCaf\xe9\n", "The option is --encoding."),
        (b"input,uid,uuid\na,b,c\n", "The option is --column id=COL."),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(tmp_path, content, advice):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(Invalid, match=advice):
        call(import_, tmp_path / "a.csv", "--set", "Support")


@pytest.mark.django_db
def test_a_set_or_an_eval_run_is_exported_by_its_name_and_an_execution_by_a_short_id(tmp_path):
    owner, project = ensure_owner()
    execution = finished(project=project, created_by=owner, name="Nightly")
    assert "Question 1" in call(export, execution.eval_set.name, "--format", "csv").stdout
    assert "name: Nightly" in call(export, "Nightly", "--format", "suite").stdout
    call(export, execution.pk.hex[:8], "--format", "junit", "--output", tmp_path / "new/a.xml")
    assert 'failures="1"' in (tmp_path / "new/a.xml").read_text()
    with pytest.raises(NotFound, match="No set has that id or name"):
        call(export, "Nothing", "--format", "csv")
    with pytest.raises(Invalid, match="cannot be written"):
        call(export, execution.pk, "--format", "csv", "--output", tmp_path)
