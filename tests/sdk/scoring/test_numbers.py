from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.scoring.checks import check_cases
from evalplatform_sdk.scoring.numbers import expected_number, last_number
from evalplatform_sdk.scoring.options import RunOptions
from tests.support.scoring import case_of, run_of, scored

seeded = settings(derandomize=True, deadline=None)

SPELLINGS = {
    "7200": [r"\boxed{7{,}200}", r"$7\,200$", r"7,\!200", "7\u202f200", "7'200", "7.2 thousand"],
    "-35": ["-$35", "$-35", r"-\$35", "\u2212€35", "\u201335", "-US$35", "negative 35", "**-35**"],
    "0.5": [".5", "$.50", "0,5", "½", "1/2", "1\u20442", r"\frac12", r"\dfrac{1}{2}", "2^{-1}"],
    "-0.5": ["-.5", r"-\frac{1}{2}", r"\frac{-1}{2}", r"\frac{1}{-2}", "-½"],
    "1.5": ["1½", "1 1/2", r"1\frac{1}{2}", "\u0661\u066b\u0665", "\uff11\uff0e\uff15", "1{,}5"],
    "12.5": ["12,5", "12,50 €", "12.5%", r"12.5\%", "EUR12.5", r"12.5^\circ"],
    "0.0025": ["2.5e-3", "2.5E-03", r"2.5 \times 10^{-3}", "2,5\u00d710⁻³", "2.5 x 10^-3"],
    "1234567.8": ["1,234,567.8", "1.234.567,8", "1 234 567,8", "12,34,567.8", "1_234_567.8"],
    "1500000": ["1.5 million", "$1.5M", r"1.5 \text{ million}", "1.500.000"],
    "25": ["25 m²", "25 m^2", r"25 \text{ cm}^{2}", "25 t of CO2", "5²", "25m", "Rs.25", "25/h"],
    "-5": [r"\boxed{- 5}", "$- 5$", "x = - 5", "-USD 5", "-**5**", "it is minus 5"],
    "1200000": ["120万", "0.012億", "12 lakh"],
    "1/6": [r"0.1\overline{6}"],
    "0.75": ["0,75", "0,750", "3 / 4"],
}


@pytest.mark.parametrize(
    ("value", "text"), [(value, text) for value, texts in SPELLINGS.items() for text in texts]
)
def test_a_number_is_read_whole_in_an_answer_and_as_an_expected_value(value, text):
    assert last_number(f"Of 9, that leaves {text}.") == Fraction(value)
    assert expected_number(text) == Fraction(value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("10-20", 20),
        ("10\u201320", 20),
        ("$10-$20", 20),
        ("10%-20%", 20),
        ("- 20", 20),
        ("30 minus 20", 20),
        ("30$ - 20$", 20),
        ("20, as of v1.2", 20),
        ("3万5千", None),
        ("the total\u201420", 20),
        ("Wait...5", 5),
        ("1, 2, 3", 3),
        ("答案是-5。", -5),
        ("是3\uff0c5个", 5),
        (r"x\approx-5", -5),
        ("in all (35.25)", Fraction("35.25")),
        *[(text, None) for text in ("1.2.3", "3:30", "2024-01-02", "1/2/2024", "1/0", "9e99999")],
        *[(text, None) for text in (r"2\pi", "√2", r"\frac{x+1}{2}", "4^{1/2}", "2^x", "#DIV/0!")],
    ],
)
def test_no_part_of_something_else_is_taken_for_a_sign_or_a_number(text, value):
    assert last_number(text) == value


@pytest.mark.parametrize("text", ["(35.25)", "($35.25)", " $ (35.25) ", "(35,25 €)", "35.25-"])
def test_an_accountants_loss_is_negative(text):
    assert expected_number(text) == last_number(text) == Fraction("-35.25")


@pytest.mark.parametrize("text", ["3 + 4 = 7", "3 + 4\n#### 7", r"3 and 4 give $\boxed{7}$"])
def test_a_worked_solution_expects_its_conclusion(text):
    assert expected_number(text) == 7


@pytest.mark.parametrize(
    "expected",
    ["#DIV/0!", "Err:502", "10-20", "3 or 4", "5 ± 1", "1,2,3", "2024-01-02", "3:30", ["5", "1/0"]],
)
def test_an_ambiguous_expected_value_is_refused_by_its_cases_name(expected):
    cases = [case_of("1", key="clear"), case_of(expected, key="unclear")]
    with pytest.raises(Invalid, match=r"unambiguous.* case unclear\."):
        check_cases(RunOptions(functions=["numeric_match"]), cases)


@seeded
@given(
    cents=st.integers(-(10**20), 10**20),
    marks=st.sampled_from([",.", ".,", " ,", "\u00a0,", "\u2019.", ("", "."), ("{,}", ".")]),
    minus=st.sampled_from("-\u2212\u2013"),
    currency=st.sampled_from(["", "$", "€", r"\$"]),
    zero=st.sampled_from("0\uff10\u0660\u0966"),
    before=st.text(),
)
def test_an_amount_is_read_in_any_spelling_whatever_comes_before(
    cents, marks, minus, currency, zero, before
):
    table = dict(zip(",.", marks, strict=True)) | {str(n): chr(ord(zero) + n) for n in range(10)}
    digits = f"{Decimal(abs(cents)) / 100:,.2f}".translate(str.maketrans(table))
    text = f"{minus * (cents < 0)}{currency}{digits}"
    assert last_number(f"{before} so {text}.") == expected_number(text) == Fraction(cents, 100)


@seeded
@given(number=st.floats(allow_nan=False, allow_infinity=False) | st.fractions() | st.integers())
def test_what_python_prints_is_read_back(number):
    assert last_number(f"It is {number}.") == expected_number(str(number)) == Fraction(str(number))


PIECES = [*"0129.,-/^e ()${}:½²\n", r"\frac", "10", " million", "000"]


@settings(seeded, max_examples=300)
@given(text=st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
async def test_an_expected_value_is_refused_or_matches_itself(text):
    result = await scored(["numeric_match"], case_of(text), run_of(text))
    assert result.outcome == "pass" or "The case is missing" in result.failure.message
