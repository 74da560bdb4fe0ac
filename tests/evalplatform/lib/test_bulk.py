from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from evalplatform.lib.batches import BATCH_SIZE
from evalplatform.lib.bulk import add_to_row, ascending_ids, insert_rows, update_rows
from evals.models import MonthlySpend

pytestmark = [pytest.mark.postgres, pytest.mark.sqlite]

MAY, JUNE = date(2026, 5, 1), date(2026, 6, 1)


@pytest.mark.parametrize("zone", [UTC, timezone(timedelta(hours=-5))])
def test_a_time_is_stored_as_the_orm_would_store_it(project, zone):
    moment = datetime(2026, 5, 1, 23, 30, tzinfo=zone)
    insert_rows(MonthlySpend, [{"month": MAY, "created_at": moment}], project_id=project.pk)
    assert MonthlySpend.objects.get(created_at=moment).created_at == moment


def test_shared_values_reach_every_row_that_is_named_and_no_other(project):
    spared, *named = rows = [
        {"id": pk, "month": MAY + timedelta(days)}
        for days, pk in enumerate(ascending_ids(BATCH_SIZE + 2))
    ]
    insert_rows(MonthlySpend, rows, project_id=project.pk)
    update_rows(MonthlySpend, [{"id": row["id"]} for row in named], tokens=7)
    assert MonthlySpend.objects.exclude(tokens=7).get().pk == spared["id"]


def test_each_row_gets_its_own_values_however_many_statements_that_takes(project):
    ids = list(ascending_ids(BATCH_SIZE))
    rows = [{"id": pk, "month": MAY + timedelta(days)} for days, pk in enumerate(ids)]
    insert_rows(MonthlySpend, rows, project_id=project.pk)
    changed = [{"id": pk, "tokens": n} for n, pk in enumerate(ids) if n]
    update_rows(MonthlySpend, changed[::-1], cost=0.1)
    stored = MonthlySpend.objects.order_by("month").values_list("pk", "tokens", "cost")
    assert list(stored) == [(pk, n, 0.1 if n else 0) for n, pk in enumerate(ids)]


def test_amounts_are_added_only_to_the_row_that_matches(project):
    may = {"project_id": project.pk, "month": MAY}
    assert not add_to_row(MonthlySpend, may, cost=1)
    insert_rows(MonthlySpend, [may, may | {"month": JUNE}], cost=0.5, tokens=2**40)
    assert add_to_row(MonthlySpend, may, cost=0.25, tokens=3)
    spent = MonthlySpend.objects.order_by("month").values_list("cost", "tokens")
    assert list(spent) == [(0.75, 2**40 + 3), (0.5, 2**40)]
