"""The one HTTP client. It checks each address as the socket is made, after any name lookup."""

import asyncio
import codecs
import json as jsonlib
import socket
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlencode, urljoin

from evalplatform_sdk.lib.credentials import Credentials, origin_of, split_url
from evalplatform_sdk.lib.limits import LIMITS, variable
from evalplatform_sdk.lib.network import ALLOW_VARIABLE, NetworkPolicy
from evalplatform_sdk.lib.scrub import excerpt

if TYPE_CHECKING:
    import aiohttp

__all__ = ["Client", "NetworkPolicy", "OutboundError", "Response", "fetch"]

REDIRECTS = frozenset({301, 302, 303, 307, 308})
MAX_REDIRECTS = 5
CONNECT_SECONDS = 10
# Under the 5 s after which uvicorn and Node close an idle connection: a request that races
# with that close has an unknown outcome.
IDLE_SECONDS = 4
UTF_8 = "utf-8"
NO_CREDENTIALS = Credentials.model_construct()


class OutboundError(Exception):
    """No usable answer. `sent`: the request may have arrived. `transient`: a retry may help."""

    def __init__(self, message: str, *, sent: bool, transient: bool = False) -> None:
        super().__init__(message)
        self.sent = sent
        self.transient = transient


class _Blocked(OSError):
    """An OSError, so that the connector goes on to the name's other addresses."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    content: bytes
    charset: str = UTF_8

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.content.decode(self.charset, errors="replace")

    def json(self) -> Any:
        """The parsed body, or `ValueError`."""
        try:
            return jsonlib.loads(
                self.content if self.charset == UTF_8 else self.content.decode(self.charset)
            )
        except RecursionError:
            raise ValueError("The JSON is nested too deeply.") from None


@dataclass(frozen=True, slots=True)
class _Request:
    method: str
    url: str
    body: Any
    content_type: str
    headers: Mapping[str, str]
    credentials: Credentials

    def wire_url(self) -> str:
        if not self.credentials.query:
            return self.url
        url = self.url.partition("#")[0]
        return f"{url}{'&' if '?' in url else '?'}{urlencode(self.credentials.query)}"

    def wire_headers(self) -> list[tuple[str, str]]:
        defaults = {"Content-Type": self.content_type} if self.content_type else {}
        if self.credentials.api_key:
            defaults["Authorization"] = f"Bearer {self.credentials.api_key}"
        layers = (defaults, self.headers, self.credentials.headers)
        return list({pair[0].lower(): pair for layer in layers for pair in layer.items()}.values())

    def redirected(self, status: int, location: str) -> "_Request":
        request = replace(self, url=urljoin(self.url, location))
        if origin_of(request.url) != origin_of(self.url):
            request = replace(request, headers={}, credentials=NO_CREDENTIALS)
        if status == 303 or (status in (301, 302) and self.method == "POST"):
            request = replace(request, method="GET", body=None, content_type="")
        return request


class Client:
    """A pool of connections, for one event loop. Its callers bound how many are open."""

    def __init__(self, policy: NetworkPolicy) -> None:
        self.policy = policy
        self._session: aiohttp.ClientSession | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def request(
        self,
        method: str,
        url: str,
        *,
        json: Any = None,
        data: bytes | str | Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        credentials: Credentials | None = None,
        timeout: float | None = 30,
        follow_redirects: bool = True,
    ) -> Response:
        """Return the answer, whatever its status, or raise `OutboundError`."""
        import aiohttp

        body = data if json is None else jsonlib.dumps(json).encode()
        content_type = "" if json is None else "application/json"
        secrets = credentials or NO_CREDENTIALS
        request = _Request(method.upper(), url, body, content_type, headers or {}, secrets)
        redirects = 0
        try:
            async with asyncio.timeout(timeout):
                while True:
                    response = await self._send(request)
                    moved = response.status in REDIRECTS and "Location" in response.headers
                    if not (moved and follow_redirects):
                        return response
                    if (redirects := redirects + 1) > MAX_REDIRECTS:
                        raise OutboundError(f"{origin_of(url)} redirects too often.", sent=True)
                    request = request.redirected(response.status, response.headers["Location"])
        except (aiohttp.ClientError, OSError, ValueError) as cause:
            error = _explain(cause, request)
            error.sent = error.sent or redirects > 0
            # The cause's own text may hold the whole address, with its key.
            raise error from None

    async def _send(self, request: _Request) -> Response:
        session = self._session or self._open()
        async with session.request(
            request.method,
            request.wire_url(),
            data=request.body,
            headers=request.wire_headers(),
            allow_redirects=False,
        ) as reply:
            content = bytearray()
            # Counted as it is unpacked, so a small compressed body cannot pass the limit.
            while chunk := await reply.content.readany():
                content += chunk
                if len(content) > LIMITS.max_reply_bytes:
                    raise OutboundError(
                        f"The reply from {origin_of(request.url)} is over "
                        f"{LIMITS.max_reply_bytes:,} bytes ({variable('max_reply_bytes')}).",
                        sent=True,
                    )
            return Response(reply.status, reply.headers, bytes(content), _codec(reply.charset))

    def _open(self) -> "aiohttp.ClientSession":
        import aiohttp

        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=IDLE_SECONDS, socket_factory=self._checked_socket
            ),
            # Cookies would carry state from one case to the next.
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            headers={"User-Agent": "evalplatform"},
        )
        return self._session

    def _checked_socket(self, address_info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, address = address_info
        if not self.policy.permits(address[0]):
            raise _Blocked("address not permitted")
        return socket.socket(family, kind, protocol)


def _codec(charset: str | None) -> str:
    """Python's name for a declared charset. Without one that it knows, text is UTF-8."""
    try:
        b" ".decode(charset or UTF_8, errors="replace")  # Refuses what is no text encoding.
        return codecs.lookup(charset or UTF_8).name
    except (LookupError, ValueError):
        return UTF_8


