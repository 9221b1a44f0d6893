import numpy as np
import pytest

from stepwatch.analysis.decision import Decision, is_corroborated
from stepwatch.analysis.recovery import has_returned
from stepwatch.analysis.run_factors import calmer_forms, gaps_from_level
from stepwatch.analysis.steps import find_steps
from tests.support.deciding import decisions, sent_indexes

COMPANY = {"companions": 5, "suite_size": 10}


def noisy(levels, noise, seed=0):
    return (levels * np.random.default_rng(seed).normal(1, noise, len(levels))).tolist()


def is_sent(values, **context):
    return bool(sent_indexes(values, **context))


@pytest.mark.parametrize(("noise", "least"), [(0, 50), (0.005, 50), (0.01, 50), (0.02, 47)])
@pytest.mark.parametrize(("better", "after"), [("higher", 1.35), ("lower", 1.65)])
def test_ten_percent_is_sent_by_the_fourth_run(noise, least, better, after):
    rows = [noisy([1.5] * 20 + [after] * 4, noise, seed) for seed in range(50)]
    assert sum(is_sent(row, better=better) for row in rows) >= least


@pytest.mark.parametrize(("suite_size", "least"), [(1, 50), (500, 49)])
def test_five_percent_is_sent_by_the_fifth_run(suite_size, least):
    rows = [noisy([100] * 60 + [105] * 5, 0.01, seed) for seed in range(50)]
    assert sum(is_sent(row, suite_size=suite_size) for row in rows) >= least


def test_a_wide_suite_and_a_short_history_each_ask_for_more():
    def count(history, size):
        rows = (noisy([100] * history + [105] * 4, 0.01, seed) for seed in range(50))
        return sum(is_sent(row, suite_size=size) for row in rows)

    assert count(10, 5000) < count(10, 1) < count(40, 1)


def test_three_odd_runs_need_company():
    values = noisy([100] * 40 + [110] * 3, 0.01)
    assert list(decisions(values).values()) == [Decision("waiting", 1)]
    assert is_sent(values, **COMPANY)


def test_company_does_not_hurry_a_faint_step():
    values = noisy([100] * 40 + [110] * 3, 0.02)
    assert list(decisions(values, **COMPANY).values()) == [Decision("waiting", 1)]


@pytest.mark.parametrize(
    ("others", "size", "expected"), [(0, 1, False), (3, 500, False), (3, 10, True), (30, 500, True)]
)
def test_company_is_more_than_chance_gives(others, size, expected):
    assert is_corroborated(others, size) is expected


def test_one_old_outlier_does_not_silence_a_clear_step():
    assert sent_indexes([411] + [306] * 14 + [365] * 5, is_count=False) == [15]
    for place in range(15):
        values = noisy([306] * 15 + [365] * 5, 0.01, place)
        values[place] = 411
        assert sent_indexes(values) == [14 if place == 14 else 15]


@pytest.mark.parametrize(("better", "after"), [("lower", 200), ("higher", 50), ("higher", 0)])
def test_twice_as_bad_is_sent_with_its_second_run(better, after):
    for seed in range(20):
        values = noisy([100] * 20 + [after] * 5, 0.02, seed)
        sent = [sent_indexes(values[:stop], better=better) for stop in range(21, 26)]
        assert sent == [[], [20], [20], [20], [20]]


def test_twice_as_bad_waits_where_runs_have_gone_far_before():
    values = noisy([100] * 5 + [170] + [100] * 14 + [200] * 4, 0.01)
    assert [sent_indexes(values[:stop]) for stop in (22, 23, 24)] == [[], [], [20]]


def test_among_many_series_two_unlike_outliers_wait_for_a_third():
    steady, wide = noisy([100] * 20, 0.01), {"suite_size": 500}
    assert is_sent([*steady, 250, 290], suite_size=50)
    assert is_sent([*steady, 250, 290], **wide, companions=30)
    assert list(decisions([*steady, 250, 290], **wide).values()) == [Decision("waiting", 1)]
    assert is_sent([*steady, 250, 290, 220], **wide)
    for seed in range(20):
        for noise in 0, 0.01, 0.03:
            assert is_sent(noisy([100] * 20 + [200] * 2, noise, seed), **wide)


