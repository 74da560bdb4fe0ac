"""Gets Django and the database ready for a command."""

import os
import sys
import zlib
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import django
from django.apps import apps
from django.conf import settings
from django.db import connection

from evalplatform_sdk.lib.errors import Refused


class OwnAppsFinder(MetaPathFinder):
    """Finds our apps beside this package, though PYTHONPATH may lead to a user's of the same name.

    The variable itself is left alone, since a `command` agent inherits it.
    """

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name not in ("agents", "evals"):
            return None
        return PathFinder.find_spec(name, [str(Path(__file__).parents[2])])


def start_django(command: str, *, remote: bool = False) -> None:
    """A `remote` command works on a server, and needs no database here."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "evalplatform.settings"
    sys.meta_path.insert(0, OwnAppsFinder())
    django.setup()
    if settings.EMBEDDED and not remote:
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        # These two take the tables as they find them, so that a backup can precede an upgrade.
        if command not in ("backup", "restore"):
            migrate_embedded()
    elif command in ("serve", "worker", "rotate-key"):
        require_migrated()


def migrate_embedded() -> None:
    """Loading migrations is slow, so the database remembers the last set of them that it saw."""
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    stamp = _migrations_stamp()
    if Path(connection.settings_dict["NAME"]).exists() and _stored_stamp() == stamp:
        return
    from django.core.management import call_command
    from filelock import FileLock

    with FileLock(settings.DATA_DIR / "setup.lock"):
        if _stored_stamp() != stamp:
            if connection.introspection.table_names():
                call_command("migrate", verbosity=0, skip_checks=True)
            else:
                _create_schema()
            with connection.cursor() as cursor:
                cursor.execute(f"PRAGMA user_version = {stamp:d}")


def _create_schema() -> None:
    """Make an empty database's tables from the models, in a fifth of the migrations' time.

    No migration runs, so none may add rows, triggers or views to an empty database. A test holds
    the two ways to the same result.
    """
    from django.contrib.auth.management import create_permissions
    from django.db.migrations.recorder import MigrationRecorder

    applied = MigrationRecorder.Migration
    with connection.schema_editor() as editor:
        editor.create_model(applied)
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        applied.objects.bulk_create(applied(app=app, name=name) for app, name in _migrations())
    for config in apps.get_app_configs():
        create_permissions(config, verbosity=0)


def _migrations() -> list[tuple[str, str]]:
    return sorted(
        (config.label, path.stem)
        for config in apps.get_app_configs()
        for path in Path(config.path, "migrations").glob("0*.py")
    )


def _migrations_stamp() -> int:
    return zlib.crc32(repr(_migrations()).encode()) >> 1


def _stored_stamp() -> int:
    with connection.cursor() as cursor:
        return int(cursor.execute("PRAGMA user_version").fetchone()[0])


def require_migrated() -> None:
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Refused("The database is older than this version. Run: evalplatform migrate")
