"""Simulated suites: how often a message or the gate is wrong, and how soon it is right."""

import numpy as np

from stepwatch.analysis.changes import SAME_CHANGE_RUNS, detect_changes
from stepwatch.analysis.evidence import is_worth_a_message
from stepwatch.analysis.verdicts import judge_value


def messages(suite, first_night=6):
    """Return the nights on which a suite (series by nights; lower is better) opens an alert."""
    rows = suite.tolist()
    began, nights = [], []
    for night in range(first_night, suite.shape[1] + 1):
        windows = [row[:night] for row in rows]
        found = [(n, each) for n, window in enumerate(windows) for each in detect_changes(window)]
        for number, change in found:
            is_known = any(abs(change.index - index) <= SAME_CHANGE_RUNS for index in began)
            if is_known or change.after < change.before:
                continue
            near = {n for n, other in found if abs(other.index - change.index) <= SAME_CHANGE_RUNS}
            if is_worth_a_message(
                windows[number], change, companions=len(near) - 1, suite_size=len(rows)
            ):
                began.append(change.index)
                nights.append(night)
    return nights


def quiet_suites(rng, noises, series=500, nights=90):
    """Yield a name and a suite with no change in it, for each kind of noise."""
    yield "1% Gaussian", 1 + rng.normal(0, 0.01, (series, nights))
    families = [*noises.values(), noises["gaussian"]]
    sigmas = np.exp(rng.uniform(np.log(0.002), np.log(0.04), series))
    for name, sizes in ("1%", [0.01] * series), ("0.2% to 4%", sigmas):
        mixed = [families[n % len(families)](rng, nights, size) for n, size in enumerate(sizes)]
        yield f"mixed families, {name}", np.exp(mixed)
    own, shared = rng.normal(0, 0.01, (series, nights)), rng.normal(0, 0.01, nights)
    yield "1% Gaussian, half shared", 1 + (own + shared) / np.sqrt(2)


def share_sent(rng, *, steady, changed, size, noise, trials):
    """How often is a lone series' step sent by its last changed run?"""
    level = np.r_[np.ones(steady), np.full(changed, 1 + size)]
    suites = level * (1 + rng.normal(0, noise, (trials, 1, len(level))))
    return sum(bool(messages(suite, first_night=steady + 3)) for suite in suites) / trials


def gate_rates(rng, *, baseline, trials, series=50):
    """Return the shares of unchanged runs that fail, and of 10% regressions that are caught."""

    def fails(row, factor):
        judged = judge_value(row[:-1], row[-1] * factor, better="lower", series_count=series)
        return judged.verdict == "regression"

    suites = (1 + rng.normal(0, 0.01, (trials, series, baseline + 1))).tolist()
    failed = sum(any(fails(row, 1.0) for row in suite) for suite in suites)
    return failed / trials, sum(fails(suite[0], 1.1) for suite in suites) / trials
