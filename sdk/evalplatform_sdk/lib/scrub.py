"""Takes keys out of text that another program wrote, before it is stored or shown."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote_plus

from evalplatform_sdk.lib.credentials import SECRET_PARAMETER, Credentials
from evalplatform_sdk.lib.storable import storable_text

# A shorter value, such as the header `X-Version: 2`, is no key and would match ordinary words.
SHORTEST_KEY = 4
SHORTEST_SURE_KEY = 12
EXCERPT_LENGTH = 500


def secret_values(credentials: Credentials) -> list[str]:
    headers = credentials.headers.values()
    without_scheme = [value.rpartition(" ")[2] for value in headers]
    return [credentials.api_key, *headers, *without_scheme, *credentials.query.values()]


def scrub(text: str, secrets: Iterable[str]) -> str:
    """Hide each secret, also where it is spelled as in a URL or a JSON string."""
    text = storable_text(text)
    for secret in sorted(map(storable_text, secrets), key=len, reverse=True):
        if len(secret) >= SHORTEST_KEY:
            text = re.sub("".join(map(_spellings, secret)), "[hidden]", text)
    return text


def _spellings(character: str) -> str:
    """Encoders differ in which characters they escape, so each may be in any of its forms."""
    if character.isascii() and character.isalnum():
        return character
    escaped = "\\/" if character == "/" else json.dumps(character)[1:-1]
    percent = "".join(f"%{byte:02X}" for byte in character.encode())
    forms = dict.fromkeys([escaped, percent, percent.lower(), quote_plus(character), character])
    return f"(?:{'|'.join(map(re.escape, forms))})"


def without_keys(text: str, credentials: Credentials) -> str:
    """An answer that will be scored. It loses only what is surely a key, not every header."""
    named = {k: v for k, v in credentials.headers.items() if SECRET_PARAMETER.search(k)}
    values = secret_values(credentials.model_copy(update={"headers": named}))
    return scrub(text, (value for value in values if len(value) >= SHORTEST_SURE_KEY))


def excerpt(text: str, credentials: Credentials) -> str:
    """The start of an error's text. It is cut after scrubbing, so that no half key is left."""
    clean = scrub(text, secret_values(credentials)).strip()
    return clean if len(clean) <= EXCERPT_LENGTH else f"{clean[:EXCERPT_LENGTH]}…"
