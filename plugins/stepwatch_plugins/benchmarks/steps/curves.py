"""Long sequences of steps, cut down to what a chart and a comparison need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stepwatch.sdk import thinned_indexes
from stepwatch_plugins.benchmarks.steps.pace import SLOW_FACTOR, Pace

MAX_POINTS = 1200
_SAMPLE_SIZE = 10_000


@dataclass(frozen=True)
class Curve:
    steps: NDArray[np.float64]
    values: NDArray[np.float64]

    def thinned(self, limit: int = MAX_POINTS) -> "Curve":
        indexes = np.array(thinned_indexes(self.values, limit), np.intp)
        return Curve(self.steps[indexes], self.values[indexes])

    def finite(self) -> "Curve":
        known = np.isfinite(self.values)
        return self if known.all() else Curve(self.steps[known], self.values[known])

    def as_lists(self) -> list[list[float]]:
        return [[int(step) for step in self.steps], self.values.tolist()]


def curve_of(steps: ArrayLike, values: ArrayLike) -> Curve:
    return Curve(np.asarray(steps, np.float64), np.asarray(values, np.float64))


def joined(curves: list[Curve]) -> Curve:
    return Curve(
        np.concatenate([curve.steps for curve in curves]),
        np.concatenate([curve.values for curve in curves]),
    )


def pace_of(curve: Curve, is_rate: bool) -> Pace | None:
    """Describe step times, or the rates that stand for them. Those of zero or less are no pace."""
    steps, values = curve.steps, curve.values
    if len(values) and values.min() <= 0:
        steps, values = steps[values > 0], values[values > 0]
    if not len(values):
        return None
    times = 1 / values if is_rate else values.copy()
    third = max(1, len(times) // 3)
    stride = max(1, third // _SAMPLE_SIZE)
    early, late = (
        sorted_median(np.sort(part[::stride])) for part in (times[:third], times[-third:])
    )
    slowest_step = int(steps[times.argmax()])
    times.sort()
    median = sorted_median(times)
    slow = times[np.searchsorted(times, median * SLOW_FACTOR, "right") :]
    tenth, low, high = (
        float(times[round(share * (len(times) - 1))]) for share in (0.1, 0.25, 0.75)
    )
    return Pace(
        count=len(times),
        median=median,
        fastest_tenth=tenth,
        interquartile=high - low,
        early=early,
        late=late,
        slow_count=len(slow),
        slow_cost=float(slow.sum() / median - len(slow)) / len(times),
        slowest_step=slowest_step,
        slowest=float(times[-1]),
    )


def sorted_median(values: NDArray[np.float64]) -> float:
    return float(values[(len(values) - 1) // 2] / 2 + values[len(values) // 2] / 2)
