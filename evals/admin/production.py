"""What a project keeps of production, and the traces that are still arriving."""

from django.contrib import admin
from django.db.models import QuerySet

from evalplatform.accounts.models import Project, User
from evalplatform.admin.records import RecordAdmin
from evalplatform.admin.site import site
from evals.models import OpenTrace, Span, TranscriptPolicy


@admin.register(TranscriptPolicy, site=site)
class TranscriptPolicyAdmin(RecordAdmin):
    list_display = ["__str__", "project", "mask", "retention_days", "updated_at"]
    details = ["mask_patterns"]
    list_filter = ["project"]
    search_fields = ["project__name"]


@admin.register(OpenTrace, site=site)
class OpenTraceAdmin(RecordAdmin):
    list_display = ["trace_id", "transcript", "project", "last_span_at"]
    list_filter = ["project", "last_span_at"]
    search_fields = ["^trace_id"]

    def visible(self, actor: User) -> QuerySet[OpenTrace]:
        """Until it has a transcript, no narrower rule can say whose it is."""
        return OpenTrace.objects.filter(project__in=Project.objects.editable_by(actor))


@admin.register(Span, site=site)
class SpanAdmin(RecordAdmin):
    follows = "trace"
    list_display = ["__str__", "trace", "step"]
    search_fields = ["^trace__trace_id"]
