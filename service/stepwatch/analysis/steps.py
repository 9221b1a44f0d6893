"""From candidates to steps: the least convincing goes, until all that remain convince."""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import accumulate, pairwise

import numpy as np

from stepwatch.analysis.candidates import find_candidates
from stepwatch.analysis.contrast import MEMORY, REACH, Contrast, contrast, levels
from stepwatch.analysis.evidence import MIN_RUNS, is_other_mode, is_step, place_chances
from stepwatch.analysis.modes import mode_shift
from stepwatch.analysis.robust import Floats
from stepwatch.sdk.summaries import median

# For placing a step, it is enough that a move of two modes is likelier than none.
_PLACING_GAIN = 3.0
_PROMISING_SCORE = 3.0
# A point's vote counts up to this share of the gap past either level.
_OVERSHOOT = 0.2


def find_steps(array: Floats) -> dict[int, Contrast]:
    """Return the first index after each step, in order, with its two sides compared."""
    if len(array) < 2 * MIN_RUNS or not (candidates := find_candidates(array)):
        return {}
    values = array.tolist()
    measure = cache(partial(contrast_at, values))
    bounds = [0, *_confirm(values, candidates, measure), len(values)]
    return {
        place[1]: measure(*place) for place in zip(bounds, bounds[1:], bounds[2:], strict=False)
    }


def contrast_at(values: Sequence[float], start: int, index: int, stop: int) -> Contrast:
    """Compare the two sides of `index`, looking no further than `start` and `stop`."""
    return contrast(
        values[max(start, index - MEMORY) : index], values[index : min(stop, index + MEMORY)]
    )


def _confirm(
    values: Sequence[float], candidates: list[int], measure: Callable[[int, int, int], Contrast]
) -> list[int]:
    """Return the candidates that stand up, once each is moved to where its step fits best."""
    length = len(values)
    place = cache(partial(_best_place, values))

    def is_promising(start: int, index: int, stop: int) -> bool:
        return measure(start, index, stop).score >= _PROMISING_SCORE

    @cache
    def stands(start: int, index: int, stop: int) -> bool:
        if min(index - start, stop - index) < MIN_RUNS:
            return False
        found = measure(start, index, stop)
        past = values[max(0, start - MEMORY) : start]
        return is_step(found) and not is_other_mode(found, past)

    def placed(steps: list[int]) -> list[int]:
        bounds = [0, *steps, length]
        for number in range(1, len(bounds) - 1):
            bounds[number] = place(*bounds[number - 1 : number + 2])
        return bounds[1:-1]

    promising = placed(_prune(length, candidates, measure, is_promising))
    steps = _prune(length, promising, measure, stands)
    # A candidate may have failed, or been misplaced, only because of a neighbour that has gone.
    tried = sorted({*candidates, *promising})
    for start, stop in pairwise([0, *steps, length]):
        dropped = tried[bisect_left(tried, start + MIN_RUNS) : bisect_right(tried, stop - MIN_RUNS)]
        best = max(dropped, key=lambda index: measure(start, index, stop).score, default=None)
        if best and is_promising(start, best, stop):
            best = place(start, best, stop)
            steps += [best] if stands(start, best, stop) else []
    bounds = [0, *_prune(length, placed(sorted(steps)), measure, stands), length]
    # Votes are quick and hard to mislead. Once a step stands, the shape of its noise knows better.
    for number in range(1, len(bounds) - 1):
        start, index, stop = bounds[number - 1 : number + 2]
        found = measure(start, index, stop)
        chances = place_chances([found], found.gap)
        likeliest = index + int(chances.argmax()) + 1 - found.points_before
        bounds[number] = likeliest if stands(start, likeliest, stop) else index
    return bounds[1:-1]


def _prune(
    length: int,
    candidates: list[int],
    measure: Callable[[int, int, int], Contrast],
    passes: Callable[[int, int, int], bool],
) -> list[int]:
    """Drop the weakest failing candidate and test its neighbours again, until all pass."""
    bounds = [0, *candidates, length]
    previous = {index: start for start, index in pairwise(bounds)}
    following = dict(pairwise(bounds))
    failing: list[tuple[float, int, int, int]] = []
    kept = set(candidates)

    def test(index: int) -> None:
        start, stop = previous[index], following[index]
        if min(index - start, stop - index) < 2:
            heapq.heappush(failing, (0.0, index, start, stop))
        elif not passes(start, index, stop):
            heapq.heappush(failing, (measure(start, index, stop).score, index, start, stop))

    for index in candidates:
        test(index)
    while failing:
        _, index, start, stop = heapq.heappop(failing)
        if index not in kept or (previous[index], following[index]) != (start, stop):
            continue
        kept.remove(index)
        following[start], previous[stop] = stop, start
        for neighbour in kept.intersection((start, stop)):
            test(neighbour)
    return sorted(kept)


def _best_place(values: Sequence[float], start: int, index: int, stop: int) -> int:
    """Return the split near `index` that leaves the points closest to their own side's level."""
    first, last = max(start, index - REACH), min(stop, index + REACH)
    left, right = values[first:index], values[index:last]
    # Each point votes for a side, and an outlier's vote counts no more than any other.
    if (modes := mode_shift(left, right)) and modes.gain > _PLACING_GAIN:
        points = np.array(values[first:last])
        votes = (modes.after.fit(points) - modes.before.fit(points)).tolist()
    else:
        # The median of rounded values lies on a tick, which the other side may take as often.
        is_rounded = len({*left, *right}) <= (last - first) / 2
        before, after = levels(left, right)[:2] if is_rounded else (median(left), median(right))
        if before == after:
            return index
        shares = ((value - before) / (after - before) for value in values[first:last])
        votes = [min(max(share, -_OVERSHOOT), 1 + _OVERSHOOT) - 0.5 for share in shares]
    costs = list(accumulate(votes))[:-1]
    return first + 1 + costs.index(min(costs))
