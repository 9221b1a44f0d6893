import math
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepwatch.analysis.changes import detect_changes, is_same_change
from stepwatch.analysis.hosts import find_slow_hosts
from stepwatch.analysis.recovery import has_returned
from stepwatch.analysis.verdicts import judge_pair, judge_value

pytestmark = pytest.mark.filterwarnings("error")


def noisy(levels, noise=1.0, seed=0):
    return (np.array(levels) + np.random.default_rng(seed).normal(0, noise, len(levels))).tolist()


def indexes(values):
    return [change.index for change in detect_changes(values)]


@pytest.mark.parametrize("scale", [1, -1, 1e-300, 1.5e306])
def test_step_is_found_at_any_scale(scale):
    [change] = detect_changes([scale * value for value in noisy([100] * 50 + [110] * 30)])
    assert (change.index, change.end, change.kind, change.exact) == (50, 50, "step", False)
    assert change.before / scale == pytest.approx(100, abs=0.5)
    assert change.after / scale == pytest.approx(110, abs=0.5)
    assert change.noise / abs(scale) == pytest.approx(1, abs=0.25)


def test_outliers_are_no_change_and_move_no_level():
    values = noisy([100] * 60 + [106] * 40)
    values[10], values[30], values[31], values[80] = 1e308, 300, 250, 0
    [change] = detect_changes(values)
    assert (change.index, round(change.before), round(change.after)) == (60, 100, 106)


def test_quiet_series_are_quiet():
    assert sum(len(indexes(noisy([100] * 200, seed=seed))) for seed in range(100)) <= 1


def test_reverted_step_is_two_changes():
    assert indexes(noisy([100] * 40 + [110] * 6 + [100] * 40)) == [40, 46]


def test_small_step_beside_a_huge_one_is_found():
    assert indexes(noisy([1e9] * 40 + [100] * 40 + [107] * 40)) == [40, 80]


def test_step_smaller_than_the_gap_between_two_modes():
    modes = 12 * (np.random.default_rng(1).random(120) < 0.4)
    assert indexes(noisy(100 + modes)) == []
    [change] = detect_changes(noisy(100 + modes + 6 * (np.arange(120) >= 60)))
    assert abs(change.index - 60) <= 1
    assert change.after - change.before == pytest.approx(6, abs=1)


def test_outliers_that_change_sides_are_not_two_modes():
    values = np.array(noisy([100] * 60, 0.3))
    values[[5, 17, 29]] += 5
    values[[43, 50, 57]] -= 5
    assert indexes(values.tolist()) == []


def test_a_move_of_both_modes_is_found_however_they_are_shared():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        levels = 100 + 9 * (rng.random(140) < rng.uniform(0.15, 0.5)) + 3 * (np.arange(140) >= 80)
        assert indexes(noisy(levels, 1, seed + 50)) == [pytest.approx(80, abs=3)]


def test_a_streak_in_the_second_mode_just_after_a_step_is_no_further_step():
    modes = 12 * (np.random.default_rng(1).random(80) < 0.4)
    assert indexes(noisy([*(100 + modes), *[70] * 14, *[82] * 4])) == [80]


def test_rounded_values_that_share_a_tick_with_the_next_level():
    ticks = (np.random.default_rng(2).random(120) < 0.4) * np.repeat([-1, 1], 60)
    assert indexes((1.5 + ticks / 20).tolist()) == [pytest.approx(60, abs=2)]


def test_outliers_close_together_are_no_level():
    assert indexes(noisy([100] * 60 + [200, 170, 100])) == []
    assert indexes(noisy([100] * 60 + [200, 170, 100, 190])) == []
    assert indexes(noisy([100] * 23 + [170, 100, 170])) == []


def test_runs_that_remember_their_error_are_quiet():
    found = 0
    for seed in range(100):
        errors = accumulate(noisy([0] * 150, 1.5, seed), lambda last, new: 0.65 * last + new)
        found += len(indexes([100 + error for error in errors]))
    assert found <= 5  # In 15,000 runs.


def test_young_step_of_just_over_one_percent_is_found():
    levels = np.repeat([100, 101.2], [60, 12])
    assert sum(len(indexes(noisy(levels, 0.42, seed))) for seed in range(10)) >= 9


def test_three_runs_of_a_young_series_must_stand_well_clear():
    history = [100.0, 101.2, 99.1, 100.6, 98.9, 100.3]
    assert indexes([*history, 103.9, 104.9, 103.1]) == []
    assert indexes([*history, 107.9, 108.9, 107.1]) == [6]


@pytest.mark.parametrize("noise", [0, 0.2, 1])
def test_drift_is_one_change(noise):
    [change] = detect_changes(noisy(np.interp(range(180), [50, 140], [100.5, 120.5]), noise))
    assert change.kind == "drift"
    assert 50 <= change.index <= 62 and abs(change.end - 140) <= 6
    assert (change.before, change.after) == pytest.approx((100.5, 120.5), abs=1)


