"""Calls one language model: within its limits, with retries, and with its faults explained."""

import asyncio
import json
import re
import time
from collections.abc import Sequence
from functools import reduce
from operator import add

from evalplatform_sdk.lib.credentials import Credentials
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.outbound import Client, OutboundError, Response
from evalplatform_sdk.lib.scrub import excerpt
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.apis import FORMATS, WireFormat
from evalplatform_sdk.runtime.apis.chat import with_reasoning_content
from evalplatform_sdk.runtime.apis.faults import REASONING_REQUIRED, read_fault
from evalplatform_sdk.runtime.apis.replies import Reply, limit_in
from evalplatform_sdk.runtime.attachments import MissingFile
from evalplatform_sdk.runtime.clock import allowance
from evalplatform_sdk.runtime.completion import Completion, Unfinished
from evalplatform_sdk.runtime.errors import CallFailed, Halt
from evalplatform_sdk.runtime.keys import Keys
from evalplatform_sdk.runtime.limits.concurrency import ConcurrencyLimiter
from evalplatform_sdk.runtime.messages import Message
from evalplatform_sdk.runtime.retries import Retries, retry_after
from evalplatform_sdk.runtime.specs import Endpoint, Tool
from evalplatform_sdk.runtime.streams.assembly import is_stream
from evalplatform_sdk.runtime.streams.models import STREAMS, ModelStream
from evalplatform_sdk.runtime.thinking import split_thinking
from evalplatform_sdk.runtime.usage import cost_of

LONGEST_CALL = 600
BYTES_PER_TOKEN = 4
# A file costs a model about as much as a page of text, however long its base64 is.
FILE_BYTES = 6000
LONG_FILE = re.compile(rb'(?:;base64,|"data": ")[A-Za-z0-9+/]{%d,}' % FILE_BYTES)
MOST_PAUSES = 10
FILTERED = "The provider's content filter blocked this request."
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, Invalid)


class _TryAgain(Exception):
    def __init__(
        self, error: CallFailed, response: Response | None = None, reply: Reply | None = None
    ) -> None:
        self.error = error
        self.reply = reply
        self.headers = response.headers if response else None


class _GivenUp(_TryAgain):
    """No reply came in far longer than the model has ever needed."""


class _Refused(Exception):
    """A 429, which is not counted as a failed attempt."""

    def __init__(self, message: str, wait: float | None) -> None:
        super().__init__(message)
        self.wait = wait


class _Watch:
    """Sets off `timeout` once a call has been silent far longer than the model ever was."""

    def __init__(self, client: "ModelClient", patience: float, stream: ModelStream | None) -> None:
        self.timeout = asyncio.timeout(None)
        self._client, self._patience, self._stream = client, patience, stream
        self._loop = asyncio.get_running_loop()
        self._started, self._has_deadline = self._loop.time(), allowance() is not None
        first = patience if self._has_deadline else min(patience, LONGEST_CALL)
        self._timer = self._loop.call_later(first, self._check)

    @property
    def waited(self) -> float:
        return self._loop.time() - self._started

    def stop(self) -> None:
        self._timer.cancel()

    def _check(self) -> None:
        silent = waited = self.waited
        if self._stream:
            silent = min(waited, self._loop.time() - self._stream.last_event_at)
        is_too_long = not self._has_deadline and waited >= LONGEST_CALL
        if is_too_long or 0 < self._client.slowest < silent / 4:
            self.timeout.reschedule(0)
        else:
            self._timer = self._loop.call_later(self._patience / 4, self._check)


def _is_cut_in_call(reply: Reply, params: Json) -> bool:
    """Some servers give `tool_calls` as the reason for any reply with a call, however it ended."""
    calls, usage = reply.message.tool_calls, reply.usage
    if not (calls and usage and usage.output_tokens == params.get(limit_in(params))):
        return False
    return not (calls[-1].arguments and isinstance(calls[-1].arguments, dict))


def _estimate_tokens(body: bytes) -> int:
    files = LONG_FILE.finditer(body) if len(body) > FILE_BYTES else ()
    return (len(body) - sum(f.end() - f.start() - FILE_BYTES for f in files)) // BYTES_PER_TOKEN


def _check_files(messages: Sequence[Message]) -> None:
    for message in messages:
        if message.role in ("system", "assistant") and any(not f.is_text for f in message.files):
            raise CallFailed(
                f"A model takes no image or PDF on a message of the {message.role} role. "
                "Put the file on a user message."
            )


