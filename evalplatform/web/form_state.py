"""What a form sends back about the page that it was on."""

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from evalplatform.web.edit_form import BASED_ON, EditForm
from evalplatform.web.pages import PROJECT_FIELD

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> SafeString:
    """Takes the place of Django's tag, since that is the one tag that no form can leave out."""
    project = getattr(getattr(context, "request", None), "project", None)
    form = context.get("form") or getattr(context.get("adminform"), "form", None)
    fields = {
        "csrfmiddlewaretoken": context.get("csrf_token"),
        PROJECT_FIELD: project and project.pk,
        BASED_ON: isinstance(form, EditForm) and form.based_on(),
    }
    given = ((name, value) for name, value in fields.items() if value)
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', given)
