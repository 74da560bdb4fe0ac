"""How a call to a model, tool or agent goes wrong. No message here holds a key."""

from evalplatform_sdk.lib.values import Json


class Halt(Exception):
    """Every case would fail alike, so the execution should stop until someone mends the cause."""


class CallFailed(Exception):
    """One call failed for good. `status` is the HTTP status, when there was an answer."""

    def __init__(self, message: str, *, status: int | None = None, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Diverged(Exception):
    """A replay made a tool call that the recording cannot answer."""

    def __init__(self, message: str, detail: Json) -> None:
        super().__init__(message)
        self.detail = detail
