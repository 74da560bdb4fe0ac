"""Changes many of a set's cases at once: all of them, or none."""

from collections.abc import Callable, Sequence

from django.db import transaction
from django.db.models import QuerySet

from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_editable, require_visible
from evalplatform.lib.bulk import update_rows
from evalplatform_sdk.lib.errors import Conflict
from evalplatform_sdk.scoring.cases import Case
from evals.cases.services.batches import check_room, lock_set, restrict_cases, save_cases
from evals.cases.services.required import audit_required
from evals.models import EvalSet, TestCase


def retag(
    *,
    actor: User,
    eval_set: EvalSet,
    cases: QuerySet[TestCase],
    add: Sequence[str] = (),
    remove: Sequence[str] = (),
) -> int:
    """How many changed. Tags leave a case comparable with its earlier results."""

    def tagged(case: Case) -> dict[str, object]:
        return {"tags": [tag for tag in dict.fromkeys([*case.tags, *add]) if tag not in remove]}

    return _change(actor, eval_set, cases, tagged)


def set_must_pass(
    *, actor: User, eval_set: EvalSet, cases: QuerySet[TestCase], must_pass: bool
) -> int:
    return _change(actor, eval_set, cases, lambda _: {"must_pass": must_pass})


@transaction.atomic
def _change(
    actor: User,
    eval_set: EvalSet,
    cases: QuerySet[TestCase],
    changes: Callable[[Case], dict[str, object]],
) -> int:
    lock_set(actor, eval_set)
    own = _own(actor, eval_set, cases)
    # Locked before they are read, so that an edit being saved just now is not undone.
    list(own.select_for_update(no_key=True, of=["self"]).values_list("pk"))
    values = (case.value for case in own.select_related("current").iterator())
    changed = [value.model_copy(update=changes(value)) for value in values]
    return save_cases(actor=actor, eval_set=eval_set, cases=changed).changed


@transaction.atomic
def move_cases(
    *, actor: User, eval_set: EvalSet, cases: QuerySet[TestCase], target: EvalSet
) -> int:
    """To the end of another set, in their order. They keep their versions and their results."""
    require_editable(actor, eval_set)
    require_visible(actor, target, eval_set.project)
    count, position = lock_set(actor, target)
    own = _own(actor, eval_set, cases)
    if taken := target.cases.alive().filter(key__in=own.values("key")).first():
        raise Conflict(f"{target} already has a case with the id {taken.key!r}.")
    ids = list(own.order_by("position", "pk").values_list("pk", flat=True))
    check_room(count + len(ids))
    rows = [{"id": pk, "position": place} for place, pk in enumerate(ids, position)]
    with audit_required(actor, eval_set.project_id, ids):
        update_rows(TestCase, rows, eval_set_id=target.pk)
    restrict_cases(target)
    return len(ids)


def _own(actor: User, eval_set: EvalSet, cases: QuerySet[TestCase]) -> QuerySet[TestCase]:
    return TestCase.objects.editable_by(actor).filter(eval_set=eval_set, pk__in=cases.values("pk"))
