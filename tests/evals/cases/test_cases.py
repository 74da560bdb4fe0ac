import pytest

from agents.models import Secret
from evalplatform_sdk.lib.errors import Conflict, Forbidden, Invalid
from evalplatform_sdk.lib.limits import LIMITS
from evals.cases.services.batches import save_cases
from evals.cases.services.cases import create_case, delete_cases, move_case, update_case
from evals.models import CaseVersion
from tests.support.factories import EvalSetFactory, TestCaseFactory, written

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


@pytest.fixture
def eval_set(project, editor):
    return EvalSetFactory(project=project, created_by=editor)


def save(eval_set, texts, **keywords):
    cases = [written(text, key=key) for key, text in texts.items()]
    saved = save_cases(actor=eval_set.created_by, eval_set=eval_set, cases=cases, **keywords)
    return saved.added, saved.changed, saved.unchanged, saved.removed


def held(eval_set):
    cases = eval_set.cases.alive().in_order()
    return list(cases.values_list("key", "current__input_text", "current__number"))


def test_saving_again_makes_versions_only_of_what_changed(eval_set):
    assert save(eval_set, {"a": "A", "b": "B"}) == (2, 0, 0, 0)
    assert save(eval_set, {"c": "C", "b": "B2", "a": "A"}) == (1, 1, 1, 0)
    assert held(eval_set) == [("a", "A", 1), ("b", "B2", 2), ("c", "C", 1)]
    assert save(eval_set, {"c": "C", "a": "A"}, replace=True) == (0, 0, 2, 1)
    assert held(eval_set) == [("c", "C", 1), ("a", "A", 1)]


def test_a_refused_batch_writes_nothing(eval_set, monkeypatch):
    with pytest.raises(Invalid, match="Two cases have the id 'a'"):
        save_cases(actor=eval_set.created_by, eval_set=eval_set, cases=[written(key="a")] * 2)
    monkeypatch.setattr(LIMITS, "max_cases_per_set", 1)
    with pytest.raises(Invalid, match="MAX_CASES_PER_SET"):
        save(eval_set, {"a": "A", "b": "B"})
    assert not CaseVersion.objects.exists()


def test_two_people_editing_one_case_do_not_overwrite_each_other(eval_set, editor, admin):
    case = TestCaseFactory(eval_set=eval_set)
    update_case(actor=admin, test_case=case, case=written("First"), based_on=1)
    with pytest.raises(Conflict, match=f"{admin} saved version 2"):
        update_case(actor=editor, test_case=case, case=written("Second"), based_on=1)
    assert held(eval_set) == [("case-0", "First", 2)]


def test_a_case_cannot_move_onto_a_taken_id(eval_set, editor):
    other = EvalSetFactory(project=eval_set.project)
    case, _ = TestCaseFactory(eval_set=eval_set), TestCaseFactory(eval_set=other)
    with pytest.raises(Conflict, match="case-0"):
        move_case(actor=editor, test_case=case, eval_set=other)


def test_a_viewer_deletes_nothing(eval_set, viewer):
    with pytest.raises(Forbidden):
        delete_cases(actor=viewer, cases=[TestCaseFactory(eval_set=eval_set)])
    assert len(held(eval_set)) == 1


def test_a_webhooks_key_is_kept_out_of_its_case(project, editor):
    config = {"url": "https://judge.invalid/?token=t0ken", "headers": {"X-Key": "k3y"}}
    value = written(functions=[{"id": "webhook", "config": config}])
    case = create_case(actor=editor, project=project, eval_set=None, case=value)
    for again in (value, case.value):
        assert update_case(actor=editor, test_case=case, case=again).current.number == 1
    stored = str(CaseVersion.objects.values().get())
    assert "t0ken" not in stored
    assert "k3y" not in stored
    assert Secret.objects.get(slot__startswith="webhook/").reveal().headers == {"X-Key": "k3y"}
