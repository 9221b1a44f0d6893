"""How clearly the runs after a place differ from those before it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

from stepwatch.analysis.robust import (
    ROUNDING,
    clipped,
    median,
    normal_score,
    outlier_limit,
    sum_of_squares,
)

# Points a side that set the levels and the score.
REACH = 40
# Points a side that are searched for earlier visits to the other level.
MEMORY = 100
MAX_SCORE = 40.0


@dataclass(frozen=True, slots=True)
class Contrast:
    """Two neighbouring stretches, compared.

    `score` is the gap in normal deviates, allowing for outliers and autocorrelation. `order` is
    the share of before-after pairs that are ordered as the levels are. `streak_chance` is how
    likely the shorter stretch is as a streak of values that the longer one also takes.
    """

    before: float
    after: float
    noise: float
    score: float
    order: float
    streak_chance: float
    points_before: int
    points_after: int


def contrast(earlier: Sequence[float], later: Sequence[float]) -> Contrast:
    """Compare two stretches of at least two points each, given in units of their typical value."""
    left, right = earlier[-REACH:], later[:REACH]
    before, after = median(left), median(right)
    residuals = [value - before for value in left] + [value - after for value in right]
    limit = outlier_limit(residuals)
    noise, score = _score(clipped(residuals, limit), len(left), after - before)
    if len(later) <= len(earlier):
        chance = _streak_chance(earlier[-MEMORY:], right, before, after)
    else:
        chance = _streak_chance(later[:MEMORY], left, after, before)
    if abs(after - before) <= ROUNDING * abs(before):
        score = 0.0
    order = _order(left, right) if after > before else _order(right, left)
    return Contrast(before, after, noise, score, order, chance, len(left), len(right))


def _score(residuals: list[float], split: int, gap: float) -> tuple[float, float]:
    """Return the noise, and the gap's score by least squares with first-order memory."""
    count, rest = len(residuals), len(residuals) - split
    left_mean, right_mean = sum(residuals[:split]) / split, sum(residuals[split:]) / rest
    errors = [value - left_mean for value in residuals[:split]]
    errors += [value - right_mean for value in residuals[split:]]
    scatter = sum_of_squares(errors)
    if not scatter:
        return 0.0, MAX_SCORE
    noise = math.sqrt(scatter / (count - 2))
    memory = sum(map(mul, errors, errors[1:])) / scatter + 2 / count
    # A short series says little about its memory, so the estimate is drawn towards none.
    memory = min(max(memory * count / (count + 10), 0.0), 0.7)
    variance = _variance_of_mean(split, memory) + _variance_of_mean(rest, memory)
    t = (gap + right_mean - left_mean) / (noise * math.sqrt(variance))
    return noise, min(normal_score(t, count - 2), MAX_SCORE)


def _variance_of_mean(count: int, memory: float) -> float:
    edge = 2 * memory * (1 - memory**count) / (count * (1 - memory) ** 2)
    return ((1 + memory) / (1 - memory) - edge) / count


def _order(low: Sequence[float], high: Sequence[float]) -> float:
    ordered = sorted(low)
    below = sum(bisect_left(ordered, value) + bisect_right(ordered, value) for value in high)
    return below / (2 * len(low) * len(high))


def _streak_chance(
    usual: Sequence[float], streak: Sequence[float], level: float, other: float
) -> float:
    """Return the chance that as many of `streak` reach towards `other`, at the rate of `usual`."""
    mark = level + 0.6 * (other - level)
    if other > level:
        visits, hits = sum(v > mark for v in usual), sum(v > mark for v in streak)
    else:
        visits, hits = sum(v < mark for v in usual), sum(v < mark for v in streak)
    rate = (visits + 0.1) / (len(usual) + 0.2)
    return min(1.0, math.comb(len(streak), hits) * rate**hits * (1 - rate) ** (len(streak) - hits))
