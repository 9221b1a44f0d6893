"""A series that is suddenly twice as bad, which is too plain and too costly to wait for."""

from collections.abc import Sequence

from stepwatch.analysis.robust import relative_size
from stepwatch.sdk.summaries import median

LEAP_RUNS = 2
# Twice, less what noise can take from it.
LEAP_RATIO = 1.8
# Runs that it takes to know a level, and what the series does around it.
HISTORY_RUNS = 10
# No earlier run has gone this share of the way.
FURTHEST_BEFORE = 1 / 3
# Runs of one level differ by no more than this share, or this many times what the last ones did.
LEVEL_SHARE, LEVEL_SPREADS = 0.05, 1.5


def is_leap(earlier: Sequence[float], later: Sequence[float], better: str) -> bool:
    """Is each of `later` about twice as bad as the level before, and far beyond all `earlier`?"""
    if len(earlier) < HISTORY_RUNS:
        return False
    level = median(earlier[-HISTORY_RUNS:])
    if better == "lower" and 0 < level * LEAP_RATIO <= min(later):
        return max(earlier) - level < FURTHEST_BEFORE * (min(later) - level)
    if better == "higher" and max(later) <= level / LEAP_RATIO > 0:
        return level - min(earlier) < FURTHEST_BEFORE * (level - max(later))
    return False


def is_ragged(earlier: Sequence[float], later: Sequence[float]) -> bool:
    """Do a leap's runs lie too far apart for one level, as outliers mostly do?"""
    return _spread(later) > max(LEVEL_SHARE, LEVEL_SPREADS * _spread(earlier[-HISTORY_RUNS:]))


def _spread(values: Sequence[float]) -> float:
    return relative_size(min(values), max(values))
