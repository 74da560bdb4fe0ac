"""Finds the set's case that each case of a file updates, and keeps what the file does not say."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple
from uuid import UUID

from evalplatform.lib.batches import batches
from evalplatform.lib.large_rows import large_rows
from evalplatform_sdk.files.keys import input_hash
from evalplatform_sdk.files.reader import CaseFile
from evalplatform_sdk.files.scalars import as_text
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.storable import storable_text
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.messages import Message, with_user_files
from evalplatform_sdk.scoring.cases import Case, pack_cases
from evals.models.cases import TestCase, TestCaseQuerySet

MOST_LISTED = 100
# Inputs are compared by their start, and are alike from this ratio up.
COMPARED_LENGTH = 200
ALIKE = 0.8
LABELS = {"messages": "input", "reference": "reference_run"}


class Stored(NamedTuple):
    id: UUID
    input: str


class Difference(NamedTuple):
    part: str
    before: str
    after: str


class Change(NamedTuple):
    key: str
    input: str
    differences: list[Difference]


@dataclass
class Matches:
    # The file's cases as they will be saved: under the set's ids, with the parts that stay.
    cases: Sequence[Case]
    # The sum of the set's versions' random ids, which takes less memory than the ids do.
    checksum: int = 0
    # The inputs, by id, of the file's cases and of the set's that matched nothing by themselves.
    # `new` is empty when there is no unmatched case to pair one with.
    new: dict[str, str] = field(default_factory=dict)
    unmatched: dict[str, str] = field(default_factory=dict)
    # From an id in `new` to one in `unmatched`: those that look alike, and those the user paired.
    similar: dict[str, str] = field(default_factory=dict)
    paired: dict[str, str] = field(default_factory=dict)
    # The set's cases that take the id that the file gives them.
    new_keys: dict[UUID, str] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)

    def is_stale(self, existing: TestCaseQuerySet) -> bool:
        versions = existing.values_list("current", flat=True).iterator()
        return self.checksum != sum(pk.int for pk in versions)


def match_cases(
    existing: TestCaseQuerySet, found: CaseFile, pairs: Sequence[str], pair_similar: bool
) -> Matches:
    """By id, then by the same input, then as the user pairs them, each as FILE_ID=SET_ID."""
    rows = existing.in_order().values_list("key", "pk", "current", "current__input_text")
    if not pairs and not existing.exists():
        return Matches(found.cases)
    matches, unmatched = Matches([]), {}
    unknown = {storable_text(case.key) for case in found.cases}
    for key, pk, version_id, text in rows.iterator():
        matches.checksum += version_id.int
        if key not in unknown:
            unmatched[key] = Stored(pk, text)
        unknown.discard(key)
    pairable = found.cases if unmatched else ()
    new = {key: case for case in pairable if (key := storable_text(case.key)) in unknown}
    same = _same_input(new, unmatched)
    taken = set(same.values())

    matches.new = {key: case.input_text for key, case in new.items() if key not in same}
    matches.unmatched = {key: each.input for key, each in unmatched.items() if key not in taken}
    matches.similar = _similar(matches.new, matches.unmatched)
    matches.paired = _paired(matches, pairs, pair_similar)

    set_keys = same | matches.paired
    for key, old in set_keys.items():
        if not _has_made_key(new[key]):
            matches.new_keys[unmatched[old].id] = key
    matches.cases = pack_cases(_updated(existing, found, matches, set_keys))
    return matches


def _updated(
    existing: TestCaseQuerySet, found: CaseFile, matches: Matches, set_keys: Mapping[str, str]
) -> Iterator[Case]:
    """The file's cases as they will be saved. It notes the first changes in `matches`."""
    for batch in batches(found.cases):
        keys = (storable_text(case.key) for case in batch)
        places = {set_keys.get(key, key): place for place, key in enumerate(keys)}
        # Ids first, or SQLite would walk the whole set in order for each batch.
        ids = list(existing.filter(key__in=places).values_list("pk", flat=True))
        for old, content in _contents(ids):
            if (place := places.get(old)) is not None:
                batch[place] = case = _merged(content, batch[place], old, found)
                if len(matches.changes) < MOST_LISTED and (changed := _differences(content, case)):
                    matches.changes.append(Change(old, case.input_text, changed))
        yield from batch


def _contents(ids: Collection[UUID]) -> Iterator[tuple[str, Json]]:
    for batch in batches(ids):
        rows = TestCase.objects.filter(pk__in=batch).in_order()
        for row in large_rows(rows, ["key"], ["current__content"]):
            yield row["key"], row["current__content"]


