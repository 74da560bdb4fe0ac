from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from evalplatform.accounts.models import AuditEvent, RoleName
from evalplatform.web import PageRequest, page, paginate

LOOKUPS = {"q": "target_name__icontains", "action": "action", "by": "created_by__username"}


class AuditFilter(forms.Form):
    q = forms.CharField(required=False)
    action = forms.CharField(required=False)
    by = forms.CharField(required=False)


@page(role=RoleName.ADMIN)
def audit_log(request: PageRequest) -> HttpResponse:
    events = AuditEvent.objects.visible_to(request.user).filter(project=request.project)
    form = AuditFilter(request.GET)
    form.is_valid()
    chosen = {name: value for name, value in form.cleaned_data.items() if value}
    shown = events.filter(**{LOOKUPS[name]: value for name, value in chosen.items()})
    actors = events.exclude(created_by=None).values_list(LOOKUPS["by"], flat=True)
    context = {
        "page": paginate(request, shown.select_related("created_by").order_by("-created_at", "pk")),
        "chosen": chosen,
        "actions": events.values_list("action", flat=True).order_by("action").distinct(),
        "actors": actors.order_by(LOOKUPS["by"]).distinct(),
    }
    return render(request, "accounts/audit.html", context)
