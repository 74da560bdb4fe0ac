"""How long imports take, how much memory exports need, and how soon a limit refuses a file.

    python -m benchmarks.importing [--cases N] [--only import|export|limits]

Each figure is of a whole `evalplatform` process on SQLite. It exits with 1 if a promise is broken.
"""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from evalplatform_sdk.lib.limits import LIMITS, MB

COMMAND = [sys.executable, "-c", "from evalplatform.cli import main; main()"]
IMPORT_SECONDS, IMPORT_GROWTH, IMPORT_MB = 20, 12, 150
EXPORT_GROWTH = 1.15
REFUSAL_SECONDS, MEMORY_CAP = 2, 500 * MB
QUESTION = "A customer asks about order {0}, which came late. What should we tell them?"


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    code: int
    said: str

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.cpu_seconds:6.2f} s CPU {self.peak_mb:5.0f} MB"


def measure(data: Path, *arguments: object, capped: bool = False) -> Measured:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    env = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "REDIS_URL")}
    start = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        env=env | {"EVALPLATFORM_DATA_DIR": str(data)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=cap if capped else None,
        text=True,
    ) as process:
        said = process.stdout.read() if process.stdout else ""
        _, status, used = os.wait4(process.pid, 0)
    seconds, code = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    if code and not capped:
        sys.exit(said)
    peak_mb = used.ru_maxrss / (MB if sys.platform == "darwin" else 1024)
    return Measured(seconds, used.ru_utime + used.ru_stime, peak_mb, code, said)


def installation(folder: Path, name: str) -> Path:
    measure(folder / name, "migrate")
    return folder / name


def write(path: Path, pieces: Iterable[str]) -> Path:
    with gzip.open(path, "wt") if path.suffix == ".gz" else path.open("w") as file:
        file.writelines(pieces)
    return path


def case_lines(format: str, count: int) -> Iterator[str]:
    before, after = {
        "csv": ("id,question,answer,output,topic\n", ""),
        "json": ('{"cases": [\n', '{"question": "The last"}]}'),
    }.get(format, ("", ""))
    yield before
    for n in range(count):
        question = QUESTION.format(n)
        row = {"id": n, "question": question, "answer": n, "output": n, "topic": "orders"}
        if format == "csv":
            yield f'{n},"{question}",{n},{n},orders\n'
        elif format == "yaml":
            yield f"- id: {n}\n  question: {question}\n  answer: {n}\n"
        else:
            yield json.dumps(row) + (",\n" if format == "json" else "\n")
    yield after


def imports(folder: Path, most: int) -> Iterator[bool]:
    for format in ("csv", "jsonl"):
        times = []
        for count in (most // 10, most):
            file = write(folder / f"cases.{format}", case_lines(format, count))
            data = installation(folder, f"{format}-{count}")
            run = measure(data, "import", file, "--set", "Cases")
            print(f"import {count:>7,} cases, {format:5}  {run}")
            times.append(run.seconds)
            yield f"{count:,} added" in run.said and run.peak_mb <= IMPORT_MB
            again = measure(data, "import", file, "--set", "Cases")
            print(f"  the same file again        {again}")
            yield f"{count:,} unchanged" in again.said and again.peak_mb <= IMPORT_MB
        print(f"  ten times the cases took {times[1] / times[0]:.1f} times as long")
        yield times[1] < IMPORT_SECONDS and times[1] <= IMPORT_GROWTH * times[0]


def exports(folder: Path, most: int) -> Iterator[bool]:
    agent = {"name": "log", "kind": "recorded", "output": "output"}
    suite = {"name": "Cases", "agent": agent, "cases": "cases.csv", "functions": ["exact_match"]}
    write(folder / "suite.yaml", json.dumps(suite))
    peaks: dict[tuple[str, str], float] = {}
    for count in (most // 10, most):
        write(folder / "cases.csv", case_lines("csv", count))
        data = installation(folder, f"export-{count}")
        execution = measure(data, "run", folder / "suite.yaml").said.split()[0]
        for what, reference in (("results", execution), ("cases", "Cases")):
            for format in ("csv", "jsonl"):
                run = measure(
                    data, "export", reference, "--format", format, "--output", folder / "out"
                )
                print(f"export {count:>7,} {what:7}, {format:5}  {run}")
                with (folder / "out").open("rb") as written:
                    yield sum(1 for _ in written) == count + (format == "csv")
                yield run.peak_mb <= EXPORT_GROWTH * peaks.setdefault((what, format), run.peak_mb)


def oversized(folder: Path) -> Iterator[tuple[str, Path]]:
    def megabytes(count: int) -> Iterator[str]:
        return repeat("a" * MB, count)

    too_large = LIMITS.max_upload_bytes // MB + 1
    yield "a large file", write(folder / "a.csv", megabytes(too_large))
    yield "a gzip bomb", write(folder / "a.csv.gz", megabytes(too_large))
    with (
        zipfile.ZipFile(folder / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        sheet.writelines(piece.encode() for piece in megabytes(too_large))
    yield "an xlsx bomb", folder / "a.xlsx"
    for format in ("csv", "jsonl", "json", "yaml"):
        lines = case_lines(format, 2 * LIMITS.max_cases_per_set)
        yield f"too many cases, {format}", write(folder / f"a.{format}", lines)
    for format, before, after in (("csv", "input\n", ""), ("json", '{"input": "', '"}')):
        pieces = chain([before], megabytes(too_large - 3), [after])
        yield f"a huge field, {format}", write(folder / f"a.{format}", pieces)
    for format in ("json", "yaml"):
        yield f"deep nesting, {format}", write(folder / f"a.{format}", ['{"input": ', "[" * MB])
    levels = (f"l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]\n" for n in range(20))
    yield "an alias bomb", write(folder / "a.yaml", ["l0: &l0 text\n", *levels])


def limits(folder: Path, _: int) -> Iterator[bool]:
    data = installation(folder, "limits")
    for name, file in oversized(folder):
        run = measure(data, "import", file, "--set", "Cases", capped=True)
        refused = run.code == 2 and "past the limit" in run.said
        print(f"refuse {name:22} {run}  {'' if refused else run.said[-300:]}")
        yield refused and run.seconds < REFUSAL_SECONDS


PARTS: dict[str, Callable[[Path, int], Iterator[bool]]] = {
    "import": imports,
    "export": exports,
    "limits": limits,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    broken = []
    for name in [options.only] if options.only else PARTS:
        with TemporaryDirectory() as folder:
            if False in list(PARTS[name](Path(folder), options.cases)):
                broken.append(name)
    sys.exit(f"Promises broken: {', '.join(broken)}." if broken else 0)


if __name__ == "__main__":
    main()
