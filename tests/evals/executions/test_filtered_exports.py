import json

import pytest

from evals.cases.services.batches import save_cases
from tests.support.api import Api
from tests.support.factories import EvalRunFactory, finished, written
from tests.support.pages import words


@pytest.fixture
def execution(client, project, editor):
    client.force_login(editor)
    eval_run = EvalRunFactory(project=project, created_by=editor)
    tags = {"a": ["refunds"], "b": ["refunds"], "c": [], "d": []}
    cases = [written(f"Question {key}", key=key, tags=tags[key]) for key in tags]
    save_cases(actor=editor, eval_set=eval_run.eval_set, cases=cases)
    return finished(["pass", "fail", "fail", "error"], eval_run)


def keys_in(response):
    return "".join(json.loads(line)["case"] for line in response.getvalue().splitlines())


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ({}, "abcd"),
        ({"outcome": "fail"}, "bc"),
        ({"outcome": "fail", "tag": "refunds"}, "b"),
        ({"function": "exact_match"}, "bc"),
        ({"score_from": 50}, "a"),
        ({"score_below": 50}, "bc"),
        ({"q": "question d"}, "d"),
        ({"q": "nothing like it"}, ""),
    ],
)
def test_an_export_holds_what_the_list_shows(client, execution, editor, project, query, keys):
    url, api = execution.get_absolute_url(), Api(editor, project)
    assert sorted(row.key for row in client.get(url, query).context["page"]) == list(keys)
    assert keys_in(client.get(f"{url}/export", query)) == keys
    path = f"execution/{execution.pk}"
    assert "".join(row["case"] for row in api.list(f"{path}/result", **query)) == keys
    assert keys_in(api.send("GET", f"{path}/export", query=query)) == keys


@pytest.mark.parametrize("format", ["csv", "junit", "html"])
def test_every_format_is_filtered_and_its_name_says_so(client, execution, format):
    url = execution.get_absolute_url()
    listed = client.get(url, {"outcome": "fail"})
    assert "Export 2 of 4" in words(listed)
    assert f"{url}/export?outcome=fail&amp;format={format}" in listed.text
    file = client.get(f"{url}/export", {"outcome": "fail", "format": format})
    text = file.getvalue().decode()
    assert [key for key in "abcd" if f"Question {key}" in text] == ["b", "c"]
    assert "filtered" in file["Content-Disposition"].lower()


def test_a_wrong_filter_is_refused_and_never_exports_everything(client, execution, editor, project):
    assert client.get(f"{execution.get_absolute_url()}/export?outcome=bad").status_code == 400
    Api(editor, project).get(f"execution/{execution.pk}/export", expect=422, outcome="bad")
