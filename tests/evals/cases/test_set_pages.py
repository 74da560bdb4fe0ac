import pytest

from evals.cases.services.batches import save_cases
from tests.support.factories import EvalSetFactory, TestCaseFactory, written
from tests.support.pages import words


@pytest.fixture
def eval_set(client, project, editor):
    client.force_login(editor)
    made = EvalSetFactory(project=project, created_by=editor)
    cases = [
        written("Where is my parcel?", key="parcel", tags=["post"]),
        written("Is 100% refunded?", key="refund", tags=["postage", "money"], must_pass=True),
        written("Hello?", key="hello", expected="Good day"),
    ]
    save_cases(actor=editor, eval_set=made, cases=cases)
    return made


def listed(client, eval_set, query=""):
    page = client.get(f"{eval_set.get_absolute_url()}?{query}").context["page"]
    return [case.key for case in page]


def act(client, eval_set, *keys, query="", **fields):
    url = eval_set.get_absolute_url()
    ids = list(eval_set.cases.filter(key__in=keys).values_list("pk", flat=True))
    posted = {"id": ids} | fields
    return words(client.post(f"{url}/cases?{query}", posted, follow=True, HTTP_REFERER=url))


def test_filters_narrow_the_table(client, eval_set):
    wanted = {
        "": ["parcel", "refund", "hello"],
        "q=good+DAY": ["hello"],
        "q=%25": ["refund"],
        "tag=post": ["parcel"],
        "must_pass=on": ["refund"],
        "tag=post&must_pass=on": [],
    }
    assert {query: listed(client, eval_set, query) for query in wanted} == wanted
    assert listed(client, eval_set, "by=meaning&q=refunded")[0] == "refund"


def test_bulk_actions_change_the_chosen_cases_alone(client, eval_set):
    assert "1 case changed" in act(client, eval_set, "parcel", "hello", action="add", tags="post")
    act(client, eval_set, "parcel", action="remove", tags="post")
    act(client, eval_set, "hello", action="must_pass")
    assert listed(client, eval_set, "tag=post") == ["hello"]
    assert listed(client, eval_set, "must_pass=on") == ["refund", "hello"]

    act(client, eval_set, query="must_pass=on", everything="on", action="delete")
    assert listed(client, eval_set) == ["parcel"]


def test_cases_move_together_or_not_at_all(client, eval_set, project):
    other = TestCaseFactory(eval_set__project=project, key="hello").eval_set
    move = {"action": "move", "target": other.pk}
    assert "already has a case" in act(client, eval_set, "parcel", "hello", **move)
    assert "2 cases moved" in act(client, eval_set, "parcel", "refund", **move)
    assert listed(client, other) == ["hello", "parcel", "refund"]


@pytest.mark.parametrize(
    ("keys", "fields", "advice"),
    [
        ([], {"action": "delete"}, "Choose at least one case"),
        (["hello"], {"action": "add", "tags": " , "}, "Type a tag first"),
        (["hello"], {"action": "add", "tags": "a\0"}, "Null characters"),
        (["hello"], {}, "Choose what to do"),
    ],
)
def test_an_incomplete_bulk_action_says_what_is_missing(client, eval_set, keys, fields, advice):
    assert advice in act(client, eval_set, *keys, **fields)
    assert len(listed(client, eval_set)) == 3