def test_real_stairs_are_not_a_drift():
    assert indexes(noisy(np.repeat([100, 108, 116, 124], 25))) == [25, 50, 75]


def test_estimate_holds_as_the_window_slides():
    values = noisy([100] * 200 + [106] * 150)
    seen = set()
    for first in range(50, 150, 7):
        [change] = detect_changes(values[first : first + 200])
        seen.add((first + change.index, change.before, change.after))
        assert is_same_change(change, index=203 - first, end=203 - first, rose=True)
        assert not is_same_change(change, index=203 - first, end=203 - first, rose=False)
        assert not is_same_change(change, index=210 - first, end=210 - first, rose=True)
    assert len(seen) == 1


def test_long_history_keeps_every_step():
    levels = 100 + 10 * (np.arange(10_000) // 400 % 2)
    assert indexes(noisy(levels)) == list(range(400, 10_000, 400))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([4096] * 10 + [4097], [10]),
        ([0] * 5 + [1], [5]),
        ([7] * 10 + [8, 9], [10, 11]),
        ([7] * 10 + [8] * 5 + [7] * 5, [10, 15]),
        ([7] * 3 + [8], []),
        ([0] * 20 + [1, 0], []),
        ([0] * 20 + [1] + [0] * 20 + [1], []),
        ([12300] * 10 + [12400], []),
        ([12.3] * 10 + [12.4], []),
        ([1e20] * 10 + [2e20], []),
    ],
)
def test_exact_counts(values, expected):
    changes = detect_changes(values)
    assert [change.index for change in changes] == expected
    assert all(change.exact for change in changes)


@pytest.mark.parametrize(("better", "worse"), [("lower", 9), ("higher", 5)])
def test_an_exact_count_changes_on_its_first_worse_run_and_its_third_better_one(better, worse):
    for value, first_seen in (worse, 1), (14 - worse, 3):
        seen = [bool(detect_changes([7] * 10 + [value] * runs, better)) for runs in range(1, 5)]
        assert seen == [runs >= first_seen for runs in range(1, 5)]


@pytest.mark.parametrize(
    ("values", "index"),
    [
        ([1.5] * 20 + [1.35] * 4, 20),
        ([0] * 10 + [1] + [0] * 20 + [1] * 6, 31),
        ([0.0] * 20 + noisy([5] * 10, 0.1), 20),
    ],
)
def test_lasting_change_needs_no_noise_and_no_exactness(values, index):
    [change] = detect_changes(values)
    assert (change.index, change.exact) == (index, False)


def test_rounding_error_is_no_change():
    assert indexes([0.3] * 20 + [0.1 + 0.2] * 20) == []


@pytest.mark.parametrize("length", range(6))
def test_a_few_points_hold_no_change(length):
    assert indexes([1, 1, 1, 1, 9][:length]) == []


NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(
    [0.0, 1.0, -1.0, 1.7e308, -1.7e308, 5e-324, 1e-170]
)
STRETCHES = st.lists(st.tuples(st.lists(NUMBERS, min_size=1, max_size=3), st.integers(1, 14)))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(STRETCHES, NUMBERS)
def test_any_finite_series_gives_finite_ordered_answers(stretches, head):
    values = [value for pattern, times in stretches for value in pattern * times]
    peers = np.sin(np.arange(len(values))) * np.arange(1, 5)[:, None]
    changes = detect_changes(values, "lower", peers)
    for slow in find_slow_hosts(values, ["abc"[at % 3] for at in range(len(values))], "lower"):
        assert slow.change.before != slow.change.after and math.isfinite(slow.change.after)
    assert [each.index for each in changes] == sorted({each.index for each in changes})
    for each in changes:
        assert 0 <= each.start < each.index <= each.end < each.stop <= len(values)
        assert each.before != each.after
        assert all(map(math.isfinite, (each.before, each.after, each.noise)))
        assert not math.isnan(each.evidence)
        levels = {"before": each.before, "after": each.after, "noise": each.noise}
        assert not has_returned([each.after] * 12, **levels)
        assert has_returned([each.before] * 12, **levels)
    base = values[-1] if values else 0.0
    for judged in (
        judge_value(values, head, better="lower"),
        judge_pair(base, head, better="lower", history=values, base_stddev=abs(head)),
    ):
        numbers = (judged.level, judged.noise, judged.change, judged.score)
        assert all(number is None or math.isfinite(number) for number in numbers)


def test_a_constant_level_ends_with_the_first_run_that_is_well_off_it():
    later = [each / 640 for each in (7, 4, 1, 5, 9, 5, 5, 3)]
    assert indexes([0.0] * 33 + [2 / 640, 3 / 640, *later]) == [33]
    assert indexes([100.5] * 30 + [102.5, 103.5, *noisy([1000] * 8)]) == [32]
