"""What differs between two server logs."""

from collections.abc import Iterator

from stepwatch.sdk import Finding, Metric, Report, counted, format_value, shorten
from stepwatch_plugins.eplb.log import metrics
from stepwatch_plugins.eplb.log.versions import FAULT, logs_wrong_figure
from stepwatch_plugins.eplb.log.view import ENGINE_NAMES, label_of, value_of

_TELLING_TIME_RATIO = 1.5


def explain(before: Report, after: Report) -> list[Finding]:
    old, new = _models(before), _models(after)
    old_engines, new_engines = ({engine for engine, _ in each} for each in (old, new))
    if old_engines.isdisjoint(new_engines):
        text = "The logs come from different engines, whose balancedness is not comparable."
        return [Finding(text)]
    versions = [report.environment.get("vllm", "") for report in (before, after)]
    if set(map(logs_wrong_figure, versions)) == {True, False}:
        text = (
            f"vLLM went from {versions[0]} to {versions[1]}, which changes what the logged "
            f"balancedness means: {FAULT}. A jump here is no change in balance."
        )
        return [Finding(text, strength=0.9)]
    findings = [each for key in new if key in old for each in _of_model(before, after, *key)]
    for engine in sorted(old_engines & new_engines):
        findings += _of_pauses(before, after, engine)
    return sorted(findings, key=lambda finding: -finding.strength)


def _models(report: Report) -> list[tuple[str, str]]:
    return [
        (str(found.params["engine"]), str(found.params.get("model", "")))
        for found in report.measurements
        if found.metric == metrics.MEAN.name
    ]


def _of_model(before: Report, after: Report, engine: str, model: str) -> Iterator[Finding]:
    def both(metric: Metric, name: str = model) -> list[float | None]:
        return [value_of(report, metric, engine, name) for report in (before, after)]

    old, new = both(metrics.MEAN)
    if old is None or new is None or not _differs(old, new):
        return
    text = (
        f"Logged balancedness ({shorten(label_of(engine, model), 60)}) "
        f"{'fell' if new < old else 'rose'} from {old:.3f} to {new:.3f}"
    )
    old_count, new_count = (count or 0 for count in both(metrics.REBALANCES, ""))
    old_skips, new_skips = (count or 0 for count in both(metrics.SKIPPED, ""))
    old_settled, new_settled = both(metrics.AFTER)
    skips = (
        f" ({new_skips:,.0f} skipped, against {old_skips:,.0f})" if new_skips > old_skips else ""
    )
    if bool(old_count) != bool(new_count):
        text += f", with {counted(new_count, 'rebalance')} instead of {old_count:,.0f}{skips}."
        yield Finding(text, strength=0.8 if (new < old) == bool(old_count) else 0.6)
    elif old_settled is None or new_settled is None:
        yield Finding(f"{text}{skips}. A load dump would show the layers and GPUs.", strength=0.5)
    else:
        settled = f"{old_settled:.3f} to {new_settled:.3f}"
        if _differs(old_settled, new_settled):
            yield Finding(f"{text}; after the first rebalance it went from {settled}{skips}.")
        else:
            yield Finding(
                f"{text}, but after the first rebalance only from {settled}: "
                "the difference lies in the passes before it."
            )


def _differs(old: float, new: float) -> bool:
    return old != new and abs(new - old) >= metrics.MIN_CHANGE * old


def _of_pauses(before: Report, after: Report, engine: str) -> Iterator[Finding]:
    old, new = (value_of(report, metrics.REBALANCE_TIME, engine) for report in (before, after))
    if old and new and max(old, new) >= _TELLING_TIME_RATIO * min(old, new):
        yield Finding(
            f"A rebalance in {ENGINE_NAMES[engine]} takes {format_value(new, 's')} instead of "
            f"{format_value(old, 's')}.",
            strength=0.4,
        )
