"""The tables as a set of migrations left them, which need not be as today's models have them."""

from collections.abc import Collection

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from evalplatform_sdk.lib.errors import Refused

Migration = tuple[str, str]
Tables = dict[str, type[Model]]

# A session's key signs its holder in, so no backup has one.
LEFT_OUT = {"django_session"}


class Schema:
    def __init__(self) -> None:
        self._executor = MigrationExecutor(connection)
        self._loader = self._executor.loader
        self.applied: set[Migration] = set(self._loader.applied_migrations)

    def tables(self, migrations: Collection[Migration]) -> Tables:
        replaced = {old for new in self._loader.replacements.values() for old in new.replaces}
        if unknown := set(migrations) - self._loader.disk_migrations.keys() - replaced:
            raise Refused(
                f"A newer version wrote this data: it has the migration {'.'.join(min(unknown))}. "
                "Upgrade first."
            )
        state = self._loader.graph.make_state(self._last_of(migrations), real_apps=set())
        models = state.apps.get_models(include_auto_created=True)
        return {
            model._meta.db_table: model
            for model in models
            if model._meta.can_migrate(connection) and model._meta.db_table not in LEFT_OUT
        }

    def advance_to(self, migrations: Collection[Migration]) -> None:
        if self.applied - set(migrations):
            raise Refused(
                "This backup is older than the tables here. Restore it into a database that has no "
                "tables, or a new data folder, and it is then brought up to date."
            )
        self._executor.migrate(self._last_of(migrations))

    def _last_of(self, migrations: Collection[Migration]) -> list[Migration]:
        nodes = self._loader.graph.node_map
        known = nodes.keys() & set(migrations)
        return sorted(known - {parent.key for key in known for parent in nodes[key].parents})