def _has_made_key(case: Case) -> bool:
    return case.key.startswith(input_hash(case))


def _same_input(new: Mapping[str, Case], unmatched: Mapping[str, Stored]) -> dict[str, str]:
    """Two cases that both have an id of the user's are two cases, whatever they ask."""
    texts = {storable_text(case.input_text) for case in new.values()} if unmatched else set()
    by_input: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    ids = [each.id for each in unmatched.values() if each.input in texts]
    for key, content in _contents(ids):
        old = Case.model_validate(content | {"key": key})
        by_input[input_hash(old)].append((key, _has_made_key(old)))
    same = {}
    for key, case in new.items() if by_input else ():
        olds = by_input[input_hash(case)]
        if fit := next((old for old in olds if old[1] or _has_made_key(case)), None):
            olds.remove(fit)
            same[key] = fit[0]
    return same


def _similar(new: Mapping[str, str], unmatched: Mapping[str, str]) -> dict[str, str]:
    """The closest first, each case once. With very many on both sides, it is another file."""
    if len(new) * len(unmatched) > MOST_LISTED**2 / 4:
        return {}
    scored = []
    for key, text in new.items():
        matcher = SequenceMatcher(None, b=text[:COMPARED_LENGTH], autojunk=False)
        for old, before in unmatched.items():
            matcher.set_seq1(before[:COMPARED_LENGTH])
            if matcher.quick_ratio() >= ALIKE and (ratio := matcher.ratio()) >= ALIKE:
                scored.append((-ratio, key, old))
    similar: dict[str, str] = {}
    for _, key, old in sorted(scored):
        if key not in similar and old not in similar.values():
            similar[key] = old
    return similar


def _paired(matches: Matches, pairs: Sequence[str], pair_similar: bool) -> dict[str, str]:
    paired: dict[str, str] = {}
    for pair in pairs:
        # An id may itself hold `=`.
        splits = ((pair[:at], pair[at + 1 :]) for at, sign in enumerate(pair[:256]) if sign == "=")
        fits = [(a, b) for a, b in splits if a in matches.new and b in matches.unmatched]
        if not fits:
            raise Invalid(
                f"`{pair[:100]}` does not pair a new case of the file with an unmatched case of "
                "the set. Preview the import again to see their ids.",
                field="pair",
            )
        key, old = fits[0]
        if key in paired or old in paired.values():
            raise Invalid("A case can be paired with only one other.", field="pair")
        paired[key] = old
    for key, old in matches.similar.items() if pair_similar else ():
        if old not in paired.values():
            paired.setdefault(key, old)
    return paired


def _merged(content: Json, case: Case, key: str, found: CaseFile) -> Case:
    """An empty cell clears its part. A part with no column stays, as does such metadata."""
    kept = {name: value for name, value in content.items() if name not in found.fields}
    old = content.get("messages", ())
    if len(old) == 1 and "files" in old[0] and case.plain_input and "files" not in found.fields:
        files = Message.model_validate(old[0]).files
        case = case.model_copy(update={"messages": with_user_files(case.messages, files)})
    if not kept:
        return case if key == case.key else case.model_copy(update={"key": key})
    metadata = {k: v for k, v in kept.get("metadata", {}).items() if k not in found.columns}
    own = {"key": key, "metadata": metadata | case.metadata}
    # As values, since a dump leaves out the bytes of their files.
    held = {name: value for name in ("messages", "reference") if (value := getattr(case, name))}
    return Case.model_validate(kept | case.dump() | held | own)


def _differences(content: Json, case: Case) -> list[Difference]:
    old = Case.model_validate(content | {"key": case.key})
    return [
        Difference(LABELS.get(name, name), _shown(old, name), _shown(case, name))
        for name in Case.model_fields
        if _compared(old, name) != _compared(case, name)
    ]


def _compared(case: Case, name: str) -> object:
    if name != "functions":
        return getattr(case, name)
    # A stored webhook's config is sealed, and the file's holds its key.
    return [spec.id if spec.id == "webhook" else spec for spec in case.functions]


def _shown(case: Case, name: str) -> str:
    match name:
        case "messages" if case.plain_input:
            return case.plain_input
        case "messages" if len(case.messages) == 1 and (files := case.messages[0].files):
            return "\n".join([case.messages[0].content, *map(str, files)])
        case "tags" | "forbidden_tools":
            return ", ".join(getattr(case, name))
        case "functions":
            return ", ".join(spec.id for spec in case.functions)
        case "must_pass":
            return "yes" if case.must_pass else "no"
    return as_text(case.dump().get(name, ""))
