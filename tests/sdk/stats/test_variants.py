import random

import pytest

from evalplatform_sdk.stats.pairing import Result
from evalplatform_sdk.stats.variants import VariantResults, choose_variant

OUTCOMES = {"p": "pass", "f": "fail", "e": "error"}
GOOD = "p" * 180 + "f" * 20


def variant(name, letters, cost=None, failed=False):
    results = [Result(str(n), "", OUTCOMES[each], cost=cost) for n, each in enumerate(letters)]
    return VariantResults(name, results, failed)


def standings(choice):
    return [rank.standing for rank in choice.ranks.values()]


def simulated(rng, rates, cases, repeats=1):
    return [
        VariantResults(
            str(number),
            [
                Result(str(case), "", "pass" if rng.random() < rate else "fail", cost=rate)
                for case in range(cases)
                for _ in range(repeats)
            ],
        )
        for number, rate in enumerate(rates)
    ]


def test_the_cheapest_of_those_that_are_no_worse_is_chosen():
    choice = choose_variant(
        [
            variant("large", "p" * 181 + "f" * 19, 8),
            variant("small", GOOD, 2),
            variant("tiny", "p" * 140 + "f" * 60, 1),
        ]
    )
    assert (choice.best, choice.recommended, choice.notes) == ("large", "small", [])
    assert standings(choice) == ["no_worse", "no_worse", "worse"]


def test_few_cases_cannot_tell_even_for_the_highest_rate():
    choice = choose_variant([variant("a", "pppf", 2), variant("b", "ppff", 1)])
    assert (choice.best, choice.recommended) == ("a", None)
    assert choice.summary.startswith("These cases cannot tell")


@pytest.mark.parametrize(("variants", "cases"), [(2, 65), (3, 80), (6, 99), (24, 127)])
def test_more_variants_need_more_cases(variants, cases):
    def chosen(size):
        return choose_variant([variant(str(n), "p" * size, n) for n in range(variants)]).recommended

    assert (chosen(cases - 1), chosen(cases)) == (None, "0")


def test_an_error_supports_no_claim():
    down = variant("large", "e" * 100 + "p" * 100, 8)
    choice = choose_variant([down, variant("small", GOOD, 2)])
    assert (choice.recommended, standings(choice)) == (None, ["inconclusive", "inconclusive"])
    assert choice.notes[0].startswith("100 results ended in an error")


def test_an_unknown_cost_is_not_a_low_one():
    assert choose_variant([variant("a", GOOD), variant("b", GOOD)]).recommended is None
    choice = choose_variant([variant("a", GOOD), variant("b", GOOD, 9)])
    assert (choice.recommended, choice.notes) == ("b", ["As good, but of unknown cost: “a”."])


def test_a_variant_that_failed_its_own_verdict_gives_way():
    choice = choose_variant([variant("a", GOOD, 1, failed=True), variant("b", GOOD, 2)])
    assert choice.recommended == "b"
    assert choice.notes == ["Cheaper, but missed the threshold or a must-pass case: “a”."]


def test_an_unfinished_variant_is_named_and_still_allowed_for():
    equal = [variant("a", "p" * 70, 1), variant("b", "p" * 70, 2)]
    assert choose_variant(equal).recommended == "a"
    choice = choose_variant([*equal, VariantResults("c", None)])
    assert (choice.recommended, choice.notes) == (None, ["Left out, as unfinished: “c”."])


def test_of_six_equal_variants_one_is_seldom_called_worse():
    """Without the allowance for their number, it happens about five times as often."""
    rng, trials = random.Random(0), 200
    choices = (choose_variant(simulated(rng, [0.5] * 6, 60)) for _ in range(trials))
    assert sum("worse" in standings(choice) for choice in choices) <= 0.05 * trials
