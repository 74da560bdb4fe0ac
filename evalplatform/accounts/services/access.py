"""The checks that services make before they act."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import models

from evalplatform.accounts.models import Project, RoleName, User, rows_for
from evalplatform.lib.batches import batches
from evalplatform_sdk.lib.errors import Conflict, EntitlementRequired, Forbidden, NotFound

M = TypeVar("M", bound=models.Model)
# A model, or a module's function that says what to read with its records, gets a prepared query.
Records = type[M] | Callable[[], models.QuerySet[M]] | models.QuerySet[M]


def require_role(actor: User, project: Project, role: str) -> None:
    if not actor.project_roles.has(role, project.pk):
        raise Forbidden(f"This takes the {role} role in the project. Ask one of its admins.")


def require_evals(actor: User, project: Project, role: str = RoleName.VIEWER) -> None:
    """The role, in a project whose organization has the `evals` entitlement."""
    require_role(actor, project, RoleName.VIEWER)
    if project.pk not in actor.project_roles.entitled:
        raise EntitlementRequired(
            "Evals are switched off for this organization. The installation's owner can switch "
            "the evals entitlement on in the admin."
        )
    require_role(actor, project, role)


def find(records: models.QuerySet[M], pk: UUID | str | int | None) -> M:
    """The record with this id. One that is missing, hidden or no id at all is `NotFound`."""
    try:
        return records.get(pk=pk)
    except (records.model.DoesNotExist, ValidationError, ValueError):  # type: ignore[attr-defined]
        raise _not_found(records.model) from None


def find_visible(
    actor: User, records: Records[M], pk: UUID | str | None, project: Project | None = None
) -> M:
    """As `find`, among those that the actor may see."""
    within = project.pk if project else None
    if isinstance(records, models.QuerySet):
        return find(_visible(actor, records, within), pk)
    try:
        wanted = UUID(str(pk))
    except ValueError:
        wanted = None
    found: list[M] = rows_for(actor, _with_id, records, pk=wanted, project=within)
    if not found:
        raise _not_found(all_of(records).model)
    return found[0]


def all_of(records: Records[M]) -> models.QuerySet[M]:
    if isinstance(records, models.QuerySet):
        return records
    if isinstance(records, type):
        return cast(type[M], records)._default_manager.all()
    return records()


def _visible(actor: User, records: Any, project: UUID | None) -> Any:
    found: Any = all_of(records)
    found = found.visible_to(actor)
    return found.filter(**{found.project_path: project}) if project else found


def _with_id(actor: User, records: Any, pk: UUID | None, project: UUID | None) -> Any:
    return _visible(actor, records, project).filter(pk=pk)


def is_visible(actor: User, model: type[models.Model], pk: UUID) -> bool:
    return bool(rows_for(actor, _allowed, model, "visible_to", pk=pk))


def is_editable(actor: User, model: type[models.Model], pk: UUID) -> bool:
    return bool(rows_for(actor, _allowed, model, "editable_by", pk=pk))


def _allowed(actor: User, model: Any, right: str, pk: UUID) -> Any:
    return getattr(model._default_manager, right)(actor).filter(pk=pk).values_list("pk")


def find_all(records: models.QuerySet[M], ids: Sequence[UUID]) -> list[M]:
    """The records with these ids, in that order, or `NotFound` for the first that is missing."""
    found = {record.pk: record for some in batches(ids) for record in records.filter(pk__in=some)}
    if missing := [pk for pk in ids if pk not in found]:
        raise NotFound(f"There is no {records.model._meta.verbose_name} {missing[0]}.")
    return [found[pk] for pk in ids]


def require_visible(actor: User, record: models.Model, project: Project | None = None) -> None:
    """Given a project, the record must also belong to it."""
    elsewhere = project is not None and record.project_id != project.pk  # type: ignore[attr-defined]
    if elsewhere or not _records(record).visible_to(actor).contains(record):
        raise _not_found(type(record))


def require_editable(actor: User, record: models.Model) -> None:
    if not _records(record).editable_by(actor).contains(record):
        require_visible(actor, record)
        raise Forbidden(
            f"You cannot change or run this {record._meta.verbose_name}. "
            "Ask its owner or a project admin for access."
        )


def lock_to_change(actor: User, record: models.Model) -> None:
    """Lock its row and read it again, so that a stale copy cannot undo another's change."""
    require_editable(actor, record)
    lock(record)


def lock(record: Any) -> None:
    """Also refuses a record that was changed after `expect_unchanged`."""
    expected = vars(record).pop("_expected_update", None)
    record.refresh_from_db(from_queryset=_records(record).select_for_update(no_key=True))
    if expected and expected != record.updated_at:
        raise Conflict("Nothing was saved, because someone else saved just then. Try again.")


def expect_unchanged(record: Any) -> None:
    """A form is compared with its record before a service locks that. This closes the gap."""
    record._expected_update = record.updated_at


def require_manager(actor: User, record: models.Model) -> None:
    if not _records(record).managed_by(actor).contains(record):
        require_visible(actor, record)
        raise Forbidden(f"Only this {record._meta.verbose_name}'s creator or an admin can do that.")


def _records(record: models.Model) -> Any:
    return type(record)._default_manager


def _not_found(model: type[models.Model]) -> NotFound:
    return NotFound(f"There is no such {model._meta.verbose_name}.")
