"""Moves stored keys to the current encryption key."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Model
from filelock import FileLock

from evalplatform.lib.encryption import rotate
from evalplatform.lib.fields import CiphertextField
from evalplatform.lib.key_file import add_key, read_keys
from evalplatform_sdk.lib.errors import Refused


@dataclass
class Outcome:
    rotated: int = 0
    unreadable: int = 0


def encrypted_in(model: type[Model]) -> list[str]:
    return [field.name for field in model._meta.fields if isinstance(field, CiphertextField)]


def reencrypt(
    models: Iterable[type[Model]], *, old_keys: Sequence[str] = (), drop_unreadable: bool = False
) -> Outcome:
    """Safe to break off and to repeat, and while servers run."""
    outcome = Outcome()
    for model in models:
        for field in encrypted_in(model):
            stored = model._base_manager.exclude(**{field: ""})
            for pk, ciphertext in stored.values_list("pk", field):
                rotated = rotate(ciphertext, old_keys)
                outcome.rotated += rotated is not None
                outcome.unreadable += rotated is None
                if rotated or drop_unreadable:
                    # A key that someone entered meanwhile is not overwritten.
                    stored.filter(pk=pk, **{field: ciphertext}).update(**{field: rotated or ""})
    return outcome


def generate_key() -> None:
    """Put a new key first in the key file. The old ones stay, since older backups need them."""
    path = settings.KEY_FILE
    generated = read_keys(path) if settings.EMBEDDED and path.exists() else []
    if settings.ENCRYPTION_KEYS[0] not in generated:
        raise Refused(
            "The key comes from the environment here. Put a new one first in "
            "EVALPLATFORM_ENCRYPTION_KEYS, and leave out --generate."
        )
    with FileLock(settings.DATA_DIR / "setup.lock"):
        settings.ENCRYPTION_KEYS.insert(0, add_key(path))