def test_twice_as_good_is_in_no_hurry():
    assert decisions(noisy([100] * 20 + [50] * 2, 0.01)) == {}


@pytest.mark.parametrize("huge", [150, 1000])
def test_slightly_high_runs_before_huge_ones_get_no_blame(huge):
    values = noisy([100] * 20 + [104] * 2 + [huge] * 5, 0.01)
    assert {at for stop in range(21, 28) for at in sent_indexes(values[:stop])} == {22}


@pytest.mark.parametrize(
    ("brief", "last", "expected"), [(110, 132, [20, 24]), (80, 115, [24]), (80, 100, [])]
)
def test_a_brief_level_hides_no_step_after_it_and_its_end_is_none(brief, last, expected):
    assert sent_indexes(noisy([100] * 20 + [brief] * 4 + [last] * 6, 0.005)) == expected


def busy_machines(seed, own, others):
    """A series and its peers: 8% of noise is the run's, and 1% each series' own."""
    rng = np.random.default_rng(seed)
    suite = np.exp(rng.normal(0, 0.08, 34) + rng.normal(0, 0.01, (9, 34)))
    suite[0, 30:] *= own
    suite[1:, 30:] *= others
    return suite[0].tolist(), np.array([gaps_from_level(row) for row in suite[1:]])


def test_a_step_shows_once_the_runs_own_noise_is_taken_out():
    trials = [busy_machines(seed, 1.15, 1) for seed in range(20)]
    assert sum(is_sent(values) for values, _ in trials) <= 3
    assert sum(sent_indexes(values, peers=peers) == [30] for values, peers in trials) >= 17


def test_a_speed_up_of_all_the_others_is_no_regression():
    trials = [busy_machines(seed, 1, 0.7) for seed in range(20)]
    assert not any(is_sent(values, peers=peers) for values, peers in trials)


def test_a_slow_down_of_the_whole_suite_is_still_one():
    trials = [busy_machines(seed, 1.7, 1.7) for seed in range(20)]
    assert all(is_sent(values, peers=peers) for values, peers in trials)


def two_kinds_of_work(seed, own, alike):
    """The series and three peers share 8% of noise, such as a disk's, that nine others lack."""
    rng = np.random.default_rng(seed)
    suite = np.exp(rng.normal(0, 0.01, (13, 38)))
    suite[:4] *= np.exp(rng.normal(0, 0.08, 38))
    suite[0, 30:] *= own
    suite[1:4, 30:] *= alike
    return suite[0].tolist(), np.array([gaps_from_level(row) for row in suite[1:]])


def test_a_step_shows_beside_the_few_series_that_are_like_it():
    trials = [two_kinds_of_work(seed, 1.15, 1) for seed in range(20)]
    assert sum(is_sent(values, peers=peers[3:]) for values, peers in trials) <= 3
    assert sum(sent_indexes(values, peers=peers) == [30] for values, peers in trials) >= 17


def test_the_series_that_are_like_it_may_speed_up_or_regress_with_it():
    for seed in range(20):
        values, peers = two_kinds_of_work(seed, 1, 0.75)
        assert not is_sent(values, peers=peers)
        values, peers = two_kinds_of_work(seed, 1.5, 1.5)
        assert is_sent(values, peers=peers)


def test_two_kinds_of_machine_leave_no_step_behind():
    """Where each is used about as often, a running median jumps between the two."""

    def has_change(seed):
        rng = np.random.default_rng(seed)
        suite = np.exp(0.3 * (rng.random(90) < 0.5) + rng.normal(0, 0.005, (9, 90)))
        peers = np.array([gaps_from_level(row) for row in suite[1:]])
        return any(map(find_steps, calmer_forms(suite[0], peers)))

    assert not any(map(has_change, range(30)))


def test_taking_out_the_runs_own_noise_leaves_no_step_behind():
    def is_falsely_sent(seed):
        rng = np.random.default_rng(seed)
        suite = np.exp(rng.normal(0, 0.15, 60) + rng.normal(0, 0.005, (9, 60)))
        peers = np.array([gaps_from_level(row) for row in suite[1:]])
        return is_sent(suite[0].tolist(), peers=peers)

    assert sum(map(is_falsely_sent, range(100))) <= 1


