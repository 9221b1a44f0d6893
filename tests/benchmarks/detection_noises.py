"""Suites of series without a change, as nights by series, in the ways that benchmarks scatter."""

import numpy as np

SERIES, NIGHTS = 500, 90


def gaussian(rng, sizes, nights):
    return sizes * rng.standard_normal((nights, len(sizes)))


def heavy_tailed(rng, sizes, nights):
    return sizes * rng.standard_t(3, (nights, len(sizes)))


def outlying(rng, sizes, nights):
    """One run in thirty is off by 10% to a factor of three, in each series always the same way."""
    shape = nights, len(sizes)
    spikes = (rng.random(shape) < 1 / 30) * np.log(rng.uniform(1.1, 3, shape))
    return gaussian(rng, sizes, nights) + rng.choice([-1, 1], len(sizes)) * spikes


def two_modes(rng, sizes, nights):
    is_high = rng.random((nights, len(sizes))) < rng.uniform(0.15, 0.5, len(sizes))
    return gaussian(rng, sizes, nights) + is_high * sizes * rng.uniform(4, 10, len(sizes))


def autocorrelated(rng, sizes, nights):
    errors, memory = gaussian(rng, sizes, nights), rng.uniform(0.3, 0.7, len(sizes))
    for night in range(1, nights):
        errors[night] = memory * errors[night - 1] + np.sqrt(1 - memory**2) * errors[night]
    return errors


def rounded(rng, sizes, nights):
    """The last printed digit is worth 1.5 to 3 deviations."""
    ticks, offsets = sizes * rng.uniform(1.5, 3, len(sizes)), rng.uniform(-0.5, 0.5, len(sizes))
    return ticks * np.rint(offsets + gaussian(rng, sizes, nights) / ticks)


FAMILIES = gaussian, heavy_tailed, outlying, two_modes, autocorrelated, rounded


def suite_of(rng, families, sizes, nights=NIGHTS):
    shares = np.array_split(sizes, len(families))
    errors = [family(rng, share, nights) for family, share in zip(families, shares, strict=True)]
    return 100 * np.exp(np.hstack(errors))


def plain_suite(rng):
    """Gaussian, 1%"""
    return suite_of(rng, [gaussian], np.full(SERIES, 0.01))


def shared_suite(rng):
    """Gaussian, 1%, half the variance shared by the series of a run"""
    return 100 * np.exp(
        (rng.normal(0, 0.01, (NIGHTS, SERIES)) + rng.normal(0, 0.01, (NIGHTS, 1))) / np.sqrt(2)
    )


def mixed_suite(rng):
    """six families, 0.2% to 4%"""
    return suite_of(rng, FAMILIES, np.exp(rng.uniform(np.log(0.002), np.log(0.04), SERIES)))
