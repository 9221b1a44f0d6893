"""From candidates to steps: the least convincing goes, until all that remain convince."""

import heapq
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import accumulate, pairwise, product

from stepwatch.analysis.candidates import Floats, find_candidates
from stepwatch.analysis.contrast import MEMORY, REACH, Contrast, contrast
from stepwatch.analysis.modes import mode_shift
from stepwatch.analysis.robust import median, relative_size

MIN_RUNS = 3
MIN_SCORE = 4.2
MIN_ORDER = 0.7
MAX_STREAK_CHANCE = 1e-5
_SMALL_SIZE = 0.03
_PLAIN_SIZE = 0.06
_PROMISING_SCORE = 3.0
_PLAIN_AGES = (4, 5)
_PLAIN_HISTORY = range(16, 30)


def find_steps(values: Sequence[float], array: Floats) -> list[int]:
    """Return the first index after each step. `array` holds the same values."""
    steps = _confirm(values, find_candidates(array))
    start = steps[-1] if steps else 0
    if len(values) - start >= 2 * max(_PLAIN_AGES) and (plain := find_plain_step(values, start)):
        steps.append(plain)
    return steps


def find_plain_step(values: Sequence[float], start: int) -> int | None:
    """Return the index of a large step, a few runs old, in a young and steady series.

    Such a step should not wait for more runs because one of its few points fell between the
    levels. The history is tried from `start`, the previous step, and from the very beginning.
    """
    for first, index in product({start, 0}, [len(values) - age for age in _PLAIN_AGES]):
        if index - first not in _PLAIN_HISTORY:
            continue
        if relative_size(median(values[first:index]), median(values[index:])) < _PLAIN_SIZE / 2:
            continue
        found = contrast(values[first:index], values[index:])
        if (
            relative_size(found.before, found.after) >= _PLAIN_SIZE
            and found.noise <= 0.032 * abs(found.before)
            and found.order >= 0.96
            and found.score >= 3.3
        ):
            return index
    return None


def contrast_at(values: Sequence[float], start: int, index: int, stop: int) -> Contrast:
    """Compare the two sides of `index`, looking no further than `start` and `stop`."""
    return contrast(
        values[max(start, index - MEMORY) : index], values[index : min(stop, index + MEMORY)]
    )


def is_step(found: Contrast, length: int, age: int) -> bool:
    """Does this contrast, `age` runs from the end of a series of `length`, pass every test?"""
    size = relative_size(found.before, found.after)
    return (
        found.score >= _required_score(found.clarity, size, length, age)
        and found.streak_chance <= MAX_STREAK_CHANCE
        and (found.order >= MIN_ORDER or found.streak_chance <= MAX_STREAK_CHANCE**2)
        and size >= _required_size(found)
    )


def _required_score(clarity: float, size: float, length: int, age: int) -> float:
    # A machine's wandering makes faint, small steps, and a young one is tried anew every night.
    doubt = (0.9 if size < _SMALL_SIZE else 0.0) + (1.1 if age < REACH else 0.0)
    required = MIN_SCORE + doubt * _share(clarity, 4, 2)
    # A short series gives chance fewer places to try.
    return required - 0.8 * _share(length, 40, 20)


def _required_size(found: Contrast) -> float:
    if not found.noise and min(found.points_before, found.points_after) >= 8:
        return 0.0
    return 0.0075 if found.clarity > 3.3 else 0.009


def _share(value: float, none: float, whole: float) -> float:
    return min(1.0, max(0.0, (value - none) / (whole - none)))


def _confirm(values: Sequence[float], candidates: list[int]) -> list[int]:
    """Return the candidates that stand up, once each is moved to where its step fits best."""
    if not candidates:
        return []
    measure = cache(partial(contrast_at, values))

    length = len(values)

    def is_promising(start: int, index: int, stop: int) -> bool:
        return measure(start, index, stop).score >= _PROMISING_SCORE

    def stands(start: int, index: int, stop: int) -> bool:
        is_lasting = min(index - start, stop - index) >= MIN_RUNS
        return is_lasting and is_step(measure(start, index, stop), length, length - index)

    bounds = [0, *_prune(length, candidates, measure, is_promising), length]
    for number in range(1, len(bounds) - 1):
        bounds[number] = _best_place(values, *bounds[number - 1 : number + 2])
    return _prune(length, bounds[1:-1], measure, stands)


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
    before, after = median(left), median(right)
    # Each point votes for a side, and an outlier's vote counts no more than any other.
    if modes := mode_shift(left, right):
        cap = min(abs(modes.shift), 3 * modes.noise)
        votes = [
            _distance(value, modes.before, cap) ** 2 - _distance(value, modes.after, cap) ** 2
            for value in values[first:last]
        ]
    elif before != after:
        shares = ((value - before) / (after - before) for value in values[first:last])
        votes = [min(max(share, -0.2), 1.2) - 0.5 for share in shares]
    else:
        return index
    costs = list(accumulate(votes))[:-1]
    return first + 1 + costs.index(min(costs))


def _distance(value: float, centres: tuple[float, float], cap: float) -> float:
    return min(abs(value - centres[0]), abs(value - centres[1]), cap)
