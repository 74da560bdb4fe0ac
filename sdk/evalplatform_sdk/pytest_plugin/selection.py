"""Which cases a session is to run, and which of the baseline's it leaves out."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pytest
from pydantic import Field

from evalplatform_sdk.files.baseline import read_baseline
from evalplatform_sdk.lib.errors import DomainError
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.stats.report import Origin
from evalplatform_sdk.stats.sides import Side

SUITE = "pytest"


class EvalTest(Value):
    fingerprint: str
    must_pass: bool = False


class Selection(Value):
    """Known only where tests are collected, so xdist's workers send it to their controller."""

    # By node id.
    tests: dict[str, EvalTest]
    # By `-k`, `-m` or the paths given. They are not removed, so they are left out of both sides.
    deselected: list[str] = Field(default_factory=list)
    obstacles: list[str] = Field(default_factory=list)
    # Why a worker ran nothing.
    refusal: str = ""


def earlier_recording(config: pytest.Config) -> Side:
    """What `--eval-record` is about to replace. Any other file holds nothing to keep."""
    if config.option.eval_record:
        path = config.invocation_params.dir / config.option.eval_record
        if path.is_file():
            with suppress(DomainError):
                return read_baseline(path)
    return Side(Origin(), [])


def is_within(key: str, node: str) -> bool:
    """Whether a test is that node, or is under it."""
    return node in (key, ".") or key.startswith((f"{node}/", f"{node}::", f"{node}["))


def outside_arguments(config: pytest.Config, keys: Iterable[str]) -> list[str]:
    """The tests that the paths on the command line pass over."""
    if config.args_source != config.ArgsSource.ARGS or config.option.pyargs:
        return []
    nodes = []
    for argument in config.args:
        path, separator, names = argument.partition("::")
        relative = os.path.relpath(config.invocation_params.dir / path, config.rootpath)
        nodes.append(Path(relative).as_posix() + separator + names)
    return [
        key
        for key in keys
        if not any(is_within(key, node) for node in nodes)
        and (config.rootpath / key.partition("::")[0]).exists()
    ]
