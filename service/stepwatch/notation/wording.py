"""Words that pages, messages and the written report share."""

import re

from stepwatch.notation.names import UNSPECIFIED_HARDWARE
from stepwatch.sdk import shorten
from stepwatch.sdk.units import SIZE_STEPS

MISSING = "–"
# In the order of what a reader wants to see first.
VERDICTS = {
    "regression": "worse",
    "improvement": "better",
    "changed": "changed",
    "inconclusive": "inconclusive",
    "unchanged": "unchanged",
}
_WHOLE_PARAM = re.compile(r"(?<![^\s(])(\w+)=([0-9]+)(?![^\s,)])", re.ASCII)
_MOST_HARDWARE_NAMED = 3


def direction(better: str) -> str:
    return "neither way is better" if better == "neither" else f"{better} is better"


def short_commit(name: str) -> str:
    """Cut a hash to seven digits. A tag or a version stays whole."""
    return name[:7] if len(name) >= 12 and not name.strip("0123456789abcdefABCDEF") else name


def param_label(name: str, text: str) -> str:
    """A param's value, with a count of bytes as `8 GiB`. It names a series, so is never rounded."""
    if name.rpartition("_")[2] != "bytes" or not re.fullmatch(r"[1-9][0-9]{0,18}", text):
        return text
    count = int(text)
    size, unit = max(each for each in SIZE_STEPS if count % each[0] == 0)
    return f"{count // size:,} {unit}"


def with_sizes(text: str) -> str:
    """Write each `max_bytes=8589934592` in a label or a list of params as `max_bytes=8 GiB`."""
    return _WHOLE_PARAM.sub(lambda found: f"{found[1]}={param_label(*found.groups())}", text)


def on_hardware(*names: str) -> str:
    """` on h100, a100`, to follow other words. Nothing where no hardware was named."""
    return "" if set(names) == {UNSPECIFIED_HARDWARE} else f" on {hardware_names(*names)}"


def hardware_names(*names: str) -> str:
    """`h100, a100`, and no more than a few."""
    distinct = list(dict.fromkeys(names))
    shown = [
        "unnamed hardware" if name == UNSPECIFIED_HARDWARE else shorten(name, 40)
        for name in distinct[:_MOST_HARDWARE_NAMED]
    ]
    return f"{', '.join(shown)}{' and others' if distinct[_MOST_HARDWARE_NAMED:] else ''}"
