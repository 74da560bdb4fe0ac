import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, Phase, example, given, settings

from agents.models import Secret
from evalplatform.lib.batches import BATCH_SIZE
from evalplatform_sdk.files.set_writer import SET_FORMATS
from evalplatform_sdk.lib.errors import Forbidden, Invalid, NotFound
from evalplatform_sdk.lib.limits import LIMITS
from evalplatform_sdk.scoring.cases import FunctionSpec
from evals.cases.services.batches import save_cases
from evals.cases.services.exports import export_set
from evals.cases.services.imports import import_cases
from evals.models import CaseVersion, EvalSet
from tests.support.factories import EvalSetFactory, written
from tests.support.files import read, sets

FIRST = "id,input,expected\na,Why?,1\nb,How?,2\nc,When?,3\n"
SECOND = "id,input,expected\na,Why?,1\nb,How?,mended\nd,Where?,4\n"


@pytest.fixture
def bring(editor, project):
    def bring(content, name="cases.csv", **options):
        given = {"actor": editor, "project": project, "into": "Support"} | options
        return import_cases(found=read(content, name), **given)

    return bring


def versions(eval_set):
    return dict(eval_set.cases.alive().in_order().values_list("key", "current__number"))


def test_importing_again_makes_new_versions_only_of_what_changed(bring):
    eval_set = bring(FIRST).eval_set
    again = bring(SECOND)
    assert again.eval_set == eval_set
    assert (
        again.sentence
        == "Imported 3 cases into the set “Support”: 1 added, 1 changed, 1 unchanged."
    )
    assert versions(eval_set) == {"a": 1, "b": 2, "c": 1, "d": 1}


@pytest.mark.postgres
@pytest.mark.sqlite
def test_a_file_of_several_batches_is_matched_in_any_order(bring):
    def file(numbers, mended=()):
        rows = (f"n{n},Ask {n}.,{'new' if n in mended else 'old'}\n" for n in numbers)
        return "id,input,expected\n" + "".join(rows)

    eval_set = bring(file(range(BATCH_SIZE + 10))).eval_set
    numbers, mended = range(BATCH_SIZE + 12, 2, -1), (3, BATCH_SIZE)
    counts = {"added": 3, "changed": 2, "unchanged": BATCH_SIZE + 5, "removed": 3}
    for dry_run in (True, False):
        assert bring(file(numbers, mended), replace=True, dry_run=dry_run).counts == counts
    assert list(versions(eval_set).items()) == [(f"n{n}", 1 + (n in mended)) for n in numbers]


def test_replacing_removes_the_cases_that_the_file_lacks(bring):
    bring(FIRST)
    again = bring(SECOND, replace=True)
    assert (again.saved.removed, list(versions(again.eval_set))) == (1, ["a", "b", "d"])


def test_a_file_without_ids_updates_by_the_question(bring):
    bring("input,expected\nWhy?,1\nWhy?,2\n")
    counts = bring("input,expected\nHow?,0\nWhy?,1\nWhy?,mended\n").counts
    assert counts == {"added": 1, "changed": 1, "unchanged": 1, "removed": 0}


def test_a_dry_run_counts_and_saves_nothing(bring):
    assert bring(FIRST, dry_run=True).report()["added"] == 3
    assert not EvalSet.objects.exists()
    eval_set = bring(FIRST).eval_set
    counts = bring(SECOND, dry_run=True, replace=True).counts
    assert counts == {"added": 1, "changed": 1, "unchanged": 1, "removed": 1}
    assert versions(eval_set) == {"a": 1, "b": 1, "c": 1}


def test_a_dry_run_opens_no_transaction_so_other_writers_go_on(bring):
    bring(FIRST)
    with CaptureQueriesContext(connection) as queries:
        bring(SECOND, dry_run=True, replace=True)
    # On PostgreSQL, rows are streamed through a declared cursor.
    assert {query["sql"].split()[0] for query in queries} - {"DECLARE"} == {"SELECT"}


def test_a_dry_run_compares_a_webhooks_key_and_stores_none(bring):
    def with_key(key):
        config = {"url": "https://checks.example/score", "headers": {"X-Key": key}}
        return json.dumps({"input": "a", "functions": [{"id": "webhook", "config": config}]})

    bring(with_key("old"), "a.jsonl")
    assert bring(with_key("old"), "a.jsonl", dry_run=True).saved.unchanged == 1
    assert bring(with_key("new"), "a.jsonl", dry_run=True).saved.changed == 1
    assert Secret.objects.filter(slot__startswith="webhook/").count() == 1


def test_a_refusal_while_saving_leaves_no_set_and_no_case(editor, project):
    found = read("input\n" + "a\n" * 1000)
    found.cases.append(written(key="last", functions=[FunctionSpec(id="uninstalled")]))
    with pytest.raises(Invalid, match="uninstalled"):
        import_cases(actor=editor, project=project, into="Support", found=found)
    assert not EvalSet.objects.exists()
    assert not CaseVersion.objects.exists()


def test_the_limit_on_cases_counts_those_already_in_the_set(bring, monkeypatch):
    monkeypatch.setattr(LIMITS, "max_cases_per_set", 3)
    bring(FIRST)
    with pytest.raises(Invalid, match="would hold 4"):
        bring(SECOND)


def test_only_an_editor_imports_and_only_into_the_projects_sets(bring, viewer):
    with pytest.raises(Forbidden):
        bring(FIRST, actor=viewer, dry_run=True)
    with pytest.raises(NotFound):
        bring(FIRST, into=EvalSetFactory())


@pytest.mark.postgres
@pytest.mark.sqlite
@settings(
    max_examples=8,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@example(cases=[written(key="numbers", metadata={"large": 2e30, "small": 1e-05, "whole": 3.0})])
@given(cases=sets)
def test_exporting_a_stored_set_and_importing_it_again_changes_nothing(
    bring, editor, project, cases
):
    eval_set = EvalSetFactory(project=project, created_by=editor)
    save_cases(actor=editor, eval_set=eval_set, cases=cases)
    for format in SET_FORMATS:
        file = export_set(actor=editor, eval_set=eval_set, format=format)
        again = bring(b"".join(file.chunks), file.filename, into=eval_set, replace=True)
        assert again.counts == {"added": 0, "changed": 0, "unchanged": len(cases), "removed": 0}


@pytest.mark.django_db(transaction=True)
def test_cases_are_checked_and_hashed_before_other_writers_must_wait(bring, monkeypatch):
    columns, locked = CaseVersion.columns, []
    monkeypatch.setattr(
        CaseVersion,
        "columns",
        lambda case: locked.append(connection.in_atomic_block) or columns(case),
    )
    bring(FIRST)
    assert locked == [False] * 3
