"""From the tries of the synthetic benchmarks to a report."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from pydantic import Field

from stepwatch.sdk import (
    Check,
    Measurement,
    Metric,
    Options,
    Params,
    Report,
    UnreadableFile,
    Upload,
    canonical_params,
    counted,
    describe_params,
    mean,
    params_key,
    spread,
)
from stepwatch_plugins.benchmarks.gpu_facts import GpuFacts
from stepwatch_plugins.benchmarks.throughput.log import Result, Try, read_tries

BENCHMARK = "synthetic_training"
MAX_DRAWN_SERIES = 500
MAX_DRAWN_TRIES = 8
MAX_PACES = 100

THROUGHPUT = Metric(
    "throughput", "samples/s", "higher", "Samples per second over all devices.", "headline"
)
THROUGHPUT_PER_GPU = Metric(
    "throughput_per_gpu",
    "samples/s",
    "higher",
    "Samples per second on one device.",
    scope="per_device",
)


class ThroughputOptions(Options):
    model: str | None = Field(
        default=None, min_length=1, description="The model, which the BERT scripts do not print."
    )
    batch_size: int | None = Field(default=None, gt=0, description="Samples per device and step.")
    gpus: int | None = Field(default=None, gt=0, lt=10**9, description="Workers in the whole job.")
    method: str | None = Field(
        default=None, min_length=1, description="The communication method, such as wfbp."
    )
    interconnect: str | None = Field(
        default=None, min_length=1, description="The network, such as 100GbIB with RDMA."
    )


def parse(upload: Upload[ThroughputOptions]) -> Report:
    facts = GpuFacts()
    tries = [each for file in upload.files for each in read_tries(file, facts)]
    given = canonical_params(upload.options.model_dump())
    series: dict[str, tuple[Params, list[Try]]] = {}
    report = Report(environment=facts.environment(), warnings=facts.warnings())
    for each in tries:
        if each.warmups or each.has_results:
            own = canonical_params(each.params | given)
            series.setdefault(params_key(own), (own, []))[1].append(each)
        else:
            report.warnings.append(f"{each.file} has no throughput lines.{each.error}")
    for params, repeats in series.values():
        report.measurements += _measurements(params, repeats)
        report.checks.append(_completed(params, repeats))
    if not report.measurements:
        error = next((each.error for each in tries if each.error), "")
        raise UnreadableFile(
            f"{upload.name} has no Iter or Total line with a throughput.{error} "
            "Check that the job got past its warm-up, and send the output of rank 0."
        )
    report.warnings += [check.detail for check in report.checks if check.status == "fail"]
    _store_iterations(report, list(series.values()))
    return report


def _from_results(
    metric: Metric, params: Params, results: Sequence[Result], file: str
) -> Iterator[Measurement]:
    known = [result for result in results if result.value is not None]
    if values := [result.value for result in known if result.value is not None]:
        stddev = spread(values) if len(values) > 1 else known[0].stddev
        yield metric.measure(
            BENCHMARK, mean(values), params, stddev=stddev, count=len(values), file=file
        )


def _measurements(params: Params, tries: Sequence[Try]) -> Iterator[Measurement]:
    file = tries[0].file if len({each.file for each in tries}) == 1 else ""
    totals = [result for each in tries for result in each.totals]
    rates = [rate for each in tries for _, rate in each.iterations]
    if totals or not rates:
        per_device = [result for each in tries for result in each.per_device]
        yield from _from_results(THROUGHPUT, params, totals, file)
        yield from _from_results(THROUGHPUT_PER_GPU, params, per_device, file)
        return
    for metric, devices in ((THROUGHPUT, int(params.get("gpus", 0))), (THROUGHPUT_PER_GPU, 1)):
        if devices:
            value, stddev = mean(rates) * devices, spread(rates) * devices
            yield metric.measure(
                BENCHMARK, value, params, stddev=stddev, count=len(rates), file=file
            )


def _completed(params: Params, tries: Sequence[Try]) -> Check:
    finished = sum(len(each.totals) for each in tries)
    # Iterations without a Total line are a start too, also where the warm-up line was cut away.
    started = max(sum(each.warmups for each in tries), 1)
    if finished >= started:
        return Check("completed", "pass", params)
    failed = next(each for each in reversed(tries) if len(each.totals) < max(1, each.warmups))
    if finished:
        outcome = "The iterations of unfinished tries are left out."
    elif any(each.iterations for each in tries):
        outcome = "The values come from the iterations so far."
    else:
        outcome = "No iteration was logged."
    label = f" ({describe_params(params)})" if params else ""
    detail = (
        f"{failed.file}: {counted(started, 'start')} but {counted(finished, 'Total line')}{label}. "
        f"{outcome}{failed.error}"
    )
    return Check("completed", "fail", params, detail)


def _store_iterations(report: Report, series: Sequence[tuple[Params, list[Try]]]) -> None:
    """Keep each try's rates for the view, and the pace of those that count for findings."""
    from stepwatch_plugins.benchmarks.steps.curves import curve_of, joined, pace_of

    drawn = {}
    paces: dict[str, dict[str, float]] = {}
    for params, tries in series[:MAX_DRAWN_SERIES]:
        curves = [
            (number, bool(each.totals), curve_of(*_by_iteration(each)))
            for number, each in enumerate(tries, 1)
            if each.iterations
        ]
        drawn[params_key(params)] = [
            {"number": number, "is_finished": is_finished, "curve": curve.thinned(200).as_lists()}
            for number, is_finished, curve in curves[-MAX_DRAWN_TRIES:]
        ]
        used = [curve for _, is_finished, curve in curves if is_finished]
        used = used or [curve for _, _, curve in curves]
        if used and len(paces) < MAX_PACES and (pace := pace_of(joined(used), is_rate=True)):
            # Thirds of several tries laid end to end would not show a drift within a run.
            level = {"early": pace.median, "late": pace.median} if len(used) > 1 else {}
            paces[describe_params(params)] = asdict(pace) | level
    report.attachments.add_json("iterations", drawn)
    report.detail["paces"] = paces


def _by_iteration(each: Try) -> tuple[list[int], list[float]]:
    """Average the nodes' copies of each iteration."""
    copies: dict[int, list[float]] = {}
    for number, rate in each.iterations:
        copies.setdefault(number, []).append(rate)
    numbers = sorted(copies)
    return numbers, [mean(copies[number]) for number in numbers]
