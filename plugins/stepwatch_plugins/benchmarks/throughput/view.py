"""Each series' throughput, and the iterations of its tries."""

from typing import Any

from stepwatch.sdk import (
    PALETTE,
    Block,
    Cell,
    Facts,
    Figure,
    Measurement,
    Params,
    Report,
    Selection,
    Table,
    Text,
    choose,
    finite_number,
    params_key,
)
from stepwatch_plugins.benchmarks.throughput.ddl import DISPLAY_NAMES
from stepwatch_plugins.benchmarks.throughput.report import THROUGHPUT, THROUGHPUT_PER_GPU

_HEADINGS = {
    THROUGHPUT.name: "Total (samples/s)",
    THROUGHPUT_PER_GPU.name: "Per device (samples/s)",
}


def view(report: Report, selection: Selection) -> list[Block]:
    by_params: dict[str, list[Measurement]] = {}
    for found in report.measurements:
        by_params.setdefault(params_key(found.params), []).append(found)
    jobs = sorted(by_params.values(), key=lambda found: _order(found[0].params))
    series = {str(number): found for number, found in enumerate(jobs, 1)}
    labels = {number: _label(found[0].params) for number, found in series.items()}
    selector = choose(selection, "job", "Job", labels)
    chosen = series[selector.value]
    blocks: list[Block] = [Text(labels[selector.value])]
    if len(series) > 1:
        rows: list[list[Cell | str | None]] = [
            [Cell(labels[number], {"job": number}), *map(_figures(found).get, _HEADINGS.values())]
            for number, found in series.items()
        ]
        marked = [list(series).index(selector.value)]
        blocks = [Table(["Job", *_HEADINGS.values()], rows, marked=marked), selector]
    blocks.append(Facts(_figures(chosen)))
    tries = report.attachments.json("iterations").get(params_key(chosen[0].params))
    if not tries:
        return [*blocks, Text("No iterations were kept for this job.", "muted")]
    note = "± is one standard deviation. Warm-up batches are never logged, so none is dropped."
    return [*blocks, Text(note, "muted"), _figure(tries)]


def _order(params: Params) -> tuple[str, float]:
    """Keep a sweep's jobs together, from the fewest GPUs up."""
    return params_key({**params, "gpus": None}), finite_number(params.get("gpus")) or 0


def _label(params: Params) -> str:
    shown = [
        f"{name}={DISPLAY_NAMES.get(name, {}).get(str(value), value)}"
        for name, value in params.items()
    ]
    return ", ".join(shown) or "Unnamed job"


def _figures(measurements: list[Measurement]) -> dict[str, str]:
    return {
        _HEADINGS[found.metric]: f"{found.value:,.1f}"
        + ("" if found.stddev is None else f" ± {found.stddev:,.2f}")
        for found in measurements
    }


def _figure(tries: list[dict[str, Any]]) -> Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": f"try {each['number']}" + ("" if each["is_finished"] else " (unfinished)"),
            "x": each["curve"][0],
            "y": each["curve"][1],
            "line": {"color": colour, "dash": "solid" if each["is_finished"] else "dot"},
            "hovertemplate": "iteration %{x}: %{y:,.1f} samples/s",
        }
        for each, colour in zip(tries, PALETTE, strict=False)
    ]
    last = max(each["curve"][0][-1] for each in tries)
    layout = {
        "xaxis": {"title": {"text": "Iteration"}, **({"dtick": 1} if last <= 20 else {})},
        "yaxis": {"title": {"text": "samples/s"}},
        "showlegend": True,
    }
    return Figure(traces, layout, "Throughput per device")
