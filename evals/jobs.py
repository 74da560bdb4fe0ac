"""What workers are asked to do. Queued jobs name these functions, so their names last."""

from uuid import UUID

from django.apps import apps


def drain(execution_id: str) -> None:
    judge("evals.Execution", execution_id)


def judge(model_label: str, pk: str) -> None:
    """Work on a record of any of the WORK_KINDS."""
    from evals.engine.job import run_job

    run_job(UUID(pk), apps.get_model(model_label))
