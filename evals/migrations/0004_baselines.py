from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Exists, OuterRef, Q


def mark_partial_rescores(apps: Apps, schema_editor: object) -> None:
    """A re-score of an execution that had not run every case was stored as a whole one."""
    executions = apps.get_model("evals", "Execution").objects
    results = apps.get_model("evals", "JobResult").objects
    # A case that ran has a transcript, even if it ended in an error.
    unrun = results.filter(execution=OuterRef("pk"), outcome="error", transcript=None)
    # Recorded answers are the exception: their file may simply lack a case.
    stopped = Q(source__status__in=["cancelled", "failed"]) | ~Q(revision__kind="recorded")
    executions.filter(Exists(unrun), stopped, kind="rescore").update(partial=True)


def unlink_deleted_baselines(apps: Apps, schema_editor: object) -> None:
    executions = apps.get_model("evals", "Execution").objects
    marked = executions.filter(summary__has_key="worse_than")
    for pk, summary in list(marked.values_list("pk", "summary")):
        if not executions.filter(pk=summary["worse_than"]["id"]).exists():
            summary["worse_than"]["id"] = None
            executions.filter(pk=pk).update(summary=summary)


class Migration(migrations.Migration):
    dependencies = [("evals", "0003_checks")]

    operations = [
        migrations.RunPython(mark_partial_rescores, migrations.RunPython.noop),
        migrations.RunPython(unlink_deleted_baselines, migrations.RunPython.noop),
    ]
