"""Find the lasting changes of level in one series. docs/detection.md explains each rule."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import Literal

import numpy as np

from stepwatch.analysis.contrast import REACH, Contrast, contrast
from stepwatch.analysis.drifts import Ramp, fit_ramp
from stepwatch.analysis.evidence import (
    CONSTANT_RUNS,
    MIN_RUNS,
    evidence,
    is_step,
)
from stepwatch.analysis.exact import exact_steps
from stepwatch.analysis.leaps import LEAP_RUNS, is_leap, is_ragged
from stepwatch.analysis.robust import LARGEST, Floats, in_units, unit_of
from stepwatch.analysis.steps import contrast_at
from stepwatch.analysis.weighing import SAME_CHANGE_RUNS, Weighed, weighed_steps
from stepwatch.sdk.summaries import median

# A run that leaves a constant level by this share of a step is the step's beginning.
BEGUN_SHARE = 0.2
# A level is clear of another at this many times the noise.
CLEAR_DEVIATIONS = 3
# Points that are enough to know a series' magnitude.
_SAMPLED_POINTS = 32

Place = tuple[int, int, int]
"""The indexes of the change before, of a change, and of the one after."""


@dataclass(frozen=True, slots=True)
class Change:
    """A lasting change of level.

    `index` is the first changed point and `end` the first at the new level: the same point for a
    step, and the newest point for a drift that is still under way. `before`, `after` and `noise`
    (the standard deviation of one run, outliers aside) are in the series' unit, and finite.
    `evidence` is the log odds that it is no noise, less any doubt about where it began. `exact`
    marks a count that had never wavered. `start` and `stop` bound the points that lie between the
    neighbouring changes, and `runs_before` and `runs_after` count those that show each of its
    levels. `is_leap` and `is_ragged` are the answers of the functions of those names.
    """

    index: int
    before: float
    after: float
    kind: Literal["step", "drift"]
    end: int
    noise: float
    evidence: float
    exact: bool
    start: int
    stop: int
    runs_before: int
    runs_after: int
    is_leap: bool = False
    is_ragged: bool = False


def detect_changes(
    values: Sequence[float], better: str = "neither", peers: Floats | None = None
) -> list[Change]:
    """Return the changes in finite `values` (oldest first), in order and in both directions.

    `better` is the series' direction: what gets better is in no hurry, and waits. `peers` are
    other series of the same runs, as `calmer_forms` takes them.
    """
    points = list(map(float, values))
    if len(points) < 2 * MIN_RUNS or points.count(points[0]) == len(points):
        return []
    exact = exact_steps(points, better)
    # Up to its last exact step, a series holds nothing else to find.
    origin = exact[-1] if exact else 0
    unit = unit_of(points[:: 1 + len(points) // _SAMPLED_POINTS])
    array = np.array(in_units(points, unit))
    leap = _leap_at_the_end(points, origin, better)
    searched = slice(origin, leap)
    found = weighed_steps(array[searched], None if peers is None else peers[:, searched])
    edges = [origin, *(origin + index for index in found), leap or len(points)]
    steps = {
        _first_off_constant(points, place): found[place[1] - origin]
        for place in zip(edges, edges[1:], edges[2:], strict=False)
    }
    if leap:
        sides = contrast_at(array.tolist(), max([origin, *steps]), leap, len(array))
        steps[leap] = Weighed(evidence(sides))
    bounds = [0, *exact, *steps, len(points)]
    places = zip(bounds, exact, bounds[2:], strict=False)
    changes = [_exact_step(points, array, place) for place in places]
    changes += _describe(points, array, unit, bounds[len(exact) :], steps)
    changes = list(accumulate(changes, _with_history))
    if changes and changes[-1].index == leap:
        ragged = is_ragged(points[:leap], points[leap:])
        changes[-1] = replace(changes[-1], is_leap=True, is_ragged=ragged)
    return changes


def _first_off_constant(points: list[float], place: Place) -> int:
    """A level that never wavered ends with the first run off it, however noisy the new one is."""
    start, index, stop = place
    after = median(points[index : min(stop, index + REACH)])
    for first in range(max(index - SAME_CHANGE_RUNS, start + CONSTANT_RUNS), index):
        level, *others = set(points[first - CONSTANT_RUNS : first])
        if not others and level != after:
            shares = ((each - level) / (after - level) for each in points[first:index])
            if min(shares) >= BEGUN_SHARE:
                return first
    return index


def _with_history(previous: Change, change: Change) -> Change:
    """Count the runs before a brief level too, for a change that has left them behind as well."""
    beyond = (change.after - previous.before) * (1 if change.after > change.before else -1)
    if beyond <= CLEAR_DEVIATIONS * change.noise:
        return change
    return replace(change, runs_before=change.runs_before + previous.runs_before)


def detect_changes_among(
    indexes: Sequence[int], values: Sequence[float], better: str, peers: Floats | None
) -> list[Change]:
    """As `detect_changes`, of the points at `indexes` alone. The result counts in all `values`."""
    some = [values[index] for index in indexes]
    places = [*indexes, len(values)]
    return [
        replace(
            each,
            index=places[each.index],
            end=places[each.end],
            start=places[each.start],
            stop=places[each.stop],
        )
        for each in detect_changes(some, better, None if peers is None else peers[:, places[:-1]])
    ]


def step_between(
    earlier: list[float], later: list[float], better: str, unit: float, index: int
) -> Change | None:
    """Return the step, placed at `index`, between two sets of points that are given in `unit`."""
    found, has_leapt = contrast(earlier, later), is_leap(earlier, later, better)
    if not (found.score and (has_leapt or is_step(found))):
        return None
    before, after, noise = (
        _finite(each * unit) for each in (found.before, found.after, found.noise)
    )
    step = _change(
        (index - len(earlier), index, index + len(later)), before, after, noise, evidence(found)
    )
    return replace(step, is_leap=has_leapt)


def beginning_step(values: Sequence[float], index: int, level: float, better: str) -> Change:
    """Return the step that the points from `index` on would be, were they enough to weigh."""
    step = _change((0, index, len(values)), level, median(values[index:]), 0.0, -math.inf)
    return replace(step, is_leap=is_leap(values[:index], values[index:], better))


def _change(place: Place, before: float, after: float, noise: float, weight: float) -> Change:
    start, index, stop = place
    return Change(
        index,
        before,
        after,
        "step",
        index,
        noise,
        weight,
        False,
        start,
        stop,
        index - start,
        stop - index,
    )


def _exact_step(points: list[float], array: Floats, place: Place) -> Change:
    start, index, stop = place
    weight = -math.inf
    # Where whole numbers are only rounded, it is weighed like any other step.
    if min(index - start, stop - index) >= MIN_RUNS:
        weight = evidence(contrast(array[start:index].tolist(), array[index:stop].tolist()))
    return replace(_change(place, points[index - 1], points[index], 0.0, weight), exact=True)


def _leap_at_the_end(points: list[float], origin: int, better: str) -> int | None:
    """Return where the newest runs leapt, if they are too few to be sent as a step."""
    places = (len(points) - runs for runs in (MIN_RUNS, LEAP_RUNS))
    leaps = (at for at in places if is_leap(points[:at], points[at:], better))
    return next((at for at in leaps if at - origin >= MIN_RUNS), None)


def is_same_change(change: Change, *, index: int, end: int, rose: bool) -> bool:
    """Is `change` a newer estimate of one that was seen from `index` to `end` of these values?"""
    return (
        (change.after > change.before) == rose
        and change.index <= end + SAME_CHANGE_RUNS
        and index <= change.end + SAME_CHANGE_RUNS
    )


def _describe(
    points: list[float],
    array: Floats,
    unit: float,
    bounds: list[int],
    steps: Mapping[int, Weighed],
) -> Iterator[Change]:
    """Yield a change for each step inside `bounds`, or one for several that make a drift."""
    scaled = array.tolist()
    places = zip(bounds, bounds[1:], bounds[2:], strict=False)
    measured = [(place, contrast_at(scaled, *place)) for place in places]
    moved = (pair for pair in measured if pair[1].score)
    for _, same_way in groupby(moved, key=lambda pair: pair[1].after > pair[1].before):
        group = list(same_way)
        start, stop = group[0][0][0], group[-1][0][2]
        indexes = [place[1] for place, _ in group]
        if ramp := fit_ramp(array, start, indexes, stop):
            # A drift is faint at any one place, and plain from its one end to the other.
            ends = contrast(scaled[start : indexes[0]], scaled[indexes[-1] : stop])
            weight = max(evidence(ends), *(steps[index].balance for index in indexes))
            yield _drift(ramp, weight, unit, start, stop)
        else:
            for place, found in group:
                weighed = steps[place[1]]
                step = _step(points, place, found, weighed, unit)
                if _is_ripe(step, weighed):
                    yield step


def _is_ripe(step: Change, weighed: Weighed) -> bool:
    """A young step is not listed while its runs are too few, or its place is anyone's guess."""
    if weighed.stragglers and step.runs_after < MIN_RUNS:
        return False
    return not weighed.doubt or weighed.balance >= 0


def _step(
    points: list[float], place: Place, found: Contrast, weighed: Weighed, unit: float
) -> Change:
    start, index, stop = place
    before, after = _finite(found.before * unit), _finite(found.after * unit)
    if max(abs(found.before), abs(found.after)) > LARGEST / 2:
        before = median(points[max(start, index - REACH) : index])
        after = median(points[index : min(stop, index + REACH)])
    step = _change(place, before, after, _finite(found.noise * unit), weighed.balance)
    return replace(step, runs_after=step.runs_after - weighed.stragglers)


def _drift(ramp: Ramp, weight: float, unit: float, start: int, stop: int) -> Change:
    before, after, noise = (_finite(each * unit) for each in (ramp.before, ramp.after, ramp.noise))
    begun = _change((start, ramp.index, stop), before, after, noise, weight)
    return replace(begun, kind="drift", end=ramp.end)


def _finite(value: float) -> float:
    return min(max(value, -sys.float_info.max), sys.float_info.max)
