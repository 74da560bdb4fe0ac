from evals.admin import (
    cases,
    checks,
    eval_runs,
    executions,
    production,
    queue,
    releases,
    reviews,
    search,
)

__all__ = [
    "cases",
    "checks",
    "eval_runs",
    "executions",
    "production",
    "queue",
    "releases",
    "reviews",
    "search",
]
