import asyncio
from datetime import timedelta
from uuid import uuid4

import pytest

from evals.engine import pool as pools
from evals.engine.items import Assignment, Item, Report


async def settle(pool):
    while pool.running:
        await asyncio.gather(*pool.running.values())


@pytest.mark.parametrize(
    ("slow", "slots", "at_risk"), [(True, 4, 8), (True, 64, 72), (True, 256, 288), (False, 64, 128)]
)
async def test_little_more_than_the_slots_is_ever_unsaved(monkeypatch, slow, slots, at_risk):
    monkeypatch.setattr(pools, "SLOW", timedelta(hours=-1 if slow else 1))
    paid = []

    async def runner(item, _):
        paid.append(item)

    pool = pools.Pool(runner)
    claimed = [Item(uuid4()) for _ in range(2 * slots)]
    pool.apply(Report(), Assignment(True, True, slots, claimed))
    await settle(pool)
    assert pool.urgent.is_set()

    report = pool.take_report()
    pool.fill()
    await settle(pool)
    assert len(paid) == at_risk

    pool.apply(report, Assignment(True, True, slots))
    await settle(pool)
    assert paid == claimed


@pytest.mark.parametrize(("slow", "first"), [(True, 2), (False, 1)])
async def test_a_start_is_put_off_only_while_it_is_new_and_others_end(monkeypatch, slow, first):
    monkeypatch.setattr(pools, "SLOW", timedelta(hours=-1 if slow else 1))
    items = [Item(uuid4()), Item(uuid4())]

    async def runner(item, _):
        if item is items[1]:
            await asyncio.Event().wait()

    pool = pools.Pool(runner)
    pool.apply(Report(), Assignment(True, True, 2, items))
    await pool.news.wait()
    assert pool.take_report().started == items[:first]
    assert pool.take_report().started == items[first:]
    await pool.cancel_all()
