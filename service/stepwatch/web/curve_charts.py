"""The curves of several runs as charts, in which each run keeps its colour."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from stepwatch.analysis.smoothing import smoothed
from stepwatch.errors import StepwatchError
from stepwatch.formats.curves.charts import curve_title, curve_trace, steps_axis
from stepwatch.history.curves import RunCurve
from stepwatch.history.overlays import MOST_LINES_OF_A_RUN, Overlay, ReadCurves
from stepwatch.sdk import (
    PALETTE,
    Curve,
    conversion_factor,
    counted,
    list_some,
    readable_unit,
    shorten,
)
from stepwatch.sdk.curves import GUIDE_COLOUR, thinned_indexes
from stepwatch.web.address import Address
from stepwatch.web.charts import LEAST_SPAN
from stepwatch.web.wording import params

MOST_SMOOTHING = 0.99
ALIGNMENTS = {"": "As logged", "start": "From each run's first", "share": "As a share of each run"}

_COLOURS = (*PALETTE, GUIDE_COLOUR, "#a5684a")
_POINTS_OF_A_CHART, _FEWEST_POINTS = 6000, 100
_MOST_LISTED_LINES = 12
_MOST_MARKS = 150
_NAME_LENGTH = 36


@dataclass(frozen=True)
class Look:
    """How curves are drawn. `hidden` are keys of runs, and `align` is one of `ALIGNMENTS`."""

    smoothing: float = 0
    is_log: bool = False
    fits_warmup: bool = False
    align: str = ""
    hidden: Container[str] = ()

    @classmethod
    def of(cls, url: Address) -> Self:
        try:
            smoothing = float(url.get("smooth") or 0)
        except ValueError:
            smoothing = math.nan
        if not 0 <= smoothing <= MOST_SMOOTHING:
            given = shorten(url.get("smooth"), 40)
            raise StepwatchError(f"smooth is a number from 0 to {MOST_SMOOTHING}, not {given!r}.")
        align = url.get("align") if url.get("align") in ALIGNMENTS else ""
        is_log, fits_warmup = (url.get(name) == "1" for name in ("log", "warmup"))
        return cls(smoothing, is_log, fits_warmup, align, url.all("hide"))


@dataclass(frozen=True)
class Pen:
    """A run's line on every chart. Past ten runs the colours come again, dashed."""

    number: int

    @property
    def colour(self) -> str:
        return _COLOURS[self.number % len(_COLOURS)]

    @property
    def is_dashed(self) -> bool:
        return self.number >= len(_COLOURS)


def pens_of(read: ReadCurves) -> dict[str, Pen]:
    """Return a pen for each run that has curves, by its key."""
    keys = (run.key for run in read.runs if run.key not in read.bare)
    return {key: Pen(number) for number, key in enumerate(keys)}


@dataclass(frozen=True)
class CurveChart:
    """`notes` say what the picture cannot. There is no `figure` if all of its runs are hidden."""

    overlay: Overlay
    formats: list[str]
    figure: dict[str, Any] | None
    notes: list[str]

    @property
    def title(self) -> str:
        return curve_title(self.overlay.metric)


