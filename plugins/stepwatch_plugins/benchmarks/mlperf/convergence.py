"""How training approached its target: the curves, and whether it took more work than before."""

from collections import defaultdict
from typing import Any

from stepwatch.sdk import (
    PALETTE,
    Block,
    Figure,
    Finding,
    Report,
    Selection,
    Text,
    format_change,
    format_number,
    mean,
)

_AXES = {"samples_count": "samples", "step_num": "steps", "epoch_num": "epoch_num"}
_NOTABLE = 0.02


def _curves(report: Report) -> dict[tuple[str, str, str], list[dict[str, Any]]]:
    groups = defaultdict(list)
    for curve in report.attachments.json("curves") if "curves" in report.attachments else []:
        groups[curve["benchmark"], curve["name"], curve["axis"]].append(curve)
    return groups


def view(report: Report, selection: Selection) -> list[Block]:
    figures: list[Block] = []
    for (benchmark, name, axis), curves in _curves(report).items():
        layout = {
            "xaxis": {"title": {"text": _AXES.get(axis, axis)}},
            "yaxis": {"title": {"text": name or "eval_accuracy"}},
            "showlegend": len(curves) > 1,
        }
        traces = [_trace(index, curve) for index, curve in enumerate(curves)]
        figures.append(Figure(traces, layout, f"Evaluations of {benchmark}"))
    if not figures:
        return [Text("These files have no training evaluations to draw.", "muted")]
    note = "LLM benchmarks log a loss as eval_accuracy, so it falls as they learn."
    if any(check.name == "target_reached" and check.status == "fail" for check in report.checks):
        note += " A dashed run did not reach its target."
    return [*figures, Text(note, "muted")]


def _trace(index: int, curve: dict[str, Any]) -> dict[str, Any]:
    dash = "solid" if curve["is_success"] else "dash"
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": curve["file"],
        "x": [progress for progress, _ in curve["points"]],
        "y": [value for _, value in curve["points"]],
        "line": {"color": PALETTE[index % len(PALETTE)], "dash": dash},
    }


def explain(before: Report, after: Report) -> list[Finding]:
    """Tell a run that converged later from one that computed more slowly."""
    old, new = _work_to_target(before), _work_to_target(after)
    return [
        Finding(
            f"{benchmark} reached its target at {_AXES[axis]} = "
            f"{format_number(new[benchmark, axis])}, against {format_number(was)} before "
            f"({format_change(change)}): that moves time_to_train at any speed.",
            strength=0.7,
        )
        for (benchmark, axis), was in old.items()
        if was > 0 and abs(change := new.get((benchmark, axis), was) / was - 1) >= _NOTABLE
    ]


def _work_to_target(report: Report) -> dict[tuple[str, str], float]:
    # Where several quantities are evaluated, that happens after training and past the target.
    return {
        (benchmark, axis): mean(ends)
        for (benchmark, name, axis), curves in _curves(report).items()
        if axis in _AXES
        and not name
        and (ends := [curve["points"][-1][0] for curve in curves if curve["is_success"]])
    }
