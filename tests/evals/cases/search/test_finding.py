from uuid import UUID

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform_sdk.lib.errors import Invalid, Refused
from evalplatform_sdk.lib.limits import LIMITS
from evals.cases.services.cases import delete_cases, update_case
from evals.cases.services.search import finding
from evals.cases.services.search.duplicates import near_duplicates
from evals.cases.services.search.finding import search_cases, similar_cases
from evals.cases.services.search.ranking import best
from evals.cases.services.search.sources import set_endpoint
from evals.cases.services.search.words import WordIndex
from tests.evals.cases.search.stand_in import embed_now, embeddings
from tests.support.api import Api
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    EvalSetFactory,
    TestCaseFactory,
    written,
)
from tests.support.graphql import Graphql
from tests.support.scripted import ScriptedServer, error_reply

pytestmark = [pytest.mark.postgres, pytest.mark.sqlite]

METHODS = pytest.mark.parametrize("by", ["meaning", "words"])
QUESTIONS = {
    "refund": "I want a refund for this order",
    "parcel": "my parcel is late again",
    "password": "how do I reset the password",
    "package": "my package is delayed again",
}


@pytest.fixture
def embedder(admin, project):
    """Without a key, so that these tests need not commit."""
    with ScriptedServer(embeddings) as server:
        set_endpoint(actor=admin, project=project, base_url=server.base_url, name="mini")
        yield server


def add(eval_set, key, question, **fields):
    case = written(question, expected=None)
    return TestCaseFactory(eval_set=eval_set, key=key, case=case, **fields)


@pytest.fixture
def eval_set(project, embedder):
    eval_set = EvalSetFactory(project=project)
    for key, question in QUESTIONS.items():
        add(eval_set, key, question)
    embed_now()
    return eval_set


def keys(found):
    return [hit.record.key for hit in found.items]


def test_meaning_finds_a_case_that_shares_no_word_with_the_query(eval_set, viewer, project):
    query = {"actor": viewer, "project": project, "query": "reimbursement", "limit": 1}
    assert keys(search_cases(**query)) == ["refund"]
    assert keys(search_cases(**query, by="words")) == []


@METHODS
def test_search_follows_edits_additions_and_deletions(eval_set, editor, project, by):
    def found():
        embed_now()
        hits = search_cases(actor=editor, project=project, query="invoice", by=by)
        assert hits.by == by
        return {hit.record.key for hit in hits.items if hit.score > 0.9}

    assert found() == set()
    edited = eval_set.cases.get(key="password")
    update_case(actor=editor, test_case=edited, case=written("invoice", expected=None))
    assert found() == {"password"}
    add(eval_set, "new", "Invoice?")
    assert found() == {"password", "new"}
    delete_cases(actor=editor, cases=[edited])
    assert found() == {"new"}


@METHODS
def test_hidden_cases_change_no_result_or_score(eval_set, viewer, admin, project, monkeypatch, by):
    def seen():
        embed_now()
        notification = eval_set.cases.get(key="parcel")
        return (
            search_cases(actor=viewer, project=project, query="late parcel", limit=2, by=by),
            similar_cases(actor=viewer, test_case=notification, limit=2, by=by),
            near_duplicates(actor=viewer, eval_set=eval_set, threshold=0.3, by=by),
        )

    before = seen()
    # So that hidden cases take all the leading places.
    monkeypatch.setattr(finding, "BATCH_SIZE", 3)
    agent = AgentFactory(project=project, rights_mode="private")
    for number in range(4):
        add(eval_set, f"hidden-{number}", "late parcel", source_agent=agent, source_owner=admin)
    assert seen() == before
    assert all(found.items for found in before)
    everything = search_cases(actor=admin, project=project, query="late parcel", by=by)
    assert keys(everything)[0].startswith("hidden")


def test_search_falls_back_to_words_and_says_why(eval_set, embedder, viewer, project):
    query = {"actor": viewer, "project": project, "query": "refunds"}
    unembedded = EvalSetFactory(project=project)
    add(unembedded, "fresh", "refund")
    found = search_cases(**query, eval_set=unembedded)
    assert (keys(found), found.by) == (["fresh"], "words")
    assert "no vectors yet" in found.notice

    embedder.handler = error_reply(503)
    found = search_cases(**query, eval_set=eval_set)
    assert (keys(found), found.by) == (["refund"], "words")
    assert "503" in found.notice


