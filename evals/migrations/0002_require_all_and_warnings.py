from django.apps.registry import Apps
from django.db import migrations, models

import evalplatform.lib.fields

BATCH = 500


def warn_of_failed_checks(apps: Apps, schema_editor: object) -> None:
    """Marks the stored results that passed although one of their functions did not."""
    executions = apps.get_model("evals", "Execution").objects
    results = apps.get_model("evals", "JobResult").objects
    for pk in list(executions.filter(pass_count__gt=0).values_list("pk", flat=True)):
        passes = results.filter(execution=pk, outcome="pass").values_list("pk", "marks")
        ids = [
            result_id
            for result_id, marks in passes.iterator()
            if any(passed is False for _, passed in marks.values())
        ]
        for start in range(0, len(ids), BATCH):
            results.filter(pk__in=ids[start : start + BATCH]).update(warnings=["failed_check"])
        execution = executions.filter(pk=pk)
        if ids and (summary := execution.values_list("summary", flat=True).get()):
            execution.update(summary=summary | {"warning_counts": {"failed_check": len(ids)}})


class Migration(migrations.Migration):
    dependencies = [("evals", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="evalrun",
            name="require_all",
            field=models.BooleanField(default=False, verbose_name="every function must pass"),
        ),
        migrations.AddField(
            model_name="jobresult",
            name="warnings",
            field=evalplatform.lib.fields.JsonField(
                blank=True, default=list, encoder=evalplatform.lib.fields.StorableEncoder
            ),
        ),
        migrations.RunPython(warn_of_failed_checks, migrations.RunPython.noop),
    ]
