"""How the steps of two runs differ: all of them, a few of them, or those late in the run."""

import math
from dataclasses import dataclass

from stepwatch.sdk import Finding, Report, format_change, format_number
from stepwatch_plugins.benchmarks.gpu_facts import network_findings

SLOW_FACTOR = 1.25
MIN_STEPS = 5
MIN_CHANGE = 0.03
MIN_STANDARD_ERRORS = 4
MAX_FINDINGS = 4


@dataclass(frozen=True, kw_only=True)
class Pace:
    """A run's step times, in any one unit.

    `early` and `late` are the medians of its first and last third. A step is slow from
    `SLOW_FACTOR` times the median, and `slow_cost` is the fraction that those add to the run.
    """

    count: int
    median: float
    fastest_tenth: float
    interquartile: float
    early: float
    late: float
    slow_count: int
    slow_cost: float
    slowest_step: int
    slowest: float

    @property
    def error(self) -> float:
        """The standard error of the median, as a fraction of it, were the noise normal."""
        return 0.93 * self.interquartile / self.median / math.sqrt(self.count)


def explain(before: Report, after: Report) -> list[Finding]:
    """Compare the paces under `detail["paces"]`, which are keyed by their series' label."""
    old, new = (report.detail.get("paces", {}) for report in (before, after))
    findings = [
        Finding(f"{sentence} ({label})." if label else f"{sentence}.", strength=strength)
        for label in new
        if label in old
        for sentence, strength in _differences(Pace(**old[label]), Pace(**new[label]))
    ]
    return network_findings(before, after) + findings[:MAX_FINDINGS]


def _differences(old: Pace, new: Pace) -> list[tuple[str, float]]:
    if min(old.count, new.count) < MIN_STEPS:
        return []
    if drift := _drift(old, new):
        return [(drift, 0.4)]
    sentences = ((_slow_steps(old, new), 0.4), (_shift(old, new), 0.3))
    return [(sentence, strength) for sentence, strength in sentences if sentence]


def _drift(old: Pace, new: Pace) -> str:
    if new.count < 3 * MIN_STEPS:
        return ""
    drift, usual = new.late / new.early - 1, old.late / old.early - 1
    # Two thirds of each of two runs: four medians, each of a third of the steps.
    error = math.sqrt(6) * math.hypot(old.error, new.error)
    limit = max(MIN_CHANGE, MIN_STANDARD_ERRORS * error)
    if min(drift, drift - usual) <= limit:
        return ""
    return (
        f"Steps slow down during the run: step time is {format_change(drift)} in its last third "
        f"against its first, where it was {format_change(usual)} before; the first third "
        f"changed by {format_change(new.early / old.early - 1)}"
    )


def _slow_steps(old: Pace, new: Pace) -> str:
    spread = new.interquartile / new.median
    stands_out = new.slowest / new.median - 1 > MIN_STANDARD_ERRORS * spread
    if new.slow_cost - 2 * old.slow_cost <= MIN_CHANGE or not stands_out:
        return ""
    return (
        f"{new.slow_count:,} of {new.count:,} logged steps took over {SLOW_FACTOR} times the "
        f"median (before: {old.slow_count:,} of {old.count:,}), which adds {new.slow_cost:.1%} "
        f"to the run's time; the slowest is step {new.slowest_step}, at "
        f"{format_number(new.slowest / new.median)} times the median"
    )


def _shift(old: Pace, new: Pace) -> str:
    change = new.median / old.median - 1
    if abs(change) <= max(MIN_CHANGE, MIN_STANDARD_ERRORS * math.hypot(old.error, new.error)):
        return ""
    best = new.fastest_tenth / old.fastest_tenth - 1
    extent = "Steps are {} throughout" if best / change > 0.5 else "Most steps are {}"
    return (
        f"{extent.format('slower' if change > 0 else 'faster')}: step time is "
        f"{format_change(change)} at the median and {format_change(best)} for the fastest tenth"
    )
