"""Makes `icontains` and its kin ignore case in every script. SQLite's LIKE knows only A to Z."""

from typing import Any

from django.db.backends.signals import connection_created
from django.db.models import Field, lookups


class Casefolded(lookups.BuiltinLookup):
    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        # LIKE alone is several times faster, and enough for ASCII.
        if not isinstance(self.rhs, str) or self.rhs.isascii():
            return self.as_sql(compiler, connection)
        column, column_params = self.process_lhs(compiler, connection)
        pattern, params = self.process_rhs(compiler, connection)
        like = self.get_rhs_op(connection, f"casefold({pattern})")
        return f"casefold({column}) {like}", [*column_params, *params]


class IExact(Casefolded, lookups.IExact):
    pass


class IContains(Casefolded, lookups.IContains):
    pass


class IStartsWith(Casefolded, lookups.IStartsWith):
    pass


class IEndsWith(Casefolded, lookups.IEndsWith):
    pass


def register() -> None:
    """Replaces Django's own lookups, so that every interface gets them, the admin included."""
    for lookup in (IExact, IContains, IStartsWith, IEndsWith):
        Field.register_lookup(lookup)
    connection_created.connect(_add_casefold)


def _add_casefold(connection: Any, **_: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("casefold", 1, _casefold, deterministic=True)


def _casefold(value: object) -> object:
    return value.casefold() if isinstance(value, str) else value
