import pytest

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.scoring.judging.pairwise import check_criteria, judge_pair
from tests.support.scoring import case_of, run_of
from tests.support.scripted import chat_reply, in_turn


@pytest.mark.parametrize(
    ("says", "winner", "position"),
    [
        (["A", "B"], "baseline", "consistent"),
        (["B", "A"], "candidate", "consistent"),
        (["tie", "tie"], "tie", "consistent"),
        (["A", "A"], "tie", "first"),
        (["B", "B"], "tie", "second"),
        (["A", "tie"], "tie", "wavering"),
        (["A", "both"], "error", ""),
    ],
)
async def test_a_winner_must_win_in_both_orders(server, context, says, winner, position):
    server.handler = in_turn(*(chat_reply(f'{{"winner": "{said}"}}') for said in says))
    preference = await judge_pair(context, case_of(), run_of("OLD"), run_of("NEW"))
    assert (preference.winner, preference.position) == (winner, position)
    orders = [sent.prompt.index("OLD") < sent.prompt.index("NEW") for sent in server.requests]
    assert orders[:2] == [True, False]


def test_criteria_cannot_name_one_sides_answer():
    with pytest.raises(Invalid, match="actual_output"):
        check_criteria("Is {actual_output} better?")
