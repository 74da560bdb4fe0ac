from functools import partial

import pytest
from django.utils import timezone

from agents.models import Secret
from evals.cases.services.search import embedders, embedding
from evals.cases.services.search.sources import embedding_status, remove_endpoint, set_endpoint
from evals.models import CaseEmbedding, EmbeddingPass, TestCase
from tests.evals.cases.search.stand_in import embed_now, embeddings
from tests.support.api import Api
from tests.support.factories import AgentFactory, EvalRunFactory
from tests.support.graphql import Graphql
from tests.support.scripted import RESET, ScriptedServer, error_reply

# The key is read on another thread, which sees only what is committed.
pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]

TIMES = "last_processed_at embeddings_updated_at"


@pytest.fixture
def gql(editor):
    return Graphql.of(editor)


@pytest.fixture
def embedder(admin, project):
    """The project's embeddings endpoint."""
    with ScriptedServer(embeddings) as server:
        set_endpoint(
            actor=admin, project=project, base_url=server.base_url, name="mini", api_key="sk-embed"
        )
        yield server


def sent(server):
    return [text for request in server.requests for text in request.json["input"]]


def test_without_a_model_nothing_is_embedded_or_downloaded(gql, monkeypatch):
    monkeypatch.delattr(embedders, "_load")
    case = gql.add_case("Where is my parcel?")["id"]
    embed_now()
    assert list(gql.get("test_case", case, TIMES).values()) == [None, None]
    found = gql('{ test_casesSearch(query: "parcels") { by notice items { item { id } } } }')
    assert found == {"by": "words", "notice": None, "items": [{"item": {"id": case}}]}


def test_new_vectors_are_made_only_when_the_text_changes(gql, embedder, project):
    run = gql.add_eval_run(AgentFactory(project=project).pk, {"Q": "A"}, "id test_case_ids")
    for entity, pk, same_text in (
        ("eval_run", run["id"], {"pass_threshold": 70}),
        ("test_case", run["test_case_ids"][0], {"expected_tools": ["lookup"]}),
    ):

        def times_after(entity=entity, pk=pk, **changes):
            if changes:
                gql.update(entity, pk, **changes)
            embed_now()
            return *gql.get(entity, pk, TIMES).values(), len(sent(embedder))

        looked, made, calls = first = times_after()
        assert looked == made is not None
        assert times_after() == first
        looked_again, *rest = times_after(**same_text)
        assert looked_again > looked
        assert rest == [made, calls]
        _, made_again, more_calls = times_after(name="Another name")
        assert made_again > made
        assert more_calls == calls + 1
    assert embedder.requests[0].path == "/v1/embeddings"
    assert embedder.requests[0].headers["Authorization"] == "Bearer sk-embed"


def test_another_model_embeds_everything_again_and_keeps_the_key(gql, embedder, admin, project):
    gql.add_case()
    embed_now()
    set_endpoint(actor=admin, project=project, base_url=embedder.base_url, name="large")
    embed_now()
    assert [request.json["model"] for request in embedder.requests] == ["mini", "large"]
    assert embedder.requests[1].headers["Authorization"] == "Bearer sk-embed"
    assert CaseEmbedding.objects.get().model == "large"


def test_a_model_swapped_behind_its_name_is_noticed_by_its_size(gql, embedder):
    gql.add_case("refund")
    embed_now()
    embedder.handler = partial(embeddings, size=32)
    search = '{ test_casesSearch(query: "refund") { by items { score } } }'
    assert gql(search)["by"] == "words"
    gql.add_case("money")
    embed_now()
    embed_now()
    found = gql(search)
    assert (found["by"], len(found["items"])) == ("meaning", 2)


def test_the_key_stays_with_its_origin_and_goes_with_the_endpoint(gql, embedder, admin, project):
    case = gql.add_case()["id"]
    api = Api(admin, project)
    with ScriptedServer(embeddings) as other:
        shown = api.post("embedding-model", {"base_url": other.base_url, "name": "mini"})
        embed_now()
        assert "Authorization" not in other.requests[0].headers
    assert (shown["source"], shown["base_url"]) == ("endpoint", other.base_url)
    api.post("embedding-model", {"base_url": "mini", "name": "mini"}, expect=422)
    api.post("embedding-model", {"base_url": other.base_url, "name": "m", "api_key": "sk-new"})
    remove_endpoint(actor=admin, project=project)
    assert not Secret.objects.exists()
    assert list(gql.get("test_case", case, TIMES).values()) == [None, None]


def test_a_failing_service_blocks_nothing_and_the_pass_catches_up(gql, embedder, admin, project):
    run = EvalRunFactory(project=project, cases=1)
    for reply in (
        error_reply(500),
        error_reply(401, "Wrong key sk-embed"),
        error_reply(400, "Not an embedding model"),
        RESET,
        "<html>",
        {"data": []},
        {"data": [{"embedding": [None]}]},
        {"data": [{"embedding": []}]},
    ):
        embedder.handler = reply
        embed_now()
        error = embedding_status(actor=admin, project=project).error
        assert error.startswith("The embedding model"), reply
        assert "sk-embed" not in error
        assert EmbeddingPass.objects.get().due_at > timezone.now()

    embedder.requests.clear()
    gql.add_case()
    assert gql.run(run.pk)["count"] == 1
    embedding.embed_projects()
    assert embedder.requests == []

    embedder.handler = embeddings
    embed_now()
    assert not TestCase.objects.filter(embedding__vector=None).exists()
    assert embedding_status(actor=admin, project=project).error is None


def test_a_text_that_the_model_refuses_holds_up_no_other(gql, embedder, monkeypatch):
    def picky(request):
        refused = any("odd" in text for text in request.json["input"])
        return error_reply(400, "Too long") if refused else embeddings(request)

    embedder.handler = picky
    monkeypatch.setattr(embedding, "RECORDS_A_TURN", 3)
    for question in ("a", "b", "odd", "c", "d"):
        gql.add_case(question)
    embed_now()
    unembedded = gql.list("test_case", f"name {TIMES}")
    assert all(case["last_processed_at"] for case in unembedded)
    assert [case["name"] for case in unembedded if not case["embeddings_updated_at"]] == ["odd"]


def test_a_missing_local_model_is_reported(gql, admin, project, settings, tmp_path):
    settings.LOCAL_EMBEDDINGS, settings.LOCAL_EMBEDDINGS_DIR = True, str(tmp_path)
    gql.add_case()
    embed_now()
    status = embedding_status(actor=admin, project=project)
    assert (status.source, status.behind) == ("local", True)
    assert "ocal embedding" in status.error
