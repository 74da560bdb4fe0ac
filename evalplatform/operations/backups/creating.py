"""Writes a backup while the installation runs."""

from pathlib import Path

from django.utils import timezone

from evalplatform.operations.backups import archive, rows
from evalplatform.operations.backups.schema import Schema
from evalplatform_sdk.lib.errors import Refused


def create_backup(path: Path) -> archive.Manifest:
    if path.exists():
        raise Refused(f"{path} exists, and a backup replaces nothing. Choose another name.")
    if not path.parent.is_dir():
        raise Refused(f"There is no folder {path.parent}.")
    with rows.snapshot():
        schema = Schema()
        if not schema.applied:
            raise Refused(
                "There is nothing to back up. Check DATABASE_URL or EVALPLATFORM_DATA_DIR."
            )
        manifest = archive.Manifest(
            format=archive.FORMAT,
            created_at=timezone.now(),
            migrations=sorted(schema.applied),
            tables={},
        )
        with archive.create(path) as file:
            for name, model in schema.tables(schema.applied).items():
                count = archive.write_table(file, name, rows.read(model))
                manifest.tables[name] = archive.Table(columns=[*rows.fields_of(model)], rows=count)
            archive.write_manifest(file, manifest)
    return manifest