class ModelClient:
    def __init__(
        self,
        model: Endpoint,
        *,
        http: Client,
        keys: Keys,
        limiter: ConcurrencyLimiter,
        wire: WireFormat | None = None,
    ) -> None:
        """`wire` replaces the format of the model's own API."""
        self.limiter = limiter
        self._model = model
        self._http = http
        self._keys = keys
        self._format = wire or FORMATS[model.api]
        self._headers = {"Content-Type": "application/json", **self._format.HEADERS}
        self._title = f"The model {model.name}"
        base, mark, query = model.base_url.partition("?")
        base = base.rstrip("/").removesuffix(FORMATS[model.api].PATH)
        self._url = f"{base}{self._format.PATH}{mark}{query}"
        # The seconds of its slowest good reply.
        self.slowest = 0.0
        self._refused_since: float | None = None

    async def complete(
        self, messages: Sequence[Message], tools: Sequence[Tool], params: Json, retries: Retries
    ) -> Completion:
        """The model's finished answer, with the cost of every reply that it took."""
        replies: list[Reply] = []
        try:
            for _ in range(MOST_PAUSES + 1):
                said = [*messages, *(each.message for each in replies if each.stop == "paused")]
                await self._ask(said, tools, params, retries, replies)
                if replies[-1].stop != "paused":
                    break
            self._check_finished(replies[-1], params)
        except CallFailed as error:
            raise (Unfinished(error, self._completion(replies)) if replies else error) from None
        return self._completion(replies)

    def _check_finished(self, reply: Reply, params: Json) -> None:
        stop = "token_limit" if _is_cut_in_call(reply, params) else reply.stop
        if stop in ("finished", "refused"):
            return
        if stop != "token_limit":
            reason = excerpt(reply.reason, Credentials())
            raise CallFailed(f"{self._title} did not finish ({reason}).", code="unfinished")
        limit = limit_in(params)
        if reply.message.tool_calls:
            when = "in a tool call, which was not made"
        elif not split_thinking(reply.message).content.strip():
            when = "before it answered"
        elif not limit:
            when = "before it finished"
        else:
            return
        advice = f"Raise {limit}" if limit else "Set a higher one"
        text = f"{self._title} reached its token limit {when}. {advice} in params."
        raise CallFailed(text, code="token_limit")

    def _completion(self, replies: list[Reply]) -> Completion:
        last = replies[-1]
        message = last.message
        if last.stop != "finished" or message.refusal:
            # Its calls may be half written, and its reasoning unsigned.
            refusal = message.refusal or last.stop == "refused"
            update = {"tool_calls": [], "provider_state": {}, "refusal": refusal}
            message = message.model_copy(update=update)
        # A failed attempt costs only what it reports.
        billed = [reply.usage for reply in replies if reply.usage or reply.stop != "failed"]
        usage = reduce(add, filter(None, billed)) if billed and all(billed) else None
        began = (reply.first_token_at for reply in replies if reply.stop != "failed")
        return Completion(
            message,
            usage,
            cost_of(usage, self._model.prices),
            cut_off=last.stop == "token_limit",
            earlier=tuple(reply.message for reply in replies[:-1] if reply.stop == "paused"),
            first_token_at=next(filter(None, began), None),
        )

    async def _ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool],
        params: Json,
        retries: Retries,
        replies: list[Reply],
    ) -> None:
        try:
            await self._retry(self._write(messages, tools, params), retries, replies)
        except CallFailed as error:
            if error.code != REASONING_REQUIRED:
                raise
            # Other servers refuse the field, so it is made up only for one that asks.
            messages = [with_reasoning_content(message) for message in messages]
            await self._retry(self._write(messages, tools, params), retries, replies)

    async def _retry(self, body: bytes, retries: Retries, replies: list[Reply]) -> None:
        """Add each attempt's reply to `replies`, until one has not failed."""
        failures, patience = 0, (allowance() or LONGEST_CALL) / 4
        while True:
            try:
                replies.append(await self._attempt(body, retries, patience))
                return
            except _Refused:
                continue
            except _GivenUp as silence:
                # It has waited enough, and may only have been slow: the next gets twice as long.
                failures, patience = failures + 1, patience * 2
                if failures >= retries.attempts:
                    raise silence.error from None
            except _TryAgain as again:
                failures += 1
                replies += [again.reply] if again.reply else []
                if not await retries.wait(failures, again.headers):
                    raise again.error from None

    def _write(self, messages: Sequence[Message], tools: Sequence[Tool], params: Json) -> bytes:
        _check_files(messages)
        try:
            request = self._format.write_request(self._model.name, messages, tools, params)
        except MissingFile as error:
            raise CallFailed(str(error)) from None
        except MALFORMED as error:
            raise CallFailed(f"{self._title} has params of the wrong form: {error!r}") from None
        # The model's setting decides, since whoever asks for a stream must also read it.
        request.pop("stream", None)
        if self._model.stream:
            request = STREAMS[self._model.api].REQUEST | request
        if not (self._model.stream and request.get("stream_options")):
            request.pop("stream_options", None)
        return json.dumps(request).encode()

    async def _attempt(self, body: bytes, retries: Retries, patience: float) -> Reply:
        url, credentials = await self._keys.resolve(self._model, self._url)
        if credentials.api_key and self._format.KEY_HEADER:
            headers = {self._format.KEY_HEADER: credentials.api_key} | credentials.headers
            credentials = Credentials(headers=headers, query=credentials.query)
        guess = _estimate_tokens(body)
        sent_at = await self.limiter.enter(guess)
        correction = 0
        try:
            stream = STREAMS[self._model.api]() if self._model.stream else None
            response = await self._send(url, body, credentials, patience, stream)
            reply = self._read(response, credentials)
            if stream:
                reply = reply._replace(first_token_at=stream.first_token_at)
            correction = reply.usage.total_tokens - guess if reply.usage else 0
            self._refused_since = None
            return reply
        except _Refused as refusal:
            correction = -guess
            self._check_patience(refusal, retries)
            await self.limiter.refused(sent_at, refusal.wait)
            raise
        finally:
            self.limiter.leave(correction)

    def _check_patience(self, refusal: _Refused, retries: Retries) -> None:
        now = time.monotonic()
        self._refused_since = self._refused_since or now
        if now - self._refused_since + (refusal.wait or 0) > retries.refused_seconds:
            wait = f" It asks for a wait of {refusal.wait:,.0f} s." if refusal.wait else ""
            raise Halt(f"{refusal}{wait}") from None

    async def _send(
        self,
        url: str,
        body: bytes,
        credentials: Credentials,
        patience: float,
        stream: ModelStream | None,
    ) -> Response:
        """Send once. A call is given up early only if the model is known to be much faster."""
        watch = _Watch(self, patience, stream)
        try:
            async with (
                watch.timeout,
                await self._http.open(
                    "POST",
                    url,
                    data=body,
                    headers=self._headers,
                    credentials=credentials,
                    timeout=None,
                ) as reply,
            ):
                # A server may ignore the request for a stream.
                if stream and reply.ok and is_stream(reply):
                    response = await stream.read(reply, credentials)
                else:
                    response = await reply.read()
        except TimeoutError:
            raise _GivenUp(CallFailed(f"{self._title} did not answer.", code="no_answer")) from None
        except OutboundError as error:
            failed = CallFailed(f"{self._title} failed. {error}", code="no_answer")
            if error.halts:
                raise Halt(str(failed)) from None
            raise (_TryAgain(failed) if error.transient else failed) from None
        finally:
            watch.stop()
        if response.ok:
            self.slowest = max(self.slowest, watch.waited)
        return response

    def _read(self, response: Response, credentials: Credentials) -> Reply:
        reply = None
        try:
            if response.ok and not (body := response.json()).get("error"):
                reply = self._format.read_reply(body)
                if reply.stop != "failed":
                    return reply
        except MALFORMED as error:
            found = error if isinstance(error, Invalid) else excerpt(response.text, credentials)
            text = f"{self._title} gave a reply that is not of the {self._model.api} API: {found}"
            raise _TryAgain(CallFailed(text, status=response.status, code="bad_reply")) from None
        return self._read_fault(response, credentials, reply)

    def _read_fault(
        self, response: Response, credentials: Credentials, reply: Reply | None
    ) -> Reply:
        fault = read_fault(response, credentials, reply.reason if reply else "")
        text = f"{self._title} {fault.message}"
        match fault.kind:
            case "filtered":
                message = Message(role="assistant", content=FILTERED, generated=True)
                return Reply(message, reply.usage if reply else None, "content_filter")
            case "halt":
                raise Halt(text)
            case "rate_limited":
                raise _Refused(text, retry_after(response.headers))
        failed = CallFailed(text, status=fault.status, code=fault.code)
        raise _TryAgain(failed, response, reply) if fault.kind == "transient" else failed
