"""An assertion as promptfoo writes it in a sheet's cell, such as `contains-any: a, b`."""

import re
from contextlib import suppress

from evalplatform_sdk.lib.values import Json

ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
# promptfoo reads a cell that starts with none of its types as the text to equal.
TYPES = (
    r"equals|i?contains(?:-[a-z]+)?|is-[a-z-]+|regex|starts-with|javascript|python|ruby|"
    r"(?:fn|eval|grade)(?=:)|[a-z]+-rubric|g-eval|factuality|model-graded-[a-z-]+|"
    r"similar(?::(?:cosine|dot|euclidean))?|latency|cost|levenshtein|rouge-[nls]|bleu|gleu|meteor|"
    r"perplexity(?:-score)?|classifier|moderation|guardrails|webhook|pi|"
    r"(?:answer|conversation)-relevance|context-[a-z]+|finish-reason|select-best|word-count|"
    r"tool-call-f1|skill-used|trajectory:[a-z-]+|trace-[a-z]+-[a-z]+|"
    # What is shaped like a type may be one that promptfoo has added since.
    r"[a-z]+(?:-[a-z0-9]+)+(?=:\S|\([0-9.]+\))"
)
CELL = re.compile(rf"(not-)?({TYPES})(?:\(([0-9.]+)\))?(?::(.*))?", re.S)
LISTING = re.compile(r"i?contains-(?:any|all)")
ITEM = re.compile(r'[\s,]*+(?:"((?:\\["\\]|""|[^"])*+)"\s*(?=,|\Z)|([^",][^,]*)|\Z)')
ESCAPE = re.compile(r'\\(["\\])|"(")')


def from_cell(text: str) -> Json:
    if text.startswith("file://"):
        return {"type": "script", "value": text}
    if not (found := CELL.fullmatch(text)):
        return {"type": "equals", "value": text}
    negation, kind, threshold, value = found.groups()
    given: Json = {"value": (value or "").strip(), "threshold": threshold}
    if LISTING.fullmatch(kind):
        # Now, since a comma in a variable's value separates nothing.
        with suppress(ValueError):
            given["value"] = split_items(given["value"])
    assertion = {"type": (negation or "") + ALIASES.get(kind, kind)}
    return assertion | {key: each for key, each in given.items() if each}


def split_items(text: str) -> list[str]:
    """Split at commas outside quotes. A quote inside quotes is doubled or follows a backslash."""
    items, position = [], 0
    while position < len(text):
        if not (found := ITEM.match(text, position)):
            raise ValueError("a quoted item does not end at a comma")
        quoted, bare = found.groups()
        if quoted is not None:
            items.append(ESCAPE.sub(r"\1\2", quoted))
        elif bare:
            items.append(bare.strip())
        position = found.end()
    return items
