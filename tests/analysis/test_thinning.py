import numpy as np

from stepwatch.analysis.thinning import thin


def test_short_series_is_kept_whole():
    assert thin([3, 1, 2], 3) == [0, 1, 2]
    assert thin([], 10) == []


def test_spikes_ends_and_chosen_points_survive():
    values = np.random.default_rng(0).normal(0, 1, 10_000)
    values[[123, 4567, 8000]] = 50, -50, 20
    kept = thin(values.tolist(), 100, keep=[77, 78, -1, 10_000])
    assert kept == sorted(set(kept)) and 90 <= len(kept) <= 100
    assert {77, 78, 123, 4567, 8000} <= set(kept)
    assert (kept[0], kept[-1]) == (0, 9999)


def test_chosen_points_outrank_the_limit():
    assert thin([5, 5, 9, 5, 5, 1, 5, 5], 2, keep=[3]) == [0, 2, 3, 5, 7]
