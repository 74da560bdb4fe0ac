import re
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.scoring.typography import PLAIN, fold
from tests.support.scoring import case_of, run_of, scored

seeded = settings(derandomize=True, deadline=None)
TEXT = st.text(st.characters() | st.sampled_from([*PLAIN, *"e\u0301\r\n\u00a0\ufb01\uff76\uff9e"]))
TYPESET = {
    " ": "\u00a0\u2009\u202f\u3000",
    "'": "\u2018\u2019",
    '"': "\u201c\u201d",
    "-": "\u2011\u2013\u2212",
    "é": ["e\u0301", "é\u200b"],
    "7": "\uff17",
    "(": "\uff08",
    "ガ": ["\uff76\uff9e"],
}
PAIRS = [(plain, form) for plain, forms in TYPESET.items() for form in [plain, *forms]]


@seeded
@given(text=TEXT)
def test_folding_twice_changes_nothing_more(text):
    assert fold(fold(text)) == fold(text)


@seeded
@given(text=TEXT)
def test_composed_and_decomposed_text_fold_alike(text):
    assert fold(unicodedata.normalize("NFD", text)) == fold(unicodedata.normalize("NFC", text))


@seeded
@given(text=st.text("aAeéÉñиЙ東かが2²₂½①.,-' \n"))
def test_folding_keeps_case_accents_powers_and_fractions(text):
    assert fold(text) == text


@settings(seeded, max_examples=50)
@given(pairs=st.lists(st.sampled_from(PAIRS), max_size=8), swap=st.booleans())
async def test_every_text_function_takes_typeset_text_for_the_plain(pairs, swap):
    one, other = ("x" + "".join(pair[side] for pair in pairs) + "x" for side in (swap, not swap))
    functions = ["exact_match", "contains", "token_f1"]
    assert (await scored(functions, case_of(one), run_of(other))).score == 100
    assert (await scored(["regex"], case_of(f"^{re.escape(one)}$"), run_of(other))).score == 100


def test_a_run_of_accents_that_would_take_minutes_to_sort_is_folded():
    assert len(fold("x" + "\u0301\u0316" * 200_000)) == 400_001
