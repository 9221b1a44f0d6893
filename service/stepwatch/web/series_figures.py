"""The charts of series: small ones for trends, and the full one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from stepwatch.analysis.robust import converted
from stepwatch.history.series import History
from stepwatch.history.trends import Line
from stepwatch.notation.links import Links
from stepwatch.notation.wording import on_hardware, short_commit
from stepwatch.records import Point
from stepwatch.sdk import conversion_factor, format_value, readable_unit, shorten
from stepwatch.sdk.curves import thinned_indexes
from stepwatch.web.charts import LEAST_SPAN, HardwareColours
from stepwatch.web.wording import VERDICT_WORDS, signed

Trace = dict[str, Any]

MOST_POINTS = 800
BAND_DEVIATIONS = 2
_HOVER = {"hovertemplate": "%{text}<extra></extra>"}
_MOST_LABELS = 6
_MOST_COLOURS = 16


@dataclass(frozen=True)
class Scale:
    """A value axis in the unit that reads best. `factor` leads there from the series' `unit`."""

    unit: str
    factor: float
    name: str

    @classmethod
    def of(cls, lines: Sequence[Line]) -> Self:
        unit = lines[0].series.unit
        plain = cls(unit, 1, unit)
        sizes = [abs(plain.y(p.value, line.series.unit)) for line in lines for p in line.points]
        return cls(unit, *readable_unit(max(sizes, default=0), unit))

    def y(self, value: float, unit: str | None = None) -> float:
        factor = 1 if unit is None else conversion_factor(unit, self.unit) or 1
        return converted(value, factor * self.factor)


@dataclass(frozen=True)
class Axis:
    """Where points lie: at their order time, or evenly spaced by `places`."""

    places: dict[str, int] | None = None

    def x(self, point: Point) -> Any:
        return point.order_time if self.places is None else self.places[point.run]


def _hover(line: Line, point: Point) -> str:
    value = format_value(point.value, line.series.unit)
    spread = f" ± {format_value(point.stddev, line.series.unit)}" if point.stddev else ""
    commit = f" · {shorten(short_commit(point.commit), 30)}" if point.commit else ""
    place = f"{value}{spread}{on_hardware(line.series.hardware)}"
    return f"{place}\n{shorten(point.run, 40)}{commit}\n{point.time:%Y-%m-%d %H:%M} UTC"


