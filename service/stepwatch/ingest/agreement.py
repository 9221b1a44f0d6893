"""Saying so when the values that pool into one point are no repeats of one workload."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from stepwatch.records import Series, series_label
from stepwatch.sdk import Measurement, counted, format_value, shorten
from stepwatch.sdk.repeats import are_apart
from stepwatch.sdk.report import Repeat

OPENING = "Pooled values disagree."
# A gap within this many of the two values' own standard deviations may be noise.
EXPLAINING_STDDEVS = 2
_SERIES_SHOWN = 3
_VALUES_AT_EACH_END = 3

T = TypeVar("T")


class Pool(NamedTuple):
    """A series' `size` values in one run. `repeats` holds at least their `extremes`."""

    found: Measurement | Series
    repeats: Sequence[Repeat]
    size: int


def extremes(ordered: Sequence[T]) -> Sequence[T]:
    """Return those of some ordered values that a warning names."""
    if len(ordered) <= 2 * _VALUES_AT_EACH_END:
        return ordered
    return [*ordered[:_VALUES_AT_EACH_END], *ordered[-_VALUES_AT_EACH_END:]]


def disagree(repeats: Sequence[Repeat]) -> bool:
    """Tell whether values are far apart, and their own spread does not explain it."""
    low, high = (pick(repeats, key=lambda each: each.value) for pick in (min, max))
    noise = EXPLAINING_STDDEVS * ((low.stddev or 0) + (high.stddev or 0))
    return are_apart((low.value, high.value)) and high.value - low.value > noise


def disagreement(pools: Iterable[Pool]) -> list[str]:
    """Return the one warning about those pools that disagree, if any do."""
    wrong = [pool for pool in pools if pool.repeats and disagree(pool.repeats)]
    if not wrong:
        return []
    wrong.sort(key=lambda pool: pool.found.role != "headline")
    sentences = [OPENING, *map(_describe, wrong[:_SERIES_SHOWN])]
    if others := len(wrong[_SERIES_SHOWN:]):
        sentences.append(f"The same goes for {counted(others, 'more series', 'more series')}.")
    sentences.append(
        "Each point is made of all its values. If these are different workloads, send each with "
        "a param that tells them apart; if a file is wrong, replace it or delete its upload."
    )
    return [" ".join(sentences)]


def _describe(pool: Pool) -> str:
    shown = extremes(sorted(pool.repeats, key=lambda each: each.value))
    values = [
        format_value(each.value, pool.found.unit)
        + (f" in {shorten(each.file, 120, keep_end=True)}" if each.file else "")
        for each in shown
    ]
    if between := pool.size - len(shown):
        values.insert(len(values) // 2, f"{between:,} more")
    return f"{_label(pool)}: {'; '.join(values)}."


def opening(pool: Pool) -> str:
    """Return how a warning begins that is first of all about this pool."""
    return f"{OPENING} {_label(pool)}: "


def _label(pool: Pool) -> str:
    return shorten(series_label(pool.found.benchmark, pool.found.metric, pool.found.params), 250)
