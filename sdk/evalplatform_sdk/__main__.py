"""Serves a function as a `command` agent: `python -m evalplatform_sdk app.agent:answer`."""

import argparse
import asyncio
import json
import os
import pkgutil
import sys
from pathlib import Path
from typing import Any, BinaryIO

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.runtime.kinds.function import AgentFunction


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evalplatform_sdk", description=__doc__)
    parser.add_argument("function", help="as in app.agent:answer or app/agent.py:answer")
    target = parser.parse_args().function
    requests, replies = _take_streams()
    try:
        agent = AgentFunction(_load(target))
    except Invalid as error:
        parser.exit(2, f"{error}\n")
    # One loop for every request, since a client that the function keeps belongs to its first.
    runner = asyncio.Runner()
    for line in filter(bytes.strip, requests):
        try:
            request = json.loads(line)
        except ValueError:
            request = None
        if isinstance(request, dict) and "input" in request:
            reply = agent.reply_here(request, runner) | {"session_id": request.get("session_id")}
        else:
            reply = {"error": 'A request is one line of JSON, such as {"input": "Hello"}.'}
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()
    runner.close()


def _take_streams() -> tuple[BinaryIO, BinaryIO]:
    """By descriptor, so that not even a C library or a child process can touch the protocol."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, replies


def _load(target: str) -> Any:
    module, _, name = target.rpartition(":")
    if not (module and name):
        raise Invalid(f"Name a module and its function, as in app.agent:answer, not {target!r}.")
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    return pkgutil.resolve_name(f"{module}:{name}")


if __name__ == "__main__":
    main()
