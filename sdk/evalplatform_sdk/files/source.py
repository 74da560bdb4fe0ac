"""A user's file: its bytes within the size limit, and its text."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import webencodings

from evalplatform_sdk.files.bounds import check_size
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.limits import LIMITS

OPENING_FENCE = re.compile(r"\s*(```[\w-]*)[ \t]*[\r\n]")


@contextmanager
def located(place: str, separator: str = ": ") -> Iterator[None]:
    """Say where a refusal raised inside happened."""
    try:
        yield
    except Invalid as error:
        raise Invalid(f"{place}{separator}{error}", field=error.field) from None


def read_path(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        with path.open("rb") as stream:
            return read_stream(stream, path.name)
    except OSError as error:
        raise Invalid(f"cannot be read: {error.strerror}.") from None


def read_stream(stream: IO[bytes], name: str) -> bytes:
    """All of a stream, unpacked if its name says gzip, stopping just past the size limit."""
    packed = name.lower().endswith(".gz")
    try:
        data = (gzip.open(stream) if packed else stream).read(LIMITS.max_upload_bytes + 1)  # noqa: SIM115
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Invalid(f"is not a whole gzip file: {error}.") from None
    check_size(len(data))
    return data


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text, by its byte-order mark, else the encoding named, else UTF-8. It never guesses.

    `encoding` is None where the user has no way to name one.
    """
    try:
        text, _ = webencodings.decode(data, encoding or "utf-8", errors="strict")
    except LookupError:
        raise Invalid(
            f"`{encoding}` is not a web browser's name for an encoding, such as windows-1252, "
            "latin1, macintosh or shift_jis.",
            field="encoding",
        ) from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        advice = "Excel's plain CSV is windows-1252 in western Europe and the Americas"
        raise _not_text(f"line {line}: not {encoding or 'UTF-8'} text", encoding, advice) from None
    if "\0" in text[:2]:
        cause = "is not text, or is UTF-16 without a byte-order mark"
        raise _not_text(cause, encoding, "utf-16le or utf-16be")
    return _without_fence(text)


def _not_text(cause: str, encoding: str | None, advice: str) -> Invalid:
    if encoding is None:
        return Invalid(f"{cause}. Save the file as UTF-8.")
    mend = f"Save the file as UTF-8, or choose its encoding: {advice}"
    return Invalid(f"{cause}. {mend}.", field="encoding")


def _without_fence(text: str) -> str:
    """Text copied from a chat keeps its code fence. Line numbers do not change."""
    opening = OPENING_FENCE.match(text)
    if opening and text.rstrip().endswith("```"):
        return text.replace(opening[1], "", 1).rstrip().removesuffix("```")
    return text
