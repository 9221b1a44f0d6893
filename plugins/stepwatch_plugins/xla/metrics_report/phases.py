"""Where the time of a stored metrics report went."""

from stepwatch.sdk import Report
from stepwatch_plugins.xla.metrics_report.metrics import PHASES


def phase_times_us(report: Report) -> dict[str, float]:
    """The total time of each phase that the report lists."""
    times = {}
    for phase, names in PHASES.items():
        totals = [report.value("time_total", name=name) for name in names]
        if known := [total for total in totals if total is not None]:
            times[phase] = sum(known)
    return times


def share_text(part: float, whole: float) -> str:
    """Write a share, never rounding a part of something up to all of it or down to none."""
    percent = 100 * part / whole if whole else 0
    if 0 < percent < 0.05:
        return "under 0.1%"
    return "over 99.9%" if 99.95 <= percent < 100 else f"{percent:.1f}%"
