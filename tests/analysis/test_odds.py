import numpy as np
import pytest

from stepwatch.analysis.odds import MEMORIES, SCALES, log_odds


def integrated(values, index):
    """The same odds by brute force, with whole matrices and a grid over the step and the noise."""
    count = len(values)
    step = np.arange(count) >= index
    sizes, width = np.linspace(-60, 60, 2401, retstep=True)
    prior = sum(sizes**2 * np.exp(-((sizes / s) ** 2) / 2) / s**3 for s in SCALES)
    prior *= width / np.sqrt(2 * np.pi) / len(SCALES)
    noises = np.geomspace(0.02, 50, 600)[:, None]
    flat = stepped = 0
    for memory, weight in MEMORIES.items():
        correlation = memory ** np.abs(np.subtract.outer(range(count), range(count)))
        inverse = np.linalg.inv(correlation)
        form = inverse - np.outer(inverse.sum(0), inverse.sum(0)) / inverse.sum()
        misfit = values @ form @ values / noises**2 - 2 * sizes * (step @ form @ values) / noises
        fit = np.exp(-(misfit + sizes**2 * (step @ form @ step)) / 2) / noises ** (count - 1)
        fit = weight * fit.sum(0) / np.sqrt(np.linalg.det(correlation) * inverse.sum())
        flat, stepped = flat + fit[len(sizes) // 2], stepped + fit @ prior
    return np.log(stepped / flat)


@pytest.mark.parametrize(("size", "index"), [(0, 10), (3, 16), (-5, 4)])
def test_the_closed_form_is_the_integral(size, index):
    values = np.random.default_rng(0).normal(size * (np.arange(20) >= index))
    assert log_odds(values.tolist(), index) == pytest.approx(integrated(values, index), abs=0.01)
