"""Progress on stderr: a bar in a terminal or a notebook, and a line now and then in a log."""

import shutil
import sys
import time
from collections import Counter

from evalplatform_sdk.evaluation.execution import Execution
from evalplatform_sdk.stats.verdict import counts

LOG_SECONDS = 10
WIDTH = 20


class ProgressBar:
    def __init__(self, execution: Execution, *, shown: bool) -> None:
        self._execution = execution
        self._stream = sys.stderr if shown else None
        self._redraws = bool(self._stream and (self._stream.isatty() or "ipykernel" in sys.modules))
        self._due = time.monotonic() + (0 if self._redraws else LOG_SECONDS)
        self._drawn = ""

    def draw(self) -> None:
        now, batch = time.monotonic(), self._execution.batch
        if not (self._stream and batch) or now < self._due:
            return
        ended = Counter[str](score.outcome for item in batch if (score := item.score))
        figures = {f"{outcome}_count": ended[outcome] for outcome in ("pass", "fail", "error")}
        text = f"{ended.total():,} of {len(batch):,}: {counts(figures)}"
        if not self._redraws:
            self._due = now + LOG_SECONDS
            print(text, file=self._stream, flush=True)
            return
        self._due = now + len(batch) / 100_000  # Counting a long batch takes the agent's time.
        bar = ("█" * (WIDTH * ended.total() // len(batch))).ljust(WIDTH, "░")
        self._show(f"{bar} {text}"[: shutil.get_terminal_size().columns - 1])

    def close(self) -> None:
        self._show("")

    def _show(self, line: str) -> None:
        if line != self._drawn:
            padded = line.ljust(len(self._drawn))
            print(f"\r{padded}", end="" if line else "\r", file=self._stream, flush=True)
            self._drawn = line
