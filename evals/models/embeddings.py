"""The vectors of cases and eval runs, and where a project gets them."""

from typing import Any, Self
from uuid import UUID

from django.db import models
from django.utils import timezone

from agents.models import Secret
from evalplatform.accounts.models import Project
from evalplatform.accounts.models.members import AdministeredQuerySet
from evalplatform.lib.fields import CharField, TextField
from evalplatform.lib.models import Record
from evalplatform_sdk.runtime.specs import Endpoint
from evals.models.cases import TestCase
from evals.models.eval_runs import EvalRun


class EmbeddingEndpoint(Record):
    """A project's OpenAI-compatible embedding model."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="embedding_endpoint")
    base_url = CharField("base URL", max_length=2000)
    name = CharField(max_length=255)
    secret = models.ForeignKey(Secret, models.PROTECT, null=True, blank=True, related_name="+")

    objects = AdministeredQuerySet["EmbeddingEndpoint"].as_manager()

    def __str__(self) -> str:
        return self.name

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(base_url=self.base_url, name=self.name, secret_id=str(self.secret_id or ""))


class EmbeddingPass(models.Model):
    """When a project's records are next looked at. A process takes its turn by moving that on."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    due_at = models.DateTimeField(default=timezone.now)
    # Records are known to be waiting.
    behind = models.BooleanField(default=False)
    # Why the last pass stopped, if it did.
    error = TextField(blank=True)

    class Meta:
        verbose_name_plural = "embedding passes"

    def __str__(self) -> str:
        return f"Embedding pass due at {self.due_at}"


class EmbeddingQuerySet(models.QuerySet[Any]):
    def of(self, project_id: UUID, space: str) -> Self:
        """The vectors that can be compared with each other, oldest first."""
        return self.filter(project=project_id, space=space, vector__isnull=False).order_by("pk")


class Embedding(models.Model):
    """A new vector is a new row, so a process catches up by reading the ids above its last."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    model = CharField(max_length=255)
    # Stands for the model and its address: vectors compare only within one space.
    space = models.CharField(max_length=16)
    text_digest = models.CharField(max_length=64)
    # The record's `updated_at` when its text was read.
    seen_at = models.DateTimeField()
    processed_at = models.DateTimeField()
    # Both are null when there is no text, or the model refuses it.
    embedded_at = models.DateTimeField(null=True)
    vector = models.BinaryField(null=True)

    objects = EmbeddingQuerySet.as_manager()

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["project", "space", "id"], name="%(class)s_new")]

    def __str__(self) -> str:
        return f"Vector from {self.model}"


class CaseEmbedding(Embedding):
    record = models.OneToOneField(TestCase, models.CASCADE, related_name="embedding")


class EvalRunEmbedding(Embedding):
    record = models.OneToOneField(EvalRun, models.CASCADE, related_name="embedding")