def _explain(cause: Exception, request: _Request) -> OutboundError:
    import aiohttp

    try:
        # Only the origin is named, since a webhook's path is its secret.
        origin, in_url = origin_of(request.url), split_url(request.url)[1]
    except ValueError:
        return OutboundError("The address is not a valid URL.", sent=False)
    match cause:
        case aiohttp.ClientConnectorError(os_error=_Blocked()):
            advice = f"To allow it, add its network to {ALLOW_VARIABLE}."
            return OutboundError(f"{origin} is not a public address. {advice}", sent=False)
        case aiohttp.ClientConnectorError():
            reason = excerpt(str(cause.os_error), request.credentials)
            transient = not isinstance(cause, aiohttp.ClientSSLError)
            message = f"Could not connect to {origin}: {reason}"
            return OutboundError(message, sent=False, transient=transient)
        case aiohttp.ConnectionTimeoutError():
            return OutboundError(
                f"Could not connect to {origin} in time.", sent=False, transient=True
            )
        case TimeoutError():
            return OutboundError(f"{origin} did not answer in time.", sent=True, transient=True)
        case aiohttp.NonHttpUrlClientError() | ValueError():
            return OutboundError(f"The address or a header for {origin} is not valid.", sent=False)
    reason = cause.message if isinstance(cause, aiohttp.ClientResponseError) else str(cause)
    reason = excerpt(reason.replace(request.url, origin), request.credentials.merged(in_url))
    return OutboundError(f"The call to {origin} broke off: {reason}", sent=True, transient=True)


def fetch(policy: NetworkPolicy, method: str, url: str, **options: Any) -> Response:
    """`Client.request` for code that is not asynchronous."""

    async def once() -> Response:
        async with Client(policy) as http:
            return await http.request(method, url, **options)

    return asyncio.run(once())
