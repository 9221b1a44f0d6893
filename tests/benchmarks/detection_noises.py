"""Suites of series without a change, as nights by series, in the ways that benchmarks scatter."""

import numpy as np

SERIES, NIGHTS = 500, 90


def gaussian(rng, sizes):
    return sizes * rng.standard_normal((NIGHTS, len(sizes)))


def heavy_tailed(rng, sizes):
    return sizes * rng.standard_t(3, (NIGHTS, len(sizes)))


def outlying(rng, sizes):
    """One run in thirty is off by 10% to a factor of three, in each series always the same way."""
    shape = NIGHTS, len(sizes)
    spikes = (rng.random(shape) < 1 / 30) * np.log(rng.uniform(1.1, 3, shape))
    return gaussian(rng, sizes) + rng.choice([-1, 1], len(sizes)) * spikes


def two_modes(rng, sizes):
    is_high = rng.random((NIGHTS, len(sizes))) < rng.uniform(0.15, 0.5, len(sizes))
    return gaussian(rng, sizes) + is_high * sizes * rng.uniform(4, 10, len(sizes))


def autocorrelated(rng, sizes):
    errors, memory = gaussian(rng, sizes), rng.uniform(0.3, 0.7, len(sizes))
    for night in range(1, NIGHTS):
        errors[night] = memory * errors[night - 1] + np.sqrt(1 - memory**2) * errors[night]
    return errors


def rounded(rng, sizes):
    """The last printed digit is worth 1.5 to 3 deviations."""
    ticks, offsets = sizes * rng.uniform(1.5, 3, len(sizes)), rng.uniform(-0.5, 0.5, len(sizes))
    return ticks * np.rint(offsets + gaussian(rng, sizes) / ticks)


FAMILIES = gaussian, heavy_tailed, outlying, two_modes, autocorrelated, rounded


def _suite(rng, families, sizes):
    shares = np.array_split(sizes, len(families))
    errors = [family(rng, share) for family, share in zip(families, shares, strict=True)]
    return 100 * np.exp(np.hstack(errors))


def plain_suite(rng):
    """Gaussian, 1%"""
    return _suite(rng, [gaussian], np.full(SERIES, 0.01))


def shared_suite(rng):
    """Gaussian, 1%, half the variance shared by the series of a run"""
    return 100 * np.exp(
        (rng.normal(0, 0.01, (NIGHTS, SERIES)) + rng.normal(0, 0.01, (NIGHTS, 1))) / np.sqrt(2)
    )


def mixed_suite(rng):
    """six families, 0.2% to 4%"""
    return _suite(rng, FAMILIES, np.exp(rng.uniform(np.log(0.002), np.log(0.04), SERIES)))
