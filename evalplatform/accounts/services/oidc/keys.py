"""Each issuer's public keys, cached in this process and read again when it rotates them."""

import json
import logging
import math
import threading
import time
from functools import cache

import jwt

from evalplatform.accounts.services.oidc.transport import read_json
from evalplatform.settings.issuers import Issuer
from evalplatform_sdk.lib.errors import IssuerUnavailable
from evalplatform_sdk.lib.outbound import OutboundError
from evalplatform_sdk.lib.values import Json

logger = logging.getLogger(__name__)

# A withdrawn key stops working after this long.
FRESH_SECONDS = 300
# While the issuer is down, its last keys serve for this long.
STALE_SECONDS = 3600
# Made-up key ids must not turn into a flood of calls to the issuer.
RETRY_SECONDS = 5


class KeyRing:
    def __init__(self, issuer: Issuer) -> None:
        self.issuer = issuer
        self._keys: list[Json] = []
        self._read_at = self._missed_at = -math.inf
        self._lock = threading.Lock()

    def keys_for(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        """The keys that may have signed a token with this header."""
        if self._age() > FRESH_SECONDS or not self._matching(key_id):
            self._refresh(key_id)
        if self._age() > STALE_SECONDS:
            raise IssuerUnavailable(
                "The issuer's keys could not be read. The server's log says why."
            )
        keys = []
        for key in self._matching(key_id):
            if key.get("alg", algorithm) == algorithm:
                try:
                    keys.append(jwt.PyJWK(key, algorithm))
                except jwt.PyJWTError:
                    continue  # A key of another type.
        return keys

    def _age(self) -> float:
        return time.monotonic() - self._read_at

    def _matching(self, key_id: str | None) -> list[Json]:
        return [key for key in self._keys if key_id in (None, key.get("kid"))]

    def _refresh(self, key_id: str | None) -> None:
        with self._lock:
            done_meanwhile = self._age() <= FRESH_SECONDS and self._matching(key_id)
            if done_meanwhile or time.monotonic() - self._missed_at < RETRY_SECONDS:
                return
            try:
                self._keys, self._read_at = self._read(), time.monotonic()
            except (OutboundError, OSError, ValueError, LookupError, TypeError) as error:
                logger.warning("Could not read the keys of %s: %r", self.issuer.issuer, error)
            if self._age() > FRESH_SECONDS or not self._matching(key_id):
                self._missed_at = time.monotonic()

    def _read(self) -> list[Json]:
        if self.issuer.jwks_file:
            key_set = json.loads(self.issuer.jwks_file.read_bytes())
        else:
            url = self.issuer.jwks_url or read_json(self.issuer.discovery_url)["jwks_uri"]
            key_set = read_json(url)
        # Kratos's own key file holds private keys, of which only the public half can verify.
        private = ("d", "p", "q", "dp", "dq", "qi")
        keys = [{k: v for k, v in dict(key).items() if k not in private} for key in key_set["keys"]]
        return [key for key in keys if key.get("use", "sig") == "sig"]


@cache
def key_ring(issuer: Issuer) -> KeyRing:
    return KeyRing(issuer)
