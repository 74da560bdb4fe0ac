import pytest

from agents.models import LanguageModel
from evalplatform_sdk.lib.errors import Conflict, Forbidden, Refused
from evals.executions.services import budgets, control
from evals.models import Execution
from tests.support.factories import EvalRunFactory, member
from tests.support.running import drained, run, start

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]

# With these, each scripted call costs a dollar and 15 tokens.
PRICES = {"input": 50_000, "output": 100_000}


@pytest.mark.parametrize("cap", [{"max_cost": 10}, {"max_tokens": 150}])
def test_it_pauses_within_the_calls_in_flight_and_goes_on_when_the_cap_is_raised(serve, cap):
    model = serve()
    eval_run = EvalRunFactory(agent__revision__url=model.base_url, cases=50, concurrency=4, **cap)
    LanguageModel.objects.update(prices=PRICES)
    execution = run(eval_run)
    assert (execution.status, execution.over_budget) == ("paused", True)
    assert 10 <= len(model.requests) == execution.pass_count < 10 + 4
    assert execution.cost == pytest.approx(len(model.requests))

    arguments = {"actor": eval_run.created_by, "execution": execution}
    with pytest.raises(Conflict, match="budget"):
        control.resume(**arguments)
    budgets.set_budget(**arguments, max_cost=1000, max_tokens=None)
    assert drained(execution).pass_count == len(model.requests) == 50


def test_a_monthly_cap_counts_all_of_a_projects_executions_even_deleted_ones(serve):
    model = serve()
    eval_run = EvalRunFactory(agent__revision__url=model.base_url, cases=8, concurrency=1)
    caps = {"project": eval_run.project, "max_cost": None}
    with pytest.raises(Forbidden):
        budgets.set_monthly_budget(actor=eval_run.created_by, max_tokens=150, **caps)
    admin = member(eval_run.project, "admin")
    budgets.set_monthly_budget(actor=admin, max_tokens=150, **caps)
    control.delete_execution(actor=admin, execution=run(eval_run))
    second = run(eval_run)
    assert (second.status, second.pass_count) == ("paused", 2)
    assert "monthly budget of 150 tokens" in second.message
    budgets.set_monthly_budget(actor=admin, max_tokens=None, **caps)
    assert drained(second).status == "completed"


def test_a_cap_on_cost_is_refused_for_a_model_without_prices():
    with pytest.raises(Refused, match="'echo' has none"):
        start(EvalRunFactory(cases=1, max_cost=5))
    assert not Execution.objects.exists()


def test_a_function_that_reads_the_cost_is_refused_for_a_model_without_prices():
    with pytest.raises(Refused, match="max_cost needs prices"):
        start(EvalRunFactory(cases=1, functions=[{"id": "max_cost", "config": {"dollars": 1}}]))