def _trace(
    line: Line,
    axis: Axis,
    scale: Scale,
    colours: HardwareColours,
    links: Links,
    *,
    size: float,
    keep: Iterable[int] = (),
) -> Trace:
    points, hardware = line.points, line.series.hardware
    edges = [index - side for index in line.gaps for side in (0, 1)]
    keep = {*keep, *(edges if len(edges) <= MOST_POINTS // 2 else ())} & {*range(len(points))}
    room = MOST_POINTS if len(points) <= MOST_POINTS else max(4, MOST_POINTS - len(keep))
    rows: list[tuple[Any, ...]] = []
    previous = 0
    for index in sorted(keep.union(thinned_indexes([point.value for point in points], room))):
        point = points[index]
        if not line.gaps.isdisjoint(range(previous + 1, index + 1)):
            rows.append((None, None, None, None))
        y = scale.y(point.value, line.series.unit)
        rows.append((axis.x(point), y, _hover(line, point), links.run(point.run)))
        previous = index
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": hardware,
        **{name: [row[at] for row in rows] for at, name in enumerate(("x", "y", "text", "urls"))},
        "line": {"color": colours[hardware], "width": 1.5, "dash": colours.dash(hardware)},
        "marker": {"size": size if len(rows) > 3 else 7, "symbol": colours.symbol(hardware)},
        "cliponaxis": False,
        **_HOVER,
    }


def _value_axis(traces: Sequence[Trace]) -> dict[str, Any]:
    values = [y for trace in traces for y in trace["y"] if y is not None]
    low, high = min(values, default=0), max(values, default=0)
    size = max(abs(low), abs(high))
    axis: dict[str, Any] = {"exponentformat": "e" if size < 1e-3 else "SI", "zeroline": False}
    if high - low < LEAST_SPAN * size:
        middle, reach = low / 2 + high / 2, 0.55 * LEAST_SPAN * size
        axis["range"] = [middle - reach, middle + reach]
    return axis


def _time_axis(points: Sequence[Point]) -> dict[str, Any]:
    times = [point.order_time.timestamp() * 1000 for point in points]
    axis: dict[str, Any] = {"type": "date", "tickangle": 0}
    if times and max(times) - min(times) < 60_000:
        # plotly would label milliseconds.
        axis["range"] = [min(times) - 3_600_000, max(times) + 3_600_000]
    return axis


def trend_figure(lines: Sequence[Line], colours: HardwareColours, links: Links) -> dict[str, Any]:
    """One family, with a line for each hardware class."""
    scale = Scale.of(lines)
    data = [_trace(line, Axis(), scale, colours, links, size=3.5) for line in lines]
    layout = {
        "showlegend": False,
        "xaxis": _time_axis([point for line in lines for point in line.points]) | {"nticks": 5},
        "yaxis": _value_axis(data) | {"nticks": 5},
    }
    return {"data": data, "layout": layout}


def trend_charts(
    charts: Iterable[Sequence[Line]], colours: HardwareColours, links: Links
) -> list[tuple[Sequence[Line], str, dict[str, Any]]]:
    """Give the lines of each chart their axis' unit and their figure."""
    return [(lines, Scale.of(lines).name, trend_figure(lines, colours, links)) for lines in charts]


def series_figure(
    history: History,
    others: Sequence[Line],
    colours: HardwareColours,
    links: Links,
    *,
    by_commit: bool,
    colour_key: str = "",
) -> dict[str, Any]:
    """One series with its levels, changes and markers, over `others` of its family.

    With a `colour_key`, its points take their colours from that key of their runs' environment.
    """
    line = history.line
    ordered = sorted([*line.points, *history.excluded], key=lambda point: point.order)
    slots = _commit_slots(ordered, others) if by_commit else []
    places = {point.run: place for place, slot in enumerate(slots) for point in slot}
    axis = Axis(places if by_commit else None)
    scale = Scale.of([line, *others])
    bounds = (index - side for each in line.shifts for index in line.span(each) for side in (0, 1))
    edges = [index for index in bounds if 0 <= index < len(line.points)]
    size = 6 if len(line.points) <= 120 else 4
    own = _trace(line, axis, scale, colours, links, size=size, keep=edges) | {"legendrank": 1}
    data = [
        *_levels(history, axis, scale, colours[line.series.hardware]),
        *(_trace(each, axis, scale, colours, links, size=4) | {"opacity": 0.6} for each in others),
        *(_coloured(own, history, colour_key, links) if colour_key else [own]),
        *_excluded(history, axis, scale, links),
    ]
    everything = [*ordered, *(point for each in others for point in each.points)]
    along = _commit_axis([slot[0] for slot in slots]) if by_commit else _time_axis(everything)
    layout = {
        "showlegend": True,
        "legend": {"y": 0, "yref": "container", "yanchor": "bottom"},
        "xaxis": along | {"anchor": "free", "position": 0},
        "yaxis": _value_axis(data) | {"title": {"text": scale.name}, "domain": [0.06, 1]},
        "yaxis2": {"domain": [0, 0.05], "visible": False, "fixedrange": True, "anchor": "x"},
        **_change_marks(line, axis),
    }
    return {"data": [*data, *_environment(history, axis, links)], "layout": layout}


def _coloured(whole: Trace, history: History, key: str, links: Links) -> list[Trace]:
    """Split a trace into its line, and markers for each of the key's commonest values."""
    facts = {
        links.run(point.run): environment.get(key)
        for point, environment in zip(history.line.points, history.environments, strict=True)
    }
    commonest = Counter(value for value in facts.values() if value is not None)
    named = sorted(value for value, _ in commonest.most_common(_MOST_COLOURS))
    palette = HardwareColours(named)
    rows: dict[str | bool, list[int]] = {value: [] for value in named}
    for at, url in enumerate(whole["urls"]):
        if url is not None:
            value = facts[url]
            rows.setdefault(value if value in named else value is not None, []).append(at)
    line = {"mode": "lines", "showlegend": False, "hoverinfo": "skip", "hovertemplate": None}
    traces = [whole | line | {"line": {"color": "var(--muted)", "width": 0.5}}]
    for group, places in rows.items():
        if isinstance(group, str):
            name = f"{shorten(key, 30)}={shorten(group, 40)}"
            marker = {"color": palette[group], "symbol": palette.symbol(group)}
        else:
            name = f"{'another' if group else 'no'} {shorten(key, 30)}"
            marker = {"color": "var(--muted)", "symbol": "circle" if group else "circle-open"}
        mine = {part: [whole[part][at] for at in places] for part in ("x", "y", "text", "urls")}
        mine["text"] = [
            f"{text}\n{shorten(key, 30)}: {shorten(facts[url] or 'not recorded', 60)}"
            for text, url in zip(mine["text"], mine["urls"], strict=True)
        ]
        marker |= {"size": whole["marker"]["size"] + 2}
        traces.append(whole | mine | {"mode": "markers", "name": name, "marker": marker})
    return traces


def _commit_slots(ordered: Sequence[Point], others: Sequence[Line]) -> list[list[Point]]:
    """Return the points at each place of the axis. Each of the series' runs has its own.

    A run on other hardware takes the place of its commit, or else gets one between its neighbours.
    """
    slots = [[point] for point in ordered]
    of_commit = {slot[0].commit: slot for slot in slots if slot[0].commit}
    for point in (point for line in others for point in line.points):
        if point.commit in of_commit:
            of_commit[point.commit].append(point)
        else:
            slots.append([point])
            if point.commit:
                of_commit[point.commit] = slots[-1]
    return sorted(slots, key=lambda slot: slot[0].order)


def _commit_axis(ordered: Sequence[Point]) -> dict[str, Any]:
    ticks = list(range(0, len(ordered), -(-len(ordered) // 10) or 1))
    names = [short_commit(ordered[at].commit or "") or ordered[at].run for at in ticks]
    labels = [shorten(name, 14, keep_end=True) for name in names]
    return {"type": "linear", "tickvals": ticks, "ticktext": labels, "zeroline": False}


def _levels(history: History, axis: Axis, scale: Scale, colour: str) -> list[Trace]:
    points = history.line.points
    band: Trace = {"name": f"noise (±{BAND_DEVIATIONS} sd)", "x": [], "y": []}
    level: Trace = {"name": "level", "x": [], "y": []}
    for segment in history.segments:
        first, last = axis.x(points[segment.start]), axis.x(points[segment.stop - 1])
        if segment.runs > 2:
            level["x"] += [first, last, None]
            level["y"] += [scale.y(segment.level)] * 2 + [None]
        if segment.noise:
            reach = BAND_DEVIATIONS * segment.noise
            low, high = scale.y(segment.level - reach), scale.y(segment.level + reach)
            band["x"] += [first, last, last, first, first, None]
            band["y"] += [low, low, high, high, low, None]
    for shift in history.line.shifts:
        index, end = history.line.span(shift)
        if shift.change.kind == "drift" and index > 0 and end < len(points):
            level["x"] += [axis.x(points[index - 1]), axis.x(points[end]), None]
            level["y"] += [scale.y(shift.change.before), scale.y(shift.change.after), None]
    band |= {"fill": "toself", "fillcolor": f"{colour}24", "line": {"width": 0}}
    level |= {"line": {"color": "var(--muted)", "width": 1, "dash": "dash"}}
    common = {"type": "scatter", "mode": "lines", "hoverinfo": "skip"}
    return [trace | common for trace in (band, level) if trace["x"]]


def _markers(name: str, points: Sequence[Point], axis: Axis, links: Links) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": [axis.x(point) for point in points],
        "urls": [links.run(point.run) for point in points],
        "cliponaxis": False,
        **_HOVER,
    }


def _excluded(history: History, axis: Axis, scale: Scale, links: Links) -> list[Trace]:
    points = history.excluded[-MOST_POINTS:]
    trace = _markers("excluded", points, axis, links) | {
        "y": [scale.y(point.value) for point in points],
        "text": [f"Excluded: {_hover(history.line, point)}" for point in points],
        "marker": {"symbol": "x-thin", "size": 8, "line": {"width": 1.5, "color": "var(--muted)"}},
    }
    return [trace] if points else []


def _environment(history: History, axis: Axis, links: Links) -> list[Trace]:
    marks = list(history.environment.items())[-MOST_POINTS:]
    points = [history.line.points[index] for index, _ in marks]
    trace = _markers("environment changed", points, axis, links) | {
        "y": [0] * len(points),
        "yaxis": "y2",
        "text": [
            "\n".join(shorten(f"{each.key}: {each.base} → {each.head}", 80) for each in changes[:8])
            + (f"\nand {len(changes) - 8} more" if len(changes) > 8 else "")
            for _, changes in marks
        ],
        "marker": {"symbol": "triangle-up", "size": 10, "color": "var(--muted)"},
    }
    return [trace] if points else []


def upright(x: Any, text: str, colour: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the shape and the label that mark a change on a series' chart."""
    rule = {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0.06, "y1": 1}
    label = {"x": x, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    return (
        rule | {"layer": "below", "line": {"color": colour, "width": 1}},
        label | {"text": text.strip(), "font": {"color": colour, "size": 11}},
    )


def _change_marks(line: Line, axis: Axis) -> dict[str, Any]:
    # A drift that began before the first point has no first run here.
    shifts = [each for each in line.shifts if each.first.order >= line.points[0].order]
    marks = []
    for shift in shifts[-MOST_POINTS // 8 :]:
        tone, word = VERDICT_WORDS.get(shift.verdict, ("info", "changed"))
        size = "" if shift.size is None else signed(shift.size)
        x = axis.x(line.points[line.span(shift)[0]])
        marks.append(upright(x, f"{size} {word}", f"var(--{tone})"))
    # Labels of neighbouring changes take turns between two rows.
    labels = [label | {"yshift": 14 * (at % 2)} for at, (_, label) in enumerate(marks)]
    return {
        "shapes": [shape for shape, _ in marks],
        "annotations": labels if len(marks) <= _MOST_LABELS else [],
        "margin": {"t": 36},
    }
