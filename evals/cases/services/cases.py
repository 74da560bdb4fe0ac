"""Creates, edits, moves and deletes single test cases. An edit makes a new version."""

from collections.abc import Iterable
from contextlib import ExitStack
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone

from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services.access import require_editable, require_evals, require_visible
from evalplatform.lib.batches import batches
from evalplatform_sdk.lib.errors import Conflict
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.cases import Case
from evals.cases.services.batches import check_room, columns_of, lock_set
from evals.cases.services.files import attach_to_versions
from evals.cases.services.required import audit_required
from evals.models import CaseVersion, EvalSet, TestCase


@transaction.atomic
def create_case(
    *,
    actor: User,
    project: Project,
    eval_set: EvalSet | None,
    case: Case,
    client_fields: Json | None = None,
) -> TestCase:
    require_evals(actor, project, RoleName.EDITOR)
    pk = uuid4()
    test_case = TestCase(pk=pk, project=project, created_by=actor, key=case.key or pk.hex[:12])
    _place(actor, test_case, eval_set)
    version = CaseVersion(
        case=test_case,
        created_by=actor,
        client_fields=client_fields or {},
        **columns_of(project, case),
    )
    test_case.current_id = version.pk
    with audit_required(actor, project.pk, [pk]):
        test_case.save()
        version.save()
    attach_to_versions(actor, project.pk, {version.pk: case.files})
    return test_case


@transaction.atomic
def update_case(
    *,
    actor: User,
    test_case: TestCase,
    case: Case,
    based_on: int | None = None,
    client_fields: Json | None = None,
) -> TestCase:
    """`based_on` is the version that the editor saw. A newer one is a `Conflict`."""
    require_editable(actor, test_case)
    current = TestCase.objects.select_for_update(no_key=True).get(pk=test_case.pk).current
    if based_on not in (None, current.number):
        raise Conflict(
            f"{current.created_by or 'Someone'} saved version {current.number} of this case while "
            f"you were editing version {based_on}. Look at it, then save again."
        )
    if case.key and case.key != test_case.key:
        test_case.key = case.key
        _require_free_key(test_case, test_case.eval_set)
    test_case.current = current
    return add_version(actor, test_case, case, client_fields)


def add_version(
    actor: User, test_case: TestCase, case: Case, client_fields: Json | None = None
) -> TestCase:
    """Unless nothing has changed. The caller has checked the actor's rights, and locked the row."""
    columns, current = columns_of(test_case.project, case), test_case.current
    if columns["digest"] != current.digest or client_fields not in (None, current.client_fields):
        if client_fields is None:
            # A client's own spelling of the case holds only while the case tests the same thing.
            kept = columns["fingerprint"] == current.fingerprint
            client_fields = current.client_fields if kept else {}
        test_case.current = CaseVersion.objects.create(
            case=test_case,
            number=current.number + 1,
            created_by=actor,
            client_fields=client_fields,
            **columns,
        )
        attach_to_versions(actor, test_case.project_id, {test_case.current_id: case.files})
    with audit_required(actor, test_case.project_id, [test_case.pk]):
        test_case.save(update_fields=["key", "current", "updated_at"])
    return test_case


@transaction.atomic
def move_case(*, actor: User, test_case: TestCase, eval_set: EvalSet | None) -> TestCase:
    require_editable(actor, test_case)
    if test_case.eval_set != eval_set:
        _place(actor, test_case, eval_set)
        with audit_required(actor, test_case.project_id, [test_case.pk]):
            test_case.save(
                update_fields=["eval_set", "position", "source_eval_run_id", "updated_at"]
            )
    return test_case


def _place(actor: User, test_case: TestCase, eval_set: EvalSet | None) -> None:
    if eval_set:
        require_visible(actor, eval_set, test_case.project)
        count, test_case.position = lock_set(actor, eval_set)
        check_room(count + 1)
        _require_free_key(test_case, eval_set)
        test_case.source_eval_run_id = test_case.source_eval_run_id or eval_set.source_eval_run_id
    test_case.eval_set = eval_set


def _require_free_key(test_case: TestCase, eval_set: EvalSet | None) -> None:
    if eval_set and eval_set.cases.alive().filter(key=test_case.key).exists():
        raise Conflict(f"The set already has a case with the id {test_case.key!r}.")


@transaction.atomic
def delete_cases(*, actor: User, cases: Iterable[TestCase]) -> int:
    """All or none. Results keep the versions that they ran on."""
    by_id: dict[UUID, TestCase] = {case.pk: case for case in cases}
    now = timezone.now()
    with ExitStack() as audits:
        for project_id in {case.project_id for case in by_id.values()}:
            audits.enter_context(audit_required(actor, project_id, by_id))
        for ids in batches(by_id):
            editable = TestCase.objects.editable_by(actor).filter(pk__in=ids)
            for refused in set(ids) - set(editable.values_list("pk", flat=True)):
                require_editable(actor, by_id[refused])
            editable.update(deleted_at=now, updated_at=now)
    return len(by_id)


SOURCE_FIELDS = ("source_transcript_id", "source_eval_run_id", "source_agent_id", "source_owner_id")


@transaction.atomic
def copy_case(*, actor: User, test_case: TestCase, name: str) -> TestCase:
    """In the same set, and as restricted as the original."""
    require_editable(actor, test_case)
    copy = create_case(
        actor=actor,
        project=test_case.project,
        eval_set=test_case.eval_set,
        case=test_case.current.value.model_copy(update={"name": name}),
        client_fields=test_case.current.client_fields,
    )
    for field in SOURCE_FIELDS:
        setattr(copy, field, getattr(test_case, field))
    copy.save()
    return copy
