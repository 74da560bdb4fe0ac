"""Picks the best of many scores."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# A position, the earlier position that is most like it, and their similarity.
Pair = tuple[int, int, float]


def best(scores: Floats, count: int, above: float = 0) -> list[int]:
    """The positions of the highest scores, best first."""
    found = np.flatnonzero(scores > above)
    if len(found) > count:
        found = np.sort(found[np.argpartition(-scores[found], count)[:count]])
    return [int(place) for place in found[np.argsort(-scores[found], kind="stable")]]


def nearest_earlier(rows: Iterable[Floats]) -> Iterator[Pair]:
    """Each row holds one text's similarity to the texts up to it, at least."""
    for place, row in enumerate(rows):
        if place:
            nearest = int(row[:place].argmax())
            yield place, nearest, float(row[nearest])
