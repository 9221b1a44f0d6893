"""From server logs to a report, with the samples thinned to a chart's worth."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from stepwatch.sdk import (
    Measurement,
    Metric,
    Options,
    Report,
    UnreadableFile,
    Upload,
    counted,
    mean,
    median,
    spread,
)
from stepwatch_plugins.eplb.log import metrics
from stepwatch_plugins.eplb.log.events import EngineLog, Samples
from stepwatch_plugins.eplb.log.scanner import Scanner
from stepwatch_plugins.eplb.log.versions import FAULT, logs_wrong_figure

MAX_KEPT_REBALANCES = 200


def parse(upload: Upload[Options]) -> Report:
    scanner = Scanner()
    for file in upload.files:
        scanner.read(file)
    logs = {"sglang": scanner.sglang, "vllm": scanner.vllm}
    models = [samples for log in logs.values() for samples in log.models.values()]
    if not any(samples.values for samples in models):
        raise UnreadableFile(_why_empty(upload.name, bool(models), scanner.cut_lines))
    report = Report(warnings=list(_warnings(scanner)))
    if scanner.vllm_versions:
        report.environment["vllm"] = ", ".join(scanner.vllm_versions[:5])
    source = upload.files[0].name if len(upload.files) == 1 else ""
    charts = []
    for engine, log in logs.items():
        if log.models:
            report.measurements += _measure(engine, log, source)
        charts += [_chart(engine, name, log) for name, each in log.models.items() if each.values]
    report.attachments.add_json("charts", charts)
    return report


def _why_empty(name: str, has_idle_lines: bool, cut_lines: int) -> str:
    if has_idle_lines:
        return (
            f"{name} has balancedness lines only for passes without tokens. "
            "Send a log from while the server had traffic."
        )
    if cut_lines:
        return f"Every balancedness line of {name} is cut short. Send the log with whole lines."
    return (
        f"{name} has no balancedness lines. Start SGLang with "
        "--enable-expert-distribution-metrics, or vLLM with log_balancedness in --eplb-config. "
        "vllm-ascend's hotness lines are another figure, and are not read."
    )


def _warnings(scanner: Scanner) -> Iterator[str]:
    if scanner.cut_lines:
        lines = counted(scanner.cut_lines, "balancedness line")
        yield f"Left out as cut short or damaged: {lines}."
    if not scanner.vllm.models:
        return
    verdicts = {version: logs_wrong_figure(version) for version in scanner.vllm_versions}
    advice = "an overloaded GPU goes unseen. Upgrade to 0.28.0 or later."
    if wrong := [version for version, is_wrong in verdicts.items() if is_wrong]:
        yield f"These values, from {wrong[0]}, are not GPU balance: {FAULT}, so {advice}"
    elif False not in verdicts.values() and "" in scanner.vllm.models:
        yield f"The log names no release, and its lines look old. {FAULT}, so {advice}"


def _measure(engine: str, log: EngineLog, file: str) -> Iterator[Measurement]:
    for model, samples in log.models.items():
        params = {"engine": engine, "model": model} if model else {"engine": engine}
        values = samples.values
        found: dict[Metric, float] = {metrics.SAMPLES: len(values), metrics.IDLE: samples.idle}
        if count := len(values):
            stddev = spread(values) * math.sqrt(count / (count - 1)) if count > 1 else None
            yield metrics.MEAN.measure(
                metrics.BENCHMARK, mean(values), params, stddev=stddev, count=count, file=file
            )
            found |= {metrics.MEDIAN: median(values), metrics.LOWEST: min(values)}
        if log.rebalances:
            split = log.rebalances[0].positions.get(model, 0)
            halves = {metrics.BEFORE: values[:split], metrics.AFTER: values[split:]}
            found |= {metric: mean(half) for metric, half in halves.items() if half}
        for metric, value in found.items():
            yield metric.measure(metrics.BENCHMARK, value, params, file=file)
    found = {metrics.REBALANCES: len(log.rebalances), metrics.SKIPPED: log.skipped}
    if times := [each.time_s for each in log.rebalances if each.time_s is not None]:
        found[metrics.REBALANCE_TIME] = mean(times)
    for metric, value in found.items():
        yield metric.measure(metrics.BENCHMARK, value, {"engine": engine}, file=file)


def _chart(engine: str, model: str, log: EngineLog) -> dict[str, Any]:
    samples = log.models[model]
    positions = [each.positions.get(model, 0) for each in log.rebalances]
    edges = [0, *positions, len(samples.values)][: MAX_KEPT_REBALANCES + 2]
    means = [_mean_or_none(samples.values[start:end]) for start, end in pairwise(edges)]
    rebalances = [
        {"position": at, "clock": each.clock, "time_s": each.time_s, "before": old, "after": new}
        for at, each, (old, new) in zip(positions, log.rebalances, pairwise(means), strict=False)
    ]
    return {"engine": engine, "model": model, "rebalances": rebalances, **_thinned(samples)}


def _mean_or_none(values: Sequence[float]) -> float | None:
    return mean(values) if values else None


def _thinned(samples: Samples) -> dict[str, Any]:
    values, stride = samples.values, samples.stride
    runs = [values[start : start + stride] for start in range(0, len(values), stride)]
    return {
        "stride": stride,
        "clocks": samples.clocks,
        "means": [mean(run) for run in runs],
        "lowest": [min(run) for run in runs],
        "highest": [max(run) for run in runs],
    }
