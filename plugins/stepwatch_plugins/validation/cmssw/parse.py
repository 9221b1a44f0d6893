"""From logs to a report."""

from collections.abc import Iterator

from stepwatch.sdk import (
    Check,
    Measurement,
    Options,
    Report,
    UnreadableFile,
    Upload,
    counted,
    shorten,
)
from stepwatch_plugins.validation.cmssw import metrics
from stepwatch_plugins.validation.cmssw.judge import PAIRING_CHECKS, checks_named_by
from stepwatch_plugins.validation.cmssw.log import RECO_PT, LogReader
from stepwatch_plugins.validation.cmssw.tally import Outcome, Tally

_ACCELERATORS = ("CudaAsync", "ROCmAsync", "TbbAsync", "SerialSync")


def parse(upload: Upload[Options]) -> Report:
    # A job's stderr, when it is a file of its own, continues its stdout.
    outputs = [file for file in upload.files if file.contains("- EVENT: ")]
    reader, tally = LogReader(), Tally(names_files=len(outputs) > 1)
    for file in sorted(upload.files, key=lambda each: each not in outputs):
        for event in reader.events(file.name, file.log_lines()):
            tally.add(event)
    if not (tally.events or reader.streams_ok or tally.aborts):
        ending = f' It says "{reader.crash}".' if reader.crash else ""
        raise UnreadableFile(
            f"{upload.name} has no event banner, OK line or failed assertion of the InspectionSink."
            f"{ending} By default the sink prints nothing: rerun with --environment 1 or 2, and "
            "keep stdout and stderr."
        )
    if reader.is_interleaved:
        tally.outcomes = {
            name: outcome for name, outcome in tally.outcomes.items() if name not in PAIRING_CHECKS
        }
    source = upload.files[0].name if len(upload.files) == 1 else ""
    ending = _why_incomplete(reader, tally)
    report = Report(
        measurements=list(_measurements(reader, tally, source)),
        checks=[
            *(_check(name, reader, tally) for name in metrics.CHECKS if name != "job_completed"),
            Check("job_completed", "fail" if ending else "pass", detail=ending),
        ],
        environment=_environment(tally),
        warnings=list(_warnings(reader, tally, ending)),
        detail={
            "interleaved": reader.is_interleaved,
            "events": [event["name"] for event in tally.kept],
            "first_faults": {
                name: outcome.event for name, outcome in tally.outcomes.items() if outcome.faults
            },
            "backends": {name: ", ".join(sorted(seen)) for name, seen in tally.backends.items()},
            "drift_place": "" if reader.is_interleaved else tally.fp16_drift_place,
        },
    )
    for place, kept in enumerate(tally.kept):
        report.attachments.add_json(f"event-{place}", kept)
    return report


def _why_incomplete(reader: LogReader, tally: Tally) -> str:
    if tally.aborts:
        return f"the job aborted on `{shorten(tally.aborts[0].expression, 300)}`"
    if reader.crash:
        return f'the log says "{reader.crash}"'
    return "the job ended without its OK line" if reader.unfinished_jobs else ""


def _check(name: str, reader: LogReader, tally: Tally) -> Check:
    outcome = tally.outcomes.get(name, Outcome())
    abort = next((each for each in tally.aborts if name in checks_named_by(each)), None)
    if outcome.faults:
        more = f"; {outcome.faults:,} of {outcome.tested:,} fail" if outcome.faults > 1 else ""
        aborted = "; the job aborted on this check" if abort else ""
        return Check(name, "fail", detail=f"{outcome.first_fault}{more}{aborted}")
    if abort:
        doubt = (
            "two checks share this assertion, and the log does not tell which failed"
            if len(checks_named_by(abort)) > 1
            else "the printed rows do not show the fault"
        )
        expression = shorten(abort.expression, 300)
        return Check(name, "fail", detail=f"the job aborted on `{expression}`; {doubt}")
    if outcome.tested:
        noun = "event" if name == "fp16_size_matches" else "printed row"
        return Check(name, "pass", detail=counted(outcome.tested, noun))
    if reader.is_interleaved and name in PAIRING_CHECKS:
        return Check(name, "skip", detail="streams interleave, so tables cannot be paired")
    return Check(name, "skip", detail="nothing to test was printed")


def _measurements(reader: LogReader, tally: Tally, file: str) -> Iterator[Measurement]:
    is_mixed = reader.is_interleaved
    for metric, value in (
        (metrics.FP16_PROVEN_REL_DIFF, None if is_mixed else tally.fp16_drift),
        (metrics.FP16_MAX_ABS_DIFF, None if is_mixed else tally.fp16_abs_diff),
        (metrics.EVENTS, tally.events),
        (metrics.STREAMS_OK, reader.streams_ok),
        (metrics.ASSERTION_FAILURES, len(tally.aborts)),
    ):
        if value is not None:
            yield metric.measure(metrics.BENCHMARK, float(value), file=file)
    for name, size in tally.sizes.items():
        params = {"collection": name}
        if not (is_mixed and name.endswith("_minibatch")):
            yield metrics.COLLECTION_SIZE.measure(metrics.BENCHMARK, size, params, file=file)
        if (count := tally.output_counts[name]) and not (is_mixed and name in RECO_PT):
            mean = float(tally.output_sums[name] / count)
            yield metrics.OUTPUT_MEAN.measure(
                metrics.BENCHMARK, mean, params, count=count, file=file
            )


def _environment(tally: Tally) -> dict[str, str]:
    seen = {backend for backends in tally.backends.values() for backend in backends}
    facts = {
        "backends": ", ".join(sorted(seen)),
        "accelerator": next((backend for backend in _ACCELERATORS if backend in seen), ""),
    }
    return {name: value for name, value in facts.items() if value}


def _warnings(reader: LogReader, tally: Tally, ending: str) -> Iterator[str]:
    if ending:
        yield f"The results are incomplete: {ending}."
    if reader.is_interleaved:
        yield (
            "Several streams printed at once, so tables cannot be paired: the FP16, minibatch and "
            "masked-net comparisons are left out. Rerun with --numberOfStreams 1 to get them."
        )
    elif reader.broken_rows:
        yield f"Left out {counted(reader.broken_rows, 'incomplete or misplaced row')}."
    if tally.sizes and not any(tally.sizes.values()):
        yield "Every collection is empty, so most checks had nothing to test. Check --totalSize."
    if reader.unknown_headers:
        yield f"Skipped tables of unknown collections: {', '.join(reader.unknown_headers)}."
    if tally.not_finite:
        yield f"NaN or infinite values in {', '.join(tally.not_finite)} stay out of the metrics."
