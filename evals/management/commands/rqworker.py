"""Replaces django-rq's command, whose worker would free no lease and fire no schedule."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from evalplatform.cli.startup import require_migrated
from evalplatform_sdk.lib.errors import Refused
from evals.engine.cli import CONCURRENCY, require_queue, run_worker


class Command(BaseCommand):
    help = "Run executions for a team server, as `evalplatform worker` does."
    requires_system_checks = []  # They import every page, which a worker never serves.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("queue", nargs="?", choices=["default"], help="There is one queue.")
        parser.add_argument(
            "--concurrency", type=int, default=CONCURRENCY, help="The most cases to run at once."
        )
        parser.add_argument("--burst", action="store_true", help="Stop once no job waits.")

    def handle(self, *args: Any, concurrency: int, burst: bool, **options: Any) -> None:
        if concurrency < 1:
            raise CommandError("--concurrency must be at least 1.")
        try:
            require_queue()
            require_migrated()
        except Refused as error:
            raise CommandError(error) from None
        run_worker(concurrency, burst=burst)
