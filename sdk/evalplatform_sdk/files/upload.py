"""A run as a client sends it to a server, and as a file keeps it until it can be sent."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool

from evalplatform_sdk.files.json_reader import json_values
from evalplatform_sdk.files.set_writer import json_line
from evalplatform_sdk.files.source import decode, located
from evalplatform_sdk.files.suite import Name, Suite
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.storable import storable
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.runtime.attachments import File
from evalplatform_sdk.runtime.messages import Run
from evalplatform_sdk.runtime.specs import ClientAgent, Endpoint
from evalplatform_sdk.scoring.reported import Reported
from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.report import Origin
from evalplatform_sdk.stats.sides import Side

MAX_BATCH_RESULTS = 1000


class BaselineResult(Value):
    model_config = ConfigDict(extra="ignore")

    key: str = Field(min_length=1, max_length=255)
    fingerprint: str = Field(default="", max_length=255)
    outcome: Literal["pass", "fail", "error"]


class SentBaseline(Value):
    """A baseline file's results, in the shape of `GET execution/{id}/outcomes`."""

    model_config = ConfigDict(extra="ignore")

    origin: Origin = Field(default_factory=Origin)
    results: list[BaselineResult] = Field(min_length=1)
    scoring: dict[str, str] = Field(default_factory=dict)
    abridged: StrictBool = False
    lapsed: list[BaselineResult] = Field(
        default_factory=list,
        description="Every run of the cases whose failures the baseline `active` leaves out.",
    )

    @classmethod
    def of(cls, side: Side) -> "SentBaseline":
        def sent(results: Iterable[Result]) -> list[dict[str, str]]:
            return [
                {"key": each.key, "fingerprint": each.fingerprint, "outcome": each.outcome}
                for each in results
                if each.outcome
            ]

        return cls.parse(
            {"origin": side.origin, "results": sent(side.results), "lapsed": sent(side.lapsed)}
            | {"scoring": side.scoring, "abridged": side.abridged}
        )

    def side(self) -> Side:
        results, lapsed = (
            [Result(each.key, each.fingerprint, each.outcome) for each in sent]
            for sent in (self.results, self.lapsed)
        )
        return Side(self.origin, results, self.scoring, self.abridged, lapsed=lapsed)


class UploadedSuite(Suite):
    agent: ClientAgent = Field(default_factory=ClientAgent)  # type: ignore[assignment]
    label: Name = Field(description="Which version of the code ran, such as its commit.")
    answers: dict[str, list[Run]] = Field(default_factory=dict, max_length=0)
    judge: Endpoint | None = None
    user_model: Endpoint | None = None


class Rerun(Value):
    cases: list[str] = Field(min_length=1)
    repeats: int = Field(ge=1, le=100)


class UploadedCheck(Value):
    baseline: UUID | Literal["active"] | SentBaseline = "active"
    accept: list[str] = Field(default_factory=list)
    reruns: list[Rerun] = Field(default_factory=list, max_length=100)


class Manifest(Value):
    """What was run. The server expects exactly the results that this describes."""

    id: UUID = Field(description="The client's own. Sending it again changes nothing.")
    suite: UploadedSuite
    repeats: int = Field(ge=1, le=100, description="Of each case; of a check, its first runs.")
    check: UploadedCheck | None = None


class UploadedResult(Reported):
    rerun: int = Field(default=0, ge=0, description="Which of a check's reruns, counted from 1.")
    case: str = Field(max_length=255)
    repeat: int = Field(default=0, ge=0, le=100)


class Upload(NamedTuple):
    manifest: Manifest
    # Fewer than the manifest describes, if the run was interrupted.
    results: list[UploadedResult]
    # The bytes of what the cases and the results name.
    files: Sequence[File] = ()


class _FirstLine(Value):
    manifest: Manifest
    # So that a file that was cut short is not taken for an interrupted run.
    result_count: int
    files: list[File] = Field(default_factory=list)


def write_upload(path: Path, upload: Upload) -> None:
    """Only its owner may read it, since a webhook's config can hold a key."""
    first = _FirstLine(manifest=upload.manifest, result_count=len(upload.results))
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        line = storable(first.model_dump(mode="json", exclude={"files"}))
        if upload.files:
            line["files"] = [{"name": each.name, "data": each.base64()} for each in upload.files]
        file.write(json_line(line))
        file.writelines(json_line(storable(result.dump())) for result in upload.results)


def read_upload(path: Path) -> Upload:
    with located(str(path)):
        try:
            data = path.read_bytes()
        except OSError as error:
            raise Invalid(f"cannot be read: {error.strerror}.") from None
        lines = json_values(decode(data), longest=len(data))
        _, value = next(lines, (1, None))
        if not (isinstance(value, dict) and "manifest" in value):
            raise Invalid("is not a file that `evaluate` or `check` kept to send later.")
        first, results = _FirstLine.parse(value), list(_results(lines))
        if len(results) != first.result_count:
            raise Invalid(f"holds {len(results):,} results in place of {first.result_count:,}.")
    return Upload(first.manifest, results, first.files)


def _results(lines: Iterator[tuple[int, object]]) -> Iterator[UploadedResult]:
    for number, value in lines:
        with located(f"line {number}"):
            result = UploadedResult.parse(value)
        yield result
