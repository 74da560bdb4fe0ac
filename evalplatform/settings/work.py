"""Background work, and where it may connect."""

from evalplatform.settings import environment as env
from evalplatform_sdk.lib.network import LOCAL_NETWORKS

_REDIS_URL = env.text(
    "REDIS_URL",
    prefix="",
    about="A team server's queue. Without it, jobs run on threads of the process that starts them.",
)
REDIS_URL = "" if env.EMBEDDED else _REDIS_URL
# One quick retry replaces a connection that a restart closed, and still fails within 3 s.
# django-rq reads these from the address alone, where any that the user gave come first and win.
_REDIS_OPTIONS = "socket_connect_timeout=1&socket_timeout=1&retry_on_timeout=true"
RQ_QUEUES = {"default": {"URL": f"{REDIS_URL}{'&' if '?' in REDIS_URL else '?'}{_REDIS_OPTIONS}"}}
# Not after the commit: a launch must hear that the queue is down while it can still be undone.
RQ = {"COMMIT_MODE": "auto"}
RQ_SHOW_ADMIN_LINK = False
# It has no table. Its migrations would only keep a team server's backup from opening embedded.
MIGRATION_MODULES = {"django_rq": None}

DISPATCH_BACKEND = f"evalplatform.lib.dispatch.{'to_redis' if REDIS_URL else 'to_thread'}"

WORKER_JOBS = env.number(
    "WORKER_JOBS",
    4,
    about="The jobs that one worker runs at once. Each holds a database connection.",
)
LEASE_SECONDS = env.number(
    "LEASE_SECONDS",
    15.0,
    least=0.1,
    about="How long a silent worker keeps its cases before another takes them.",
)
STOP_GRACE_SECONDS = env.number(
    "STOP_GRACE_SECONDS",
    20.0,
    least=0,
    about="How long running cases and requests get to finish when a process is asked to stop.",
)

TURN_TIMEOUT_SECONDS = env.number(
    "TURN_TIMEOUT_SECONDS",
    600.0,
    least=0.1,
    about="How long an agent may take to answer one message outside an eval.",
)

MONITOR_SETTLE_SECONDS = env.number(
    "MONITOR_SETTLE_SECONDS",
    10.0,
    least=0,
    about="How long a trace must have had no new span before monitors take it for complete.",
)

# All that the engine knows of the work it runs: each model, with its `evals.engine.store.Store`.
WORK_KINDS = {
    "evals.Execution": "evals.engine.result_store.ResultStore",
    "evals.JudgeTrial": "evals.reviews.services.stores.TrialStore",
    "evals.PairwiseJudgement": "evals.reviews.services.stores.PairwiseStore",
    "evals.DraftBatch": "evals.drafts.services.store.DraftStore",
    "evals.Monitor": "evals.production.services.monitors.store.MonitorStore",
}

# Functions that `serve` and `worker` call again and again, with the seconds between calls.
# Several processes call each of them at once. A group's tasks take turns on one connection, so
# what may be slow is kept apart from what must be prompt.
PERIODIC_TASKS = {
    # Alone, since any other task may be waiting for the lock that this one frees.
    "watchdog": {"evalplatform.lib.frozen.end_frozen_transactions": 2},
    "recovery": {
        "evals.engine.sweeper.sweep": 2,
        "agents.services.conversations.fail_orphans": 5,
    },
    "schedules": {
        "evals.releases.services.ticks.fire_due": 2,
        "evals.comparisons.services.check_events.sweep": 2,
        "evals.releases.services.notices.announce_due": 1,
        "evals.production.services.monitors.intake.tend_monitors": 1,
        "evals.production.services.monitors.periodic_alerts.update_alerts": 10,
    },
    "deliveries": {"evals.releases.services.deliveries.deliver_due": 1},
    "embedding": {"evals.cases.services.search.embedding.embed_projects": 3},
    "upkeep": {
        "evals.cases.services.files.release_deleted": 3600,
        "agents.services.files.remove_unused": 3600,
        "evals.production.services.feedback.attach_missed_feedback": 600,
        "evals.production.services.retention.end_quiet_traces": 10,
        "evals.production.services.retention.purge": 600,
        "evals.releases.services.retention.forget_old": 3600,
    },
}

LOCAL_EMBEDDINGS_DIR = env.text(
    "LOCAL_EMBEDDINGS_DIR", about="A copy of MiniLM, which is then used and not downloaded."
)
LOCAL_EMBEDDINGS = env.flag(
    "LOCAL_EMBEDDINGS",
    default=bool(LOCAL_EMBEDDINGS_DIR),
    about="Embed with MiniLM in projects that have no endpoint.",
)

OUTBOUND_ALLOW = env.text(
    "OUTBOUND_ALLOW",
    env.ByMode(embedded=LOCAL_NETWORKS, team=""),
    about="The non-public networks that agents, models and webhooks may be in.",
)
