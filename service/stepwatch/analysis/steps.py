"""From candidates to steps: test each against its neighbours, drop the weakest, and repeat."""

import heapq
from collections.abc import Sequence
from itertools import accumulate, pairwise

from stepwatch.analysis.contrast import MEMORY, REACH, Contrast, contrast
from stepwatch.analysis.robust import median, relative_size

MIN_RUNS = 3
MIN_SIZE = 0.008
MIN_ORDER = 0.75
MAX_STREAK_CHANCE = 1e-5


def required_score(points: int) -> float:
    """Return the score that a step needs. A short series offers chance fewer places to try."""
    return min(4.3, max(3.7, 3.7 + 0.02 * (points - 24)))


def confirm_steps(values: Sequence[float], candidates: list[int]) -> list[int]:
    """Return the candidates that stand up, each moved to where its step fits best."""
    steps = _prune(values, candidates)
    for number, index in enumerate(steps):
        start = steps[number - 1] if number else 0
        stop = steps[number + 1] if number + 1 < len(steps) else len(values)
        steps[number] = _best_place(values, start, index, stop)
    return _prune(values, steps)


def contrast_at(values: Sequence[float], start: int, index: int, stop: int) -> Contrast:
    """Compare the two sides of `index`, looking no further than `start` and `stop`."""
    return contrast(
        values[max(start, index - MEMORY) : index], values[index : min(stop, index + MEMORY)]
    )


def is_step(found: Contrast) -> bool:
    """Does this contrast pass every test of a step?"""
    is_noiseless = not found.noise and min(found.points_before, found.points_after) >= 8
    return (
        found.score >= required_score(found.points_before + found.points_after)
        and found.order >= MIN_ORDER
        and found.streak_chance <= MAX_STREAK_CHANCE
        and (is_noiseless or relative_size(found.before, found.after) >= MIN_SIZE)
    )


def _prune(values: Sequence[float], candidates: list[int]) -> list[int]:
    bounds = [0, *candidates, len(values)]
    previous = dict(zip(bounds[1:], bounds, strict=False))
    following = dict(pairwise(bounds))
    failing: list[tuple[float, int, int, int]] = []
    kept = set(candidates)

    def test(index: int) -> None:
        start, stop = previous[index], following[index]
        if min(index - start, stop - index) < 2:
            heapq.heappush(failing, (0.0, index, start, stop))
            return
        found = contrast_at(values, start, index, stop)
        if min(index - start, stop - index) < MIN_RUNS or not is_step(found):
            heapq.heappush(failing, (found.score, index, start, stop))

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
    before, after = median(values[first:index]), median(values[index:last])
    if before == after:
        return index
    # Each point votes for a side, and an outlier's vote counts no more than any other.
    votes = (min(max((v - before) / (after - before), -0.2), 1.2) - 0.5 for v in values[first:last])
    costs = list(accumulate(votes))[:-1]
    return first + 1 + costs.index(min(costs))
