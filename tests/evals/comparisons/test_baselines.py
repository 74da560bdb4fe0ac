"""A default baseline is complete, and was scored as the candidate was."""

from importlib import import_module

import pytest
from django.apps import apps

from evalplatform_sdk.lib.errors import Refused
from evals.comparisons.services import comparisons
from evals.comparisons.services.regressions import mark_if_worse
from evals.eval_runs.services import update_eval_run
from evals.executions.services.control import cancel, delete_execution
from evals.executions.services.launch import launch
from evals.executions.services.reruns import rescore
from evals.executions.services.trends import trend_of, trends
from evals.models import Execution
from tests.support import jobs
from tests.support.factories import finished

pytestmark = [pytest.mark.postgres, pytest.mark.sqlite]

HARSH = {"functions": [{"id": "regex", "config": {"pattern": "never said"}}]}


def fresh(execution):
    return Execution.objects.get(pk=execution.pk)


def default(execution):
    return comparisons.default_baseline(actor=None, candidate=fresh(execution))


def rescored(actor, execution, **changes):
    options = execution.plan.options.parse(execution.plan.options.dump() | changes)
    made = rescore(actor=actor, execution=fresh(execution), options=options)
    jobs.run_all()
    return fresh(made)


@pytest.mark.django_db(transaction=True)
def test_a_harsher_rescore_is_nobodys_baseline_and_is_not_worse(editor, pair_of):
    baseline, candidate = pair_of("p" * 10, "p" * 8 + "ff")
    harsh = rescored(editor, baseline, **HARSH)
    assert (harsh.fail_count, harsh.worse_than, default(harsh)) == (10, None, None)
    assert default(candidate) == baseline
    assert comparisons.active_baseline(actor=editor, candidate=candidate) == baseline

    [trend] = trends(actor=editor, agents=[baseline.agent])[baseline.agent_id]
    assert trend.executions == [baseline, candidate]
    assert trend_of(baseline.eval_run.executions.all()) == trend

    both = rescored(editor, candidate, **HARSH)
    assert default(both) == harsh


@pytest.mark.django_db(transaction=True)
def test_a_rescore_does_not_make_old_answers_the_latest(editor, pair_of):
    old, candidate = pair_of("pp", "pf")
    newer = finished(["fail", "pass"], old.eval_run)
    again = rescored(editor, old)
    assert default(candidate) == newer
    assert trend_of(old.eval_run.executions.all()).executions == [again, candidate, newer]


def test_other_repeats_are_scored_alike_and_an_outage_is_no_baseline(editor, pair_of):
    baseline, _ = pair_of("pp", "pp")
    finished(["error", "error"], baseline.eval_run)
    eval_run = update_eval_run(actor=editor, eval_run=baseline.eval_run, repeats=2)
    assert default(finished(["pass"] * 4, eval_run)).pass_count == 2


def test_the_active_revision_serves_by_name_even_if_it_was_scored_otherwise(editor, pair_of):
    baseline, other = pair_of("pp", "pp")
    eval_run = update_eval_run(actor=editor, eval_run=baseline.eval_run, **HARSH)
    candidate = finished(["fail", "fail"], eval_run, other.revision)
    assert default(candidate) is None
    assert comparisons.active_baseline(actor=editor, candidate=candidate) == baseline


@pytest.mark.django_db(transaction=True)
def test_a_rescore_of_a_cancelled_execution_is_partial_and_has_no_errors(editor, pair_of):
    whole, candidate = pair_of("ppp", "ppp")
    cancelled = cancel(actor=editor, execution=launch(actor=editor, eval_run=whole.eval_run))
    with pytest.raises(Refused, match="nothing to re-score"):
        rescored(editor, cancelled)

    answer = whole.results.get(position=0).transcript
    cancelled.results.filter(position=0).update(transcript=answer)
    made = rescored(editor, cancelled)
    assert (made.partial, made.total_count, made.pass_count, made.error_count) == (True, 1, 1, 0)
    assert default(candidate) == whole


def test_deleting_a_baseline_keeps_the_mark_and_leaves_no_link(client, editor, pair_of):
    baseline, candidate = pair_of("p" * 10, "f" * 10)
    mark_if_worse(candidate.pk)
    client.force_login(editor)
    records = (candidate, candidate.agent, candidate.eval_run)

    def pages():
        return "".join(client.get(record.get_absolute_url()).text for record in records)

    assert f"baseline={baseline.pk}" in pages()
    delete_execution(actor=editor, execution=baseline)
    assert fresh(candidate).worse_than == {"id": None, "revision": 1}
    assert str(baseline.pk) not in pages()
    assert "baseline=None" not in pages()


def test_the_upgrade_mends_stored_rescores_and_links(pair_of):
    migration = import_module("evals.migrations.0004_baselines")
    baseline, candidate = pair_of("p" * 10, "f" * 10)
    mark_if_worse(candidate.pk)
    migration.unlink_deleted_baselines(apps, None)
    assert fresh(candidate).worse_than["id"] == str(baseline.pk)
    Execution.objects.filter(pk=baseline.pk).delete()
    migration.unlink_deleted_baselines(apps, None)
    assert fresh(candidate).worse_than["id"] is None

    outage, unrun = pair_of("pe", "pe")
    Execution.objects.update(kind="rescore")
    unrun.results.filter(outcome="error").update(transcript=None)
    migration.mark_partial_rescores(apps, None)
    assert (fresh(outage).partial, fresh(unrun).partial) == (False, True)
