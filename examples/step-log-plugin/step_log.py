"""A stepwatch plugin for logs with lines such as `step 12 took 0.41 s`."""

import re
from collections.abc import Sequence

from pydantic import Field

from stepwatch import sdk

LINE = re.compile(r"^step (\d{1,9}) took (\d{1,9}(?:\.\d+)?) s$", re.MULTILINE)
STEP_TIME = sdk.Metric("step_time", "s", "lower", "The median step after warm-up.", "headline")


class Options(sdk.Options):
    warmup: int = Field(default=1, ge=0, description="The number of first steps to leave out.")


def recognise(files: Sequence[sdk.InputFile]) -> list[sdk.InputFile]:
    return [file for file in files if LINE.search(file.head())]


def parse(upload: sdk.Upload[Options]) -> sdk.Report:
    matches = filter(None, map(LINE.match, upload.lines()))
    steps = [(int(match[1]), float(match[2])) for match in matches][upload.options.warmup :]
    if not steps:
        raise sdk.UnreadableFile(
            f"{upload.name} has no step after the warm-up. Let the job run for longer, "
            "or lower the option warmup."
        )
    times = [seconds for _, seconds in steps]
    typical = sdk.median(times)
    report = sdk.Report(
        measurements=[STEP_TIME.measure("train", typical, count=len(times))],
        detail={"stalls": sum(seconds > 2 * typical for seconds in times)},
    )
    report.attachments.add_json("steps", steps)
    return report


def view(report: sdk.Report, selection: sdk.Selection) -> list[sdk.Block]:
    steps = report.attachments.json("steps")
    order = sdk.choose(selection, "order", "Order", {"step": "By step", "time": "Slowest first"})
    rows = sorted(steps, key=lambda row: -row[1]) if order.value == "time" else steps
    line = {"type": "scatter", "x": [row[0] for row in steps], "y": [row[1] for row in steps]}
    return [
        sdk.Facts({"Steps": str(len(steps)), "Stalls": str(report.detail["stalls"])}),
        sdk.Figure([line], {"yaxis": {"title": {"text": "s"}}}, "Time of each step"),
        order,
        sdk.Table(["Step", "Seconds"], rows),
    ]


def explain(before: sdk.Report, after: sdk.Report) -> list[sdk.Finding]:
    old, new = before.detail["stalls"], after.detail["stalls"]
    if old == new:
        return []
    return [sdk.Finding(f"Steps of over twice the median time went from {old} to {new}.")]


plugin = sdk.Plugin(
    format="step-log",
    description="Step times from a training log.",
    options=Options,
    metrics=[STEP_TIME],
    recognise=recognise,
    parse=parse,
    view=view,
    explain=explain,
)
