"""Whether a regression is over."""

import math
from collections.abc import Sequence

from stepwatch.analysis.changes import Change
from stepwatch.analysis.contrast import MEMORY
from stepwatch.analysis.evidence import MIN_RUNS
from stepwatch.sdk.summaries import median

# Enough runs are taken to know their level to this share of the gap, but no more than `MOST_RUNS`.
PRECISION, MOST_RUNS = 0.177, 12
# The share of the gap that may remain: two standard errors, held within these bounds.
LEAST_ALLOWED, MOST_ALLOWED = 0.1, 1 / 3
# Runs that stray anyway make the required streak this rarely; it is at most 20 runs long.
STREAK_CHANCE, MOST_STRAYS = 1e-4, 0.63


def stray_share(values: Sequence[float], change: Change, *, forwards: bool = False) -> float:
    """Return how often runs land half the gap back from their level anyway, as in a second mode.

    With `forwards`, it is how often they land that far in the change's own direction.
    """
    usual = values[max(change.start, change.index - MEMORY) : change.index]
    mark = (change.after / 2 - change.before / 2) * (0.5 if forwards else -0.5)
    offsets = (value / 2 - change.before / 2 for value in usual)
    return sum(offset > mark if mark > 0 else offset < mark for offset in offsets) / len(usual)


def has_returned(
    latest: Sequence[float],
    *,
    before: float,
    after: float,
    noise: float,
    exact: bool = False,
    strays: float = 0.0,
) -> bool:
    """Are the newest points back at the level `before`, or beyond it on the side away from `after`?

    `latest` holds points since the change, oldest first; the last 20 are enough. `strays` comes
    from `stray_share`, and the other arguments are the change's own. The noisier the series, the
    more points it takes.
    """
    if before == after:
        return False
    # Halves cannot overflow, but those of the smallest floats are zero.
    scale = 0.5 if math.isinf(after - before) else 1.0
    gap = after * scale - before * scale
    scatter = abs(noise * scale / gap)
    needed = 1 if exact else max(MIN_RUNS, math.ceil(min(scatter / PRECISION, MOST_RUNS**0.5) ** 2))
    # So many in a row that the runs which stray anyway will not make them in years of nights.
    streak = math.ceil(math.log(STREAK_CHANCE, min(strays, MOST_STRAYS))) if strays else 0
    in_a_row = max(MIN_RUNS, streak)
    count = 1 if exact else max(needed, in_a_row)
    if len(latest) < count:
        return False
    remaining = [(float(value) * scale - before * scale) / gap for value in latest[-count:]]
    if exact:
        return remaining[0] <= 0
    allowed = min(MOST_ALLOWED, max(LEAST_ALLOWED, 2 * scatter / math.sqrt(needed)))
    return median(remaining[-needed:]) <= allowed and max(remaining[-in_a_row:]) < 0.5
