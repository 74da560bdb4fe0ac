"""Logs and metrics."""

from typing import Any

from evalplatform.settings import environment as env

_LEVEL = env.choice(
    "LOG_LEVEL",
    "warning",
    ("debug", "info", "warning", "error", "critical"),
    about="The least that is logged; `info` adds a line for each request.",
)
_FORMAT = env.choice(
    "LOG_FORMAT",
    env.ByMode(embedded="text", team="json"),
    ("text", "json"),
    about="How the log is written to standard error.",
)
_FORMATTERS = {"text": "logging.Formatter", "json": "evalplatform.operations.json_logs.Formatter"}

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"request": {"()": "evalplatform.operations.logs.RequestFilter"}},
    "formatters": {"chosen": {"()": _FORMATTERS[_FORMAT]}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "chosen", "filters": ["request"]}
    },
    "root": {"handlers": ["stderr"], "level": _LEVEL.upper()},
}

METRICS_TOKEN = env.text(
    "METRICS_TOKEN", about="The bearer token that `/metrics` asks for. Without one it is off."
)
# Functions that read the database at each scrape, and yield Prometheus metric families.
METRICS_COLLECTORS = ["evals.executions.services.metrics.collect"]
