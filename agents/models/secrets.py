from django.db import models

from evalplatform.accounts.models import ProjectRecord, RoleName, ScopedQuerySet
from evalplatform.lib.encryption import decrypt, encrypt
from evalplatform.lib.fields import CiphertextField, TextField
from evalplatform_sdk.lib.credentials import Credentials
from evalplatform_sdk.lib.errors import Refused


class SecretQuerySet(ScopedQuerySet["Secret"]):
    read_role = write_role = RoleName.ADMIN


class Secret(ProjectRecord):
    """A key and headers, encrypted, for one origin. Specs name it, and calls read it."""

    # What it was entered for, as "agent:ID/tool:NAME". An agent's slot has a row for each key that
    # its revisions were given. Any other slot has one, which a new key replaces.
    slot = TextField()
    origin = TextField()
    ciphertext = CiphertextField(blank=True, editable=False)

    objects = SecretQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "slot", "origin"],
                condition=~models.Q(slot__startswith="agent:"),
                name="secret_slot_once",
            )
        ]

    def __str__(self) -> str:
        return f"Credentials for {self.origin}"

    def reveal(self) -> Credentials:
        if not self.ciphertext:
            return Credentials()
        return Credentials.model_validate_json(decrypt(self.ciphertext))

    def holds(self, credentials: Credentials) -> bool:
        """False if no key opens it, so that entering the credentials again mends that."""
        try:
            return self.reveal() == credentials
        except Refused:
            return False

    def store(self, credentials: Credentials) -> None:
        self.ciphertext = encrypt(credentials.model_dump_json()) if credentials else ""
        self.save()
