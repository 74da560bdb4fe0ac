from functools import cache
from uuid import UUID

from django.urls import get_script_prefix, reverse

ANY_ID = str(UUID(int=0))


def path_to(route: str, pk: UUID) -> str:
    """`reverse(route, args=[pk])`, which is slow for a link in every row of a list."""
    return _pattern(route, get_script_prefix()).replace(ANY_ID, str(pk))


@cache
def _pattern(route: str, prefix: str) -> str:
    return reverse(route, args=[ANY_ID])
