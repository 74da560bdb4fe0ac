"""Reads numbers as people, spreadsheets and LaTeX write them: whole, or not at all."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from evalplatform_sdk.scoring import patterns
from evalplatform_sdk.scoring.time_limit import each_in_time, time_left
from evalplatform_sdk.scoring.typography import fold

if TYPE_CHECKING:
    import regex

MAX_DIGITS = 1000
SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "lakh": 5, "crore": 7}
UNSPACED_SCALES = {"万": 4, "萬": 4, "亿": 8, "億": 8}
# Only on an amount of money: elsewhere these letters are units.
MONEY_SCALES = {"k": 3, "K": 3, "m": 6, "M": 6, "B": 9, "bn": 9}
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")

# Patterns are compiled on first use, so that a run without numbers starts no later.
CURRENCY = r"(?:(?:[A-Z]{1,2})?[$¢-¥\u20a0-\u20c0][ ]?|[A-Z]{3}|Rs\.?)"
DIGITS = r"""(?: (?!0)\d{1,3}(?:[ ]\d{3}(?!\d))+(?:[.,]\d+)? | \d+(?:[.,'_]\d+)*
              | (?<![\w.)])\.\d+ )"""
POWER = r"\^(?:[-+]?\d+(?!\.?\d)|\{[-+]?\d+\}|\([-+]?\d+\))"
NUMBER = rf"""(?x)
    # A part of something larger, such as the 2 of √2 or of x/2.
    (?P<before> [√/][ ]?[({{]? | \}}\{{ | \^[({{]?(?=-?\d+[./]\d) | (?<=\d[万萬亿億]) )?
    # After a word or a number, a dash is a hyphen, a range or a subtraction.
    # Before a space it is a bullet, unless a formula starts with it.
    (?P<minus> (?<=(?:[{{=]|(?<!\S)\$)[ ]?)-[ ] | (?<![A-Za-z\d)\]}}%°-])-(?:[A-Z]{{3}}[ ]|\*\*)?
             | \b[Nn]egative[ ] | (?<=^|\bis[ ]|[:=][ ])[Mm]inus[ ] )?
    (?: (?P<currency>{CURRENCY}) (?P<inner_minus>-(?<![A-Z]-))? )?
    (?: (?P<whole>\d{{1,3}})[ ](?=\d+/\d) )?
    (?P<digits>{DIGITS})
    (?: (?:[eE]|[ ]*[x\u00d7*·⋅][ ]*10(?=\^)) (?P<exponent>[-+]?\d+|{POWER}) | (?P<power>{POWER}) )?
    (?: [ ]?/[ ]?(?P<denominator>-?{DIGITS}) (?P<denominator_power>{POWER})? )?
    (?: [ ]+(?P<scale>(?ai:{"|".join(SCALES)}))\b
      | (?P<unspaced_scale>[万萬亿億])
      | (?(currency)(?P<money_scale>{"|".join(MONEY_SCALES)})\b) )?
    # The rest of a time, a date or a formula.
    (?P<after> (?:[:/]\d+)+ | (?<=\d{{4}})-\d\d-\d\d | [ ]*π | (?=[ ]*√|\)?\^|\}}\{{) )?
    # Digits that are no number: in a name such as CO2, on a unit, in a spreadsheet's error.
    | [A-Za-z]\d\w*(?:\.\d+)* | {POWER} | (?<=[^\W_])_\{{?\d+ | \#[^\s\#]{{1,12}}/0! | Err:\d+
"""
# Each spelling of digits, with its decimal mark. The first that fits counts: 1,200 is 1200.
SPELLINGS = [
    (r"\d+|\d*\.\d+", "."),
    (r"(?!0)\d{1,3}(?:(?:,\d\d)*,\d{3}|(?:[, '_]\d{3})+)(?:\.\d+)?", "."),
    (r"(?:\d+|(?!0)\d{1,3}(?:[. ']\d{3})+)(?:,\d+)?", ","),
]
# As accountants write a loss, in a cell of its own.
LOSS = rf"{CURRENCY}?\({CURRENCY}?[\d.,' ]+(?:%|{CURRENCY})?\)|{CURRENCY}?[\d.,]+-"
CONCLUSION = r"(?i)(?:####|[=:]|\\boxed|answer is)[\s*${(]*\Z"


def _fraction(found: re.Match[str]) -> str:
    # The space keeps the 1 of 1½ apart.
    space = " " * found.string[found.start() - 1 : found.start()].isdecimal()
    parts = found.groups() or unicodedata.normalize("NFKC", found[0]).split("\N{FRACTION SLASH}")
    return space + "/".join(part.strip("{ }") for part in parts)


def _repeating(found: re.Match[str]) -> str:
    whole, fixed, repeated = found.groups()
    rest = Fraction(int(repeated), 10 ** len(fixed) * (10 ** len(repeated) - 1))
    return str(Fraction(f"{whole}.{fixed}0") + rest)


# Each turns one notation into that of a keyboard.
REWRITES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"\{([,.])\}|\\([$%])|\\!|\\(?:left|right)\b", r"\1\2"),
    (r"\\[,;: ]|(?<=\d)~(?=\d{3})", " "),
    (r"\\[dt]?frac ?(\d|\{ ?-?[\d., ]+\}) ?(\d|\{ ?-?[\d., ]+\})", _fraction),
    (r"(?<![\d,.])(\d{1,20})\.(\d{0,20})\\(?:overline|bar)\{(\d{1,20})\}", _repeating),
    (r"\\(?:text|math)[a-z]*\{([^{}]*)\}", r"\1"),
    (r"\^\{?\\circ\}?", "°"),
    (r"\\(?:times|cdot)", "*"),
    (r"\\sqrt(?:\[\d\])?", "√"),
    (r"\\pi(?![a-z])", "π"),
    (r"\\(?!boxed)[A-Za-z]+", " "),
    (r"[¼-¾⅐-⅞]", _fraction),
    (r"[⁺⁻]?[⁰¹²³⁴-⁹]+", lambda found: "^" + found[0].translate(SUPERSCRIPTS)),
    (r"[\N{FRACTION SLASH}\N{DIVISION SLASH}]", "/"),
    (r"\N{ARABIC DECIMAL SEPARATOR}", "."),
    (r"\N{ARABIC THOUSANDS SEPARATOR}", "'"),
]
# These part clauses, and would fold to a minus and a decimal comma.
CLAUSE_BREAK = r"\N{EM DASH}|(?<=[0-9])\N{FULLWIDTH COMMA}"


class Number(NamedTuple):
    text: str
    # None for what has no one value, such as 1.2.3, 3:30 or √2.
    value: Fraction | None


def last_written(text: str) -> Number | None:
    plain = _plain(text).strip()
    # No number spans two lines, so most of a long answer is never read.
    for line in each_in_time(reversed(plain.split("\n"))):
        if found := list(_matches(line)):
            number = _read(found[-1])
            if number.value and len(plain) < 50 and re.fullmatch(LOSS, plain):
                return Number(plain, -number.value)
            return number
    return None


def last_number(text: str) -> Fraction | None:
    return number.value if (number := last_written(text)) else None


@lru_cache(maxsize=256)
def expected_number(text: str) -> Fraction | None:
    """The text's one number, or the one that it concludes with. Raises ValueError if in doubt."""
    if text.isdecimal() and len(text) <= MAX_DIGITS:
        return Fraction(int(text))
    plain = _plain(text)
    if not any(map(str.isdecimal, plain)):
        return None
    value, found = last_number(text), list(_matches(plain))
    if value is None or not (len(found) == 1 or re.search(CONCLUSION, plain[: found[-1].start()])):
        raise ValueError(f"{text!r} is not one clear number")
    return value


def split_numbers(text: str) -> tuple[str, list[Number]]:
    """The folded text with a 0 in place of each number, and those numbers."""
    plain, rest, numbers, position = _plain(text), [], [], 0
    for found in _matches(plain):
        rest.append(plain[position : found.start()])
        numbers.append(_read(found))
        position = found.end()
    return " 0 ".join([*rest, plain[position:]]), numbers


def shown(value: Fraction) -> str:
    if value.denominator == 1:
        return str(value)
    return f"{Decimal(value.numerator) / value.denominator:f}"


def _plain(text: str) -> str:
    if text.isascii() and "\\" not in text and "{" not in text:
        return text
    text = fold(re.sub(CLAUSE_BREAK, "; ", text))
    for pattern, replacement in each_in_time(REWRITES):
        text = re.sub(pattern, replacement, text)
    return text


def _matches(text: str) -> Iterator["regex.Match[str]"]:
    matches = patterns.compiled(NUMBER).finditer(text, timeout=time_left())
    return (found for found in each_in_time(matches) if found["digits"])


def _read(found: "regex.Match[str]") -> Number:
    if found["before"] is None and found["after"] is None and len(found[0]) <= MAX_DIGITS:
        with suppress(ValueError, ZeroDivisionError):
            return Number(found[0], _value(found))
    return Number(found[0], None)


def _value(found: "regex.Match[str]") -> Fraction:
    value = _raised(found["digits"], found["power"])
    if found["exponent"]:
        value *= _raised("10", found["exponent"])
    if denominator := found["denominator"]:
        value /= _raised(denominator.lstrip("-"), found["denominator_power"])
        value *= -1 if denominator.startswith("-") else 1
    if found["whole"]:
        value += int(found["whole"])
    if found["scale"]:
        value *= 10 ** SCALES[found["scale"].casefold()]
    if found["unspaced_scale"]:
        value *= 10 ** UNSPACED_SCALES[found["unspaced_scale"]]
    if found["money_scale"]:
        value *= 10 ** MONEY_SCALES[found["money_scale"]]
    return -value if found["minus"] or found["inner_minus"] else value


def _raised(digits: str, power: str | None) -> Fraction:
    if digits.isdecimal() and not power:
        return Fraction(int(digits))
    mark = next((mark for spelling, mark in SPELLINGS if re.fullmatch(spelling, digits)), None)
    exponent = int(power.strip("^{}()")) if power else 1
    if not mark or len(digits) * abs(exponent) > MAX_DIGITS:
        raise ValueError(digits)
    whole, _, decimals = digits.partition(mark)
    value = Fraction(int("".join(filter(str.isdecimal, whole + decimals))), 10 ** len(decimals))
    return value**exponent if power else value
