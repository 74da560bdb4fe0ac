from evals.admin import cases, eval_runs, executions, production, queue, releases, reviews, search

__all__ = [
    "cases",
    "eval_runs",
    "executions",
    "production",
    "queue",
    "releases",
    "reviews",
    "search",
]
