"""The shape of EVALPLATFORM_OIDC_ISSUERS."""

from pathlib import Path
from typing import Literal, Self

from django.core.exceptions import ImproperlyConfigured
from pydantic import Field, SecretStr, TypeAdapter, ValidationError, model_validator

from evalplatform_sdk.lib.values import Value, digest, first_fault

# Public-key algorithms only: with a shared secret, whoever can check a token can forge one.
Algorithm = Literal[
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"
]


class Issuer(Value):
    issuer: str = Field(min_length=1, max_length=255)
    name: str = "single sign-on"
    audience: str = ""
    allow_empty_audience: bool = False
    algorithms: tuple[Algorithm, ...] = Field(default=("RS256", "ES256"), min_length=1)
    jwks_url: str = ""
    jwks_file: Path | None = None
    # With these, people can sign in through the issuer.
    client_id: str = ""
    client_secret: SecretStr = SecretStr("")

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.jwks_url and self.jwks_file:
            raise ValueError("Give jwks_url or jwks_file, not both.")
        if not (self.audience or self.allow_empty_audience or self.client_id):
            raise ValueError("Give audience or allow_empty_audience for the APIs, or client_id.")
        return self

    @property
    def key(self) -> str:
        """Names the issuer in a form."""
        return digest(self.issuer)[:12]

    @property
    def discovery_url(self) -> str:
        return f"{self.issuer.rstrip('/')}/.well-known/openid-configuration"


def parse_issuers(text: str) -> dict[str, Issuer]:
    try:
        listed = TypeAdapter(list[Issuer]).validate_json(text)
    except ValidationError as error:
        raise ImproperlyConfigured(f"EVALPLATFORM_OIDC_ISSUERS: {first_fault(error)}") from None
    issuers = {issuer.issuer: issuer for issuer in listed}
    if len(issuers) < len(listed):
        raise ImproperlyConfigured("EVALPLATFORM_OIDC_ISSUERS names one issuer twice.")
    return issuers
