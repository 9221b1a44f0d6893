"""Units: conversion between them, and the one that reads best."""

import math
from functools import lru_cache
from typing import Literal

Better = Literal["higher", "lower", "neither"]
"""A metric's direction. Without one, it never alerts."""

_TIME_NAMES = {
    1e-12: "ps",
    1e-9: "ns nsec nanosecond nanoseconds",
    1e-6: "us µs μs usec microsecond microseconds",
    1e-3: "ms msec millisecond milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "min mins minute minutes",
    3600.0: "h hr hour hours",
}
_SECONDS = {name: size for size, names in _TIME_NAMES.items() for name in names.split()}
# Letter case counts here: Gb is gigabits.
_BYTES = {
    **dict.fromkeys(("B", "byte", "bytes", "Bytes"), 1.0),
    **{f"{prefix}B": 1000.0**power for power, prefix in enumerate("KMGTP", 1)},
    **{f"{prefix}iB": 1024.0**power for power, prefix in enumerate("KMGTP", 1)},
    **{f"{prefix}bit": 1000.0**power / 8 for power, prefix in enumerate("KMGT", 1)},
    "kB": 1000.0,
}
_SPELLINGS = {
    **{f"{prefix}B{tail}": f"{prefix}B/s" for prefix in "KMGT" for tail in ("s", "ps")},
    **{f"{prefix}b{tail}": f"{prefix}bit/s" for prefix in "KMGT" for tail in ("/s", "ps")},
}
_BYTES_ANY_CASE = {name.lower(): name for name in _BYTES if name not in ("kB", "Bytes")}


def _term(name: str) -> tuple[str, float]:
    if name.lower() in _SECONDS:
        return "time", _SECONDS[name.lower()]
    if name in _BYTES:
        return "data", _BYTES[name]
    return f"'{name}'", 1.0


@lru_cache(maxsize=1024)
def _measure(unit: str) -> tuple[tuple[str, ...], float]:
    """Return a unit's dimensions, numerator first, and its size in seconds and bytes."""
    first, *rest = (_term(part.strip()) for part in _SPELLINGS.get(unit, unit).split("/"))
    return (first[0], *(term[0] for term in rest)), first[1] / math.prod(t[1] for t in rest)


def conversion_factor(source: str, target: str) -> float | None:
    """Return what to multiply by to go from one unit to another, or None if they do not convert.

    Times, bytes and their rates convert. Any other unit matches only itself.
    """
    if source == target:
        return 1.0
    (source_kind, source_size), (target_kind, target_size) = _measure(source), _measure(target)
    if source_kind != target_kind:
        return None
    # Rounding makes ms to us exactly 1000 rather than 1000.0000000000001.
    return float(f"{source_size / target_size:.15g}")


def is_time_unit(unit: str) -> bool:
    """Tell whether a unit is a duration, also per something (`ms/iter`)."""
    return _measure(unit)[0][0] == "time"


def is_size_unit(unit: str) -> bool:
    """Tell whether a unit is an amount of bytes, also per something (`B/op`), but no rate."""
    return _measure(unit)[0][0] == "data" and not is_rate_unit(unit)


def is_rate_unit(unit: str) -> bool:
    """Tell whether a unit is something per time (`ops/ms`, `tokens/s/gpu`)."""
    return "time" in _measure(unit)[0][1:]


def is_known_unit(unit: str) -> bool:
    """Tell whether a unit is a time, a size, a rate or a percentage."""
    kinds = _measure(unit)[0]
    return unit == "%" or kinds[0] in ("time", "data") or "time" in kinds


def tidy_unit(unit: str) -> str:
    """Undo a change of letter case: `MS` is `ms`, `gb/s` is `GB/s`. `Gb/s` stays gigabits."""
    unit = "/".join(part.strip() for part in unit.split("/"))
    if unit.lower() in ("gbs", "mbs", "tbs"):
        return f"{unit[:2].upper()}/s"
    if unit in _SPELLINGS:
        return _SPELLINGS[unit]
    # `TFLOP/s` is written so on purpose; in `TOKENS/S` and `Tokens/S` the case means nothing.
    shouted = "/" in unit and not unit.rpartition("/")[2].islower()
    return "/".join(_tidy_term(term, shouted) for term in unit.split("/"))


def _tidy_term(term: str, shouted: bool) -> str:
    lower = term.lower()
    if lower in _SECONDS:
        return lower
    if lower in _BYTES_ANY_CASE:
        is_one_case = term.islower() or term.isupper() or len(term) > 2
        return _BYTES_ANY_CASE[lower] if is_one_case and term != "b" else term
    return lower if shouted else term


_TIME_STEPS = ((1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1.0, "s"))
_LONG_TIME_STEPS = ((60.0, "min"), (3600.0, "h"))
SIZE_STEPS = tuple((1024**n, name) for n, name in enumerate(("B", "KiB", "MiB", "GiB", "TiB")))
_RATE_STEPS = tuple((1e3**n, f"{p}B/s") for n, p in enumerate(("", "k", "M", "G", "T")))
_UNSPOKEN = ("", "count", "ratio", "value")


def readable_unit(value: float, unit: str) -> tuple[float, str]:
    """Pick the unit in which `value` reads best; return the factor to it, and its name."""
    kind, size = _measure(unit)
    magnitude = abs(value) * size
    steps: tuple[tuple[float, str], ...]
    if kind == ("time",):
        steps = _TIME_STEPS + (_LONG_TIME_STEPS if magnitude >= 600 else ())
    elif kind == ("data",):
        steps = SIZE_STEPS
    elif kind == ("data", "time"):
        steps = _RATE_STEPS
    else:
        return 1.0, "" if unit in _UNSPOKEN else unit
    reached = [step for step in steps if (magnitude or size) >= step[0] * 0.9995]
    step_size, name = reached[-1] if reached else steps[0]
    return size / step_size, name
