"""Serves the console and the APIs."""

import os
import socket

import click
from django.conf import settings
from django.utils.module_loading import import_string

from evalplatform.accounts.services.projects import ensure_owner
from evalplatform.accounts.services.sign_in_links import create_link
from evalplatform_sdk.lib.errors import Refused

ANY_ADDRESS = ("0.0.0.0", "::")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 picks a free one.",
)
@click.option("--demo", is_flag=True, help="First fill a demo project and run its evals.")
def serve(host: str, port: int, demo: bool) -> None:
    """Serve the console and the APIs."""
    if demo and not settings.EMBEDDED:
        raise Refused("The demo runs embedded. Unset DATABASE_URL to try it.")
    listener = _listen(host, port)
    _adopt_address(host, listener.getsockname()[1])
    if not settings.EMBEDDED:
        from evalplatform.cli.servers import processes

        click.echo(f"Serving at {settings.BASE_URL}")
        processes.serve(listener)
        return
    from evalplatform.cli.servers import threads

    owner, _ = ensure_owner()
    opening = f"?project={import_string('evals.demo.fill_demo')(owner).pk}" if demo else ""
    click.echo(f"Serving at {settings.BASE_URL}")
    click.echo(f"Sign in, once, with this link: {settings.BASE_URL}{create_link(owner)}{opening}")
    threads.serve(listener)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise Refused(f"Cannot listen on {host}:{port}: {cause}. Try another --port.") from None


def _adopt_address(host: str, port: int) -> None:
    """Without a public address, links lead to the one that we listen on."""
    if os.environ.get("EVALPLATFORM_BASE_URL"):
        return
    name = "127.0.0.1" if host in ANY_ADDRESS else f"[{host}]" if ":" in host else host
    settings.BASE_URL = f"http://{name}:{port}"
    settings.ALLOWED_HOSTS.append(name)
