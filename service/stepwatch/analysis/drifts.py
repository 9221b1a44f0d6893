"""Telling a slow creep from steps, so that it is reported once and not as stairs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stepwatch.analysis.candidates import without_spikes
from stepwatch.analysis.contrast import REACH
from stepwatch.analysis.robust import Floats, median

MIN_RAMP_RUNS = 12
_GRID = 24
# In units of the mean error: what each further step must explain to be believed.
_STEP_PRICE = 5.0
_MIN_RISE = 3.0
_MAX_MEMORY = 0.4
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True, slots=True)
class Ramp:
    """A level that is flat until `start`, moves in a line until `end`, and is flat again.

    `index` is the first point that has visibly left the old level.
    """

    start: int
    index: int
    end: int
    before: float
    after: float
    noise: float


def fit_ramp(values: Floats, start: int, steps: list[int], stop: int) -> Ramp | None:
    """Return the ramp that explains `values[start:stop]` better than these steps do, if any."""
    first, last = max(start, steps[0] - 2 * REACH), min(stop, steps[-1] + 2 * REACH)
    if last - first <= MIN_RAMP_RUNS:
        return None
    points = without_spikes(values[first:last])
    offset = points.mean()
    points -= offset
    begin, end = _best_corners(points)
    if end - begin < MIN_RAMP_RUNS:
        return None
    shape = np.clip((np.arange(len(points)) - begin) / (end - begin), 0, 1)
    centred = shape - shape.mean()
    rise = float(centred @ points / (centred @ centred))
    errors = points - rise * centred
    noise = float(errors.std())
    if abs(rise) <= _MIN_RISE * noise:
        return None
    # Errors that wander are levels which the ramp has smoothed over.
    if (
        float(errors[1:] @ errors[:-1])
        > _MAX_MEMORY * float(errors @ errors) + _NEGLIGIBLE * rise**2
    ):
        return None
    bounds = [0, *(step - first for step in steps), len(points)]
    stairs = sum(_distance(points[a:b]) for a, b in pairwise(bounds))
    ramp = _distance(errors)
    if ramp >= stairs + (len(steps) - 2) * _STEP_PRICE * min(ramp, stairs) / len(points):
        return None
    before = float(offset - rise * shape.mean())
    visible = begin + 1 + int((end - begin) * min(0.5, 1.5 * noise / abs(rise)))
    return Ramp(first + begin, first + visible, first + end, before, before + rise, noise)


def _distance(points: Floats) -> float:
    return float(np.abs(points - median(points.tolist())).sum())


def _best_corners(points: Floats) -> tuple[int, int]:
    """Search ever finer grids for the ramp of least squares. The points have a mean of zero."""
    count = len(points)
    sums = np.concatenate(([0.0], np.cumsum(points)))
    moments = np.concatenate(([0.0], np.cumsum(points * np.arange(count))))
    begin, end, radius = 0, count - 1, count
    while True:
        stride = max(1, radius // _GRID)
        offsets = np.arange(-(radius // stride), radius // stride + 1) * stride
        begins, ends = begin + offsets, end + offsets
        begins = begins[(begins >= 0) & (begins < count)][:, None]
        ends = ends[(ends >= 0) & (ends < count)][None, :]
        width, tail = np.maximum(ends - begins, 1).astype(float), count - ends
        rising = moments[ends] - moments[begins] - begins * (sums[ends] - sums[begins])
        product = rising / width - sums[ends]
        total = (width - 1) / 2 + tail
        norm = (width - 1) * (2 * width - 1) / (6 * width) + tail - total**2 / count
        gain = np.where(ends > begins, product**2 / np.maximum(norm, 1e-9), -1.0)
        row, column = divmod(int(gain.argmax()), gain.shape[1])
        begin, end = int(begins[row, 0]), int(ends[0, column])
        if stride == 1:
            return begin, end
        radius = 2 * stride
