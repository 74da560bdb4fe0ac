"""Pieces of the sentences that give a score's reason."""

from collections.abc import Sequence


def clipped(text: str, length: int = 120) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def quoted(text: str) -> str:
    return f'"{clipped(text)}"'


def listed(items: Sequence[str], most: int = 10) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
