"""Fills in the admin's forms as a browser would."""

from django.urls import reverse

from evalplatform.admin.display import url_of
from evalplatform.web.rows import RowsField
from tests.support.html_forms import Form


def list_url(model):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")


def act(client, action, *records, **fields):
    chosen = {"action": action, "_selected_action": [record.pk for record in records]}
    return client.post(list_url(type(records[0])), chosen | fields, follow=True)


def open_form(client, path):
    """What the page's form would send if nothing in it were touched."""
    sent, page = {}, client.get(path)
    for field in page.context["adminform"].form:
        if isinstance(field.field, RowsField):
            drawn = Form(page).fields.items()
            sent |= {k: v for k, v in drawn if k.removeprefix("initial-").startswith(field.name)}
        elif (value := field.value()) is not None:
            sent[field.name] = sent[field.html_initial_name] = value
    return sent


def change(client, record, **typed):
    return client.post(url_of(record), open_form(client, url_of(record)) | typed)


def add(client, model, **typed):
    path = f"{list_url(model)}add/"
    return client.post(path, open_form(client, path) | typed)
