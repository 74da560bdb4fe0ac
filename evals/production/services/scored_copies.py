"""Makes an execution of transcripts that have their verdicts already, for people to review."""

from collections.abc import Mapping

from django.utils import timezone

from agents.models import LanguageModel, Transcript
from evalplatform.accounts.models import User
from evalplatform.lib.bulk import update_rows
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.options import RunOptions
from evals.engine import states
from evals.executions.services.create import create_execution
from evals.executions.services.launch import params_to_score
from evals.models import Execution, JobResult

NO_VERDICT = "These results were copied for review, and give no verdict on the agent."


def copy_scored(
    actor: User,
    name: str,
    scored: Mapping[Transcript, Json],
    options: RunOptions,
    judge: LanguageModel | None = None,
) -> Execution:
    """`scored` gives the columns of each result. Call it in a transaction."""
    params = params_to_score(actor, list(scored), options, judge)
    params.scored = not options.functions
    now = timezone.now()
    params.fields |= {
        "name": name[:255],
        # Already, so that nobody is told of its end.
        "status": Execution.Status.COMPLETED,
        "started_at": now,
        # Chosen failures must not pass for the agent's latest verdict.
        "partial": True,
    }
    execution = create_execution(actor, params)
    copies = execution.results.in_order().values_list("pk", flat=True)
    rows = [
        {"id": pk, "transcript_id": transcript.pk, **columns}
        for pk, (transcript, columns) in zip(copies, scored.items(), strict=True)
    ]
    update_rows(JobResult, rows, state=JobResult.State.COMPLETED, started_at=now, finished_at=now)
    states.end(execution, Execution.Status.COMPLETED)
    execution.verdict, execution.score, execution.summary["reason"] = "", None, NO_VERDICT
    execution.save(update_fields=["verdict", "score", "summary"])
    return execution
