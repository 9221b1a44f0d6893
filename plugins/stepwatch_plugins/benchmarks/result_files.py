"""What the formats of benchmark tools share: JSON among other output, and several files at once."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from stepwatch.sdk import (
    InputFile,
    Report,
    UnreadableFile,
    merge_checks,
    merge_repeats,
    shorten,
    strip_launcher_prefix,
)

T = TypeVar("T")

_SECRET_NAME = re.compile(
    r"(?i)api[_-]?key|secret|passw|credential|authoriz|header|(^|(hf|auth|access|api)[_-])token$"
)
_ACCELERATOR_NAMES = ("accelerator", "gpu", "gpu_name", "gpu_type", "gpu_model")
_MAX_FACT_CHARS = 200


def read_each(
    files: Sequence[InputFile], read: Callable[[InputFile], T]
) -> tuple[list[T], list[str]]:
    """Read what can be read, and say why the other files cannot. Raise if none can."""
    results, refusals = [], []
    for file in files:
        try:
            results.append(read(file))
        except UnreadableFile as error:
            refusals.append(str(error))
    if not results:
        raise UnreadableFile(" ".join(refusals[:3]))
    return results, refusals


def combine(reports: Sequence[Report], warnings: Iterable[str] = ()) -> Report:
    """Make one report of several. Equal series are repeats."""
    return Report(
        measurements=merge_repeats(found for each in reports for found in each.measurements),
        checks=merge_checks(check for each in reports for check in each.checks),
        environment=merge_facts(each.environment for each in reports),
        warnings=[*warnings, *(warning for each in reports for warning in each.warnings)],
    )


def merge_facts(many: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """List a fact's values where they differ. Different accelerators name no hardware."""
    values: dict[str, set[str]] = {}
    for facts in many:
        for name, value in facts.items():
            values.setdefault(name, set()).add(value)
    if len(values.get("accelerator", ())) > 1:
        values["accelerators"] = values.pop("accelerator")
    return {name: ", ".join(sorted(each)) for name, each in values.items()}


def facts_of(given: Mapping[str, object]) -> dict[str, str]:
    """Keep the plain, known values that are no secrets, as text."""
    return {
        name: shorten(value if isinstance(value, str) else json.dumps(value), _MAX_FACT_CHARS)
        for name, value in given.items()
        if isinstance(value, str | int | float) and value != "" and not is_secret(name)
    }


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def accelerator_in(labels: Mapping[str, object]) -> str:
    """Return the device that a user's label names: `gpu=4xNVIDIA_L40S` is `NVIDIA L40S`."""
    for name in _ACCELERATOR_NAMES:
        text = re.sub(r"(?i)^\d+ ?[x×*][ _-]?|[ _-][x×]\d+$", "", str(labels.get(name, ""))[:100])
        # A model number tells `A100` from `true`, `0` and `cuda:0`.
        if re.search(r"[A-Za-z]", text) and re.search(r"\d", text) and not re.search("[:,]", text):
            return text.replace("_", " ")
    return ""


def as_object(value: object) -> dict[str, Any]:
    """Return a JSON object, or an empty one for any other value."""
    return value if isinstance(value, dict) else {}


def json_at(text: str, start: int) -> tuple[Any, int] | None:
    """Return the JSON value that begins at `start` and where it ends, or None if it is broken."""
    try:
        return json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError):
        return None


def json_documents(file: InputFile) -> list[Any]:
    """Return a file's JSON: one document, or several between lines of other output.

    A document begins at the start of a line. If one is broken, the file is refused.
    """
    text = file.text()
    documents, end = [], 0
    for opening in re.finditer(r'(?m)(?:^|\A\s+)(\{(?=\s*")|\[(?=\s*\{))', text):
        if opening.start(1) >= end:
            found = json_at(text, opening.start(1))
            if not found:
                return [file.json()]
            document, end = found
            documents.append(document)
    return documents or [file.json()]


def lines_near(
    file: InputFile, markers: Sequence[str], is_reading: Callable[[], bool]
) -> Iterator[tuple[int, str, bool]]:
    """Yield line number, text and whether the line has its end, skipping most other output.

    Lines come from the stretches of a log that hold a marker, and for as long as `is_reading`.
    """
    first = 1
    for block in file.blocks():
        if is_reading() or any(marker in block for marker in markers):
            *whole, rest = block.split("\n")
            for number, line in enumerate(whole, first):
                yield number, strip_launcher_prefix(line), True
            if rest:
                yield first + len(whole), strip_launcher_prefix(rest), False
        first += block.count("\n")
