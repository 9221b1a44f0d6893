"""The noise that the series of a run share: on a busy or slow machine they all do worse."""

import math
from collections.abc import Sequence

import numpy as np

from stepwatch.analysis.robust import LARGEST, Floats

# Other series that a run must have, for their median to mean something.
MIN_PEERS = 3
# Among fewer runs, some of the peers resemble a series by chance.
LIKENESS_RUNS = 15
# A calmer form has no more than this share of the jumps from run to run.
MOST_NOISE_LEFT = 0.9
# The largest jumps are steps and outliers, not noise.
_USUAL_JUMPS = 0.9


def gaps_from_level(values: Sequence[float]) -> Floats:
    """Return the logarithm of each positive value over the series' median.

    A running median would wander with the shared noise, and leave steps in what is divided by it.
    """
    logs = np.log(values)
    gaps: Floats = logs - np.sort(logs)[len(logs) // 2]
    return gaps


def calmer_forms(values: Floats, peers: Floats) -> list[Floats]:
    """Return the values as ordinary runs would have given them, each form calmer than the last.

    A row of `peers` holds another series' gaps in the same runs, with NaN where it has no value.
    All peers tell how busy the machine was. Those most like the series tell it better, since a
    machine does not slow all work alike, but they are also the likeliest to regress with it.
    """
    if len(peers) < MIN_PEERS or values.min() <= 0:
        return []
    logs, of_all = np.log(values), _median_gaps(peers)
    estimates = [logs - of_all]
    if len(values) >= LIKENESS_RUNS:
        by_peer = logs - np.where(np.isnan(peers), of_all, peers)
        alike = by_peer[_roughness(by_peer).argsort()[:MIN_PEERS]]
        estimates.append(np.sort(alike, axis=0)[MIN_PEERS // 2])
    forms, least = [], _roughness(logs)
    for estimate in estimates:
        if (roughness := _roughness(estimate)) < MOST_NOISE_LEFT * least:
            forms.append(np.exp(np.minimum(estimate, math.log(LARGEST))))
            least = roughness
    return forms


def _median_gaps(peers: Floats) -> Floats:
    """Return each run's median gap, or 0 if it has too few."""
    counts = np.count_nonzero(~np.isnan(peers), axis=0)
    ordered, runs = np.sort(peers, axis=0), np.arange(len(counts))
    middles = (ordered[(counts - 1) // 2, runs] + ordered[counts // 2, runs]) / 2
    return np.where(counts >= MIN_PEERS, middles, 0.0)


def _roughness(logs: Floats) -> Floats:
    """Add up the usual jumps along the last axis."""
    jumps = np.sort(np.abs(logs[..., 1:] - logs[..., :-1]))
    total: Floats = jumps[..., : int(_USUAL_JUMPS * jumps.shape[-1])].sum(axis=-1)
    return total
