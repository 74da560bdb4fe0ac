"""A workbook's cell as text: as its author sees it, or else with a warning."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")
# In a number format: quoted or escaped text, then padding, colours and currencies.
LITERAL = re.compile(r'"([^"]*)"|\\(.)')
DECORATION = re.compile(r"[_*].|\[[^\]]*\]")
DIGITS = re.compile(r"[^0#?]*?([0#?,]+)(?:\.([0#?]*))?([^0#?]*)")
SPREADSHEET_DIGITS = 15


class Shown(NamedTuple):
    text: str
    # The spreadsheet shows something else, such as a rounded number.
    differs: bool = False


class _NumberFormat(NamedTuple):
    whole_zeros: int = 0
    fraction_zeros: int = 0
    most_decimals: int | None = None
    percent: bool = False
    suffix: str = ""
    understood: bool = True


def shown(cell: Any) -> Shown:
    match value := cell.value:
        case None:
            return Shown("")
        case str():
            return Shown(ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), value))
        case bool():
            return Shown(str(value).lower())
        case int() | float():
            return _number(value, _number_format(cell.number_format or ""))
        case date() | time() | timedelta():
            return _moment(value, DECORATION.sub("", cell.number_format).lower())
    return Shown(str(value))


@lru_cache(maxsize=256)
def _number_format(style: str) -> _NumberFormat:
    style = DECORATION.sub("", style.partition(";")[0])
    words = "".join(quoted or escaped for quoted, escaped in LITERAL.findall(style))
    code = LITERAL.sub("", style)
    plain = not re.search(r"[^\W_]|-", words)
    if code.strip().lower() in ("general", "@", ""):
        return _NumberFormat(understood=plain)
    if not (found := DIGITS.fullmatch(code)):  # A fraction, a power of ten or a phone number.
        return _NumberFormat(understood=False)
    whole, fraction, _ = found.groups("")
    return _NumberFormat(
        whole_zeros=whole.count("0"),
        fraction_zeros=0 if "," in whole else fraction.count("0"),
        most_decimals=len(fraction),
        percent="%" in code,
        suffix="%" * ("%" in code + words),
        understood=plain and not whole.endswith(","),
    )


def _number(value: float, style: _NumberFormat) -> Shown:
    """Zeros are added as the format shows them, but no digit is rounded away."""
    # Spreadsheets show 15 digits, which hides the noise in 0.1 + 0.2.
    number = Decimal(value if isinstance(value, int) else f"{value:.{SPREADSHEET_DIGITS}g}")
    if style.percent:
        number = (number * 100).normalize()
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    rounded = style.most_decimals is not None and len(fraction) > style.most_decimals
    fraction = fraction.ljust(style.fraction_zeros, "0")
    text = "-" * (number < 0) + whole.zfill(style.whole_zeros) + (fraction and f".{fraction}")
    lost_digits = len(whole) > SPREADSHEET_DIGITS
    return Shown(text + style.suffix, rounded or lost_digits or not style.understood)


def _moment(value: date | time | timedelta, style: str) -> Shown:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        text = f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}"
        return Shown(f"{text}:{seconds:02}" if seconds or "s" in style else text)
    if isinstance(value, time):
        exact = value.second or value.microsecond or "s" in style
        return Shown(value.isoformat("auto" if exact else "minutes"))
    text = value.isoformat(" ") if isinstance(value, datetime) else value.isoformat()
    # A spreadsheet turns `3/4` or `1-2` into a date as it is typed, and shows it without a year.
    return Shown(text.removesuffix(" 00:00:00"), differs=not ("y" in style and "d" in style))
