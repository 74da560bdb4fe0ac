"""The filters on an execution's results, as its address holds them."""

from typing import Any

from django import forms

from evalplatform.web import PageRequest, read_filters
from evalplatform_sdk.scoring.warnings import KINDS
from evals.executions.services.function_details import Cell
from evals.executions.services.results import FAILURES_FIRST, LARGEST_FIRST, Filters, ResultList
from evals.models import Execution

# By the name that the address uses: the stored outcome, and its heading.
OUTCOMES = {
    "fail": ("fail", "Failed"),
    "error": ("error", "Errors"),
    "pass": ("pass", "Passed"),
    "none": ("", "Not run"),
}


class ResultFilters(forms.Form):
    outcome = forms.ChoiceField(required=False, choices=[(name, name) for name in OUTCOMES])
    order = forms.ChoiceField(required=False, choices=[(name, name) for name in LARGEST_FIRST])
    q = forms.CharField(required=False)
    tag = forms.CharField(required=False, strip=False)
    function = forms.CharField(required=False, strip=False)
    of = forms.CharField(required=False, strip=False)
    expected = forms.CharField(required=False, strip=False)
    predicted = forms.CharField(required=False, strip=False)
    unlabelled = forms.BooleanField(required=False)
    field = forms.CharField(required=False, strip=False)
    warning = forms.ChoiceField(required=False, choices=[(kind, kind) for kind in KINDS])
    flaky = forms.BooleanField(required=False)
    must_pass = forms.BooleanField(required=False)
    score_from = forms.FloatField(required=False)
    score_below = forms.FloatField(required=False)


def filtered_results(
    request: PageRequest, execution: Execution
) -> tuple[ResultList, dict[str, Any]]:
    chosen = read_filters(ResultFilters(request.GET)) if request.GET else {}
    narrowing = {name: value for name, value in chosen.items() if name not in ("outcome", "order")}
    if cell := {name: narrowing.pop(name) for name in Cell._fields if name in narrowing}:
        narrowing["cell"] = Cell(**cell)
    results = ResultList(
        actor=request.user,
        execution=execution,
        filters=Filters(**narrowing),
        outcomes=[OUTCOMES[chosen["outcome"]][0]] if "outcome" in chosen else FAILURES_FIRST,
        order=chosen.get("order", ""),
    )
    return results, chosen
