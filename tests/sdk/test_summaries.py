import statistics
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepwatch.sdk import (
    Check,
    Measurement,
    finite_number,
    mean,
    median,
    merge_checks,
    merge_repeats,
    spread,
    summarise_steps,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=20))
def test_summaries_agree_with_the_standard_library(values):
    assert mean(values) == pytest.approx(statistics.fmean(values), abs=1e-6)
    assert median(values) == pytest.approx(statistics.median(values), abs=1e-6)
    assert spread(values) == pytest.approx(statistics.pstdev(values), abs=1e-6)


def test_equal_and_huge_values_are_exact():
    assert (mean([0.1] * 3), spread([0.1] * 3)) == (0.1, 0)
    assert mean([sys.float_info.max, sys.float_info.max / 2]) == pytest.approx(
        sys.float_info.max * 0.75
    )


@pytest.mark.parametrize("value", ["N/A", "nan", "-inf", "", None, True, [1], 10**400])
def test_what_is_no_finite_number_is_none(value):
    assert finite_number(value) is None


def test_warm_up_is_dropped_but_never_the_last_step():
    summary = summarise_steps([90, 50, 10, 12, 11])
    assert (summary.value, summary.count, summary.dropped) == (11, 3, 2)
    assert summarise_steps([90, 50]).value == 50


def test_repeats_merge_in_the_first_unit_and_others_stay_apart():
    merged = merge_repeats(
        Measurement(metric="time", value=value, unit=unit, params={"gpus": gpus})
        for value, unit, gpus in [(1000, "ms", 8), (3, "s", "8"), (7, "cycles", 8), (5, "ms", 4)]
    )
    assert [(m.value, m.unit, m.stddev, m.count) for m in merged] == [
        (2000, "ms", pytest.approx(1000), 2),
        (7, "cycles", None, None),
        (5, "ms", None, None),
    ]


def test_the_worst_check_wins():
    checks = [Check("a", "pass"), Check("a", "fail"), Check("b", "skip"), Check("b", "pass")]
    assert [(c.name, c.status) for c in merge_checks(checks)] == [("a", "fail"), ("b", "pass")]
