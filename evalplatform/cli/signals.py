"""SIGTERM and Ctrl-C ask a long-running command to stop. Ctrl-C then ends it at once."""

import signal
from typing import Any

from evalplatform.lib.dispatch import stopping

SIGNALS = (signal.SIGINT, signal.SIGTERM)
POLL_SECONDS = 0.2


def stop_on_signals() -> None:
    def stop(*_: Any) -> None:
        stopping.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    for number in SIGNALS:
        signal.signal(number, stop)
