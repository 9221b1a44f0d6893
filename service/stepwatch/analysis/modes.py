"""Series whose runs land in one of two modes: two hosts, or two picks of an autotuner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from stepwatch.analysis.robust import normal_score, sum_of_squares

MIN_POINTS = 12
_MIN_MODE_POINTS = 3
# In deviations within a mode. Cutting one bell curve in two gives about 2.7.
_MIN_SEPARATION = 3.8
_MIN_SHIFT = 1.7
# In standard errors: how far the lower mode's share of the runs may differ between the sides.
_MAX_SHARE_GAP = 3.0


@dataclass(frozen=True, slots=True)
class ModeShift:
    """Both modes moved one way: their centres on each side, and the move with its score."""

    before: tuple[float, float]
    after: tuple[float, float]
    shift: float
    noise: float
    score: float


def mode_shift(left: Sequence[float], right: Sequence[float]) -> ModeShift | None:
    """Return how far the modes moved, if both sides have two and they moved together."""
    if min(len(left), len(right)) < MIN_POINTS:
        return None
    if len({*left, *right}) < (len(left) + len(right)) / 4:
        return None  # The ticks of a rounded value are not modes.
    modes = [*_split(left), *_split(right)]
    if _share_gap(len(modes[0]), len(left), len(modes[2]), len(right)) > _MAX_SHARE_GAP:
        return None  # One level, with outliers above it on one side and below it on the other.
    centres = [sum(mode) / len(mode) for mode in modes]
    errors = [value - centre for mode, centre in zip(modes, centres, strict=True) for value in mode]
    freedom = len(errors) - 4
    noise = math.sqrt(sum_of_squares(errors) / freedom)
    low, high, new_low, new_high = centres
    if not noise or min(high - low, new_high - new_low) < _MIN_SEPARATION * noise:
        return None
    moves = (new_low - low, new_high - high)
    if moves[0] * moves[1] <= 0 or max(map(abs, moves)) > 2.5 * min(map(abs, moves)):
        return None
    weights = [1 / (1 / len(modes[mode]) + 1 / len(modes[mode + 2])) for mode in (0, 1)]
    shift = (moves[0] * weights[0] + moves[1] * weights[1]) / sum(weights)
    if abs(shift) < _MIN_SHIFT * noise:
        return None
    score = normal_score(shift * math.sqrt(sum(weights)) / noise, freedom)
    return ModeShift((low, high), (new_low, new_high), shift, noise, score)


def _share_gap(part: int, whole: int, other_part: int, other_whole: int) -> float:
    pooled = (part + other_part) / (whole + other_whole)
    error = math.sqrt(pooled * (1 - pooled) * (1 / whole + 1 / other_whole))
    return abs(part / whole - other_part / other_whole) / error


def _split(values: Sequence[float]) -> tuple[list[float], list[float]]:
    """Cut the sorted values where the two parts are tightest."""
    ordered = sorted(values)
    count, mean = len(ordered), sum(ordered) / len(ordered)
    sums = list(accumulate(value - mean for value in ordered))
    cuts = range(_MIN_MODE_POINTS, count - _MIN_MODE_POINTS + 1)
    cut = max(cuts, key=lambda at: sums[at - 1] * sums[at - 1] / (at * (count - at)))
    return ordered[:cut], ordered[cut:]
