import pytest

from tests.support.scoring import case_of, run_of, scored, spec
from tests.support.scripted import chat_reply, in_turn

DRAFT = '{"reasoning": "At first sight.", "score": 100} But then'
RULING = '{"reasoning": "Curt.", "score": 20}'


@pytest.mark.parametrize("params", [{}, {"max_tokens": 5}])
@pytest.mark.parametrize("reason", ["length", "error", "content_filter", "repetition"])
async def test_a_ruling_in_an_unfinished_reply_is_no_score(server, context, reason, params):
    async def judged(*replies):
        server.handler = in_turn(*replies)
        functions = [spec("llm_as_judge", prompt="Is it polite?", params=params)]
        return (await scored(functions, case_of(), run_of("No."), context=context)).functions[0]

    unfinished = chat_reply(DRAFT, finish_reason=reason)
    failed = await judged(unfinished)
    assert (failed.score, failed.reply) == (None, DRAFT)
    assert failed.usage.output_tokens == 5 * len(server.requests)
    if reason != "error":  # That one is the client's to retry, and this client never does.
        assert (await judged(unfinished, chat_reply(RULING))).score == 20
