"""Keeps the keys in webhook functions' configs out of eval runs, cases and plans."""

from typing import Any

from django.utils.crypto import salted_hmac

from agents.services.fingerprints import fingerprint_key
from agents.services.secrets import seal
from evalplatform.accounts.models import Project
from evalplatform_sdk.lib.credentials import HttpUrl, split_url
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Json, digest
from evalplatform_sdk.runtime.specs import Addressed
from evalplatform_sdk.scoring.cases import Case, FunctionSpec
from evalplatform_sdk.scoring.options import RunOptions

ADDRESS_KEYS = ("url", "headers", "secret_id")


class _Address(Addressed):
    url: HttpUrl


def seal_entry(project: Project, entry: Any) -> Any:
    """An entry of a list of functions, as a client wrote it, with nothing secret in it."""
    spec = FunctionSpec.from_client(entry)
    sealed = _seal_spec(project, spec)
    return entry if sealed == spec else entry | {"config": sealed.config}


def seal_case(project: Project, case: Case) -> Case:
    if not case.functions:
        return case
    return case.model_copy(update={"functions": [_seal_spec(project, f) for f in case.functions]})


def seal_options(project: Project, options: RunOptions) -> RunOptions:
    refuse_shared_keys(options.config)
    functions = [_seal_spec(project, spec) for spec in options.functions]
    return options.model_copy(update={"functions": functions})


def refuse_shared_keys(config: Json) -> None:
    url = config.get("url")
    try:
        key_in_url = isinstance(url, str) and split_url(url)[1]
    except ValueError:
        key_in_url = False
    if key_in_url or config.get("headers") or config.get("secret_id"):
        raise Invalid(
            "config: put a webhook's headers, or an address that holds a key, in that function's "
            "own config, where they are stored encrypted.",
            field="config",
        )


def _seal_spec(project: Project, spec: FunctionSpec) -> FunctionSpec:
    given = {key: spec.config[key] for key in ADDRESS_KEYS if key in spec.config}
    if spec.id != "webhook" or not given:
        return spec
    address = _Address.parse(given)
    sealed = seal(project, f"webhook/{_name(project, address)}", address)
    rest = {key: value for key, value in spec.config.items() if key not in ADDRESS_KEYS}
    return spec.model_copy(update={"config": rest | sealed.dump()})


def _name(project: Project, address: _Address) -> str:
    """By its content, so that saving the same config again changes nothing."""
    if not (address.headers or split_url(address.url)[1]):
        return ""
    content = digest([address.url, address.headers])
    return salted_hmac("webhook", content, fingerprint_key(project), algorithm="sha256").hexdigest()
