import pytest

from tests.support.scoring import case_of, run_of, scored, spec
from tests.support.scripted import RESET, Reply


async def test_a_webhook_gets_the_sample_and_gives_the_score(server, context):
    server.handler = {"score": 62.5, "reason": "Close."}
    webhook = spec("webhook", url=server.url, headers={"X-Key": "hush"})
    result = await scored([webhook], case_of("4"), run_of("5"), context=context)
    [request] = server.requests
    assert (result.score, result.functions[0].reason) == (62.5, "Close.")
    assert (request.json["output"], request.json["expected"]) == ("5", "4")
    assert request.headers["X-Key"] == "hush"
    assert "hush" not in request.body.decode() + result.model_dump_json()


@pytest.mark.parametrize(
    "reply", [Reply("Down", 500), RESET, "<html>", [1], {}, {"score": 101}, {"score": True}]
)
async def test_a_webhook_that_gives_no_score_is_an_error(server, context, reply):
    server.handler = reply
    result = await scored([spec("webhook", url=server.url)], case_of(), run_of(), context=context)
    assert (result.outcome, result.score) == ("error", None)


async def test_a_webhooks_answer_is_read_in_its_declared_charset(server, context):
    body = '{"score": 100, "reason": "Très bien."}'.encode("latin-1")
    server.handler = Reply(body, headers={"Content-Type": "application/json; charset=latin-1"})
    result = await scored([spec("webhook", url=server.url)], case_of(), run_of(), context=context)
    assert result.functions[0].reason == "Très bien."
