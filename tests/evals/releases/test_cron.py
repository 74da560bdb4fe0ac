from datetime import UTC, date, datetime, timedelta

import pytest

from evalplatform_sdk.lib.errors import Invalid
from evals.releases.services.cron import Cron


@pytest.mark.parametrize(
    ("expression", "zone", "cause"),
    [
        ("0 3 * *", "UTC", "needs five fields .* has 4"),
        ("0 0 3 * * *", "UTC", "has 6"),
        ("@reboot", "UTC", "has 1"),
        ("60 3 * * *", "UTC", "minute field, “60”"),
        ("*/0 3 * * *", "UTC", "minute field"),
        ("\u00b2 3 * * *", "UTC", "minute field"),
        ("0 24 * * *", "UTC", "hour field, “24”"),
        ("0 3 30 2 *", "UTC", "day-of-month field, “30”"),
        ("0 3 * 13 *", "UTC", "month field, “13”"),
        ("0 3 * * someday", "UTC", "day-of-week field"),
        ("0 3 * * 1#9", "UTC", "day-of-week field"),
        ("1," * 200 + "2 * * * *", "UTC", "over 255 characters"),
        ("@daily", "Berlin", "Did you mean Europe/Berlin"),
        ("@daily", "Europe/Berlinn", "Did you mean Europe/Berlin"),
        ("@daily", "", "no time zone"),
        ("@daily", "localtime", "no time zone"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_expression_or_zone_is_refused_with_the_cause(expression, zone, cause):
    with pytest.raises(Invalid, match=cause):
        Cron.parse(expression, zone)


def test_the_next_three_times_are_in_the_zones_own_time():
    cron = Cron.parse(" 0  3 * * mon-fri ", "america/new york")
    times = cron.next_times(after=datetime(2026, 3, 5, 12, tzinfo=UTC))
    assert [moment.isoformat() for moment in times] == [
        "2026-03-06T03:00:00-05:00",
        "2026-03-09T03:00:00-04:00",
        "2026-03-10T03:00:00-04:00",
    ]


@pytest.mark.parametrize("late_by", [0, 45], ids=["on time", "fired late"])
@pytest.mark.parametrize(
    ("zone", "expression"),
    [
        ("Europe/Berlin", "30 2 * * *"),
        ("America/New_York", "30 1 * * *"),
        ("America/New_York", "0 2 * * *"),
        # Here the clocks change at midnight, and there by half an hour.
        ("America/Santiago", "@daily"),
        ("Australia/Lord_Howe", "15 2 * * *"),
        ("Australia/Lord_Howe", "45 1 * * *"),
    ],
)
def test_a_daily_run_comes_once_on_each_day_of_a_year(zone, expression, late_by):
    cron, days = Cron.parse(expression, zone), []
    now = datetime(2025, 12, 31, 12, tzinfo=cron.zone)
    for _ in range(365):
        [due] = cron.next_times(1, now)
        days.append(due.date())
        now = due.astimezone(UTC) + timedelta(minutes=late_by)
    assert days == [date(2026, 1, 1) + timedelta(days=n) for n in range(365)]


@pytest.mark.parametrize("days", ["SAT-SUN", "sat-sun", "6-0", "SAT,SAT-SUN"])
def test_a_range_of_days_may_end_on_sunday(days):
    times = Cron.parse(f"0 3 * * {days}", "UTC").next_times(4)
    assert {moment.strftime("%a") for moment in times} == {"Sat", "Sun"}
