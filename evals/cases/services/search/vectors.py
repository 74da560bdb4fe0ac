"""Vectors as they are stored, and as they are held in memory to be searched."""

from collections.abc import Iterator, Sequence
from uuid import UUID

import numpy as np
from numpy.typing import ArrayLike

from evals.cases.services.search.ranking import Floats

# Half precision halves the table, and moves a similarity by less than 0.001.
STORED = np.dtype("<f2")
BLOCK_ROWS = 512


def unit(vectors: ArrayLike) -> Floats:
    """Scaled to length 1, so that a dot product is a cosine."""
    matrix = np.asarray(vectors, dtype=np.float32)
    lengths = np.linalg.norm(matrix, axis=-1, keepdims=True)
    return np.divide(matrix, lengths, out=np.zeros_like(matrix), where=lengths > 0)


def pack(vector: Floats) -> bytes:
    return vector.astype(STORED).tobytes()


class VectorIndex:
    """One vector for each id. It is searched in full, so no neighbour is ever missed."""

    def __init__(self) -> None:
        self.ids: list[UUID] = []
        self.places: dict[UUID, int] = {}
        self._matrix: Floats = np.empty((0, 0), dtype=np.float32)

    @property
    def dimensions(self) -> int:
        return int(self._matrix.shape[1])

    def put(self, ids: Sequence[UUID], packed: Sequence[bytes]) -> None:
        """Add or replace vectors, all of one length."""
        vectors = np.frombuffer(b"".join(packed), STORED).reshape(len(ids), -1)
        new = [pk for pk in ids if pk not in self.places]
        self._reserve(len(self.ids) + len(new), vectors.shape[1])
        self.places.update(zip(new, range(len(self.ids), len(self.ids) + len(new)), strict=True))
        self._matrix[[self.places[pk] for pk in ids]] = vectors
        # Last, so that a search on another thread never meets an id without its vector.
        self.ids += new

    def vector(self, pk: UUID) -> Floats:
        return np.asarray(self._matrix[self.places[pk]])

    def scores(self, vector: Floats) -> Floats:
        count = len(self.ids)
        return self._matrix[:count] @ vector

    def among(self, ids: Sequence[UUID]) -> Iterator[Floats]:
        """For each id, its similarity to those up to it. An id without a vector is like none."""
        matrix = np.zeros((len(ids), self.dimensions), dtype=np.float32)
        for place, pk in enumerate(ids):
            if pk in self.places:
                matrix[place] = self.vector(pk)
        for start in range(0, len(ids), BLOCK_ROWS):
            end = start + BLOCK_ROWS
            yield from matrix[start:end] @ matrix[:end].T

    def _reserve(self, rows: int, dimensions: int) -> None:
        if rows > len(self._matrix):
            grown = np.empty((rows + rows // 2, dimensions), dtype=np.float32)
            if held := len(self.ids):
                grown[:held] = self._matrix[:held]
            self._matrix = grown
