"""Turns texts into vectors, at an OpenAI-compatible endpoint or in this process."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from evalplatform_sdk.lib.credentials import Credentials
from evalplatform_sdk.lib.outbound import OutboundError, Response
from evalplatform_sdk.runtime.apis.faults import read_fault
from evalplatform_sdk.runtime.errors import Halt
from evalplatform_sdk.runtime.runner import Runtime
from evalplatform_sdk.runtime.specs import Endpoint
from evals.cases.services.search.ranking import Floats
from evals.cases.services.search.vectors import unit

LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
PATH = "/embeddings"


class CannotEmbed(Exception):
    """The embedding model gave no vectors. The message holds no key."""


class TextRefused(CannotEmbed):
    """The model works, but may not take one of these texts."""


class Embedder(Protocol):
    def embed(self, texts: list[str], timeout: float) -> Floats:
        """One vector of length 1 for each text."""


@dataclass(frozen=True)
class EndpointEmbedder:
    endpoint: Endpoint
    open_runtime: Callable[[], AbstractAsyncContextManager[Runtime]]

    def embed(self, texts: list[str], timeout: float) -> Floats:
        try:
            response = asyncio.run(self._post(self.open_runtime(), texts, timeout))
        except (OutboundError, Halt) as error:
            raise CannotEmbed(f"The embedding model failed. {error}") from None
        if not response.ok:
            fault = read_fault(response, Credentials())
            kind = TextRefused if fault.kind in ("final", "filtered") else CannotEmbed
            raise kind(f"The embedding model {fault.message}")
        return _read_vectors(response, len(texts))

    async def _post(
        self, opened: AbstractAsyncContextManager[Runtime], texts: list[str], timeout: float
    ) -> Response:
        base, mark, query = self.endpoint.base_url.partition("?")
        url = f"{base.rstrip('/').removesuffix(PATH)}{PATH}{mark}{query}"
        body = {"model": self.endpoint.name, "input": texts}
        async with opened as runtime:
            return await runtime.call(self.endpoint, url, body, timeout=timeout)


def _read_vectors(response: Response, count: int) -> Floats:
    try:
        items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
        vectors = np.array([item["embedding"] for item in items], dtype=np.float32)
    except (AttributeError, LookupError, TypeError, ValueError):
        vectors = np.empty(0, dtype=np.float32)
    if vectors.shape[:-1] != (count,) or not vectors.size or not np.isfinite(vectors).all():
        raise CannotEmbed("The embedding model's reply does not hold one vector for each text.")
    return unit(vectors)


@dataclass(frozen=True)
class LocalEmbedder:
    """MiniLM, read from `folder`, or else downloaded once into `cache`."""

    cache: Path
    folder: str = ""

    def embed(self, texts: list[str], timeout: float) -> Floats:
        # Whoever holds the lock may be downloading the model, which a search must not wait for.
        if not _loading.acquire(timeout=timeout):
            raise CannotEmbed("The local embedding model is still loading.")
        try:
            model = _load(self.cache, self.folder)
        finally:
            _loading.release()
        return unit(list(model.embed(texts)))


_loading = threading.Lock()


@cache
def _load(cache_dir: Path, folder: str) -> Any:
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError:
        raise CannotEmbed("Local embeddings need the package's `embeddings` extra.") from None

    if all(known["model"] != LOCAL_MODEL for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            LOCAL_MODEL,
            pooling=PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=LOCAL_MODEL),
            dim=384,
        )
    try:
        return TextEmbedding(LOCAL_MODEL, str(cache_dir), specific_model_path=folder or None)
    except Exception as error:  # The hub's client and ONNX Runtime share no class of error.
        raise CannotEmbed(f"The local embedding model could not be loaded: {error}") from error