@METHODS
def test_each_duplicate_is_listed_once_beside_an_earlier_case(eval_set, viewer, by):
    for key in ("second", "third"):
        twin = written(" I want a REFUND for  this order", expected=f"A long {key} answer " * 9)
        TestCaseFactory(eval_set=eval_set, key=key, case=twin)
    embed_now()
    found = near_duplicates(actor=viewer, eval_set=eval_set, by=by)
    reworded = [("package", "parcel")] if by == "meaning" else []
    pairs = [(pair.case.key, pair.original.key) for pair in found.items]
    assert pairs == [*reworded, ("second", "refund"), ("third", "refund")]


def test_bad_arguments_and_a_set_past_the_limit_are_refused(eval_set, viewer, project, monkeypatch):
    for bad in ({"query": " "}, {"query": "a" * 2001}, {"limit": 0}, {"limit": 501}):
        with pytest.raises(Invalid, match=next(iter(bad))):
            search_cases(actor=viewer, project=project, **{"query": "a"} | bad)
    with pytest.raises(Invalid, match="threshold"):
        near_duplicates(actor=viewer, eval_set=eval_set, threshold=90)
    monkeypatch.setattr(LIMITS, "max_duplicate_cases", 3)
    with pytest.raises(Refused, match="MAX_DUPLICATE_CASES"):
        near_duplicates(actor=viewer, eval_set=eval_set)


def test_an_empty_set_has_no_hits_and_no_duplicates(eval_set, viewer, project):
    empty = EvalSetFactory(project=project)
    assert near_duplicates(actor=viewer, eval_set=empty).items == []
    assert search_cases(actor=viewer, project=project, query="a", eval_set=empty).items == []


def test_rest_and_graphql_give_the_same_answers(eval_set, viewer, project):
    judge = {"id": "llm_as_judge", "config": {"prompt": "Was the refund fair?"}}
    run = EvalRunFactory(project=project, functions=[judge])
    embed_now()
    api, gql = Api(viewer, project), Graphql.of(viewer)
    refund, notification, _, package = (eval_set.cases.get(key=key).pk for key in QUESTIONS)
    for path, query, field, first in (
        ("case/search", {"q": "money"}, 'test_casesSearch(query: "money")', refund),
        (f"case/{notification}/similar", {}, f'test_casesSimilar(id: "{notification}")', package),
        ("eval-run/search", {"q": "money"}, 'eval_runsSearch(query: "money")', run.pk),
        (
            f"set/{eval_set.pk}/duplicates",
            {},
            f'test_casesDuplicates(eval_set_id: "{eval_set.pk}")',
            package,
        ),
    ):
        rest, graphql = (
            api.get(path, **query),
            gql(f"{{ {field} {{ by items {{ score item {{ id }} }} }} }}"),
        )
        hits = [(hit["item"]["id"], hit["score"]) for hit in graphql["items"]]
        assert hits == [
            ((h.get("case") or h["eval_run"])["id"], h["score"]) for h in rest["results"]
        ]
        assert (hits[0][0], rest["by"], graphql["by"]) == (str(first), "meaning", "meaning")
    api.get("case/search", expect=422)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Refunded orders", "REFUND"),
        ("Straße", "STRASSE"),
        ("退款政策是什么", "退款"),
        ("ＡＢＣ", "abc"),
    ],
)
def test_words_match_whatever_their_case_ending_or_script(text, query):
    index = WordIndex([(UUID(int=1), "other"), (UUID(int=2), text), (UUID(int=3), "")])
    assert best(index.scores(query), 5) == [1]


@given(st.lists(st.text("ab c", max_size=12), max_size=6))
def test_similarity_by_words_is_symmetric_and_one_for_the_same_text(texts):
    index = WordIndex((UUID(int=n), text) for n, text in enumerate(texts))
    scores = np.array(list(index.among(texts))).reshape(len(texts), len(texts))
    assert np.allclose(scores, scores.T, atol=1e-5)
    assert np.allclose(scores.diagonal(), [bool(text.strip()) for text in texts], atol=1e-5)
