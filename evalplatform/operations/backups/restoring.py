"""Fills an empty installation from a backup: all of it, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction

from evalplatform.lib.listeners import notify
from evalplatform.operations import keys
from evalplatform.operations.backups import archive, rows
from evalplatform.operations.backups.schema import Schema, Tables
from evalplatform_sdk.lib.errors import Invalid, Refused

# Migrating fills these by itself. The backup's replace them, since its rows refer to their ids.
SELF_FILLED = ("auth_permission", "django_content_type")


@dataclass(frozen=True)
class Restored:
    manifest: archive.Manifest
    notes: list[str]


def restore_backup(path: Path, *, old_keys: Sequence[str], drop_keys: bool) -> Restored:
    with archive.read(path) as (file, manifest):
        schema = Schema()
        tables = schema.tables(manifest.migrations)
        _check_shape(manifest, tables)
        if schema.applied:
            _refuse_data(schema.tables(schema.applied))
        schema.advance_to(manifest.migrations)
        try:
            with connection.constraint_checks_disabled(), transaction.atomic():
                dropped = _fill(file, manifest, tables, old_keys, drop_keys)
        except (DataError, IntegrityError) as error:
            raise Invalid(f"The database refused a row, so nothing was restored: {error}") from None
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")  # Or the first queries are planned for empty tables.
    notes = [note for note in notify("backup_restored") if note]
    if dropped:
        notes.append(f"Stored keys left out, to be entered again: {dropped:,}.")
    return Restored(manifest, notes)


def _check_shape(manifest: archive.Manifest, tables: Tables) -> None:
    expected = {name: set(rows.fields_of(model)) for name, model in tables.items()}
    if expected != {name: set(table.columns) for name, table in manifest.tables.items()}:
        raise Invalid("This backup's tables are not those that its migrations make.")


def _refuse_data(tables: Tables) -> None:
    if any(tables[name]._base_manager.exists() for name in tables.keys() - SELF_FILLED):
        raise Refused(
            "This installation has data, and a restore replaces nothing. Point DATABASE_URL at a "
            "new database, or EVALPLATFORM_DATA_DIR at a new folder."
        )


def _fill(
    file: ZipFile,
    manifest: archive.Manifest,
    tables: Tables,
    old_keys: Sequence[str],
    drop_keys: bool,
) -> int:
    """Returns how many stored keys were dropped."""
    dropped = 0
    with connection.cursor() as cursor:
        for name in SELF_FILLED:
            cursor.execute(f"DELETE FROM {name}")
        # Stored keys come first, so that a missing key is known before the long part.
        for name, model in sorted(tables.items(), key=lambda item: not keys.encrypted_in(item[1])):
            table = manifest.tables[name]
            rows.write(model, table.columns, archive.read_table(file, name, table))
            outcome = keys.reencrypt([model], old_keys=old_keys, drop_unreadable=drop_keys)
            if outcome.unreadable and not drop_keys:
                raise Refused(
                    "The backup's stored keys were encrypted with a key that this installation "
                    "lacks, so nothing was restored. Give --key-file with that key (embedded, it "
                    "is secret_key in the data folder), or --drop-keys to go on without them."
                )
            dropped += outcome.unreadable
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
    connection.check_constraints()
    return dropped
