"""Serves with waitress, which runs on every system and needs no second process."""

import logging
import socket
import time
from typing import Any

from django.conf import settings
from waitress import wasyncore
from waitress.server import create_server

from evalplatform.cli.signals import POLL_SECONDS, stop_on_signals
from evalplatform.lib import dispatch
from evalplatform.lib.periodic import start_periodic_tasks
from evalplatform.wsgi import application
from evalplatform_sdk.lib.limits import LIMITS


def serve(listener: socket.socket) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    sockets: dict[int, Any] = {}
    server: Any = create_server(
        application,
        map=sockets,
        sockets=[listener],
        threads=settings.WEB_THREADS,
        connection_limit=1000,
        # Above our own limit, so that the refusal is ours and names it.
        max_request_body_size=2 * LIMITS.max_upload_bytes + 2**30,
        clear_untrusted_proxy_headers=False,
    )

    def turn() -> None:
        wasyncore.loop(timeout=POLL_SECONDS, use_poll=True, map=sockets, count=1)

    stop_on_signals()
    start_periodic_tasks()
    # Our own loop, since waitress's drops the requests in flight when it stops.
    while not dispatch.stopping.is_set():
        turn()
    deadline = dispatch.stop_deadline()
    server.del_channel()
    listener.close()
    while _is_answering(server) and time.monotonic() < deadline:
        turn()
    dispatch.join_threads(deadline)


def _is_answering(server: Any) -> bool:
    channels = server.active_channels.values()
    return any(each.request or each.requests or each.total_outbufs_len for each in channels)
