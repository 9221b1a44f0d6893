"""Splitting the output of the synthetic benchmarks into tries."""

import re
from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

from stepwatch.sdk import InputFile, ParamValue, finite_number, strip_launcher_prefix
from stepwatch_plugins.benchmarks.gpu_facts import FACT_MARKERS, GpuFacts
from stepwatch_plugins.benchmarks.job_errors import error_at_end
from stepwatch_plugins.benchmarks.log_search import marked_lines
from stepwatch_plugins.benchmarks.throughput.ddl import params_in_name

# The scripts print 1.96 standard deviations after "+-".
_INTERVAL_WIDTH = 1.96
_MARKERS = (
    "Model: ",
    "Batch size: ",
    "Number of ",
    "Running warmup",
    "/sec per ",
    "/sec on ",
    "#CMD: ",
)
_NUMBER = r"\d{1,15}(?:\.\d{1,20})?|nan|inf"
# The scripts print one decimal, so a number at the very end of a file is whole only with it.
_WHOLE = r"(?:\d{1,15}\.\d{1,20}|(?:\d{1,15}|nan|inf)(?=[\s\[+±]))"
_RESULT = rf" *+(?P<value>{_WHOLE})(?: *+(?:\+/?-|±) *+(?P<interval>{_WHOLE}))?"
_LINE = re.compile(
    rf"""(?<![A-Za-z][ ])(?<![A-Za-z])Model:[ ](?P<model>[A-Za-z][\w./-]{{0,99}}?)
        (?=\s*\n|\[|Model:[ ])
      | Batch[ ]size:[ ](?P<batch_size>\d{{1,9}})(?=\D)
      | Number[ ]of[ ](?P<counted>[GC]PU)s:[ ](?P<devices>\d{{1,9}})(?=\D)
      | (?P<warmup>Running[ ]warmup)
      | Iter[ ]\#(?P<iteration>\d{{1,9}}):[ ]++(?P<rate>{_NUMBER})[ ](?P<iterated>\w{{1,20}})/sec
        [ ]per[ ](?P<iterated_on>[GC]PU)?
      | (?:Total[ ](?P<totalled>\w{{1,20}})/sec[ ]on[ ](?P<workers>\d{{1,9}})[ ](?P<on>[GC]PU)\(s\)
          | /sec[ ]per[ ][GC]PU):{_RESULT.replace(" ", "[ ]")}
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Result:
    """A closing line's value, and the standard deviation of its iterations."""

    value: float | None
    stddev: float | None


@dataclass
class Try:
    """One execution of a script. With BytePS it holds a copy of each line from every node."""

    file: str
    named: dict[str, ParamValue]
    printed: dict[str, ParamValue] = field(default_factory=dict)
    sample: str = ""
    warmups: int = 0
    iterations: list[tuple[int, float]] = field(default_factory=list)
    per_device: list[Result] = field(default_factory=list)
    totals: list[Result] = field(default_factory=list)
    error: str = ""

    @property
    def has_results(self) -> bool:
        return bool(self.iterations or self.per_device or self.totals)

    @property
    def params(self) -> dict[str, ParamValue]:
        """What the script printed wins, but for the model, whose id a ddl name spells one way."""
        model = {"model": self.named["model"]} if self.named else {}
        return self.named | self.printed | model


def read_tries(file: InputFile, facts: GpuFacts) -> list[Try]:
    """Return a file's tries, of which there is at least one, and add what it reveals to `facts`."""
    tries = [Try(file.name, params_in_name(file.name))]
    tail: deque[bytes] = deque(maxlen=2)
    for block, markers in file.byte_blocks(*FACT_MARKERS, *_MARKERS):
        tail.append(block)
        lines = [line for _, line in marked_lines(block, markers)]
        facts.read("".join(lines), markers)
        for line in lines:
            if "#CMD: " in line and (named := params_in_name(line)):
                tries.append(Try(file.name, named))
            for match in _LINE.finditer(strip_launcher_prefix(line)):
                _take(tries, match)
    tries = [each for each in tries if each.warmups or each.has_results] or tries[-1:]
    _fill_in(tries)
    if len(tries[-1].totals) < max(1, tries[-1].warmups):
        tries[-1].error = error_at_end(tail)
    return tries


def _printed(match: re.Match[str]) -> dict[str, ParamValue]:
    printed: dict[str, ParamValue] = {}
    if match["model"]:
        printed["model"] = match["model"]
    if match["batch_size"]:
        printed["batch_size"] = int(match["batch_size"])
    if devices := match["devices"] or match["workers"]:
        printed["gpus"] = int(devices)
    if "CPU" in (match["counted"], match["iterated_on"], match["on"]):
        printed["device"] = "cpu"
    return printed


def _begins_try(current: Try, match: re.Match[str]) -> bool:
    if match["model"] or match["batch_size"] or match["devices"]:
        return bool(current.warmups) or current.has_results
    if match["warmup"]:
        return current.has_results
    if match["workers"] and current.totals and current.printed["gpus"] != int(match["workers"]):
        return True
    return len(current.totals) >= max(1, current.warmups)


def _take(tries: list[Try], match: re.Match[str]) -> None:
    if _begins_try(tries[-1], match):
        tries.append(Try(tries[-1].file, tries[-1].named))
    current = tries[-1]
    current.printed |= _printed(match)
    current.sample = (match["iterated"] or match["totalled"] or current.sample)[:3].lower()
    if match["warmup"]:
        current.warmups += 1
    elif match["iteration"] and (rate := finite_number(match["rate"])) is not None:
        current.iterations.append((int(match["iteration"]), rate))
    elif match["value"]:
        interval = finite_number(match["interval"])
        stddev = None if interval is None else interval / _INTERVAL_WIDTH
        results = current.totals if match["workers"] else current.per_device
        results.append(Result(finite_number(match["value"]), stddev))


def _fill_in(tries: list[Try]) -> None:
    """Give a try the settings that only a neighbour of the same script and command printed."""
    for earlier, later in pairwise(tries):
        if _is_same_script(earlier, later):
            on_gpus = "gpus" in later.printed and "device" not in later.printed
            inherited = {k: v for k, v in earlier.printed.items() if k != "device" or not on_gpus}
            later.printed = inherited | later.printed
    # The BERT scripts name their GPU count only in the Total line, which a failed try lacks.
    for later, earlier in pairwise(reversed(tries)):
        if (
            _is_same_script(earlier, later)
            and "gpus" not in earlier.params
            and "gpus" in later.params
        ):
            earlier.printed["gpus"] = later.params["gpus"]


def _is_same_script(earlier: Try, later: Try) -> bool:
    samples = {earlier.sample, later.sample} - {""}
    return earlier.named == later.named and len(samples) < 2
