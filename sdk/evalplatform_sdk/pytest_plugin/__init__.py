"""The pytest plugin. Every session loads this module, so it imports the rest only when needed."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from evalplatform_sdk.scoring.results import CaseScore


def pytest_addoption(parser: "pytest.Parser") -> None:
    group = parser.getgroup("evalplatform", "ship or hold, for tests marked `eval`")
    group.addoption(
        "--eval-record",
        metavar="FILE",
        type=Path,
        help="Run each eval test five times, and write the outcomes as a baseline.",
    )
    group.addoption(
        "--eval-baseline",
        metavar="FILE",
        type=Path,
        help="Compare the eval tests with this baseline, and fail only on hold or undecided.",
    )
    group.addoption(
        "--eval-accept",
        metavar="NODEID",
        action="append",
        default=[],
        help="With --eval-baseline: this test was meant to change. May be repeated.",
    )


def pytest_configure(config: "pytest.Config") -> None:
    config.addinivalue_line(
        "markers", "eval(must_pass=False): a case for --eval-record and --eval-baseline"
    )
    option = config.option
    if option.eval_record and option.eval_baseline:
        raise pytest.UsageError("Give --eval-record or --eval-baseline, not both.")
    if option.eval_accept and not option.eval_baseline:
        raise pytest.UsageError("--eval-accept needs --eval-baseline.")
    if option.eval_record or option.eval_baseline:
        from evalplatform_sdk.pytest_plugin.session import register

        register(config)


@pytest.fixture(scope="session")
def assert_answer() -> "Callable[..., CaseScore]":
    """Score an answer with eval functions, and fail the test unless it passes."""
    from evalplatform_sdk.pytest_plugin.scoring import assert_answer

    return assert_answer
