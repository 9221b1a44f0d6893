"""How clearly the runs after a place differ from those before it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

import numpy as np

from stepwatch.analysis.modes import mode_shift
from stepwatch.analysis.robust import ROUNDING, clipped, normal_score, outlier_limit, sum_of_squares
from stepwatch.sdk.summaries import median

# Points a side that set the levels and the score.
REACH = 40
# Points a side that are searched for earlier visits to the other level.
MEMORY = 100
MAX_SCORE = 40.0
# The log-likelihood that a move of two modes must add. Few runs can mimic two modes, so it is high.
_MIN_MODE_GAIN = 25.0
# Two modes that mattered would have swollen the noise, and so brought the clarity below this.
_BLURRED_CLARITY = 5.0
_MEMORY_LAGS, _MOST_MEMORY = 5, 0.7
# A short series says little about its memory, so it counts as having this many runs without any.
_FORGETFUL_RUNS = 10


@dataclass(frozen=True, slots=True)
class Contrast:
    """Two neighbouring stretches, compared.

    `score` is the gap in normal deviates, allowing for outliers and autocorrelation. `memory` is
    the share of its error that a run hands on to the next. `earlier` and `later` are the points
    that were compared: where two modes moved, both lie on one.
    """

    before: float
    after: float
    noise: float
    score: float
    memory: float
    earlier: Sequence[float]
    later: Sequence[float]

    @property
    def points_before(self) -> int:
        return min(len(self.earlier), REACH)

    @property
    def points_after(self) -> int:
        return min(len(self.later), REACH)

    @property
    def gap(self) -> float:
        return self.after - self.before

    @property
    def clarity(self) -> float:
        """The gap in units of the noise."""
        return abs(self.gap) / self.noise if self.noise else math.inf


def contrast(earlier: Sequence[float], later: Sequence[float]) -> Contrast:
    """Compare two stretches of at least two points each, given in units of their typical value."""
    earlier, later = earlier[-MEMORY:], later[:MEMORY]
    plain = _compare(earlier, later)
    modes = mode_shift(earlier, later) if plain.clarity < _BLURRED_CLARITY else None
    if not modes or modes.gain < _MIN_MODE_GAIN:
        return plain
    folded = _compare(
        modes.before.folded(np.array(earlier)).tolist(),
        modes.after.folded(np.array(later)).tolist(),
    )
    return folded if folded.score > plain.score else plain


def _compare(earlier: Sequence[float], later: Sequence[float]) -> Contrast:
    left, right = earlier[-REACH:], later[:REACH]
    before, after, errors = levels(left, right)
    scatter = sum_of_squares(errors)
    noise = math.sqrt(scatter / (len(errors) - 2))
    memory = _memory(errors, scatter) if noise else 0.0
    if abs(after - before) <= ROUNDING * abs(before):
        score = 0.0
    elif not noise:
        score = MAX_SCORE
    else:
        variance = _variance_of_mean(len(left), memory) + _variance_of_mean(len(right), memory)
        t = (after - before) / noise / math.sqrt(variance)
        score = min(normal_score(t, len(errors) - 2), MAX_SCORE)
    return Contrast(before, after, noise, score, memory, earlier, later)


def levels(left: Sequence[float], right: Sequence[float]) -> tuple[float, float, list[float]]:
    """Return each side's mean and all the errors, once outliers are pulled in to the medians."""
    split = len(left)
    before, after = median(left), median(right)
    residuals = [value - before for value in left] + [value - after for value in right]
    residuals = clipped(residuals, outlier_limit(residuals))
    left_mean, right_mean = sum(residuals[:split]) / split, sum(residuals[split:]) / len(right)
    errors = [value - left_mean for value in residuals[:split]]
    errors += [value - right_mean for value in residuals[split:]]
    return before + left_mean, after + right_mean, errors


def _memory(errors: list[float], scatter: float) -> float:
    """Estimate how much of its error a run hands on to the next."""
    count = len(errors)
    # Taking the two means out lowers each correlation by about 2 / count.
    lags = [
        sum(map(mul, errors, errors[lag:])) / scatter + 2 / count
        for lag in range(1, _MEMORY_LAGS + 1)
    ]
    # Machines also wander slowly under their scatter, which shows only in the sum of the lags.
    memory = max(lags[0], sum(lags) / (1 + abs(sum(lags))))
    return min(max(memory * count / (count + _FORGETFUL_RUNS), 0.0), _MOST_MEMORY)


def _variance_of_mean(count: int, memory: float) -> float:
    edge = 2 * memory * (1 - memory**count) / (count * (1 - memory) ** 2)
    return ((1 + memory) / (1 - memory) - edge) / count
