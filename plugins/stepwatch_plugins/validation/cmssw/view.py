"""The checks, and one event's collections with the failing rows marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from stepwatch.sdk import (
    Block,
    Cell,
    Facts,
    Figure,
    Report,
    Selection,
    Table,
    Text,
    choose,
    format_number,
)
from stepwatch_plugins.validation.cells import FAILING_COLOUR, FINE_COLOUR, Cells, status_cell
from stepwatch_plugins.validation.cmssw import metrics
from stepwatch_plugins.validation.cmssw.judge import PAIRING_CHECKS
from stepwatch_plugins.validation.cmssw.log import CHANNELS, IMAGE_SIDE, LOGITS, RECO_PT
from stepwatch_plugins.validation.cmssw.rounding import are_finite, percent, proven_drift

_TITLES = {
    "particles": "Particles",
    "simple_net": "SimpleNet",
    "simple_net_minibatch": "SimpleNet in minibatches",
    "simple_net_fp16": "SimpleNet in FP16",
    "masked_net": "Masked net",
    "multi_head_net": "Multi-head net",
    "images": "First image",
    "logits": "Logits of the first image",
    "logits_minibatch": "Logits of the first image, in minibatches",
}
_SIMPLE_NETS = {
    "simple_net": "FP32",
    "simple_net_minibatch": "Minibatch",
    "simple_net_fp16": "FP16",
}


@dataclass(frozen=True)
class _Shown:
    """A kept table, with the checks that fail in each row."""

    collection: str
    size: int
    backend: str
    rows: dict[int, list[Decimal]]
    faults: dict[int | None, list[str]]


def view(report: Report, selection: Selection) -> list[Block]:
    blocks: list[Block] = [_facts(report), _checks(report)]
    names, first_faults = report.detail["events"], report.detail["first_faults"]
    if not names:
        return [*blocks, Text("The log holds no tables.", "muted")]
    choices = {
        str(place): f"{name} (first fault)" if place in first_faults.values() else name
        for place, name in enumerate(names)
    }
    default = str(min(first_faults.values(), default=0))
    selector = choose(selection, "event", "Event", choices, default)
    blocks.append(selector)
    if len(names) < (report.value(metrics.EVENTS.name) or 0) and not report.detail["interleaved"]:
        note = "Every event was checked. The first ones and each check's first fault are kept here."
        blocks.append(Text(note, "muted"))
    event = report.attachments.json(f"event-{selector.value}")
    can_pair = event["can_pair"] and not report.detail["interleaved"]
    tables = [_shown(table, can_pair) for table in event["tables"]]
    if not can_pair:
        note = "These tables may belong to different events, so each stands alone."
        if report.detail["interleaved"]:
            note += " The reco_pt tables are left out: their rows can follow another's header."
            tables = [table for table in tables if table.collection not in RECO_PT]
        blocks.append(Text(note, "warning"))
    return [*blocks, *_collections(tables, can_pair)]


def _facts(report: Report) -> Facts:
    drift = report.value(metrics.FP16_PROVEN_REL_DIFF.name)
    return Facts(
        {
            "Events": format_number(report.value(metrics.EVENTS.name) or 0),
            "Streams OK": format_number(report.value(metrics.STREAMS_OK.name) or 0),
            "Backends": report.environment.get("backends", "not printed"),
            "Proven FP16 drift (limit 1%)": "not measured" if drift is None else percent(drift),
        }
    )


def _checks(report: Report) -> Table:
    first_faults = report.detail["first_faults"]
    rows: list[Cells] = []
    for check in report.checks:
        place = first_faults.get(check.name)
        evidence = Cell(check.detail, None if place is None else {"event": str(place)})
        rows.append([check.name, status_cell(check.status), evidence])
    failing = [place for place, check in enumerate(report.checks) if check.status == "fail"]
    title = "Checks (a pass means that the rounded numbers do not contradict it)"
    return Table(("Check", "Status", "Evidence"), rows, title, failing)


def _shown(kept: dict[str, Any], can_pair: bool) -> _Shown:
    faults: dict[int | None, list[str]] = {}
    for check, row in kept["faults"]:
        if can_pair or check not in PAIRING_CHECKS:
            faults.setdefault(row, []).append(check)
    rows = {index: [Decimal(text) for text in values] for index, *values in kept["rows"]}
    # Only its place in an event tells a minibatch table from the full one.
    collection = kept["collection"] if can_pair else kept["collection"].removesuffix("_minibatch")
    return _Shown(collection, kept["size"], kept["backend"], rows, faults)


def _collections(tables: Sequence[_Shown], can_pair: bool) -> Iterator[Block]:
    first = {table.collection: table for table in reversed(tables)} if can_pair else {}
    nets = [first[name] for name in _SIMPLE_NETS if name in first and first[name].rows]
    for table in tables:
        if not table.rows:
            state = "no complete row was printed" if table.size else "empty"
            yield Text(f"{_title(table)}: {state}.", "muted")
        elif any(table is net for net in nets):
            if table is nets[0]:
                yield _simple_nets(nets)
        elif table.collection == "images":
            yield _image(table)
        elif table.collection in LOGITS:
            yield _logits(table)
        else:
            yield _rows(table, first.get("particles"))


def _title(table: _Shown) -> str:
    return _TITLES[table.collection] + (f" on {table.backend}" if table.backend else "")


def _sum(values: Sequence[Decimal]) -> str | None:
    return str(sum(values)) if values and are_finite(*values) else None


def _rows(table: _Shown, particles: _Shown | None) -> Table:
    columns = ["pt", "eta", "phi"] if table.collection == "particles" else ["reco_pt"]
    cells: dict[int, Cells] = {index: [*map(str, row)] for index, row in table.rows.items()}
    if table.collection == "multi_head_net":
        columns = ["Regression", "Class 0", "Class 1", "Class 2", "Sum of classes"]
        for index, row in table.rows.items():
            cells[index].append(_sum(row[1:]))
    elif table.collection == "masked_net" and particles:
        columns.append("pt + phi")
        for index, shown in cells.items():
            shown.append(_sum(particles.rows.get(index, [])[::2]))
    return _marked_table(_title(table), columns, cells, [table])


def _simple_nets(nets: Sequence[_Shown]) -> Table:
    by_name = {net.collection: net for net in nets}
    columns = [
        _SIMPLE_NETS[net.collection]
        + (f" on {net.backend}" if net.backend else "")
        + (f" (size {net.size:,})" if net.size != nets[0].size else "")
        for net in nets
    ]
    cells: dict[int, Cells] = {
        index: [str(net.rows[index][0]) if index in net.rows else None for net in nets]
        for index in sorted({index for net in nets for index in net.rows})
    }
    if (full := by_name.get("simple_net")) and (fp16 := by_name.get("simple_net_fp16")):
        columns.append("Proven FP16 drift")
        for index, shown in cells.items():
            pair = full.rows.get(index, []) + fp16.rows.get(index, [])
            is_known = len(pair) == 2 and are_finite(*pair)
            shown.append(percent(proven_drift(*pair)) if is_known else None)
    return _marked_table("SimpleNet reco_pt", columns, cells, nets)


def _marked_table(
    title: str, columns: Sequence[str], cells: dict[int, Cells], sources: Sequence[_Shown]
) -> Table:
    failing = [
        ", ".join(check for source in sources for check in source.faults.get(index, ()))
        for index in cells
    ]
    rows: list[Cells] = [[str(index), *shown] for index, shown in cells.items()]
    if any(failing):
        columns = [*columns, "Fails"]
        for row, checks in zip(rows, failing, strict=True):
            row.append(Cell(checks, tone="bad"))
    marked = [place for place, checks in enumerate(failing) if checks]
    size = max(source.size for source in sources)
    return Table(["Row", *columns], rows, f"{title}: {len(rows):,} of {size:,} rows", marked)


def _plotted(values: Sequence[Decimal]) -> list[float | None]:
    return [float(value) if value.is_finite() else None for value in values]


def _image(table: _Shown) -> Figure:
    data = []
    layout: dict[str, Any] = {
        "height": 340,
        "coloraxis": {"colorscale": "Viridis", "colorbar": {"title": {"text": "Value"}}},
    }
    for place, channel in enumerate(CHANNELS):
        axis = str(place + 1) if place else ""
        rows = (table.rows.get(place * IMAGE_SIDE + row) for row in range(IMAGE_SIDE))
        data.append(
            {
                "type": "heatmap",
                "name": channel.title(),
                "z": [_plotted(row) if row else [None] * IMAGE_SIDE for row in rows],
                "coloraxis": "coloraxis",
                "xaxis": f"x{axis}",
                "yaxis": f"y{axis}",
                "hovertemplate": "row %{y}, column %{x}: %{z:.3f}",
            }
        )
        plain = {"constrain": "domain", "showgrid": False, "zeroline": False, "dtick": 2}
        layout[f"xaxis{axis}"] = plain | {
            "domain": [place * 0.35, place * 0.35 + 0.3],
            "anchor": f"y{axis}",
            "title": {"text": channel.title()},
        }
        layout[f"yaxis{axis}"] = plain | {
            "anchor": f"x{axis}",
            "scaleanchor": f"x{axis}",
            "autorange": "reversed",
        }
    return Figure(data, layout, f"{_title(table)}, of {table.size:,}")


def _logits(table: _Shown) -> Figure:
    values = table.rows[0]
    verdict = ", which fails logits_sum_to_one" if table.faults else ""
    bars = {
        "type": "bar",
        "x": list(range(len(values))),
        "y": _plotted(values),
        "text": [str(value) for value in values],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": FAILING_COLOUR if table.faults else FINE_COLOUR},
        "hovertemplate": "class %{x}: %{text}<extra></extra>",
    }
    layout = {
        "height": 240,
        "xaxis": {"title": {"text": "Class"}, "dtick": 1},
        "yaxis": {"title": {"text": "Probability"}},
    }
    return Figure([bars], layout, f"{_title(table)}: sum {_sum(values) or 'not finite'}{verdict}")
