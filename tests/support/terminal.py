"""A command on a real terminal."""

import os
import pty
import subprocess
from contextlib import suppress

from tests.support.server import STEPWATCH


def on_terminal(*arguments, typed=""):
    """Run a command in this environment. Return its exit code and all that it showed."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*STEPWATCH, *map(str, arguments)],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
    )
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            shown += chunk
    os.close(ours)
    return process.wait(60), shown.decode()
