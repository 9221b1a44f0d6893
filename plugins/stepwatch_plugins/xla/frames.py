"""Python stacks as torch_xla prints them, and the user's line in them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stepwatch.sdk import shorten

MAX_NAME_CHARS = 200
MAX_FRAMES = 200
_FRAMEWORK = ("/torch/", "/torch_xla/")
_PACKAGES = ("site-packages/", "dist-packages/")


class Frame(NamedTuple):
    function: str
    path: str
    line: int


class Site(NamedTuple):
    """The user's line. Its `name` leaves the number out, so that an edit starts no new series."""

    name: str
    line: int | None
    place: str


UNKNOWN_SITE = Site("unknown", None, "")


def parse_frame(text: str) -> Frame | None:
    """Read `function (path:line)`."""
    function, _, rest = text.strip().partition(" (")
    path, _, number = rest.removesuffix(")").rpartition(":")
    if not (rest.endswith(")") and path and number.isdecimal() and len(number) < 10):
        return None
    return Frame(shorten(function, MAX_NAME_CHARS), path[-1000:], int(number))


def file_name(path: str) -> str:
    return shorten(path.rpartition("/")[2], MAX_NAME_CHARS)


def site_of(frames: Sequence[Frame]) -> Site:
    """Pick the innermost frame of the user's code, else of a package other than torch."""
    outside = [
        frame
        for frame in frames
        if not frame.path.startswith("<") and not _is_under(frame, _FRAMEWORK)
    ]
    own = [frame for frame in outside if not _is_under(frame, (*_PACKAGES, "/lib/python3"))]
    candidates = own or [frame for frame in outside if _is_under(frame, _PACKAGES)]
    if not candidates:
        return UNKNOWN_SITE
    function, path, line = candidates[0]
    return Site(f"{file_name(path)}:{function}", line, f"{file_name(path)}:{line}")


def _is_under(frame: Frame, folders: Iterable[str]) -> bool:
    return any(folder in frame.path for folder in folders)


def stack_text(frames: Iterable[Frame]) -> str:
    return "\n".join(f"{function} ({path}:{line})" for function, path, line in frames)


def at_line(place: str) -> str:
    """As `at`, for a figure that is of one line only and must not pass for the job's total."""
    return at(place or "an unknown line")


def at(place: str) -> str:
    """Write ` at train.py:65`, or nothing for an unknown place."""
    return f" at {place}" if place else ""
