"""Encrypts what must be stored but never shown."""

import base64
import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.conf import settings

from evalplatform_sdk.lib.errors import Refused

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet


def _cipher(old_keys: Sequence[str] = ()) -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    texts = [*settings.ENCRYPTION_KEYS, *old_keys]
    keys = (hashlib.sha256(f"secrets:{text}".encode()).digest() for text in texts)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(ciphertext: str) -> str:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher().decrypt(ciphertext).decode()
    except InvalidToken:
        raise Refused(
            "A stored key was encrypted with a key that this installation no longer has. "
            "Add the old one to EVALPLATFORM_ENCRYPTION_KEYS, or enter the stored key again."
        ) from None


def rotate(ciphertext: str, old_keys: Sequence[str] = ()) -> str | None:
    """The same text under the current key. None if neither our keys nor `old_keys` open it."""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(old_keys).rotate(ciphertext).decode()
    except InvalidToken:
        return None
