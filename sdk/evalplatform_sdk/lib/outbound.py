"""The one HTTP client. It checks each address as the socket is made, after any name lookup.

Behind a proxy the socket is the proxy's, so the name is looked up and checked before each request.
"""

import asyncio
import codecs
import json as jsonlib
import socket
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import urlencode, urljoin

from evalplatform_sdk.lib.credentials import Credentials, origin_of, split_url
from evalplatform_sdk.lib.limits import LIMITS, variable
from evalplatform_sdk.lib.network import ALLOW_VARIABLE, CA_VARIABLE, NetworkPolicy, trusting
from evalplatform_sdk.lib.proxy import PROXY_VARIABLE, Proxy
from evalplatform_sdk.lib.scrub import excerpt, scrub

if TYPE_CHECKING:
    import aiohttp

__all__ = ["Client", "NetworkPolicy", "OutboundError", "Response", "Stream", "fetch"]

REDIRECTS = frozenset({301, 302, 303, 307, 308})
MAX_REDIRECTS = 5
CONNECT_SECONDS = 10
# Under the 5 s after which uvicorn and Node close an idle connection: a request that races
# with that close has an unknown outcome.
IDLE_SECONDS = 4
LOOKUP_SECONDS = 10
PROXY_LOGIN_REQUIRED = 407
UTF_8 = "utf-8"
NO_CREDENTIALS = Credentials.model_construct()


class OutboundError(Exception):
    """No usable answer. `sent`: the request may have arrived. `transient`: a retry may help.

    `halts`: every call will fail alike until someone mends a setting.
    """

    def __init__(
        self, message: str, *, sent: bool, transient: bool = False, halts: bool = False
    ) -> None:
        super().__init__(message)
        self.sent = sent
        self.transient = transient
        self.halts = halts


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


class _Request(NamedTuple):
    method: str
    url: str
    body: Any
    content_type: str
    headers: Mapping[str, str]
    credentials: Credentials
    proxy: Proxy | None = None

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
        request = self._replace(url=urljoin(self.url, location))
        if origin_of(request.url) != origin_of(self.url):
            request = request._replace(headers={}, credentials=NO_CREDENTIALS)
        if status == 303 or (status in (301, 302) and self.method == "POST"):
            request = request._replace(method="GET", body=None, content_type="")
        return request


class Stream:
    """An answer whose body is still arriving. Iterating gives its bytes, or `OutboundError`."""

    def __init__(
        self, reply: "aiohttp.ClientResponse", request: _Request, deadline: float | None
    ) -> None:
        self.status = reply.status
        self.headers: Mapping[str, str] = reply.headers
        self._reply = reply
        self._request = request
        self._deadline = deadline
        self._size = 0

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: Any) -> None:
        await self._reply.__aexit__(*error)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if chunk := await self._next_chunk():
            return chunk
        raise StopAsyncIteration

    async def _next_chunk(self) -> bytes:
        content = self._reply.content
        with _Explained(self._request, sent=True):
            if content.is_eof():  # All of it has arrived, so no timer is needed.
                chunk = content.read_nowait()
            else:
                async with _until(self._deadline):
                    chunk = await content.readany()
        # Counted as it is unpacked, so a small compressed body cannot pass the limit.
        self._size += len(chunk)
        if self._size > LIMITS.max_reply_bytes:
            raise OutboundError(
                f"The reply from {origin_of(self._request.url)} is over "
                f"{LIMITS.max_reply_bytes:,} bytes ({variable('max_reply_bytes')}).",
                sent=True,
            )
        return chunk

    async def read(self) -> Response:
        """The rest of the body, whole."""
        chunks = []
        while chunk := await self._next_chunk():
            chunks.append(chunk)
        content = b"".join(chunks)
        response = Response(self.status, self.headers, content, _codec(self._reply.charset))
        if (proxy := self._request.proxy) and not self.ok:
            # A proxy's error page may quote the request.
            text = scrub(response.text, [proxy.password, proxy.token])
            return Response(self.status, self.headers, text.encode())
        return response


