"""A plugin that misbehaves as its file says, installed for real servers through PYTHONPATH."""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

from stepwatch.sdk import Measurement, Plugin, Report


def parse(upload):
    deed, _, flag = upload.files[0].text().strip().partition(" ")
    if deed == "wait":
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        Path(flag + ".new").write_text(str(os.getpid()))
        Path(flag + ".new").rename(flag)
        deadline = time.monotonic() + 120
        while Path(flag).exists() and time.monotonic() < deadline:
            time.sleep(0.02)
    elif deed == "crash":
        ctypes.string_at(0)
    elif deed == "exit":
        sys.exit(3)
    elif deed == "eat":
        bytearray(2**30)
    elif deed == "raise":
        raise KeyError("a bug")
    return Report(measurements=[Measurement(metric="done", value=1)])


plugin = Plugin(
    format="unruly",
    recognise=lambda files: [file for file in files if file.suffix == ".deed"],
    parse=parse,
)


def install(folder):
    """Return the variables of a server that has the plugin, and `folder/tmp` for its scratch."""
    package = folder / "site" / "unruly-1.dist-info"
    package.mkdir(parents=True)
    (folder / "tmp").mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: unruly\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[stepwatch.plugins]\nunruly = {__name__}:plugin\n")
    paths = (package.parent, Path(__file__).parents[2])
    return {"PYTHONPATH": os.pathsep.join(map(str, paths)), "TMPDIR": folder / "tmp"}
