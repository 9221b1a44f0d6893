"""Whether a change is worth a message now, and whether it is over.

Listing a change costs the reader nothing, and a message costs attention. Hundreds of series are
tested every night, so a message needs more evidence than `detect_changes` asks for.
"""

import math
from collections.abc import Sequence

from stepwatch.analysis.changes import Change
from stepwatch.analysis.contrast import MEMORY, contrast
from stepwatch.analysis.robust import in_units, median, relative_size, unit_of

DEFAULT_MIN_CHANGE = 0.01
# A generous bound on the share of quiet series that show a change within five runs of any run.
_CHANCE_SHARE = 0.005


def is_worth_a_message(
    values: Sequence[float],
    change: Change,
    *,
    min_change: float | None = None,
    companions: int = 0,
    suite_size: int = 1,
    is_count: bool = True,
) -> bool:
    """Is the change both unlikely to be noise and large enough to matter?

    `change` comes from `detect_changes(values)`. `companions` is how many other series changed
    within five runs of it, among the `suite_size` that were examined. Pass `is_count=False` for
    times and rates, whose whole numbers are only rounded. Direction is the caller's business.
    Ask again after each new run: evidence grows.
    """
    return is_large_enough_to_matter(change, min_change) and is_unlikely_to_be_noise(
        values, change, companions=companions, suite_size=suite_size, is_count=is_count
    )


def is_large_enough_to_matter(change: Change, min_change: float | None = None) -> bool:
    """Does it reach `min_change`? Without one, that is 1%, or any change of an exact count."""
    if min_change is None:
        min_change = 0.0 if change.exact else DEFAULT_MIN_CHANGE
    return relative_size(change.before, change.after) >= min_change * (1 - 1e-9)


def is_unlikely_to_be_noise(
    values: Sequence[float],
    change: Change,
    *,
    companions: int = 0,
    suite_size: int = 1,
    is_count: bool = True,
) -> bool:
    """Is the evidence strong enough for a service that tests hundreds of series a night?"""
    if change.exact and is_count:
        return True
    earlier = list(map(float, values[max(change.start, change.index - MEMORY) : change.index]))
    later = list(map(float, values[change.index : min(change.stop, change.index + MEMORY)]))
    if min(len(earlier), len(later)) < 3:
        return False
    unit = unit_of(earlier + later)
    found = contrast(in_units(earlier, unit), in_units(later, unit))
    score = change.score if change.kind == "drift" else found.score
    if is_corroborated(companions, suite_size):
        return score >= 3.7
    size = relative_size(change.before, change.after)
    return len(earlier) + len(later) >= 14 and score >= (3.8 if size >= 0.06 else 5.3)


def is_corroborated(companions: int, suite_size: int) -> bool:
    """Did more series change together than chance explains in a suite of this size?"""
    expected = _CHANCE_SHARE * max(suite_size - 1, companions)
    if companions <= expected:
        return False
    # Chernoff's bound on the tail of a Poisson count.
    return companions * (1 + math.log(expected / companions)) - expected < math.log(1e-3)


def has_returned(
    latest: Sequence[float], *, before: float, after: float, noise: float, exact: bool = False
) -> bool:
    """Are the newest points back at the level `before`, or beyond it on the side away from `after`?

    `latest` holds points since the change, oldest first; the last 12 are enough. The other
    arguments are the change's own. The noisier the series, the more points it takes.
    """
    if before == after:
        return False
    gap = after / 2 - before / 2 or after - before
    scatter = abs(noise / 2 / gap)
    needed = 1 if exact else max(3, math.ceil(min(12.0, 32 * scatter * scatter)))
    if len(latest) < needed:
        return False
    remaining = [(float(value) / 2 - before / 2) / gap for value in latest[-needed:]]
    if exact:
        return remaining[0] <= 0
    allowed = min(1 / 3, max(0.1, 2 * scatter / math.sqrt(needed)))
    return median(remaining) <= allowed and max(remaining[-3:]) < 0.5
