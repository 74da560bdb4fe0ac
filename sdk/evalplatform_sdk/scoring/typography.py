"""Folds away differences in how text is typeset, and keeps those in what it says."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

PLAIN = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u00b4", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2010\u2012\u2013\u2014\u2015\N{MINUS SIGN}", "-"),
    **dict.fromkeys("\x85\N{LINE SEPARATOR}\N{PARAGRAPH SEPARATOR}", "\n"),
    # Invisible: the soft hyphen, spaces of no width, and marks of direction and of emoji style.
    **dict.fromkeys("\u00ad\u200b\u2060\ufeff\u200e\u200f\u061c\ufe0e\ufe0f", ""),
    **dict.fromkeys(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]), ""),
}
# NFKC would fold these too, and so make 10⁵ equal 105.
MEANINGFUL_FORMS = ("<super>", "<sub>", "<fraction>", "<circle>", "<square>", "<font>")
LONG_RUN_OF_MARKS = re.compile(r"([^\w\x00-\x7f]{100})")


def fold(text: str) -> str:
    """The text with plain spaces, quotes, dashes and widths, and with its accents composed."""
    if not text.isascii():
        text = _plain(text)
    return normalize(text)


def normalize(text: str) -> str:
    """Only what no reader can see: how accents and line ends are encoded."""
    text = _normalized("NFC", text)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def caseless(text: str) -> str:
    return _normalized("NFC", _normalized("NFD", text).casefold())


def _normalized(form: Literal["NFC", "NFD"], text: str) -> str:
    if text.isascii():
        return text
    # Sorting a run of accents takes quadratic time, and nothing can interrupt it.
    return "".join(unicodedata.normalize(form, part) for part in LONG_RUN_OF_MARKS.split(text))


def _plain(text: str) -> str:
    text = _normalized("NFD", text)
    return text.translate({ord(character): _plain_character(character) for character in set(text)})


@lru_cache(maxsize=2**14)
def _plain_character(character: str) -> str:
    if character in PLAIN:
        return PLAIN[character]
    form, *codes = unicodedata.decomposition(character).split(" ")
    if not codes or form in MEANINGFUL_FORMS:
        return character
    return _plain("".join(chr(int(code, 16)) for code in codes))
