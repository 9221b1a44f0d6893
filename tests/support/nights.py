"""Made-up histories."""

import random
from datetime import timedelta

from tests.support.api import START


def night(number):
    """The time of the nth nightly run; the 40th is at the fake clock's start."""
    return (START + timedelta(days=number - 40)).isoformat()


def noisy(level, seed, noise=0.01):
    return level * random.Random(seed).gauss(1, noise)


def step_time(value, **fields):
    return [{"metric": "step_time", "value": value, "unit": "ms", **fields}]


def steady_nights(api, count=20, level=100, **run):
    """Post runs `n0`, `n1`, ... of commits `c0`, `c1`, ... with 1% noise on `step_time`."""
    for number in range(count):
        facts = {"key": f"n{number}", "commit": f"c{number}", "time": night(number)}
        api.results(step_time(noisy(level, number)), **facts, **run)
