"""Users' regular expressions, with limits on what compiling and matching them may cost."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from evalplatform_sdk.lib.text import quoted
from evalplatform_sdk.scoring.time_limit import time_left
from evalplatform_sdk.scoring.typography import fold

if TYPE_CHECKING:
    import regex

MAX_EXPANDED_SIZE = 100_000
CLASS = r"\[\^?\]?(?:\\.|[^\]\\])*+\]?"
TOKEN = re.compile(rf"\\.|{CLASS}|\{{\s*(\d+)[\d,\s]*+\}}|.", re.DOTALL)
NON_ASCII_LITERAL = re.compile(rf"\\?([^\x00-\x7f])|\\.|{CLASS}", re.DOTALL)
BY_CODE = re.compile(r"\\[xuUN]|(?i:ascii[:}])")


@lru_cache(maxsize=256)
def compiled(pattern: str, ignore_case: bool = False) -> "regex.Pattern[str]":
    """Raises ValueError for a pattern that cannot be used."""
    import regex

    if _expanded_size(pattern) > MAX_EXPANDED_SIZE:
        raise ValueError(f"{quoted(pattern)} spells out more than {MAX_EXPANDED_SIZE:,} characters")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{quoted(pattern)} is not a regular expression: {error}") from None


def found(pattern: str, text: str, *, ignore_case: bool = False) -> bool:
    """Call it within `time_limit.run_check`, or nothing limits it."""
    return bool(compiled(pattern, ignore_case).search(text, timeout=time_left(), concurrent=True))


@lru_cache(maxsize=256)
def folded(pattern: str) -> str | None:
    """The pattern for folded text, or None if it names characters that folding would remove."""

    def literal(token: re.Match[str]) -> str:
        if not token[1] or (plain := fold(token[1])) == token[1]:
            return token[0]
        # A group, so that a repeat still applies to all that the character became.
        return f"(?:{re.escape(plain)})"

    # A class stays as written, since folding would move its ranges.
    plain = NON_ASCII_LITERAL.sub(literal, pattern)
    return plain if fold(plain) == plain and not BY_CODE.search(plain) else None


def _expanded_size(pattern: str) -> int:
    # The compiler writes out counted repeats and has no timeout: (a{9999}){9999} takes gigabytes.
    groups, last = [0], 0
    for token in TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
        elif token[0] == ")" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif token[1]:
            extra = last * (max(int(token[1][:12]), 1) - 1)
            groups[-1] += extra
            last += extra
        else:
            groups[-1] += 1
            last = last if token[0].isspace() else 1
        if groups[-1] > MAX_EXPANDED_SIZE:
            break
    return sum(groups)
