"""What differs between two inspected jobs."""

from collections.abc import Iterator

from stepwatch.sdk import Finding, Report, format_number
from stepwatch_plugins.validation.cmssw.metrics import (
    COLLECTION_SIZE,
    FP16_MAX_ABS_DIFF,
    FP16_PROVEN_REL_DIFF,
)
from stepwatch_plugins.validation.cmssw.rounding import FP16_LIMIT, HALF_STEP, percent
from stepwatch_plugins.validation.findings import check_findings, finding, has_grown, some_names


def explain(before: Report, after: Report) -> list[Finding]:
    return [
        *check_findings(before, after, lambda check: check.name),
        *_drift(before, after),
        *_set_up(before, after),
    ]


def _drift(before: Report, after: Report) -> Iterator[Finding]:
    was, now = (report.value(FP16_PROVEN_REL_DIFF.name) for report in (before, after))
    if was is None or now is None or not has_grown(was, now):
        return
    limit = float(FP16_LIMIT)
    if was < limit <= now:
        return  # The newly failing check says it.
    place = after.detail["drift_place"]
    standing = "still under the 1% limit" if now < limit else "further over the 1% limit"
    text = f"Proven FP16 drift grew from {percent(was)} to {percent(now)} at {place}, {standing}."
    largest = after.value(FP16_MAX_ABS_DIFF.name) or 0
    if largest > 2 * HALF_STEP:
        text += f" Printed outputs differ by up to {largest:.2f}."
    yield finding(text, 0.7, place)


def _set_up(before: Report, after: Report) -> Iterator[Finding]:
    moves: dict[str, list[str]] = {}
    for name, now in after.detail["backends"].items():
        if (was := before.detail["backends"].get(name, now)) != now:
            moves.setdefault(f"The backend changed from {was} to {now}", []).append(name)
    for change, names in moves.items():
        yield finding(f"{change} for {some_names(names)}.", 0.6)
    if before.detail["interleaved"] or after.detail["interleaved"]:
        return
    earlier, later = _sizes(before), _sizes(after)
    resized: dict[str, list[str]] = {}
    for name, size in later.items():
        if earlier.get(name, size) != size:
            change = f"The size changed from {earlier[name]} to {size}"
            resized.setdefault(change, []).append(name)
    for change, names in resized.items():
        yield finding(f"{change} for {some_names(names)}.", 0.3)
    if gone := [name for name in earlier if name not in later]:
        yield finding(f"No longer printed: {some_names(gone)}.", 0.3)


def _sizes(report: Report) -> dict[str, str]:
    return {
        str(found.params["collection"]): format_number(found.value)
        for found in report.measurements
        if found.metric == COLLECTION_SIZE.name
    }
