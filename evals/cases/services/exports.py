"""A set as a file, with only the cases that its actor may see."""

from collections.abc import Iterator

from evalplatform.accounts.models import User
from evalplatform.accounts.services.access import require_visible
from evalplatform.lib.downloads import Download, check_format
from evalplatform.lib.large_rows import large_rows
from evalplatform_sdk.files.set_writer import SET_FORMATS, set_chunks
from evalplatform_sdk.scoring.cases import Case
from evals.models import EvalSet, TestCase
from evals.models.cases import TestCaseQuerySet


def export_set(*, actor: User, eval_set: EvalSet, format: str) -> Download:
    """A file that imports again unchanged."""
    require_visible(actor, eval_set)
    check_format(format, SET_FORMATS, "A set")
    cases = TestCase.objects.visible_to(actor).filter(eval_set=eval_set)
    return Download(eval_set.name, format, set_chunks(exported_cases(cases), format))


def exported_cases(cases: TestCaseQuerySet) -> Iterator[Case]:
    for row in large_rows(cases.in_order(), ["key"], ["current__content"]):
        yield Case.model_validate(row["current__content"] | {"key": row["key"]})
