"""Bandwidth and time against message size."""

import math
from typing import Any

from stepwatch.sdk import (
    PALETTE,
    Block,
    Facts,
    Figure,
    Report,
    Section,
    Selection,
    Table,
    Text,
    choose,
    format_value,
)
from stepwatch_plugins.benchmarks.nccl.rows import PLACEMENTS
from stepwatch_plugins.benchmarks.nccl.sweeps import Sweep, sweeps_of

_MAX_TICKS = 8


def view(report: Report, selection: Selection) -> list[Block]:
    sweeps = sweeps_of(report)
    if not sweeps:
        return [Text("The log has an average, but no result rows to draw.", "muted")]
    selector = choose(selection, "sweep", "Collective", {label: label for label in sweeps})
    sweep = sweeps[selector.value]
    return [
        selector if len(sweeps) > 1 else Text(selector.value),
        _facts(sweep),
        _figure(sweep, "busbw", "Bus bandwidth", "GB/s", {"rangemode": "tozero"}),
        _figure(
            sweep, "time", "Time per operation", "µs", {"type": "log", "minorloglabels": "complete"}
        ),
        Section("All sizes", [_table(sweep)], collapsed=True),
    ]


def _points(sweep: Sweep, metric: str) -> list[tuple[int, float]]:
    curves = [curve for (name, _), curve in sweep.curves.items() if name == metric]
    return [point for curve in curves for point in curve.items()]


def _facts(sweep: Sweep) -> Facts:
    items = {}
    if bandwidths := _points(sweep, "busbw"):
        size, peak = max(bandwidths, key=lambda point: point[1])
        items["Highest point"] = f"{format_value(peak, 'GB/s')} at {format_value(size, 'B')}"
        if peak > 0:
            half = min(size for size, value in bandwidths if value >= peak / 2)
            items["Reaches half of that at"] = format_value(half, "B")
    if times := _points(sweep, "time"):
        size, time_us = min(times)
        items[f"Best time at {format_value(size, 'B')}"] = format_value(time_us, "us")
    return Facts(items)


def _figure(sweep: Sweep, metric: str, title: str, unit: str, axis: dict[str, Any]) -> Figure:
    traces = []
    for placement, colour, dash in zip(PLACEMENTS, PALETTE, ("solid", "dot"), strict=False):
        if curve := sweep.curves.get((metric, placement)):
            sizes = sorted(curve)
            traces.append(
                {
                    "type": "scatter",
                    "mode": "lines+markers",
                    "name": placement,
                    "x": sizes,
                    "y": [curve[size] for size in sizes],
                    "text": [format_value(size, "B") for size in sizes],
                    "line": {"color": colour, "dash": dash},
                    "hovertemplate": f"%{{text}}: %{{y:,.2f}} {unit}",
                }
            )
    ticks = _ticks(sweep.sizes())
    layout = {
        "xaxis": {
            "title": {"text": "Message size"},
            "type": "log",
            "tickvals": ticks,
            "ticktext": [format_value(size, "B") for size in ticks],
        },
        "yaxis": {"title": {"text": f"{title} ({unit})"}, **axis},
        "showlegend": True,
    }
    return Figure(traces, layout, title)


def _ticks(sizes: list[int]) -> list[int]:
    """Pick sizes that lie evenly on a logarithmic axis."""
    gap = (sizes[-1] / sizes[0]) ** (1 / _MAX_TICKS)
    ticks = sizes[:1]
    for size in sizes[1:]:
        if size > ticks[-1] * gap or math.isclose(size, ticks[-1] * gap):
            ticks.append(size)
    return ticks


def _table(sweep: Sweep) -> Table:
    units = {"time": "µs", "busbw": "GB/s"}
    keys = [(m, place) for place in PLACEMENTS for m in units if (m, place) in sweep.curves]
    return Table(
        ["Size", *(f"{metric}, {place} ({units[metric]})" for metric, place in keys)],
        [
            [format_value(size, "B"), *(sweep.curves[key].get(size) for key in keys)]
            for size in sweep.sizes()
        ],
    )
