import click
from django.apps import apps

from evalplatform.operations.keys import generate_key, reencrypt
from evalplatform_sdk.lib.errors import Refused


@click.command()
@click.option(
    "--generate",
    is_flag=True,
    help="Embedded: first make a new key in the data folder. Stop `serve` before.",
)
def rotate_key(generate: bool) -> None:
    """Encrypt every stored key again, with the first of EVALPLATFORM_ENCRYPTION_KEYS.

    Without that variable, the secret key is used.
    """
    if generate:
        generate_key()
    outcome = reencrypt(apps.get_models())
    click.echo(f"Stored keys now encrypted with the current key: {outcome.rotated:,}.")
    if outcome.unreadable:
        raise Refused(
            f"Stored keys that no key here opens, left as they were: {outcome.unreadable:,}. "
            "Add their key to the end of EVALPLATFORM_ENCRYPTION_KEYS, and run this again."
        )
