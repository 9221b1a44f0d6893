"""The times, sizes and plain numbers of a metrics report."""

import re
from typing import NamedTuple

UNITS = {"time": "us", "bytes": "bytes", "value": "count"}
_TIME = re.compile(
    r"(?:(\d{1,6})d)?(?:(\d{1,3})h)?(?:(\d{1,3})m(?!s))?(?:(\d{1,3})s)?(?:(\d{1,4})ms)?"
    r"(\d{1,4}(?:\.\d{1,9})?)us"
)
_FIELD_SIZES_US = (86_400e6, 3_600e6, 60e6, 1e6, 1e3)
_NUMBER = re.compile(r"(-?\d{1,20}(?:\.\d{1,9})?)([KMGTP]?B)?")
_SIZE_UNITS = ("B", "KB", "MB", "GB", "TB", "PB")


class Value(NamedTuple):
    """`kind` is a key of `UNITS`."""

    kind: str
    number: float


def parse_value(text: str) -> Value | None:
    """Read a value; None for one that is cut off or not a number."""
    if time := _TIME.fullmatch(text):
        return Value("time", _microseconds(time.groups()))
    if number := _NUMBER.fullmatch(text):
        if number[2]:
            return Value("bytes", round(float(number[1]) * 1024 ** _SIZE_UNITS.index(number[2])))
        return Value("value", float(number[1]))
    return None


def _microseconds(fields: tuple[str | None, ...]) -> float:
    # torch_xla rounds each field to the nearest whole number, yet the fields after it still hold
    # the whole remainder: 8.589 s is printed as 09s589ms. So undo that, from the right.
    total = float(fields[-1] or 0)
    for printed, size in reversed(list(zip(fields[:-1], _FIELD_SIZES_US, strict=True))):
        if printed:
            total += max(int(printed) - (total > size / 2), 0) * size
    return round(total, 3)
