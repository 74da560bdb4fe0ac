"""An execution as the commands see it, whether it is stored here or on a server."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import click

from evalplatform.accounts.models import User
from evalplatform.lib.downloads import Download
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.report import Why
from evalplatform_sdk.stats.sides import Side
from evalplatform_sdk.stats.verdict import FailedResult
from evals.comparisons.services import comparisons
from evals.executions.cli.executions import figures_of, first_shortfalls
from evals.models import Execution, JobResult

server_option = click.option(
    "--server", metavar="URL", help="Do it on this server, with the token in EVALPLATFORM_TOKEN."
)


class Launched(Protocol):
    id: str
    # Of its page, if it is on a server.
    url: str
    # What `evalplatform resume ID` needs besides.
    resume_options: str

    def follow(self) -> None:
        """Returns once it has ended or paused. Ctrl-C pauses it."""

    def figures(self) -> Json: ...

    def results(self) -> Iterable[Result]:
        """Their cases, outcomes and times alone, even if it is unfinished."""

    def side(self) -> Side: ...

    def failed_results(self) -> Iterable[FailedResult]: ...

    def reasons(self, keys: Sequence[str]) -> dict[str, Why]: ...

    def junit(self, **additions: Any) -> Download: ...


class Stored:
    url = resume_options = ""

    def __init__(self, actor: User, execution: Execution) -> None:
        self.id = str(execution.pk)
        self._actor, self._execution = actor, execution

    def follow(self) -> None:
        from evals.executions.cli.follow import follow

        follow(self._actor, self._execution)

    def figures(self) -> Json:
        return figures_of(self._execution)

    def results(self) -> Iterable[Result]:
        visible = JobResult.objects.of(self._execution, self._actor).in_order()
        rows = visible.values_list("case__key", "outcome", "transcript__duration_ms").iterator()
        return (Result(key, "", outcome, duration_ms=ms) for key, outcome, ms in rows)

    def side(self) -> Side:
        return comparisons.read_side(actor=self._actor, execution=self._execution)

    def failed_results(self) -> Iterable[FailedResult]:
        return first_shortfalls(self._execution)

    def reasons(self, keys: Sequence[str]) -> dict[str, Why]:
        from evals.comparisons.services.changes import failure_reasons

        return failure_reasons(actor=self._actor, execution=self._execution, keys=keys)

    def junit(self, **additions: Any) -> Download:
        from evals.executions.services.exports import junit_download

        return junit_download(actor=self._actor, execution=self._execution, **additions)
