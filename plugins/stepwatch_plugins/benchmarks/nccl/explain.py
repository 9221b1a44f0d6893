"""Which message sizes changed between two reports."""

from itertools import groupby

from stepwatch.sdk import Finding, Report, format_change, format_value, median
from stepwatch_plugins.benchmarks.gpu_facts import network_findings
from stepwatch_plugins.benchmarks.nccl.sweeps import Sweep, sweeps_of

MIN_CHANGE = 0.05
MIN_SIZES = 3
NOISE_MULTIPLE = 3
MAX_FINDINGS = 3


def explain(before: Report, after: Report) -> list[Finding]:
    old = sweeps_of(before)
    changes = [
        change
        for label, sweep in sweeps_of(after).items()
        if label in old and (change := _change(label, old[label], sweep))
    ]
    changes.sort(key=lambda change: -abs(change[0]))
    return network_findings(before, after) + [finding for _, finding in changes[:MAX_FINDINGS]]


def _time_changes(old: Sweep, new: Sweep) -> dict[int, list[float]]:
    """Return, by size, the relative change in time of each placement."""
    changes: dict[int, list[float]] = {}
    for key, curve in new.curves.items():
        if key[0] == "time":
            for size, time_us in curve.items():
                if earlier := old.curves.get(key, {}).get(size):
                    changes.setdefault(size, []).append(time_us / earlier - 1)
    return dict(sorted(changes.items()))


def _change(label: str, old: Sweep, new: Sweep) -> tuple[float, Finding] | None:
    changes = _time_changes(old, new)
    if not changes:
        return None
    # The placements measure nearly the same work, so their disagreement shows the noise.
    noise = median([max(pair) - min(pair) for pair in changes.values()])
    limit = max(MIN_CHANGE, NOISE_MULTIPLE * noise)

    def direction(size: int) -> int:
        return (min(changes[size]) > limit) - (max(changes[size]) < -limit)

    bands = [(sign, list(sizes)) for sign, sizes in groupby(changes, direction) if sign]
    bands = [band for band in bands if len(band[1]) >= min(MIN_SIZES, len(changes))]
    if not bands:
        return None
    sign = max(sign for sign, _ in bands)
    moved = [sizes for each, sizes in bands if each == sign]
    typical = median([change for sizes in moved for size in sizes for change in changes[size]])
    spans = " and ".join(map(_span, moved))
    rest = [each for size in changes if not any(size in s for s in moved) for each in changes[size]]
    verb = "slower" if sign > 0 else "faster"
    if not rest:
        text = f"{label} is {verb} at every message size ({spans}): time {format_change(typical)}."
        return typical, Finding(text, new.collective, 0.3)
    text = (
        f"{label} is {verb} for messages of {spans}: time {format_change(typical)}, "
        f"against {format_change(median(rest))} at the other sizes."
    )
    return typical, Finding(text, new.collective, 0.4)


def _span(sizes: list[int]) -> str:
    low, high = format_value(sizes[0], "B"), format_value(sizes[-1], "B")
    return low if low == high else f"{low} to {high}"
