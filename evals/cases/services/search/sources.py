"""Where a project's vectors come from: its endpoint, else the local model, else nowhere."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal
from uuid import UUID

from django.conf import settings
from django.db import transaction

from agents.models import Secret
from agents.services.secrets import open_runtime, seal
from evalplatform.accounts.models import Project, RoleName, User
from evalplatform.accounts.services.access import require_evals
from evalplatform.accounts.services.audit import audit
from evalplatform_sdk.lib.credentials import Credentials
from evalplatform_sdk.lib.values import digest
from evalplatform_sdk.runtime.specs import Addressed, Endpoint
from evals.cases.services.search.corpora import CORPORA
from evals.models import EmbeddingEndpoint, EmbeddingPass

if TYPE_CHECKING:
    from evals.cases.services.search.embedders import Embedder

SLOT = "embeddings/endpoint"


class _Address(Addressed):
    url: str


@dataclass(frozen=True)
class Source:
    kind: Literal["endpoint", "local"]
    model: str
    base_url: str
    embedder: "Embedder"

    @property
    def space(self) -> str:
        return digest([self.base_url, self.model])[:16]


def source_of(project_id: UUID) -> Source | None:
    from evals.cases.services.search.embedders import LOCAL_MODEL, EndpointEmbedder, LocalEmbedder

    if stored := EmbeddingEndpoint.objects.filter(project=project_id).first():
        remote = EndpointEmbedder(stored.endpoint, partial(open_runtime, project_id))
        return Source("endpoint", stored.name, stored.base_url, remote)
    if settings.LOCAL_EMBEDDINGS:
        local = LocalEmbedder(settings.DATA_DIR / "models", settings.LOCAL_EMBEDDINGS_DIR)
        return Source("local", LOCAL_MODEL, "", local)
    return None


@dataclass(frozen=True)
class Status:
    source: str | None
    name: str | None
    base_url: str | None
    # Records were still waiting when the last pass stopped.
    behind: bool
    error: str | None


def embedding_status(*, actor: User, project: Project) -> Status:
    require_evals(actor, project)
    if (source := source_of(project.pk)) is None:
        return Status(None, None, None, False, None)
    last = EmbeddingPass.objects.filter(project=project).first() or EmbeddingPass()
    return Status(
        source.kind, source.model, source.base_url or None, last.behind, last.error or None
    )


@transaction.atomic
def set_endpoint(
    *,
    actor: User,
    project: Project,
    base_url: str,
    name: str,
    api_key: str | None = None,
    headers: dict[str, str] | None = None,
) -> None:
    """Without a key or headers the stored ones stay, unless the address has another origin."""
    require_evals(actor, project, RoleName.ADMIN)
    project.lock()
    stored = EmbeddingEndpoint.objects.filter(project=project).first()
    stored = stored or EmbeddingEndpoint(project=project)
    given = Endpoint.parse({"base_url": base_url, "name": name.strip(), "headers": headers or {}})
    key = Credentials.parse({"api_key": api_key or ""}).api_key
    bearer = {"Authorization": f"Bearer {key}"} if key else {}
    address = _Address(
        url=given.base_url, headers=bearer | given.headers, secret_id=str(stored.secret_id or "")
    )
    sealed = seal(project, SLOT, address)
    stored.base_url, stored.name = sealed.url, given.name
    stored.secret_id = UUID(sealed.secret_id) if sealed.secret_id else None
    stored.save()
    kept = [stored.secret_id] if stored.secret_id else []
    Secret.objects.filter(project=project, slot=SLOT).exclude(pk__in=kept).delete()
    EmbeddingPass.objects.filter(project=project).delete()
    audit(actor, project.pk, "embedding_endpoint.set", stored, base_url=stored.base_url)


@transaction.atomic
def remove_endpoint(*, actor: User, project: Project) -> None:
    """Its key and its vectors go with it."""
    require_evals(actor, project, RoleName.ADMIN)
    if stored := EmbeddingEndpoint.objects.filter(project=project).first():
        audit(actor, project.pk, "embedding_endpoint.removed", stored)
        stored.delete()
        Secret.objects.filter(project=project, slot=SLOT).delete()
        EmbeddingPass.objects.filter(project=project).delete()
        forget_vectors(project.pk)


def forget_vectors(project_id: UUID) -> None:
    for corpus in CORPORA:
        corpus.embeddings.objects.filter(project=project_id).delete()
