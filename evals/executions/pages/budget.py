"""The project's monthly budget, in its settings."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from agents.models import LanguageModel
from evalplatform.accounts.services.access import expect_unchanged, require_editable
from evalplatform.web import PageRequest, page, posted, service_errors
from evals.engine.budgets import monthly_budget_status
from evals.executions.pages.control import BudgetForm, report_saved_budget
from evals.executions.services.budgets import set_monthly_budget
from evals.models import MonthlySpend
from evals.models.spending import this_month

MONTHS = 12


@page()
def monthly_budget(request: PageRequest) -> HttpResponse:
    actor, project = request.user, request.project
    caps = {"max_cost": project.monthly_max_cost, "max_tokens": project.monthly_max_tokens}
    form = BudgetForm(posted(request), initial=caps)
    if form.is_bound:
        require_editable(actor, project)
        expect_unchanged(project)
    if form.is_valid():
        with service_errors(form):
            set_monthly_budget(actor=actor, project=project, **form.cleaned_data)
            report_saved_budget(request, monthly_budget_status(project))
            return redirect("budget")
    spending = MonthlySpend.objects.visible_to(actor).filter(project=project)
    months = list(spending.order_by("-month")[:MONTHS])
    present = next((spend for spend in months if spend.month == this_month()), None)
    models = LanguageModel.objects.visible_to(actor).filter(project=project)
    context = {
        "form": form,
        "spent": present or MonthlySpend(month=this_month()),
        "earlier": [spend for spend in months if spend is not present],
        "unpriced": [model for model in models.order_by("name") if not model.prices],
    }
    return render(request, "executions/monthly_budget.html", context | caps)
