import pytest

from evalplatform_sdk.lib.text import dollars


@pytest.mark.parametrize(
    ("amount", "text"), [(3.2, "$3.20"), (0.5, "$0.50"), (0.00001, "$0.00001")]
)
def test_money_has_its_cents_and_no_exponent(amount, text):
    assert dollars(amount) == text
