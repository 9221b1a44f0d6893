"""Telling which collective a run measured."""

import re

# A name that contains another comes before it.
_NAMES = (
    "all_reduce_bias",
    "all_reduce",
    "all_gather",
    "reduce_scatter",
    "alltoallv",
    "alltoall",
    "sendrecv",
    "broadcast",
    "hypercube",
    "gather",
    "scatter",
    "reduce",
)
_COMMAND = re.compile(rf"({'|'.join(_NAMES)})_perf")


def collective_in_command(line: str) -> str:
    """Name the collective of the program that a line runs, if it runs one."""
    # The program comes before the log that its output is sent to.
    match = _COMMAND.search(line) if "_perf" in line else None
    return match[1] if match else ""


def collective_in_path(path: str) -> str:
    """Name the collective in a file's name, or else in that of its nearest folder."""
    for part in reversed(path.lower().split("/")):
        letters = re.sub(r"[-_ ]", "", part).replace("all2all", "alltoall")
        for name in _NAMES:
            if name.replace("_", "") in letters:
                return name
    return ""


def collective_named(text: str) -> str:
    """Spell a user's name for a collective as the programs do, so that it stays one series."""
    text = text.removesuffix("_perf")
    letters = re.sub(r"[-_ ]", "", text.lower())
    return next((name for name in _NAMES if name.replace("_", "") == letters), text)


def bus_factor(collective: str, ranks: int) -> float | None:
    """Return busbw / algbw, where it is known."""
    if collective == "all_reduce":
        return 2 * (ranks - 1) / ranks
    if collective in ("all_gather", "reduce_scatter", "alltoall", "gather", "scatter"):
        return (ranks - 1) / ranks
    return 1.0 if collective in ("broadcast", "reduce", "sendrecv", "hypercube") else None
