"""Calls the functions that the LISTENERS setting names. Each is imported when first needed."""

from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string


def notify(event: str, *args: object) -> list[Any]:
    """Returns what each listener returned."""
    return [import_string(path)(*args) for path in settings.LISTENERS[event]]
