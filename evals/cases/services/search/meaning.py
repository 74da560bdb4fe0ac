"""A project's vectors, as one search finds them."""

from uuid import UUID

from evals.cases.services.search.corpora import Corpus
from evals.cases.services.search.embedders import CannotEmbed
from evals.cases.services.search.indexes import vector_index
from evals.cases.services.search.ranking import Floats
from evals.cases.services.search.results import Method
from evals.cases.services.search.sources import source_of
from evals.cases.services.search.vectors import VectorIndex
from evals.models import EmbeddingPass

QUERY_SECONDS = 5
NO_VECTORS = "These records have no vectors yet, so they were compared by their words."
BEHIND = "Some records are still waiting for their vectors, and may be missing."


class Meaning:
    """`index` is None when the search has to be by words. `notice` is for whoever searches."""

    def __init__(self, corpus: Corpus, project_id: UUID, by: Method) -> None:
        self.index: VectorIndex | None = None
        self.notice: str | None = None
        self._source = source_of(project_id) if by == "meaning" else None
        if self._source:
            self.index = vector_index(corpus, project_id, self._source.space)
            if self.index is None:
                self.notice = NO_VECTORS
            elif EmbeddingPass.objects.filter(project=project_id, behind=True).exists():
                self.notice = BEHIND

    def embed(self, text: str) -> Floats:
        assert self._source and self.index
        vector: Floats = self._source.embedder.embed([text], QUERY_SECONDS)[0]
        if len(vector) != self.index.dimensions:
            raise CannotEmbed("The embedding model now gives vectors of another length.")
        return vector
