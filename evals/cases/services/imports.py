"""Saves a file's cases into a set: all of them, or none."""

from dataclasses import dataclass

from django.db import transaction

from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services.access import require_evals, require_visible
from evalplatform.accounts.services.audit import audit
from evalplatform.lib.transactions import rolled_back
from evalplatform_sdk.files.reader import CaseFile
from evalplatform_sdk.files.set_writer import shown_input
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.wording import count, quote
from evals.cases.services.batches import Saved, count_changes, prepare, save_cases
from evals.cases.services.sets import ensure_set, set_named
from evals.models import EvalSet


@dataclass(frozen=True)
class Imported:
    found: CaseFile
    name: str
    # None after a dry run that would have made the set.
    eval_set: EvalSet | None
    saved: Saved
    dry_run: bool

    @property
    def counts(self) -> dict[str, int]:
        return {
            key: getattr(self.saved, key) for key in ("added", "changed", "unchanged", "removed")
        }

    @property
    def sentence(self) -> str:
        cases = count(len(self.found.cases), "case")
        place = f"{'the' if self.eval_set else 'a new'} set {quote(self.name)}"
        counts = ", ".join(f"{number:,} {what}" for what, number in self.counts.items() if number)
        if self.dry_run:
            return f"{cases} would go into {place}: {counts}. Nothing is saved yet."
        return f"Imported {cases} into {place}: {counts}."

    def report(self, most_cases: int | None = None) -> Json:
        """What `import --json` prints, and REST answers."""
        return {
            "set_id": str(self.eval_set.pk) if self.eval_set else None,
            "set": self.name,
            "dry_run": self.dry_run,
            "case_count": len(self.found.cases),
            **self.counts,
            "columns": self.found.mapping,
            "warnings": self.found.warnings,
            "cases": [
                {"id": case.key, "input": shown_input(case), "expected": case.expected}
                for case in self.found.cases[:most_cases]
            ],
        }


def import_cases(
    *,
    actor: User,
    project: Project,
    into: EvalSet | str,
    found: CaseFile,
    replace: bool = False,
    dry_run: bool = False,
) -> Imported:
    """`into` is a set, or a name, which makes one if it is new. Cases are updated by their id."""
    require_evals(actor, project, RoleName.EDITOR)
    if isinstance(into, EvalSet):
        require_visible(actor, into, project)
    if dry_run:
        return _dry_run(actor, project, into, found, replace)
    prepared = prepare(project, found.cases)
    with transaction.atomic():
        if isinstance(into, str):
            into = ensure_set(actor=actor, project=project, name=into)
        saved = save_cases(
            actor=actor, eval_set=into, cases=found.cases, replace=replace, prepared=prepared
        )
        imported = Imported(found, into.name, into, saved, dry_run=False)
        audit(actor, project.pk, "set.imported", into, **imported.counts)
    return imported


def _dry_run(
    actor: User, project: Project, into: EvalSet | str, found: CaseFile, replace: bool
) -> Imported:
    if isinstance(into, str):
        into = set_named(actor=actor, project=project, name=into) or into
    if isinstance(into, EvalSet):
        saved = count_changes(actor=actor, eval_set=into, cases=found.cases, replace=replace)
        return Imported(found, into.name, into, saved, dry_run=True)
    with rolled_back():  # Refuses a name that a set cannot have.
        ensure_set(actor=actor, project=project, name=into)
    return Imported(found, into, None, Saved(added=len(found.cases)), dry_run=True)