@pytest.mark.parametrize(("better", "odd"), [("lower", 2000), ("higher", 20)])
def test_an_ordinary_run_between_odd_ones_does_not_count_as_worse(better, odd):
    for seed in range(20):
        values = noisy([100] * 16 + [odd, 100, odd], 0.002, seed)
        assert not is_sent(values, better=better, **COMPANY)


@pytest.mark.parametrize("worse", [130, 2000])
def test_an_outlier_just_before_a_plain_step_does_not_hold_it_back(worse):
    for seed in range(20):
        assert is_sent(noisy([100] * 16 + [worse, 100] + [worse] * 4, 0.002, seed))


def test_short_history_needs_a_huge_step():
    assert is_sent(noisy([100] * 8 + [130] * 4, 0.01))
    assert not is_sent(noisy([100] * 8 + [104] * 4, 0.01))


@pytest.mark.parametrize(("before", "after"), [(12, 5), (6, 12)])
def test_five_percent_after_a_short_history_does_not_wait_for_weeks(before, after):
    rows = [noisy([100] * before + [105] * after, 0.01, seed) for seed in range(50)]
    assert sum(map(is_sent, rows)) >= 44


def test_faint_step_is_sent_once_it_has_lasted():
    values = noisy([100] * 60 + [102.5] * 40, 0.01)
    assert not is_sent(values[:65])
    assert is_sent(values)


def test_a_step_of_unsure_place_waits_but_not_for_ever():
    rows = [noisy([100] * 60 + [115] * 50, 0.1, seed) for seed in range(20)]
    assert sum(is_sent(row[:-1]) for row in rows) <= 5
    assert sum(map(is_sent, rows)) >= 15


def test_drift_is_sent():
    assert is_sent(noisy(np.interp(range(120), [40, 120], [100, 110]), 0.01))


@pytest.mark.parametrize(("after", "noise"), [(120, 0.045), (108, 0.02)])
def test_a_drift_of_four_times_the_noise_is_sent(after, noise):
    for seed in range(30):
        values = noisy(np.interp(range(170), [50, 150], [100, after]), noise, seed)
        assert any(is_sent(values[:night]) for night in range(100, 171, 2))


@pytest.mark.parametrize(
    ("traits", "reason"),
    [
        ({}, "send"),
        ({"min_change": 0.05}, "too_small"),
        ({"better": "higher"}, "improvement"),
        ({"better": "neither"}, "no_direction"),
        ({"role": "diagnostic"}, "diagnostic"),
    ],
)
def test_a_decision_gives_its_reason(traits, reason):
    values = noisy([100] * 40 + [103] * 20, 0.002)
    assert list(decisions(values, **traits).values()) == [Decision(reason)]


def test_exact_count_is_sent_at_once_but_a_rounded_time_is_not():
    values = [5000] * 10 + [5001]
    assert is_sent(values)
    assert not is_sent(values, min_change=0.01)
    assert not is_sent(values, is_count=False)
    assert is_sent([0] * 10 + [1], min_change=0.5)
    assert is_sent([100] * 20 + [110] * 4, is_count=False)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("latest", "expected"),
    [
        ([120, 101, 99, 100], True),
        ([120, 80, 81, 80], True),
        ([120, 120, 100, 100], False),
        ([120, 106, 106, 106], False),
        ([100, 100], False),
    ],
)
def test_return_takes_three_runs_all_the_way_back(sign, latest, expected):
    latest = [sign * value for value in latest]
    assert has_returned(latest, before=sign * 100, after=sign * 120, noise=1) is expected


def test_noisy_series_takes_longer_to_return():
    assert not has_returned([102] * 9 + [100] * 3, before=100, after=102, noise=1)
    assert has_returned([102] * 4 + [100] * 8, before=100, after=102, noise=1)


def test_the_smallest_step_there_is_has_not_returned_by_itself():
    assert not has_returned([5e-324] * 3, before=0.0, after=5e-324, noise=0)


def test_exact_count_returns_in_one_run():
    assert has_returned([9, 7], before=7, after=9, noise=0, exact=True)
    assert not has_returned([9, 8], before=7, after=9, noise=0, exact=True)
