import numpy as np
import pytest

from stepwatch.analysis.verdicts import judge_pair, judge_value, relative_change


def noisy(levels, seed=0):
    return (np.array(levels) + np.random.default_rng(seed).normal(0, 1, len(levels))).tolist()


STEADY = noisy([100] * 30)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [(4, 5, 0.25), (-4, -3, 0.25), (0, 1, None), (1e308, -1e308, -2), (1e-300, 1e300, None)],
)
def test_relative_change(before, after, expected):
    assert relative_change(before, after) == expected


@pytest.mark.parametrize(
    ("head", "better", "verdict"),
    [
        (110, "lower", "regression"),
        (110, "higher", "improvement"),
        (90, "higher", "regression"),
        (110, "neither", "changed"),
        (101.5, "lower", "unchanged"),
    ],
)
def test_verdict_follows_the_direction(head, better, verdict):
    judged = judge_value(STEADY, head, better=better)
    assert judged.verdict == verdict
    assert (judged.level, judged.noise) == pytest.approx((100, 1), abs=0.4)
    assert judged.change == pytest.approx(head / 100 - 1, abs=0.005)


@pytest.mark.parametrize(
    ("baseline", "head", "options", "verdict"),
    [
        ([], 1, {}, "inconclusive"),
        ([100.2, 99.7], 150, {}, "inconclusive"),
        ([100.2, 99.1, 101.3], 103, {}, "inconclusive"),
        (STEADY, 110, {"min_change": 0.2}, "unchanged"),
        (STEADY, 103.2, {}, "regression"),
        (STEADY, 103.2, {"series_count": 5000}, "unchanged"),
        ([*STEADY[:9], 300, *STEADY[9:]], 110, {}, "regression"),
        (noisy([100, 100, 100, 100, 100, 120] * 6 + [100]), 120, {}, "inconclusive"),
        ([*STEADY, 110.3], 110, {}, "inconclusive"),
        (noisy([100] * 40 + [120] * 6), 120, {}, "unchanged"),
        (noisy([120] * 40 + [100] * 4), 120, {}, "regression"),
        ([5000] * 5, 5001, {}, "regression"),
        ([5000] * 5, 5001, {"is_count": False}, "unchanged"),
        ([5000] * 9 + [5001], 5001, {}, "unchanged"),
        ([0] * 5, 1, {}, "regression"),
        ([1.2] * 10, 1.32, {}, "regression"),
        ([12.3] * 10, 12.4, {}, "unchanged"),
    ],
)
def test_head_against_baseline(baseline, head, options, verdict):
    assert judge_value(baseline, head, better="lower", **options).verdict == verdict


@pytest.mark.parametrize("runs", [10, 20])
def test_gate_rarely_fails_an_unchanged_run_and_catches_ten_percent(runs):
    def fails(row, factor):
        judged = judge_value(row[:-1], row[-1] * factor, better="lower", series_count=50)
        return judged.verdict == "regression"

    rows = np.random.default_rng(runs).normal(100, 1, (2500, runs + 1)).tolist()
    assert sum(fails(row, 1) for row in rows) <= 1
    assert sum(fails(row, 1.1) for row in rows[:200]) >= 192


@pytest.mark.parametrize(
    ("base", "head", "options", "verdict"),
    [
        (1.5, 1.5, {}, "unchanged"),
        (12, 14, {}, "regression"),
        (14, 12, {"history": [14] * 5}, "improvement"),
        (12, 14, {"history": [12, 14, 11, 13, 15, 12]}, "inconclusive"),
        (12, 14, {"is_count": False}, "inconclusive"),
        (1.5, 1.9, {}, "inconclusive"),
        (1.5, 1.51, {"min_change": 0.05}, "unchanged"),
        (1.5, 1.9, {"base_stddev": 0.01, "head_stddev": 0.02}, "regression"),
        (1.5, 1.9, {"base_stddev": 0.3, "head_stddev": 0.3}, "inconclusive"),
        (1.5, 1.9, {"base_stddev": 0.01, "base_count": 1}, "inconclusive"),
        (100.1, 110.1, {"history": noisy([50] * 15 + [100] * 15)}, "regression"),
        (100.1, 101.6, {"history": STEADY}, "unchanged"),
    ],
)
def test_two_runs(base, head, options, verdict):
    assert judge_pair(base, head, better="lower", **options).verdict == verdict


def test_noise_that_is_borrowed_across_a_leap_grows_with_the_level():
    before = [60 * (1 + 0.02 * (-1) ** run) for run in range(30)]
    judged = judge_value([*before, 2440, 2470, 2480], 2385, better="lower", is_count=False)
    assert judged.verdict == "unchanged"


def test_without_any_spread_only_a_plain_gap_in_a_time_is_a_change():
    verdicts = [judge_pair(1.5, head, better="lower", is_count=False).verdict for head in (1.7, 3)]
    assert verdicts == ["inconclusive", "regression"]
