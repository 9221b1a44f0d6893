"""Telling a slow creep from steps, so that it is reported once and not as stairs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stepwatch.analysis.candidates import Floats, without_spikes
from stepwatch.analysis.contrast import REACH

MIN_RAMP_RUNS = 12
_GRID = 24
# In units of the noise's variance: what each further step must explain to be believed.
_STEP_PRICE = 8.0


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
    bounds = [0, *(step - first for step in steps), len(points)]
    stairs = sum(float(points[a:b].var()) * (b - a) for a, b in pairwise(bounds))
    begin, end = _best_corners(points)
    if end - begin < MIN_RAMP_RUNS:
        return None
    shape = np.clip((np.arange(len(points)) - begin) / (end - begin), 0, 1)
    centred = shape - shape.mean()
    rise = float(centred @ points / (centred @ centred))
    scatter = float(np.sum((points - rise * centred) ** 2))
    variance = min(scatter, stairs) / len(points)
    if not rise or scatter >= stairs + (len(steps) - 1.75) * _STEP_PRICE * variance:
        return None
    before = float(offset - rise * shape.mean())
    noise = (scatter / (len(points) - 4)) ** 0.5
    visible = begin + 1 + int((end - begin) * min(0.5, 1.5 * noise / abs(rise)))
    return Ramp(first + begin, first + visible, first + end, before, before + rise, noise)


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
