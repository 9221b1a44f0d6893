"""The odds that two stretches are a step, and not one level with noise that wanders.

Both accounts allow any level, any size of noise and any memory from one run to the next. A step is
abrupt, and a wander builds up and fades, which a test of the two means cannot see.
"""

import math
from collections.abc import Sequence
from operator import mul

import numpy as np

from stepwatch.analysis.robust import sum_of_squares

# The share of its error that a run hands on to the next, and how common each is taken to be.
MEMORIES = {0.0: 0.6, 0.25: 0.1, 0.45: 0.12, 0.65: 0.12, 0.85: 0.06}
# Scales of the step, in units of the noise. Each is that of a normal moment prior (Johnson and
# Rossell, 2010), which gives a step near zero no weight.
SCALES = (2.0, 6.0)


def log_odds(values: Sequence[float], index: int) -> float:
    """Return the logarithm of the Bayes factor for a step at `index`, of values that differ."""
    count, later = len(values), len(values) - index
    mean = sum(values) / count
    size = math.hypot(*(value - mean for value in values))
    if not size:
        return -math.inf
    points = [(value - mean) / size for value in values]
    squares, lagged = sum_of_squares(points), sum(map(mul, points, points[1:]))
    first, last, jump = points[0], points[-1], points[index] - points[index - 1]
    later_sum = sum(points[index:])
    flat, stepped = [], []
    for memory, weight in MEMORIES.items():
        # Products of a constant, the step and the points, once each has lost what it remembers.
        rest = 1 - memory
        level_level, level_step = rest * (count * rest + 2 * memory), rest * (later * rest + memory)
        level_points = memory * rest * (first + last)
        step_step = 1 + (later - 1) * rest**2 - level_step**2 / level_level
        step_points = rest**2 * later_sum + memory * (rest * last + jump)
        step_points -= level_step * level_points / level_level
        scatter = squares - 2 * memory * lagged + memory**2 * (squares - first**2 - last**2)
        scatter -= level_points**2 / level_level

        fit = math.log(weight * math.sqrt((1 - memory**2) / level_level))
        flat.append(fit - (count - 1) / 2 * math.log(scatter))
        explained = min(1.0, step_points**2 / (step_step * scatter))
        information = step_step / (1 - memory**2)
        stepped += [flat[-1] + _gain(explained, information * s**2, count - 1) for s in SCALES]
    return float(np.logaddexp.reduce(stepped) - np.logaddexp.reduce(flat)) - math.log(len(SCALES))


def _gain(explained: float, information: float, freedom: int) -> float:
    share = explained * information / (1 + information)
    return (
        math.log1p(freedom * share / (1 - share))
        - 1.5 * math.log1p(information)
        - freedom / 2 * math.log1p(-share)
    )
