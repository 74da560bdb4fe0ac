"""Finds the cases of a set that repeat an earlier one."""

from uuid import UUID

from evalplatform.accounts.models import User
from evalplatform_sdk.lib.errors import Invalid, Refused
from evalplatform_sdk.lib.limits import LIMITS, variable
from evalplatform_sdk.lib.values import digest
from evals.cases.services.search.corpora import CASES
from evals.cases.services.search.finding import readable_cases
from evals.cases.services.search.meaning import NO_VECTORS, Meaning
from evals.cases.services.search.ranking import nearest_earlier
from evals.cases.services.search.results import Duplicate, Found, Method, check_limit, similarity
from evals.cases.services.search.words import WordIndex
from evals.models import EvalSet, TestCase

DEFAULT_THRESHOLD = 0.9


def near_duplicates(
    *,
    actor: User,
    eval_set: EvalSet,
    threshold: float = DEFAULT_THRESHOLD,
    limit: int = 100,
    by: Method = "meaning",
) -> Found[Duplicate]:
    """Closest first. A case is listed once, so removing all that are listed keeps one of each."""
    cases = readable_cases(actor, eval_set.project, eval_set).order_by("position", "pk")
    check_limit(limit)
    if not 0 < threshold <= 1:
        raise Invalid("threshold must be above 0 and at most 1.", field="threshold")
    if cases.count() > LIMITS.max_duplicate_cases:
        raise Refused(
            f"Near-duplicates are found in sets of up to {LIMITS.max_duplicate_cases:,} cases "
            f"({variable('max_duplicate_cases')}), since every pair is compared."
        )
    questions = {
        pk: digest(text.casefold().split())
        for pk, text in cases.values_list("pk", "current__input_text").iterator()
        if text.strip()
    }
    meaning = Meaning(CASES, eval_set.project_id, by)
    ids, notice = list(cases.values_list("pk", flat=True)), meaning.notice
    if meaning.index and any(pk in meaning.index.places for pk in ids):
        by, rows = "meaning", meaning.index.among(ids)
    else:
        texts = dict(CASES.texts(cases))
        ids, notice = list(texts), notice or (NO_VECTORS if meaning.index else None)
        by, rows = "words", WordIndex(texts.items()).among(texts.values())
    nearest = {ids[a]: (ids[b], similarity(score)) for a, b, score in nearest_earlier(rows)}
    nearest |= _same_question(questions)

    close = [(pk, other, score) for pk, (other, score) in nearest.items() if score >= threshold]
    close = sorted(close, key=lambda pair: -pair[2])[:limit]
    loaded = TestCase.objects.select_related(*CASES.related).in_bulk(
        {pk for p in close for pk in p[:2]}
    )
    pairs = [Duplicate(loaded[a], loaded[b], s) for a, b, s in close]
    return Found(pairs, by, notice)


def _same_question(questions: dict[UUID, str]) -> dict[UUID, tuple[UUID, float]]:
    """Cases that ask the same are duplicates, however their names and answers differ."""
    first: dict[str, UUID] = {}
    return {
        pk: (first[question], 1.0)
        for pk, question in questions.items()
        if first.setdefault(question, pk) != pk
    }
