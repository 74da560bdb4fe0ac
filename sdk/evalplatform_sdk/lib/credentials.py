"""The secret part of an address, kept apart so that the rest can be shown and exported."""

import base64
import re
from typing import Annotated, Self
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from pydantic import AfterValidator, Field

from evalplatform_sdk.lib.values import Value

SECRET_PARAMETER = re.compile(
    r"key|token|secret|passw|auth|credential|signature|^(sig|code)$", re.I
)
HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def _http_url(url: str) -> str:
    url = url.strip()
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or CONTROL.search(url):
        raise ValueError("give a full address that starts with http:// or https://")
    try:
        origin_of(url)
    except ValueError:
        # The parser's own message quotes the "port", which may be a password with a slash in it.
        raise ValueError("the address's port must be a number up to 65535") from None
    return url


def _one_line(value: str) -> str:
    value = value.strip()
    if CONTROL.search(value):
        raise ValueError("a key or header cannot hold a line break or control character")
    return value


def _header_name(name: str) -> str:
    if not HEADER_NAME.fullmatch(name):
        raise ValueError("a header's name holds only letters, digits and hyphens")
    return name


HttpUrl = Annotated[str, Field(max_length=2000), AfterValidator(_http_url)]
OneLine = Annotated[str, AfterValidator(_one_line)]
Headers = dict[Annotated[str, AfterValidator(_header_name)], OneLine]


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return f"{parts.scheme}://{parts.hostname}:{port}"


class Credentials(Value):
    api_key: OneLine = Field(default="", repr=False)
    headers: Headers = Field(default_factory=dict, repr=False)
    query: dict[str, str] = Field(default_factory=dict, repr=False)

    def __bool__(self) -> bool:
        return bool(self.api_key or self.headers or self.query)

    def merged(self, other: "Credentials") -> Self:
        """These credentials, overridden by whatever the other ones set."""
        return type(self)(
            api_key=other.api_key or self.api_key,
            headers=self.headers | other.headers,
            query=self.query | other.query,
        )


def split_url(url: str) -> tuple[str, Credentials]:
    """Take the user name, password and key-like query parameters out of an address."""
    parts = urlsplit(url)
    user_info, _, host = parts.netloc.rpartition("@")
    pairs = parse_qsl(parts.query, keep_blank_values=True)
    query = {name: value for name, value in pairs if SECRET_PARAMETER.search(name)}
    headers = {}
    if user_info:
        login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    public = urlencode([pair for pair in pairs if pair[0] not in query]) if query else parts.query
    clean = parts._replace(netloc=host, query=public).geturl()
    return clean, Credentials(headers=headers, query=query)
