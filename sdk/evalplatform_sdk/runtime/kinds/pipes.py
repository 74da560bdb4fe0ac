"""What the system can tell about a child process's pipes. Only Linux answers."""

import os
import re
import sys
from pathlib import Path
from typing import IO


def reads_blocking(process_id: int) -> bool:
    """Whether it stops to wait for its input. An event loop, such as Node's, reads all the time."""
    try:
        status = Path(f"/proc/{process_id}/fdinfo/0").read_text()
    except OSError:
        return False
    flags = re.search(r"flags:\s*(\d+)", status)
    return flags is not None and not int(flags[1], 8) & os.O_NONBLOCK


def has_unread(pipe: IO[bytes]) -> bool:
    import fcntl
    import termios

    if pipe.closed:
        return False
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder) > 0
