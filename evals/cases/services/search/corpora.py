"""What can be searched, and the text by which each kind of record is found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.fields.json import KeyTextTransform

from evals.models import CaseEmbedding, EvalRun, EvalRunEmbedding, TestCase

# Well within what embedding models take, and a long text's start says what it is about.
LONGEST_PART = 2000


@dataclass(frozen=True)
class Corpus:
    model: Any
    embeddings: Any
    columns: tuple[Any, ...]
    parts: Callable[..., list[Any]]
    # What a hit is loaded with.
    related: tuple[str, ...] = ()

    def texts(self, records: QuerySet[Any]) -> Iterator[tuple[UUID, str]]:
        for pk, *values in records.values_list("pk", *self.columns).iterator():
            parts = (part.strip() for part in self.parts(*values) if isinstance(part, str))
            yield pk, "\n".join(part[:LONGEST_PART] for part in parts if part)


def _case_parts(name: str, question: str, expected: str, description: Any) -> list[Any]:
    return [name, question, expected, description]


def _eval_run_parts(name: str | None, functions: list[Any], config: Any) -> list[Any]:
    """Not its agent's or its set's name: its readers may have no access to those."""
    parts = [name, _prompt(config)]
    for entry in functions:
        entry = entry if isinstance(entry, dict) else {"id": entry}
        parts += [entry.get("name") or entry["id"].replace("_", " "), _prompt(entry.get("config"))]
    return parts


def _prompt(config: Any) -> Any:
    return config.get("prompt") if isinstance(config, dict) else None


CASES = Corpus(
    TestCase,
    CaseEmbedding,
    (
        "current__name",
        "current__input_text",
        "current__expected_text",
        KeyTextTransform("description", "current__content"),
    ),
    _case_parts,
    related=("current", "created_by"),
)
EVAL_RUNS = Corpus(
    EvalRun, EvalRunEmbedding, ("name", "functions", "config"), _eval_run_parts, ("created_by",)
)
CORPORA = (EVAL_RUNS, CASES)
