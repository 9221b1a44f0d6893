"""The header of a table: a column's name, unit and direction."""

import re
from dataclasses import dataclass
from functools import lru_cache

from stepwatch.sdk.grid_cells import tidy_cell
from stepwatch.sdk.units import Better, is_known_unit, tidy_unit

DATE_COLUMNS = frozenset(
    ("date", "timestamp", "datetime", "date_time", "time_stamp", "run_date", "created_at")
) | {"commit_date", "commit_time"}
"""Names of the columns that say when a row was measured. They are never params."""
COMMIT_COLUMNS = frozenset(
    ("commit", "commit_id", "commit_sha", "commit_hash", "git_commit", "git_sha", "git_hash", "sha")
)
"""Names of the columns that say which commit a row measured. They are never params."""

_ALIASES = {
    "dnn": "model",
    "bs": "batch_size",
    "connection": "interconnect",
    "units": "unit",
    **dict.fromkeys(("std", "stdev", "std_dev", "st_dev", "standard_deviation"), "stddev"),
}
_MAX_HEADING_CHARS = 300
# A plural `s` stays with its capitals: GPUs, TFLOPs.
_CAMEL_JOINT = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z](?!s(?![a-z]))[a-z])|(?<=[0-9])(?=[A-Z]{3})"
)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_STATISTIC_AND_UNIT = re.compile(r"(mean|avg|median|min|max|std|p[0-9.]+) (\S+)", re.IGNORECASE)
_HINTS: dict[Better, re.Pattern[str]] = {
    "higher": re.compile(r"[↑⬆]|(higher|more|bigger|larger) is better", re.IGNORECASE),
    "lower": re.compile(r"[↓⬇]|(lower|less|smaller) is better", re.IGNORECASE),
}
_OTHER_UNITS = re.compile(
    r"[mk]?[wj]|k?wh|[kmg]?hz|°?c|℃|[kmgtp]?(fl)?ops?|[fqrti]ps|[kmgt]bps|x|×|\$|usd|eur|db"
    r"|cycles|tokens|samples|percent|count|ratio|[a-z$]+(/[a-z]+)+"
)
_SUFFIX = re.compile(
    r"(?P<name>.*?[^\W_])[ _,-]+(?:in[ _])?"
    r"(?P<unit>[nuµμm]?s|[mu]?secs?|seconds|[kmgt]i?b(?:p?s|[_/]s|_per_s(?:ec)?)?|bytes|pct|percent"
    r"|%|[^\W\d_]+(?:/[^\W\d_]+)+)",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"(^|_)(per|tok|tokens|samples|img|imgs|images|req|requests|ops|it|steps)$")


@dataclass(frozen=True, slots=True)
class Heading:
    """A header cell, read. `name` is empty for a column without one; `better` is as stated."""

    name: str
    unit: str = ""
    better: Better | None = None


def snake_case(text: str) -> str:
    """Write a name in snake case: `AvgBusBW` is `avg_bus_bw`, `file-size` is `file_size`."""
    return re.sub(r"[\W_]+", "_", _CAMEL_JOINT.sub("_", text).lower()).strip("_")


def column_name(header: str) -> str:
    """Return a column's name: in snake case, without its unit, and by its usual alias."""
    return read_heading(header).name


def is_unit(text: str) -> bool:
    """Tell a unit (`ms`, `W`, `img/s`) from other words in brackets (`p99`, `per GPU`)."""
    return is_known_unit(tidy_unit(text)) or _OTHER_UNITS.fullmatch(text.lower()) is not None


@lru_cache(maxsize=4096)
def read_heading(header: str) -> Heading:
    """Split `Latency (ms) ↓`, `latency_ms` or `tokens/s` into name, unit and stated direction."""
    text = tidy_cell(header)[:_MAX_HEADING_CHARS]
    if re.fullmatch(r"unnamed: \d+", text.lower()):
        return Heading("")
    if text in ("±", "+-", "+/-"):
        return Heading("stddev")
    better = next((way for way, hint in _HINTS.items() if hint.search(text)), None)
    if better:
        text = _HINTS[better].sub("", text).strip()
    text, unit = _bracketed_unit(text)
    if not unit:
        text, unit = _trailing_unit(text.strip(" ,"))
    name = snake_case(text) or snake_case(unit.replace("/", " per "))
    return Heading(_ALIASES.get(name, name), "%" if unit in ("pct", "percent") else unit, better)


def _bracketed_unit(text: str) -> tuple[str, str]:
    # In `Latency (min) (ms)`, the last one is the unit.
    for match in reversed(list(_BRACKETS.finditer(text))):
        words = [word.strip() for word in re.split("[,;]", match[1])]
        if statistic := _STATISTIC_AND_UNIT.fullmatch(match[1]):
            words = list(statistic.groups())
        for word in reversed(words):
            unit = re.sub(r"(?i)^in ", "", re.sub(r"(?i) per ", "/", word))
            if is_unit(unit):
                words.remove(word)
                rest = " ".join([text[: match.start()], *words, text[match.end() :]])
                return rest, tidy_unit(unit)
    return text, ""


def _trailing_unit(text: str) -> tuple[str, str]:
    if text.endswith("%"):
        return text[:-1], "%"
    if match := _SUFFIX.fullmatch(text):
        unit = tidy_unit(re.sub(r"(?i)_(per_)?", "/", match["unit"]))
        is_rate = unit in ("s", "sec", "secs") and _COUNTED.search(snake_case(match["name"]))
        if not is_rate and (is_known_unit(unit) or unit.lower() in ("pct", "percent", "gbps")):
            return match["name"], unit if is_known_unit(unit) else unit.lower()
    if " " not in text and is_known_unit(unit := tidy_unit(text)) and "/" in text:
        return "", unit
    return (text, text.lower()) if text.lower() in ("ns", "us", "ms", "seconds") else (text, "")
