"""The key of a project's keyed hashes, which must stay the same when the secret key changes."""

from contextlib import suppress

from django.utils.crypto import salted_hmac

from agents.models import Secret
from evalplatform.accounts.models import Project
from evalplatform_sdk.lib.credentials import Credentials
from evalplatform_sdk.lib.errors import Refused

SLOT = "fingerprints"


def fingerprint_key(project: Project) -> str:
    """It is a stored key, so a rotation and a restore carry it over."""
    secret, _ = Secret.objects.get_or_create(project=project, slot=SLOT, origin="")
    # Derived rather than random, so that callers who race for the first one agree.
    derived = salted_hmac(SLOT, str(project.pk), algorithm="sha256")
    # No one could enter this key again, so one that cannot be opened must not stop the work.
    with suppress(Refused):
        if stored := secret.reveal().api_key:
            return stored
        secret.store(Credentials(api_key=derived.hexdigest()))
    return derived.hexdigest()