class Client:
    """A pool of connections, for one event loop. Its callers bound how many are open."""

    def __init__(self, policy: NetworkPolicy) -> None:
        self.policy = policy
        # One for direct connections, and one for the proxy.
        self._sessions: dict[Proxy | None, aiohttp.ClientSession] = {}
        self._checked_until: dict[str, float] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def request(self, method: str, url: str, **options: Any) -> Response:
        """Return the whole answer, whatever its status. The options are those of `open`."""
        async with await self.open(method, url, **options) as reply:
            return await reply.read()

    @asynccontextmanager
    async def stream(self, method: str, url: str, **options: Any) -> AsyncIterator[Stream]:
        """`open`, for a caller that enters the context later."""
        async with await self.open(method, url, **options) as reply:
            yield reply

    async def open(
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
    ) -> Stream:
        """Give the answer once its headers have come, or raise `OutboundError`. Enter it at once.

        `timeout` runs until the body's last byte. Leaving early closes the connection.
        """
        body = data if json is None else jsonlib.dumps(json).encode()
        content_type = "" if json is None else "application/json"
        secrets = credentials or NO_CREDENTIALS
        request = _Request(method.upper(), url, body, content_type, headers or {}, secrets)
        deadline = None if timeout is None else asyncio.get_running_loop().time() + timeout
        for redirects in range(MAX_REDIRECTS + 1):
            if self.policy.proxy:
                with _Explained(request, sent=redirects > 0):
                    request = await self._routed(request, self.policy.proxy, deadline)
            with _Explained(request, sent=redirects > 0):
                async with _until(deadline):
                    reply = await self._send(request)
            if not (reply.status in REDIRECTS and "Location" in reply.headers and follow_redirects):
                return Stream(reply, request, deadline)
            async with reply:
                with _Explained(request, sent=True):
                    request = request.redirected(reply.status, reply.headers["Location"])
        raise OutboundError(f"{origin_of(url)} redirects too often.", sent=True)

    async def _routed(self, request: _Request, proxy: Proxy, deadline: float | None) -> _Request:
        from yarl import URL  # The host as aiohttp will read it.

        host = (URL(request.url).raw_host or "").rstrip(".")
        if not proxy.carries(host):
            return request._replace(proxy=None)
        if self._checked_until.get(host, 0) < time.monotonic():
            try:
                async with asyncio.timeout_at(deadline):
                    found = await asyncio.get_running_loop().getaddrinfo(host, None)
            except socket.gaierror:
                found = []  # On many company networks, only the proxy can look up public names.
            # The proxy may pick any of the addresses.
            if not all(self.policy.permits(str(info[4][0])) for info in found):
                raise _Blocked
            self._checked_until[host] = time.monotonic() + LOOKUP_SECONDS
        return request._replace(proxy=proxy)

    async def _send(self, request: _Request) -> "aiohttp.ClientResponse":
        session = self._sessions.get(request.proxy) or self._open(request.proxy)
        reply = await session.request(
            request.method,
            request.wire_url(),
            data=request.body,
            headers=request.wire_headers(),
            allow_redirects=False,
        )
        if request.proxy and reply.status == PROXY_LOGIN_REQUIRED:
            reply.close()
            raise _refused_by(request.proxy, reply.status, origin_of(request.url))
        return reply

    def _open(self, proxy: Proxy | None) -> "aiohttp.ClientSession":
        import aiohttp

        self._sessions[proxy] = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                keepalive_timeout=IDLE_SECONDS,
                # The operator named the proxy, so its address needs no permission.
                socket_factory=None if proxy else self._checked_socket,
                ssl=trusting(self.policy.ca_file) if self.policy.ca_file else True,
            ),
            proxy=proxy.url_with_login if proxy else None,
            # Cookies would carry state from one case to the next.
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            headers={"User-Agent": "evalplatform"},
        )
        return self._sessions[proxy]

    def _checked_socket(self, address_info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, address = address_info
        if not self.policy.permits(address[0]):
            raise _Blocked("address not permitted")
        return socket.socket(family, kind, protocol)


@lru_cache(maxsize=16)
def _codec(charset: str | None) -> str:
    """Python's name for a declared charset. Without one that it knows, text is UTF-8."""
    try:
        b" ".decode(charset or UTF_8, errors="replace")  # Refuses what is no text encoding.
        return codecs.lookup(charset or UTF_8).name
    except (LookupError, ValueError):
        return UTF_8


def _until(deadline: float | None) -> AbstractAsyncContextManager[object]:
    return nullcontext() if deadline is None else asyncio.timeout_at(deadline)


class _Explained:
    """Turns a fault within it into an `OutboundError`. A generator would slow every call."""

    def __init__(self, request: _Request, *, sent: bool) -> None:
        self._request, self._sent = request, sent

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, cause: BaseException | None, _trace: object) -> None:
        if cause is None:
            return
        import aiohttp

        if isinstance(cause, aiohttp.ClientError | OSError | ValueError):
            error = _explain(cause, self._request)
            error.sent = error.sent or self._sent
            # The cause's own text may hold the whole address, with its key.
            raise error from None


