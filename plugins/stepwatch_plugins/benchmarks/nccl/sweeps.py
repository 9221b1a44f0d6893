"""A stored report's measurements, as curves over message size."""

from dataclasses import dataclass, field

from stepwatch.sdk import Report, describe_params
from stepwatch_plugins.benchmarks.nccl.report import sweep_params


@dataclass
class Sweep:
    """One collective on one job size and data type. `curves` is by metric and placement."""

    collective: str
    curves: dict[tuple[str, str], dict[int, float]] = field(default_factory=dict)

    def sizes(self) -> list[int]:
        return sorted({size for curve in self.curves.values() for size in curve})


def sweeps_of(report: Report) -> dict[str, Sweep]:
    """Return a report's sweeps by their labels."""
    sweeps: dict[str, Sweep] = {}
    for found in report.measurements:
        if "size_bytes" in found.params:
            label = f"{found.benchmark} ({describe_params(sweep_params(found))})"
            curves = sweeps.setdefault(label, Sweep(found.benchmark)).curves
            curve = curves.setdefault((found.metric, str(found.params["placement"])), {})
            curve[int(found.params["size_bytes"])] = found.value
    return sweeps
