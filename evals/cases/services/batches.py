"""Writes many test cases at once, as an import or a suite does."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from evalplatform.accounts.models import Project, User
from evalplatform.accounts.services.access import require_editable
from evalplatform.lib.batches import BATCH_SIZE, batches
from evalplatform.lib.bulk import ascending_ids, insert_rows, update_rows
from evalplatform.lib.transactions import rolled_back
from evalplatform_sdk.files.keys import with_keys
from evalplatform_sdk.lib.errors import Conflict, Invalid
from evalplatform_sdk.lib.limits import LIMITS, variable
from evalplatform_sdk.lib.packed import pack
from evalplatform_sdk.lib.storable import storable_text
from evalplatform_sdk.runtime.attachments import File
from evalplatform_sdk.scoring.cases import Case, pack_cases
from evalplatform_sdk.scoring.registry import lookup
from evals.cases.services.files import attach_to_versions
from evals.cases.services.function_secrets import seal_case
from evals.cases.services.required import audit_required
from evals.models import CaseVersion, EvalSet, TestCase

Row = dict[str, Any]


@dataclass
class Saved:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    # The cases' ids, in the order given.
    ids: list[UUID] = field(default_factory=list)


class _Stored(NamedTuple):
    id: UUID
    position: int
    version_id: UUID
    number: int
    digest: str


@transaction.atomic
def save_cases(
    *,
    actor: User,
    eval_set: EvalSet,
    cases: Sequence[Case],
    replace: bool = False,
    sources: Mapping[str, Row] | None = None,
    prepared: Sequence[Row | None] = (),
) -> Saved:
    """Add cases, or update them by key. Only what changed gets a new version.

    With `replace` the set ends as just these cases, in this order. `sources` gives, by key, the
    `source_` fields of cases that were made from transcripts. `prepared` is from `prepare`.
    """
    _, position = lock_set(actor, eval_set)
    with audit_required(actor, eval_set.project_id):
        return _save(actor, eval_set, cases, position, replace, sources, prepared)


def _save(
    actor: User,
    eval_set: EvalSet,
    cases: Sequence[Case],
    position: int,
    replace: bool,
    sources: Mapping[str, Row] | None,
    prepared: Sequence[Row | None],
) -> Saved:
    cases, keys = _keyed(cases)
    stored, removed = _find_stored(actor, eval_set, keys, replace)

    writer = CaseWriter(actor, eval_set.project, len(cases), eval_set_id=eval_set.pk)
    saved = Saved(removed=len(removed))
    for index, (case, ready, old) in enumerate(zip_longest(cases, prepared, stored)):
        columns = ready or columns_of(eval_set.project, case)
        if old is None:
            place = index if replace else position + saved.added
            source = sources[case.key] if sources else {}
            saved.ids.append(writer.add(case, place, columns, source))
            saved.added += 1
            continue
        changed = columns["digest"] != old.digest
        writer.update(old, case, index if replace else old.position, columns if changed else None)
        saved.ids.append(old.id)
        saved.changed += changed
        saved.unchanged += not changed
    writer.flush()
    restrict_cases(eval_set)
    update_rows(TestCase, [{"id": pk} for pk in removed], deleted_at=timezone.now())
    if saved.added or saved.changed or saved.removed:
        eval_set.save(update_fields=["updated_at"])
    return saved


def _keyed(cases: Sequence[Case]) -> tuple[Sequence[Case], list[str]]:
    """The cases, each with a key, and those keys as they are stored."""
    keys = [case.key for case in cases]
    if not all(keys):
        return _keyed(pack_cases(with_keys(cases, keys)))
    return cases, [storable_text(key) for key in keys]


def prepare(project: Project, cases: Sequence[Case]) -> Sequence[Row | None]:
    """Check and hash cases before a transaction begins, which on SQLite stops all other writers."""
    return pack(None if _stores_a_key(case) else columns_of(project, case) for case in cases)


def _stores_a_key(case: Case) -> bool:
    """Sealing a webhook's address does."""
    return any(spec.id == "webhook" for spec in case.functions)


def count_changes(
    *, actor: User, eval_set: EvalSet, cases: Sequence[Case], replace: bool = False
) -> Saved:
    """What `save_cases` would report. It makes no other writer wait."""
    require_editable(actor, eval_set)
    cases, keys = _keyed(cases)
    stored, removed = _find_stored(actor, eval_set, keys, replace)
    saved = Saved(removed=len(removed))
    for case, old in zip(cases, stored, strict=True):
        if old is None:
            saved.added += 1
        elif _digest_if_saved(eval_set.project, case) == old.digest:
            saved.unchanged += 1
        else:
            saved.changed += 1
    return saved


