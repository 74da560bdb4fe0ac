"""Whether one field of a JSON answer is right, by the rule for its kind of value."""

import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from math import isfinite
from typing import Any, Literal

from pydantic import Field, model_validator

from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.scoring import numbers
from evalplatform_sdk.scoring.dates import read_date
from evalplatform_sdk.scoring.json_values import difference
from evalplatform_sdk.scoring.time_limit import time_left
from evalplatform_sdk.scoring.typography import caseless, fold

ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# All that may stand around a number in a text: "5 million" and "under 5" are not 5.
UNIT = r"(?:[$€£¥₹%]|[A-Z]{3})?"
AMOUNT = re.compile(rf"\s*{UNIT}\s*0\s*{UNIT}\s*")
# A country's letters narrow a sign, as in US$.
WRITTEN_UNIT = re.compile(r"([A-Z]{0,2})([$¢-¥\u20a0-\u20c0%]|[A-Z]{3}|Rs)")
# The currencies that a sign may stand for. Any other sign, or a code, stands only for itself.
CURRENCIES = {
    "$": "USD CAD AUD NZD SGD HKD TWD MXN BRL ARS CLP COP",
    "€": "EUR",
    "£": "GBP EGP",
    "¥": "JPY CNY RMB",
    "₹": "INR",
    "Rs": "INR PKR LKR NPR",
    "₩": "KRW",
    "₽": "RUB",
    "₺": "TRY",
    "₪": "ILS",
    "₱": "PHP",
    "₫": "VND",
    "₴": "UAH",
    "₦": "NGN",
}


class Rule(Value):
    """How a field is compared. A bare name stands for the type with its defaults."""

    type: Literal["auto", "exact", "text", "number", "date", "unordered", "ignore"] = "auto"
    tolerance: float = Field(default=0, ge=0)
    relative_tolerance: float = Field(default=0, ge=0)
    day_first: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_type(cls, data: Any) -> Any:
        return {"type": data} if isinstance(data, str) else data


AUTO = Rule()


def agree(expected: Any, actual: Any, name: str, rules: Mapping[str, Rule]) -> bool:
    """The items of a list go by its name, so `lines.price` is the rule for every line's price."""
    time_left()
    rule = rules.get(name, AUTO)
    if rule.type == "ignore":
        return True
    if rule.type == "exact" or expected is None or isinstance(expected, bool):
        return difference(expected, actual) is None
    if isinstance(expected, dict):
        if not (expected and isinstance(actual, dict)):
            return bool(expected == actual)
        return all(agree(v, actual.get(k), f"{name}.{k}", rules) for k, v in expected.items())
    if isinstance(expected, list):
        if not isinstance(actual, list) or len(actual) != len(expected):
            return False

        def fits(wanted: int, given: int) -> bool:
            return agree(expected[wanted], actual[given], name, rules)

        if rule.type == "unordered":
            return _can_pair(len(expected), fits)
        return all(fits(place, place) for place in range(len(expected)))
    return not isinstance(actual, dict | list | bool | None) and _same(expected, actual, rule)


def _same(expected: Any, actual: Any, rule: Rule) -> bool:
    kind = rule.type
    if kind in ("auto", "unordered"):
        if not isinstance(expected, str) or rule.tolerance or rule.relative_tolerance:
            kind = "number"
        elif ISO_DAY.fullmatch(expected) or rule.day_first is not None:
            kind = "date"
    # An expected value that is not of its rule's kind, such as "n/a", is compared as text.
    if kind == "number" and (wanted := _number(expected)) is not None:
        given = _number(actual)
        share = Fraction(str(rule.relative_tolerance)) * abs(wanted)
        leeway = max(Fraction(str(rule.tolerance)), share)
        is_near = given is not None and abs(given - wanted) <= leeway
        return is_near and _same_unit(expected, actual)
    if kind == "date" and (day := read_date(str(expected), day_first=rule.day_first)):
        return day == read_date(str(actual), day_first=rule.day_first)
    return caseless(fold(str(expected))).split() == caseless(fold(str(actual))).split()


def _number(value: str | float) -> Fraction | None:
    if not isinstance(value, str):
        return Fraction(str(value)) if isinstance(value, int) or isfinite(value) else None
    rest, found = numbers.split_numbers(value)
    return found[0].value if len(found) == 1 and AMOUNT.fullmatch(rest) else None


def _same_unit(*amounts: str | float) -> bool:
    """Whether one currency fits every sign and code in them. A bare number fits any."""
    meanings = []
    for country, unit in WRITTEN_UNIT.findall(fold(" ".join(map(str, amounts)))):
        codes = CURRENCIES.get(unit, unit).split()
        meanings.append({code for code in codes if country in code[:2]} or {country + unit})
    return not meanings or bool(set.intersection(*meanings))


def _can_pair(size: int, fits: Callable[[int, int], bool]) -> bool:
    """Whether each wanted item can have its own given one. With a tolerance, greed can miss it."""
    owners: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        free_first = sorted(range(size), key=owners.__contains__)
        for given in free_first:
            if given not in tried and fits(wanted, given):
                tried.add(given)
                if given not in owners or place(owners[given], tried):
                    owners[given] = wanted
                    return True
        return False

    return all(place(wanted, set()) for wanted in range(size))
