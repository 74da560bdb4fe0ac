"""`evalplatform backup` and `evalplatform restore`."""

from pathlib import Path

import click
from django.conf import settings
from django.utils import timezone

from evalplatform.lib.key_file import read_keys
from evalplatform.operations.backups.creating import create_backup
from evalplatform.operations.backups.restoring import restore_backup
from evalplatform_sdk.lib.errors import Invalid

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
def backup(path: Path) -> None:
    """Write all data to the new file PATH, or to a file named by the time in the folder PATH.

    It is safe while servers and workers run. The file's name is printed alone on standard output.
    """
    if path.is_dir():
        path /= f"evalplatform-{timezone.now():%Y%m%dT%H%M%SZ}.zip"
    manifest = create_backup(path)
    key = settings.KEY_FILE if settings.EMBEDDED else "the secret key"
    click.echo(
        f"Saved {manifest.rows:,} rows. Stored keys stay encrypted: keep a copy of {key} too.",
        err=True,
    )
    click.echo(path)


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option(
    "--key-file",
    type=EXISTING_FILE,
    help="The keys of the installation that made the backup, one a line, if they differ from ours.",
)
@click.option("--drop-keys", is_flag=True, help="Leave out the stored keys that no key opens.")
def restore(file: Path, key_file: Path | None, drop_keys: bool) -> None:
    """Fill an empty installation, embedded or on PostgreSQL, from a backup of either kind."""
    try:
        old_keys = read_keys(key_file) if key_file else []
    except UnicodeDecodeError:
        raise Invalid(f"{key_file} is not text, so it holds no key.") from None
    restored = restore_backup(file, old_keys=old_keys, drop_keys=drop_keys)
    manifest = restored.manifest
    click.echo(f"Restored {manifest.rows:,} rows, as of {manifest.created_at:%Y-%m-%d %H:%M} UTC.")
    for note in restored.notes:
        click.echo(note)