def _digest_if_saved(project: Project, case: Case) -> str:
    with rolled_back() if _stores_a_key(case) else nullcontext():
        return str(columns_of(project, case)["digest"])


def _find_stored(
    actor: User, eval_set: EvalSet, keys: list[str], replace: bool
) -> tuple[Iterator[_Stored | None], list[UUID]]:
    """The set's case for each key, and the ids of those that `replace` removes."""
    wanted = Counter(keys)
    if repeated := [key for key, count in wanted.items() if count > 1]:
        raise Invalid(f"Two cases have the id {repeated[0]!r}.", field="cases")
    editable = TestCase.objects.editable_by(actor).filter(eval_set=eval_set)
    new, removed = set(keys), []
    for key, pk in editable.values_list("key", "pk").iterator():
        new.discard(key)
        if replace and key not in wanted:
            removed.append(pk)
    count = 0
    for key in eval_set.cases.alive().values_list("key", flat=True).iterator():
        count += 1
        if key in new:
            raise Conflict(f"The id {key!r} is taken in this set. Give the case another.")
    check_room(len(keys) if replace else count + len(new))
    return _read_stored(editable.none() if len(new) == len(keys) else editable, keys), removed


def _read_stored(cases: QuerySet[TestCase], keys: list[str]) -> Iterator[_Stored | None]:
    """A batch at a time, since all of a large set's would take more memory than its file."""
    columns = ("key", "pk", "position", "current", "current__number", "current__digest")
    for batch in batches(keys):
        rows = cases.filter(key__in=batch).values_list(*columns)
        yield from map({key: _Stored._make(rest) for key, *rest in rows}.get, batch)


def lock_set(actor: User, eval_set: EvalSet) -> tuple[int, int]:
    """Hold the set against other writers, and give its size and its next free position."""
    require_editable(actor, eval_set)
    EvalSet.objects.select_for_update(no_key=True).get(pk=eval_set.pk)
    found = eval_set.cases.alive().aggregate(count=Count("pk"), last=Max("position", default=-1))
    return found["count"], found["last"] + 1


def restrict_cases(eval_set: EvalSet) -> None:
    """Call it once cases have joined a set, so that they are as restricted as the set is."""
    if source := eval_set.source_eval_run_id:
        eval_set.cases.filter(source_eval_run_id=None).update(source_eval_run_id=source)


def check_room(count: int) -> None:
    if count > LIMITS.max_cases_per_set:
        raise Invalid(
            f"A set holds at most {LIMITS.max_cases_per_set:,} cases "
            f"({variable('max_cases_per_set')}), and this one would hold {count:,}.",
            field="cases",
        )


def columns_of(project: Project, case: Case) -> Row:
    """The values of a version that holds this case, checked and without secrets."""
    if any(spec.config for spec in case.functions):
        case = seal_case(project, case)
    for spec in case.functions:
        lookup(spec.id)
    return CaseVersion.columns(case)


class CaseWriter:
    """Gathers up to `most` new and changed cases, and writes them a batch at a time."""

    def __init__(self, actor: User, project: Project, most: int, **shared: Any) -> None:
        self._ids = ascending_ids(2 * most)
        self._actor = actor
        self._shared = shared | {"project_id": project.pk}
        self._added: list[Row] = []
        self._updated: list[Row] = []
        self._versions: list[Row] = []
        self._files: dict[UUID, list[File]] = {}

    def add(self, case: Case, position: int, columns: Row, source: Row) -> UUID:
        pk = next(self._ids)
        current = self._version(pk, 1, case, columns)
        self._added.append(
            {"id": pk, "key": case.key, "position": position, "current_id": current, **source}
        )
        return pk

    def update(self, old: _Stored, case: Case, position: int, columns: Row | None) -> None:
        if columns or position != old.position:
            current = (
                self._version(old.id, old.number + 1, case, columns) if columns else old.version_id
            )
            self._updated.append({"id": old.id, "position": position, "current_id": current})

    def _version(self, case_id: UUID, number: int, case: Case, columns: Row) -> UUID:
        if len(self._versions) >= BATCH_SIZE:
            self.flush()
        pk = next(self._ids)
        self._versions.append({"id": pk, "case_id": case_id, "number": number, **columns})
        if files := case.files:
            self._files[pk] = files
        return pk

    def flush(self) -> None:
        insert_rows(TestCase, self._added, created_by_id=self._actor.pk, **self._shared)
        insert_rows(CaseVersion, self._versions, created_by_id=self._actor.pk)
        update_rows(TestCase, self._updated)
        attach_to_versions(self._actor, self._shared["project_id"], self._files)
        self._added, self._updated, self._versions, self._files = [], [], [], {}
