"""How a table's columns were read, and the curves of a table of steps."""

from typing import Any

from stepwatch.sdk import (
    PALETTE,
    Block,
    Figure,
    Report,
    Section,
    Selection,
    Table,
    Text,
    choose,
    counted,
    warmup_band,
)

_USES = {
    "value": "result",
    "stddev": "deviation",
    "param": "param",
    "step": "step",
    "benchmark": "benchmark",
    "metric": "name of the metric",
    "unit": "unit",
    "better": "direction",
    "stamp": "date or commit, not stored",
    "unused": "left out",
}


def view(report: Report, selection: Selection) -> list[Block]:
    rows = [
        [place, text, _USES[use], meaning] for place, text, use, meaning in report.detail["columns"]
    ]
    columns = Table(["Header at", "Column", "Read as", "Stored as"], rows)
    if "curves" not in report.attachments:
        return [Section("How the columns were read", [columns])]
    curves = report.attachments.json("curves")
    selector = choose(
        selection, "metric", "Metric", {each["metric"]: each["metric"] for each in curves}
    )
    shown = [curve for curve in curves if curve["metric"] == selector.value]
    notes = ["The dashed line is the median of the steps after the warm-up, which is shaded."]
    if (stride := max(curve["stride"] for curve in shown)) > 1:
        notes.append(f"One step in {stride} is drawn; the median is of all.")
    if left_out := report.detail["curves_left_out"]:
        notes.append(f"Not drawn: {counted(left_out, 'more curve')}.")
    return [
        selector,
        _figure(shown),
        Text(" ".join(notes), "muted"),
        Section("How the columns were read", [columns], collapsed=True),
    ]


def _figure(curves: list[dict[str, Any]]) -> Figure:
    first = curves[0]
    curves = [curve for curve in curves if curve["unit"] == first["unit"]]
    data, shapes = [], []
    for index, curve in enumerate(curves):
        colour = PALETTE[index % len(PALETTE)]
        line = {"type": "scatter", "mode": "lines+markers", "marker": {"color": colour, "size": 4}}
        data.append({**line, "x": curve["steps"], "y": curve["values"], "name": curve["name"]})
        span = {"x0": curve["first_kept"], "x1": max(curve["steps"])}
        level = {"y0": curve["median"], "y1": curve["median"]}
        shapes.append({"type": "line", **span, **level, "line": {"color": colour, "dash": "dash"}})
    if first["first_kept"] != first["steps"][0]:
        end = (first["last_dropped"] + first["first_kept"]) / 2
        shapes.append(warmup_band(first["steps"][0], end))
    axis = first["metric"] + (f" ({first['unit']})" if first["unit"] else "")
    layout = {
        "xaxis": {"title": {"text": "step"}},
        "yaxis": {"title": {"text": axis}},
        "shapes": shapes,
        "showlegend": len(curves) > 1,
    }
    return Figure(data, layout, f"{first['metric']} over steps")
