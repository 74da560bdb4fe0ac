"""Keeps what a model thought apart from what it answered."""

import re
from collections.abc import Sequence

from evalplatform_sdk.runtime.messages import Message

# A block that opens the text. One that is never closed takes all of it.
BLOCK = re.compile(
    r"\s*(?:<(think|thinking|thought)>|(?-i:\[THINK]))(.*?)(?:(?(1)</\1>|\[/THINK])\s*|\Z)",
    re.DOTALL | re.IGNORECASE,
)
# Some chat templates put the opening tag in the prompt. A tag in quotes is only mentioned.
LONE_END = re.compile(r"(?<![`'\"])</think>(?![`'\"])\s*")
NO_ANSWER = "The agent thought, but gave no answer."


def split_thinking(message: Message) -> Message:
    """The agent's message, with thinking that it wrote in tags moved out of its content."""
    if not (message.generated and message.role == "assistant"):
        return message
    text, thoughts, start = message.content, [], 0
    while block := BLOCK.match(text, start):
        thoughts.append(block[2])
        start = block.end()
    is_data = text.lstrip().startswith(("{", "[", "```"))
    if not (start or is_data or "<think>" in text) and (end := LONE_END.search(text)):
        thoughts, start = [text[: end.start()]], end.end()
    if not start:
        return message
    thinking = join_thoughts(message.thinking, *thoughts)
    return message.model_copy(update={"content": text[start:], "thinking": thinking})


def only_thinking(messages: Sequence[Message]) -> bool:
    answered = any(m.content or m.tool_calls or m.refusal for m in messages)
    return not answered and any(message.thinking for message in messages)


def join_thoughts(*thoughts: str) -> str:
    """Some servers give the same thinking in two places; it is kept once."""
    return "\n\n".join(dict.fromkeys(filter(None, map(str.strip, thoughts))))
