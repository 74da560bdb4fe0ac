"""Splits text into the words that `token_f1` counts."""

import re
import string
from collections import Counter
from fractions import Fraction

from evalplatform_sdk.scoring import patterns
from evalplatform_sdk.scoring.numbers import split_numbers
from evalplatform_sdk.scoring.time_limit import time_left
from evalplatform_sdk.scoring.typography import caseless, fold

Tokens = Counter[str | Fraction]

# In scripts that put no space between words, each character counts as one.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTERS = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}])+"
WORD = (
    r"\b(?:an?|the) +(?=[\"'(\p{Sc}]?\w)"
    rf"|((?=\w)[{UNSPACED}]\p{{M}}*|{LETTERS}(?:['.]{LETTERS})*[+#]*|\p{{So}})"
)
ARTICLES = re.compile(r"\b(?:a|an|the)\b")
NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def words(text: str) -> Tokens:
    rest, numbers = split_numbers(text)
    found = patterns.compiled(WORD).findall(caseless(rest), timeout=time_left(), concurrent=True)
    tokens: Tokens = Counter(
        word.replace("'", "").replace(".", "") for word in found if word not in ("", "0")
    )
    tokens.update(number.text if number.value is None else number.value for number in numbers)
    # An answer of punctuation alone is not the empty answer.
    return tokens or Counter(fold(text).split())


def squad(text: str) -> Tokens:
    """As SQuAD's evaluation script normalizes an answer."""
    return Counter(ARTICLES.sub(" ", text.lower().translate(NO_PUNCTUATION)).split())