def _explain(cause: Exception, request: _Request) -> OutboundError:
    import aiohttp

    try:
        # Only the origin is named, since a webhook's path is its secret.
        origin, in_url = origin_of(request.url), split_url(request.url)[1]
    except ValueError:
        return OutboundError("The address is not a valid URL.", sent=False)
    way = f"{origin} through the proxy {request.proxy.url}" if request.proxy else origin
    match cause:
        case aiohttp.ClientConnectorCertificateError():
            found = cause.certificate_error
            why = str(getattr(found, "verify_message", found)).rstrip(".")
            advice = f"If a private authority signed it, name that one's file in {CA_VARIABLE}."
            message = (
                f"The certificate of {cause.host}:{cause.port} is not trusted: {why}. {advice}"
            )
            return OutboundError(message, sent=False, halts=True)
        case aiohttp.ClientHttpProxyError() if request.proxy:
            return _refused_by(request.proxy, cause.status, origin)
        case _Blocked() | aiohttp.ClientConnectorError(os_error=_Blocked()):
            advice = f"To allow it, add its network to {ALLOW_VARIABLE}."
            return OutboundError(f"{origin} is not a public address. {advice}", sent=False)
        case aiohttp.ClientConnectorError():
            reason = excerpt(str(cause.os_error), request.credentials)
            transient = not isinstance(cause, aiohttp.ClientSSLError)
            message = f"Could not connect to {way}: {reason}"
            return OutboundError(message, sent=False, transient=transient)
        case aiohttp.ConnectionTimeoutError():
            return OutboundError(f"Could not connect to {way} in time.", sent=False, transient=True)
        case TimeoutError():
            return OutboundError(f"{origin} did not answer in time.", sent=True, transient=True)
        case aiohttp.NonHttpUrlClientError() | ValueError():
            return OutboundError(f"The address or a header for {origin} is not valid.", sent=False)
    reason = cause.message if isinstance(cause, aiohttp.ClientResponseError) else str(cause)
    if request.proxy:
        reason = scrub(reason, [request.proxy.password, request.proxy.token])
    reason = excerpt(reason.replace(request.url, origin), request.credentials.merged(in_url))
    return OutboundError(f"The call to {origin} broke off: {reason}", sent=True, transient=True)


def _refused_by(proxy: Proxy, status: int, origin: str) -> OutboundError:
    if status == PROXY_LOGIN_REQUIRED:
        message = f"The proxy {proxy.url} wants another user name or password in {PROXY_VARIABLE}."
        return OutboundError(message, sent=False, halts=True)
    message = f"The proxy {proxy.url} would not connect to {origin} (HTTP {status})."
    return OutboundError(message, sent=False, transient=status >= 500 or status == 429)


def fetch(policy: NetworkPolicy, method: str, url: str, **options: Any) -> Response:
    """`Client.request` for code that is not asynchronous."""

    async def once() -> Response:
        async with Client(policy) as http:
            return await http.request(method, url, **options)

    return asyncio.run(once())
