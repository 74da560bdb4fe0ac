"""Tells a `command` agent's reply from the other lines that it prints."""

import json
import logging

from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.errors import CallFailed

REPLY_KEYS = {"output", "messages", "tool_calls", "error"}
# What loggers write beside a level.
LOGGER_KEYS = {"levelname", "msg", "message", "event", "time"}
LEVEL_KEYS = ("level", "levelname")
LEVEL_NAMES = {*logging.getLevelNamesMapping(), "TRACE"}
# As pino and bunyan number them.
LEVEL_NUMBERS = range(10, 61, 10)


def read_reply(line: bytes) -> Json | None:
    """The reply on this line, or None if it holds something else."""
    try:
        found = json.loads(line.decode("utf-8-sig", errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return None
    if not (isinstance(found, dict) and REPLY_KEYS & found.keys()):
        return None
    has_answer = found.get("output") is not None or found.get("messages") or found.get("tool_calls")
    if has_log_level(found) and not has_answer:
        return None
    try:
        line.decode(errors="surrogatepass")
    except UnicodeDecodeError as error:
        message = f"The agent's reply is not valid UTF-8, at byte {error.start:,}."
        raise CallFailed(message, code="bad_reply") from None
    return found


def has_log_level(found: Json) -> bool:
    levels = (found[key] for key in LEVEL_KEYS if key in found)
    return any(str(level).upper() in LEVEL_NAMES or level in LEVEL_NUMBERS for level in levels)
