"""Step time, throughput and loss over the steps of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stepwatch.sdk import (
    GUIDE_COLOUR,
    PALETTE,
    Block,
    Facts,
    Figure,
    Report,
    Selection,
    Text,
    choose,
    counted,
    describe_params,
    format_value,
    readable_unit,
    warmup_band,
)
from stepwatch_plugins.benchmarks.steps.run import Run

MAX_DRAWN_RUNS = 30
_MAX_MARKED_POINTS = 120


@dataclass(frozen=True)
class _Chart:
    title: str
    unit: str
    colour: str
    steps: list[int]
    values: list[float]
    median: float | None


def store_runs(report: Report, runs: Sequence[Run]) -> None:
    """Keep in the report what `view` draws."""
    first = max(0, len(runs) - MAX_DRAWN_RUNS)
    report.detail["run_count"] = len(runs)
    report.detail["runs"] = {}
    for number, run in enumerate(runs[first:], first + 1):
        report.detail["runs"][str(number)] = {
            "file": run.file,
            "params": run.params,
            "lines": run.lines,
            "dropped": run.dropped,
            "first_step": run.first_step,
            "first_kept_step": run.first_kept_step,
            "latest_step": run.latest_step,
            "final_loss": run.final_loss,
            "peak_bytes": run.peak_bytes,
            "medians": {name: summary.value for name, summary in run.summaries.items()},
        }
        report.attachments.add_json(f"curves-{number}", run.curves)


def view(report: Report, selection: Selection) -> list[Block]:
    runs = report.detail["runs"]
    labels = {
        number: f"{number}: steps {run['first_step']} to {run['latest_step']} of {run['file']}"
        for number, run in runs.items()
    }
    longest = max(runs, key=lambda number: runs[number]["lines"])
    selector = choose(selection, "part", "Training run", labels, longest)
    run = runs[selector.value]
    charts = _charts(run, report.attachments.json(f"curves-{selector.value}"))
    blocks: list[Block] = [selector] if len(runs) > 1 else []
    if report.detail["run_count"] > len(runs):
        text = f"The last {len(runs)} of {report.detail['run_count']:,} runs are drawn."
        blocks.append(Text(text, "muted"))
    if run["params"]:
        blocks.append(Text(describe_params(run["params"])))
    blocks += [_facts(run, charts), Text(_legend(run, charts), "muted")]
    return blocks + [_figure(chart, run) for chart in charts]


def _charts(run: dict[str, Any], curves: dict[str, list[list[Any]]]) -> list[_Chart]:
    kinds = (
        ("time_ms", "Step time", "ms", PALETTE[0]),
        ("tps", "Throughput per GPU", "tokens/s", PALETTE[2]),
        ("samples", "Throughput", "samples/s", PALETTE[2]),
        ("loss", "Loss", "", PALETTE[1]),
    )
    charts = [
        _Chart(title, unit, colour, curves[name][0], curves[name][1], run["medians"].get(name))
        for name, title, unit, colour in kinds
        if name in curves
    ]
    sizes = [run["params"].get(name) for name in ("global_batch_size", "seq_length", "gpus")]
    if "tps" in curves and all(sizes) and run["medians"]["tps"] > 0:
        tokens_per_gpu = sizes[0] * sizes[1] / sizes[2]
        points = [(step, tps) for step, tps in zip(*curves["tps"], strict=True) if tps > 0]
        steps, times = [step for step, _ in points], [tokens_per_gpu / tps for _, tps in points]
        median = tokens_per_gpu / run["medians"]["tps"]
        charts.insert(
            0, _Chart("Step time, from throughput", "s", PALETTE[0], steps, times, median)
        )
    return charts


def _facts(run: dict[str, Any], charts: list[_Chart]) -> Facts:
    items = {"Steps": f"{run['first_step']:,} to {run['latest_step']:,}"}
    for chart in charts:
        if chart.median is not None:
            items[chart.title] = format_value(chart.median, chart.unit)
    if run["peak_bytes"] is not None:
        items["Peak memory"] = format_value(run["peak_bytes"], "bytes")
    if run["final_loss"] is not None:
        items["Final loss"] = f"{run['final_loss']:.5g}"
    return Facts(items)


def _legend(run: dict[str, Any], charts: list[_Chart]) -> str:
    text = f"Dashed lines are the medians of {counted(run['lines'] - run['dropped'], 'step line')}."
    if run["dropped"]:
        text += f" The shaded warm-up, {counted(run['dropped'], 'line')}, is left out of them."
    if any(len(chart.steps) < run["lines"] / 2 for chart in charts if chart.median is not None):
        text += " Each stretch of steps is drawn by its lowest and highest value."
    if any(_ceiling(chart, run) for chart in charts):
        text += " The warm-up runs off the top; autoscale the chart to see it."
    return text


def _ceiling(chart: _Chart, run: dict[str, Any]) -> float | None:
    """Return where to end the axis, if the warm-up would flatten all later steps."""
    points = zip(chart.steps, chart.values, strict=True)
    highest = max((value for step, value in points if step >= run["first_kept_step"]), default=0)
    if chart.median is None or not 0 < 3 * highest < max(chart.values):
        return None
    return 1.5 * highest


def _figure(chart: _Chart, run: dict[str, Any]) -> Figure:
    factor, unit = readable_unit(chart.median or 0, chart.unit)
    values = [value * factor for value in chart.values]
    trace = {
        "type": "scatter",
        "mode": "lines+markers" if len(values) <= _MAX_MARKED_POINTS else "lines",
        "name": chart.title,
        "x": chart.steps,
        "y": values,
        "line": {"color": chart.colour, "width": 1.5},
        "hovertemplate": f"step %{{x:,d}}: %{{y:,.5~r}} {unit}<extra></extra>",
    }
    shapes: list[dict[str, Any]] = []
    if run["dropped"]:
        shapes.append(_warm_up_band(chart, run))
    if chart.median is not None:
        level = chart.median * factor
        span = {"xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level}
        shapes.append(
            {"type": "line", **span, "line": {"color": GUIDE_COLOUR, "dash": "dash", "width": 1}}
        )
    margin = max(0.5, (run["latest_step"] - run["first_step"]) / 50)
    steps = [run["first_step"] - margin, run["latest_step"] + margin]
    ceiling = _ceiling(chart, run)
    layout = {
        "xaxis": {
            "title": {"text": "Step"},
            "tickformat": ",~f",
            "range": steps,
            "zeroline": False,
        },
        "yaxis": {
            "title": {"text": unit or chart.title},
            "rangemode": "normal" if chart.median is None else "tozero",
            **({"range": [0, ceiling * factor]} if ceiling else {}),
        },
        "shapes": shapes,
        "showlegend": False,
        "height": 280,
    }
    return Figure([trace], layout, chart.title)


def _warm_up_band(chart: _Chart, run: dict[str, Any]) -> dict[str, Any]:
    """Shade from the first step to midway between the last dropped step and the first kept one."""
    kept = run["first_kept_step"]
    last = max((step for step in chart.steps if step < kept), default=run["first_step"])
    return warmup_band(run["first_step"], (last + kept) / 2)
