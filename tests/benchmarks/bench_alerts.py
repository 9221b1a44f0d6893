"""Messages from 500 quiet series over 90 nights, and the delay of a real step, in the real path.

Runs go through ingestion into SQLite, evaluation runs every night, and a loopback receiver counts
the messages. Each seed is a new database.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from stepwatch.alerts.evaluation import evaluate_now
from stepwatch.context import Context
from stepwatch.db.migrate import open_store
from stepwatch.ingest.intake import ingest_results
from stepwatch.native import ResultsIn
from stepwatch.registry import Registry
from stepwatch.settings import Settings
from tests.support.api import FakeClock
from tests.support.receivers import Webhook

SERIES, NIGHTS = 500, 90
STEP_NIGHTS = (25, 40, 55, 70, 84)


def gaussian(rng):
    return rng.normal(0, 0.01, (NIGHTS, SERIES))


def mixed(rng):
    """A fifth each: Gaussian, heavy tails, outliers, two modes, and autocorrelated."""
    parts = np.split(gaussian(rng), 5, axis=1)
    shape = parts[0].shape
    parts[1] = 0.01 * rng.standard_t(3, shape)
    parts[2] += (rng.random(shape) < 1 / 30) * np.log(rng.uniform(1.1, 3, shape))
    in_second_mode = rng.random(shape) < rng.uniform(0.15, 0.5, shape[1])
    parts[3] += in_second_mode * rng.uniform(0.04, 0.1, shape[1])
    memory = rng.uniform(0.3, 0.7, shape[1])
    for night in range(1, NIGHTS):
        parts[4][night] = memory * parts[4][night - 1] + np.sqrt(1 - memory**2) * parts[4][night]
    return np.hstack(parts)


def replay(values):
    """Return each message with its night, and each night's CPU time for evaluation."""
    messages, costs = [], []
    with TemporaryDirectory() as folder, Webhook() as hook:
        clock, store = FakeClock(), open_store(str(Path(folder, "bench.db")))
        ctx = Context(Settings(notify=[hook.url]), store, Registry({}), clock)
        for night, row in enumerate(values.tolist()):
            clock.advance(days=1)
            measurements = [{"metric": f"time_{n}", "value": each} for n, each in enumerate(row)]
            ingest_results(ctx, "bench", ResultsIn(measurements=measurements))
            started = time.process_time()
            evaluate_now(ctx, "bench")
            costs.append(time.process_time() - started)
            messages += [(night, body) for body in hook.bodies[len(messages) :]]
        store.close()
    return messages, costs


def delays(rng):
    """Five series of the 500 each rise by 5%; return the runs until each one's message."""
    values = 100 * np.exp(gaussian(rng))
    for number, night in enumerate(STEP_NIGHTS):
        values[night:, number] *= 1.05
    sent = {}
    for night, body in replay(values)[0]:
        for change in body["alert"]["changes"]:
            sent.setdefault(change["metric"], night)
    return [
        sent[f"time_{number}"] - night + 1 if f"time_{number}" in sent else None
        for number, night in enumerate(STEP_NIGHTS)
    ]


def main(seeds):
    for noise in (gaussian, mixed):
        runs = [replay(100 * np.exp(noise(np.random.default_rng(seed)))) for seed in seeds]
        print(f"Messages from quiet series, {noise.__name__}:", [len(each) for each, _ in runs])
    print("Slower runs until the message:", [delays(np.random.default_rng(seed)) for seed in seeds])
    costs = replay(100 * np.exp(np.random.default_rng(0).normal(0, 0.01, (2000, 20))))[1]
    ratio = np.median(costs[-200:]) / np.median(costs[200:400])
    print(f"CPU to evaluate a run after 1,900 runs against after 300: {ratio:.2f}x")


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or range(1, 4))
