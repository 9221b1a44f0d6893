"""One metric over its tasks, with standard errors; then every score."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from stepwatch.sdk import (
    PALETTE,
    Block,
    Facts,
    Figure,
    Report,
    Selection,
    Table,
    choose,
    format_number,
    format_value,
    shorten,
)
from stepwatch_plugins.validation.lm_eval.scores import (
    EVALUATION_TIME,
    Score,
    score_text,
    scores_of,
    task_facts,
)

_MAX_BARS = 150

TaskFacts = Mapping[str, Mapping[str, Any]]


def view(report: Report, selection: Selection) -> list[Block]:
    every = scores_of(report)
    model = choose(selection, "model", "Model", {score.model: score.model for score in every})
    scores = [score for score in every if score.model == model.value]
    tasks = task_facts(report)[model.value]
    scores.sort(key=lambda score: (not tasks[score.task]["is_group"], score.task))
    # Scales differ between metrics, so a chart shows one.
    counts = Counter(score.metric for score in scores)
    metric = choose(selection, "metric", "Metric", {name: name for name, _ in counts.most_common()})
    return [
        _facts(report, model.value, scores, tasks),
        *(selector for selector in (model, metric) if len(selector.choices) > 1),
        _bars([score for score in scores if score.metric == metric.value], tasks),
        _table(scores, tasks),
    ]


def _facts(report: Report, model: str, scores: Sequence[Score], tasks: TaskFacts) -> Facts:
    kinds = Counter(tasks[task]["is_group"] for task in {score.task for score in scores})
    facts = {"Model": model, "Tasks": format_number(kinds[False])}
    if kinds[True]:
        facts["Groups"] = format_number(kinds[True])
    if limits := sorted({score.limit for score in scores} - {""}):
        facts["Limit per task"] = ", ".join(limits)
    for found in report.measurements:
        if (found.benchmark, found.metric) == (model, EVALUATION_TIME.name) and len(limits) < 2:
            facts["Evaluation time"] = format_value(found.value, found.unit)
    return Facts(facts)


def _bars(scores: Sequence[Score], tasks: TaskFacts) -> Figure:
    ranked = sorted(scores, key=lambda score: (not tasks[score.task]["is_group"], -score.value))
    shown = ranked[:_MAX_BARS]
    repeats = Counter((score.task, score.filter) for score in shown)
    labels = [
        shorten(score.task, 50)
        + (" (group)" if tasks[score.task]["is_group"] else "")
        + ("" if score.filter == "none" else f", {shorten(score.filter, 30)}")
        + (_setting(score) if repeats[score.task, score.filter] > 1 else "")
        for score in shown
    ]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [score.value for score in shown],
        "y": list(range(len(shown))),
        "error_x": {"array": [score.stderr for score in shown], "color": PALETTE[1], "width": 3},
        "marker": {"color": [PALETTE[2 if tasks[each.task]["is_group"] else 0] for each in shown]},
        "hovertext": [
            f"{label}: {score_text(score.value)}"
            + ("" if score.stderr is None else f" ± {score_text(score.stderr)}")
            for label, score in zip(labels, shown, strict=True)
        ],
        "hovertemplate": "%{hovertext}<extra></extra>",
    }
    directions = {score.better for score in shown}
    direction = f" ({directions.pop()} is better)" if len(directions) == 1 else ""
    layout = {
        "height": 130 + 20 * max(len(shown), 4),
        "xaxis": {
            "title": {"text": shown[0].metric + direction},
            "side": "top",
            "automargin": True,
        },
        "yaxis": {
            "tickvals": bars["y"],
            "ticktext": labels,
            "ticklabelstandoff": 6,
            "range": [len(shown) - 0.5, -0.5],
            "automargin": True,
            "showgrid": False,
            "zeroline": False,
        },
    }
    part = f"; the first {len(shown)} of {len(ranked):,}" if len(shown) < len(ranked) else ""
    return Figure([bars], layout, f"{shown[0].metric} by task, ± one standard error{part}")


def _setting(score: Score) -> str:
    shots = f", {score.shots}-shot" if score.shots else ""
    return shots + (f", limit {score.limit}" if score.limit else "")


def _table(scores: Sequence[Score], tasks: TaskFacts) -> Table:
    # A task that was run under several limits has no one number of questions.
    limits = Counter(task for task, _ in {(score.task, score.limit) for score in scores})
    rows = [
        [
            score.task
            + (" (group)" if tasks[score.task]["is_group"] else "")
            + (f", limit {score.limit}" if score.limit else ""),
            score.measure,
            score_text(score.value),
            None if score.stderr is None else score_text(score.stderr),
            score.better,
            score.shots or None,
            tasks[score.task]["questions"] if limits[score.task] == 1 else None,
        ]
        for score in scores
    ]
    columns = ("Task", "Metric", "Score", "Standard error", "Better", "Shots", "Questions")
    if all(row[-1] is None for row in rows):
        return Table(columns[:-1], [row[:-1] for row in rows], "All scores")
    return Table(columns, rows, "All scores")
