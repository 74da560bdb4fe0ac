"""Checks: whether a revision may ship, decided by running its suspect cases again."""

from evals.comparisons.services.checks.control import (
    accept_break,
    cancel_check,
    latest_check,
    resume_check,
)
from evals.comparisons.services.checks.rounds import advance, run_to_end
from evals.comparisons.services.checks.start import (
    CheckForecast,
    check_suite,
    forecast_check,
    record_baseline,
    start_check,
)

__all__ = [
    "CheckForecast",
    "accept_break",
    "advance",
    "cancel_check",
    "check_suite",
    "forecast_check",
    "latest_check",
    "record_baseline",
    "resume_check",
    "run_to_end",
    "start_check",
]
