"""An embeddings endpoint's replies, and a pass that does not wait its turn."""

import re
import zlib

from evals.cases.services.search.embedding import embed_projects
from evals.models import EmbeddingPass

SYNONYMS = {"reimbursement": "refund", "money": "refund", "parcel": "package", "late": "delayed"}


def vector_of(text, size=64):
    """A stand-in for a model: it counts words, and knows a few synonyms."""
    vector = [0.0] * size
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % size] += 1
    return vector


def embeddings(request, size=64):
    texts = enumerate(request.json["input"])
    # Backwards, since only `index` says which vector is whose.
    return {"data": [{"index": n, "embedding": vector_of(text, size)} for n, text in texts][::-1]}


def embed_now():
    EmbeddingPass.objects.all().delete()
    embed_projects()
