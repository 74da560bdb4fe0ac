"""Models and their keys. A key can be replaced here, and never read."""

from django.contrib import admin

from agents.models import LanguageModel, Secret
from agents.services import language_models
from evalplatform.admin.actions import Action, delete
from evalplatform.admin.editing import EditableAdmin, ServiceForm
from evalplatform.admin.records import RecordAdmin
from evalplatform.admin.site import site
from evalplatform.web.fields import SecretField


class LanguageModelForm(ServiceForm):
    api_key = SecretField(
        label="API key",
        required=False,
        help_text="Left empty, the stored key stays, unless the base URL moves to another host.",
    )


@admin.register(LanguageModel, site=site)
class LanguageModelAdmin(EditableAdmin):
    list_display = ["name", "alias", "base_url", "api", "is_default_judge", "project"]
    details = [*language_models.FIELDS, "api_key_env"]
    list_filter = ["project", "api", "is_default_judge"]
    search_fields = ["name", "alias", "base_url", "provider", "vendor"]
    ordering = ["name"]
    form = LanguageModelForm
    fields = [*language_models.FIELDS, "api_key"]
    add_fields = ["project", "name", "alias", "base_url", "api", "api_key"]
    create_service = language_models.create_language_model
    update_service = language_models.update_language_model, "model"
    actions = [
        Action("test", "Test", language_models.try_language_model, "model", "It answered"),
        Action(
            "make_default_judge",
            "Make the default judge",
            language_models.set_default_judge,
            "model",
            "The default judge",
            applies=lambda model: not model.is_default_judge,
        ),
        delete(
            language_models.delete_language_model,
            "model",
            "Its keys are erased. Revisions keep its address and name.",
        ),
    ]


@admin.register(Secret, site=site)
class SecretAdmin(RecordAdmin):
    list_display = ["origin", "slot", "stored", "project", "updated_at"]
    list_filter = ["project", "updated_at"]
    search_fields = ["origin", "slot"]

    def stored(self, secret: Secret) -> str:
        return "Yes, encrypted" if secret.ciphertext else "No"
