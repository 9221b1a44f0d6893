import math

import numpy as np
import pytest

from stepwatch.sdk import thinned_indexes


@pytest.mark.parametrize("count", [0, 1, 20])
def test_short_curve_is_kept_whole(count):
    assert thinned_indexes([1.0] * count, 20) == list(range(count))


@pytest.mark.parametrize("count", [21, 90, 1000, 1003])
def test_long_curve_keeps_its_ends_and_extremes_within_the_limit(count):
    values = np.random.default_rng(count).random(count)
    values[[7, count - 2]] = 9, -9
    kept = thinned_indexes(values, 20)
    assert kept == sorted(set(kept))
    assert len(kept) <= 20
    assert {0, 7, count - 2, count - 1} <= set(kept)


def test_missing_values_hide_no_spike_and_a_gap_stays():
    values = [1.0] * 300 + [math.nan] * 300 + [1.0] * 300
    values[50:53] = math.nan, 9.0, -9.0
    kept = thinned_indexes(values, 20)
    assert {51, 52} <= set(kept)
    assert any(300 <= index < 600 for index in kept)


def test_limit_without_room_for_one_stretch_is_refused():
    with pytest.raises(ValueError, match="at least 4"):
        thinned_indexes([1.0] * 9, 3)
