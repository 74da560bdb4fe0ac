"""Search and "cases like this one": by meaning where there are vectors, else by words."""

from math import inf
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from evalplatform.accounts.models import Project, User
from evalplatform.accounts.services.access import require_evals, require_visible
from evalplatform.lib.batches import BATCH_SIZE
from evalplatform.lib.by_ids import with_ids
from evalplatform_sdk.lib.errors import Invalid
from evals.cases.services.search.corpora import CASES, EVAL_RUNS, LONGEST_PART, Corpus
from evals.cases.services.search.embedders import CannotEmbed
from evals.cases.services.search.indexes import word_index
from evals.cases.services.search.meaning import NO_VECTORS, Meaning
from evals.cases.services.search.ranking import Floats, best
from evals.cases.services.search.results import Found, Hit, Method, check_limit, similarity
from evals.cases.services.search.vectors import VectorIndex
from evals.cases.services.search.words import WordIndex
from evals.models import EvalRun, EvalSet, TestCase


def search_cases(
    *,
    actor: User,
    project: Project,
    query: str,
    eval_set: EvalSet | None = None,
    limit: int = 10,
    by: Method = "meaning",
) -> Found[Hit[TestCase]]:
    return _search(CASES, project, readable_cases(actor, project, eval_set), query, limit, by)


def search_eval_runs(
    *, actor: User, project: Project, query: str, limit: int = 10, by: Method = "meaning"
) -> Found[Hit[EvalRun]]:
    require_evals(actor, project)
    eval_runs = EvalRun.objects.visible_to(actor).filter(project=project)
    return _search(EVAL_RUNS, project, eval_runs, query, limit, by)


def similar_cases(
    *,
    actor: User,
    test_case: TestCase,
    eval_set: EvalSet | None = None,
    limit: int = 10,
    by: Method = "meaning",
) -> Found[Hit[TestCase]]:
    """The other cases of the project, or of one set, that are most like this one."""
    require_visible(actor, test_case)
    cases = readable_cases(actor, test_case.project, eval_set)
    ((_, text),) = CASES.texts(TestCase.objects.filter(pk=test_case.pk))
    return _search(CASES, test_case.project, cases, text, limit, by, like=test_case.pk)


def readable_cases(actor: User, project: Project, eval_set: EvalSet | None) -> QuerySet[TestCase]:
    require_evals(actor, project)
    cases = TestCase.objects.visible_to(actor).filter(project=project)
    if eval_set is None:
        return cases
    require_visible(actor, eval_set, project)
    return cases.filter(eval_set=eval_set)


def _search(
    corpus: Corpus,
    project: Project,
    records: QuerySet[Any],
    text: str,
    limit: int,
    by: Method,
    like: UUID | None = None,
) -> Found[Hit[Any]]:
    check_limit(limit)
    if not like and not 0 < len(text.strip()) <= LONGEST_PART:
        raise Invalid(f"query must have from 1 to {LONGEST_PART:,} characters.", field="query")
    wanted = records.exclude(pk=like) if like else records
    meaning = Meaning(corpus, project.pk, by)
    notice = meaning.notice
    if vectors := meaning.index:
        try:
            vector = vectors.vector(like) if like in vectors.places else meaning.embed(text)
            if hits := _best_of(corpus, wanted, vectors, vectors.scores(vector), limit, -inf):
                return Found([hit for hit in hits if hit.score > 0], "meaning", notice)
            notice = NO_VECTORS
        except CannotEmbed as error:
            notice = str(error)
    words = word_index(corpus, records)
    return Found(_best_of(corpus, wanted, words, words.scores(text), limit), "words", notice)


def _best_of(
    corpus: Corpus,
    records: QuerySet[Any],
    index: VectorIndex | WordIndex,
    scores: Floats,
    limit: int,
    above: float = 0,
) -> list[Hit[Any]]:
    """The index may hold records that are hidden or gone. Only those of `records` are returned."""
    leaders = [index.ids[place] for place in best(scores, BATCH_SIZE, above)]
    allowed = set(with_ids(records, leaders).values_list("pk", flat=True))
    ids = [pk for pk in leaders if pk in allowed][:limit]
    if len(ids) < limit and len(leaders) == BATCH_SIZE:
        # Few of the leaders are wanted, as in a small set of a large project.
        places = (index.places.get(pk, len(scores)) for pk in records.values_list("pk", flat=True))
        own = sorted(place for place in places if place < len(scores))
        ids = [index.ids[own[rank]] for rank in best(scores[own], limit, above)]
    loaded = corpus.model.objects.select_related(*corpus.related).in_bulk(ids)
    return [Hit(loaded[pk], similarity(scores[index.places[pk]])) for pk in ids if pk in loaded]
