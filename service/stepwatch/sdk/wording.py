"""Writing numbers and lists of names for people."""

import math
from collections.abc import Sequence

from stepwatch.sdk.units import readable_unit


def format_number(value: float) -> str:
    """Write three significant digits, but never round away a whole number's digits."""
    if not math.isfinite(value):
        return str(value)
    if abs(value) >= 1e12 or 0 < abs(value) < 1e-4:
        return f"{value:.3g}"
    if value == int(value) or abs(value) >= 999.5:
        return f"{round(value):,}"
    return f"{value:#.3g}".rstrip(".")


def format_value(value: float, unit: str = "") -> str:
    """Write a value for people: `1.20 GiB`, `38 ms`, `12,480 tokens/s`."""
    factor, name = readable_unit(value, unit)
    number = format_number(float(f"{value * factor:.15g}"))
    return f"{number}{name}" if name in ("", "%") else f"{number} {name}"


def format_change(fraction: float) -> str:
    """Write a relative change with its sign: `+7.1%`."""
    percent = fraction * 100
    if 0 < abs(percent) < 0.05:
        return f"{percent:+.1g}%"
    return f"{percent:+,.{0 if abs(percent) >= 100 else 1}f}%"


def counted(count: float, noun: str, plural: str = "") -> str:
    """Write `1 run` or `3 runs`."""
    return f"{format_number(count)} {noun if count == 1 else plural or noun + 's'}"


def list_some(names: Sequence[str], shown: int, total: int | None = None) -> str:
    """Write `a, b, c and 4 more`. Give `total` if `names` holds only the first ones."""
    rest = (len(names) if total is None else total) - shown
    return ", ".join(names[:shown]) + (f" and {rest:,} more" if rest > 0 else "")