def curve_chart(overlay: Overlay, pens: dict[str, Pen], look: Look, height: int) -> CurveChart:
    lines = {key: its for key, its in overlay.lines.items() if key not in look.hidden}
    formats = sorted({each.format for each in overlay.curves})
    if not lines:
        return CurveChart(overlay, formats, None, [])
    shown, unit = _converted(lines, look.align)
    curves = [curve for _, curve in shown]
    values = [each for curve in curves for each in curve.values if math.isfinite(each)]
    is_log = look.is_log and any(each > 0 for each in values)
    limit = max(_FEWEST_POINTS, _POINTS_OF_A_CHART // len(curves))
    is_marked = sum(len(curve.steps) for curve in curves) <= _MOST_MARKS
    behind, front = [], []
    for key, curve in shown:
        parts = filter(None, (key, curve.name))
        name = " · ".join(shorten(part, _NAME_LENGTH, keep_end=True) for part in parts)
        line = _trace(curve, pens[key], name, limit, is_log, is_marked and not look.smoothing)
        if look.smoothing:
            behind.append(line | {"opacity": 0.22, "hoverinfo": "skip", "hovertemplate": None})
            smooth = _smooth(curve, look.smoothing)
            line = _trace(smooth, pens[key], name, limit, is_log, is_marked=False)
        front.append(line)
    span = None if look.fits_warmup else _steady_span(curves, is_log)
    yaxis: dict[str, Any] = {"title": {"text": unit}, "type": "log" if is_log else "linear"}
    yaxis |= _log_ticks(values, span) if is_log else {}
    layout = {
        "xaxis": steps_axis(curves, _axis_title(curves, look.align)),
        "yaxis": yaxis | ({"range": span} if span else {}),
        "hovermode": "x unified" if len(curves) <= _MOST_LISTED_LINES else "closest",
        "showlegend": False,
        "margin": {"t": 22},
        "height": height,
    }
    # The first run is drawn last, and so on top.
    data = [*behind[::-1], *front[::-1]]
    for number, trace in enumerate(data):
        trace["uid"] += f"-{number}"
    lacking = [key for key in pens if key not in overlay.lines and key not in look.hidden]
    notes = [
        *([f"No line for {list_some(lacking, 3)}."] if lacking else []),
        *(["The warm-up runs off the chart."] if span else []),
        *(_log_notes(values) if look.is_log else ()),
        *_notes(lines, curves, look),
    ]
    return CurveChart(overlay, formats, {"data": data, "layout": layout}, notes)


def _converted(lines: dict[str, list[RunCurve]], align: str) -> tuple[list[tuple[str, Curve]], str]:
    """Return each run's first curves on common axes, and their unit."""
    shown = {key: _told_apart(its[:MOST_LINES_OF_A_RUN]) for key, its in lines.items()}
    first = next(iter(shown.values()))[0]
    steady = filter(math.isfinite, first.values[first.warmup :])
    to_readable, unit = readable_unit(max(map(abs, steady), default=0), first.unit)
    found = []
    for key, curves in shown.items():
        # A run's repeats move together, so that a restart stays where it happened.
        start, end = (edge(edge(curve.steps) for curve in curves) for edge in (min, max))
        for curve in curves:
            factor = to_readable * (conversion_factor(curve.unit, first.unit) or 1)
            steps = [step - start for step in curve.steps] if align else curve.steps
            if align == "share":
                steps = [round(100 * step / (end - start or 1), 3) for step in steps]
            values = [each * factor for each in curve.values]
            found.append((key, replace(curve, steps=steps, values=values)))
    return found, unit


def _told_apart(of_run: Sequence[RunCurve]) -> list[Curve]:
    """Name each of a run's curves by what its others lack."""
    words = [
        [each.benchmark, *(params({k: v}) for k, v in each.params.items()), each.curve.name]
        for each in of_run
    ]
    common = set.intersection(*map(set, words)) | {""}
    return [
        replace(each.curve, name=", ".join(word for word in its if word not in common))
        for each, its in zip(of_run, words, strict=True)
    ]


def _axis_title(curves: Sequence[Curve], align: str) -> str:
    axis = " or ".join(dict.fromkeys(curve.axis for curve in curves))
    return {"start": f"{axis}, from the run's first", "share": "% of the run"}.get(align, axis)


def _smooth(curve: Curve, weight: float) -> Curve:
    """The average begins anew after the warm-up, which would weigh on all later steps."""
    early, late = curve.values[: curve.warmup], curve.values[curve.warmup :]
    return replace(curve, values=smoothed(early, weight) + smoothed(late, weight))


def _trace(
    curve: Curve, pen: Pen, name: str, limit: int, is_log: bool, is_marked: bool
) -> dict[str, Any]:
    kept = thinned_indexes(curve.values, limit)
    values = [float(f"{curve.values[index]:.7g}") for index in kept]
    if is_log:
        values = [each if each > 0 else math.nan for each in values]
    steps = [curve.steps[index] for index in kept]
    trace = curve_trace(replace(curve, steps=steps, values=values), pen.colour)
    if pen.is_dashed:
        trace["line"]["dash"] = "dash" if curve.is_complete else "dashdot"
    # A value between two gaps makes no line, and would not show without a mark.
    padded = [None, *trace["y"], None]
    alone = [
        y is not None and padded[at] is padded[at + 2] is None for at, y in enumerate(trace["y"])
    ]
    return trace | {
        "name": name,
        "uid": f"pen{pen.number}",
        "mode": "lines+markers" if is_marked or any(alone) else "lines",
        "marker": {"size": [5 * each for each in alone] if any(alone) and not is_marked else 4},
        "hovertemplate": "%{y:,.5~r}",
    }


def _steady_span(curves: Sequence[Curve], is_log: bool) -> list[float] | None:
    """Return the range of the steps after the warm-up, if the warm-up would flatten them."""

    def drawn(skips_warmup: bool) -> list[float]:
        given = (each for c in curves for each in c.values[c.warmup if skips_warmup else 0 :])
        finite = filter(math.isfinite, given)
        return [math.log10(each) for each in finite if each > 0] if is_log else list(finite)

    steady, whole = drawn(True), drawn(False)
    if not steady:
        return None
    low, high = min(steady), max(steady)
    least = math.log10(1 + LEAST_SPAN) if is_log else LEAST_SPAN * max(abs(low), abs(high))
    height = max(high - low, least)
    if not 0 < 2 * height < max(whole) - min(whole):
        return None
    middle = low / 2 + high / 2
    return [middle - 0.6 * height, middle + 0.6 * height]


def _log_ticks(values: Sequence[float], span: Sequence[float] | None) -> dict[str, str]:
    """Left alone, plotly labels every digit of one or two decades, and the labels collide."""
    positive = [each for each in values if each > 0]
    low, high = span or (math.log10(min(positive)), math.log10(max(positive)))
    return {"minorloglabels": "complete"} | ({"dtick": "D2"} if 0.8 < high - low < 3 else {})


def _log_notes(values: Sequence[float]) -> Iterator[str]:
    unfit = sum(each <= 0 for each in values)
    if unfit == len(values):
        yield "No value is above zero, so this axis stays linear."
    elif unfit:
        yield f"The log axis leaves out {counted(unfit, 'value')} of zero or less."


def _notes(lines: dict[str, list[RunCurve]], curves: Sequence[Curve], look: Look) -> Iterator[str]:
    most = max(map(len, lines.values()))
    if most > MOST_LINES_OF_A_RUN:
        yield f"The first {MOST_LINES_OF_A_RUN} of up to {most:,} curves in a run are drawn."
    elif most > 1:
        yield "A run has several lines; point at one for its name."
    if not all(curve.is_complete for curve in curves):
        yield "A dotted curve did not finish."
    if any((curve.count or 0) > len(curve.steps) for curve in curves):
        overstated = ", so smoothing overstates spikes" if look.smoothing else ""
        yield f"Long curves are thinned to their extremes{overstated}."
