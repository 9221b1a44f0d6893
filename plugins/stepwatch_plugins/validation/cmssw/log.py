"""Reading a log into events and their tables, one event at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from stepwatch.sdk import InputFile, shorten
from stepwatch_plugins.validation.cmssw.lines import (
    BANNER,
    HEADER_START,
    STREAM_OK,
    failed_assertion,
    without_framework,
)

RECO_PT = ("simple_net", "simple_net_minibatch", "simple_net_fp16", "masked_net")
LOGITS = ("logits", "logits_minibatch")
CHANNELS = ("RED", "GREEN", "BLUE")
IMAGE_SIDE = 9

_COLLECTIONS = {
    "ParticleCollection": "particles",
    "SimpleNetCollection": "simple_net",
    "MaskedNetCollection": "masked_net",
    "MultiHeadNetCollection": "multi_head_net",
    "ImageCollection": "images",
    "LogitsCollection": "logits",
}
_VALUES_PER_ROW = {
    "particles": 3,
    "multi_head_net": 4,
    "images": IMAGE_SIDE,
    **dict.fromkeys(RECO_PT, 1),
    **dict.fromkeys(LOGITS, 10),
}
_STREAM_RULE = "=" * 73
_HEADER = re.compile(r"(\w{1,80})\[(\d{1,12})(?:x\d{1,6}){0,4}\](?: \((\w{1,40})\))?:")
_VALUES = re.compile(r"(?: *(?:-?\d{1,60}\.\d\d\d?|-?nan|-?inf) *\|)+")
_INDEX = re.compile(r" *(\d{1,12}) *\|")
_CRASH = re.compile(r"A fatal system signal has occurred: [\w ]{1,60}|Begin Fatal Exception")
_MARKERS = ("---------- EVENT: ", "Collection[", STREAM_OK, "InspectionSink.cc:")
_SIGNATURE = re.compile(
    r"---------- EVENT: \d{1,20} ----------|\[DEBUG\] \w{1,80}Collection\[\d"
    r"|HeterogeneousML on CMSSW stream|InspectionSink\.cc:\d{1,9}: .{0,500}?Assertion "
)


def recognise(files: Sequence[InputFile]) -> list[InputFile]:
    return [
        file
        for file in files
        if file.contains(*_MARKERS) and any(map(_SIGNATURE.search, file.blocks()))
    ]


@dataclass(eq=False)
class Printed:
    """One table: its true size, and by index the rows that were printed whole."""

    collection: str
    size: int
    backend: str
    rows: dict[int, tuple[Decimal, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Abort:
    """A failed assertion, and the collection that was printed last before it."""

    expression: str
    last_collection: str


@dataclass
class Event:
    """What stands under one banner. `number` is None for what precedes a file's first."""

    number: int | None
    file: str
    tables: list[Printed] = field(default_factory=list)
    first: dict[str, Printed] = field(default_factory=dict)
    aborts: list[Abort] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "before the first event" if self.number is None else f"event {self.number}"


class LogReader:
    """Yields events, and meanwhile learns what holds for the log as a whole."""

    def __init__(self) -> None:
        self.streams_ok = 0
        self.unfinished_jobs = 0
        self.is_interleaved = False
        self.crash = ""
        self.unknown_headers: dict[str, None] = {}
        self.broken_rows = 0
        self._last_collection = ""
        self._table: Printed | None = None
        self._awaits_empty_body = False
        self._channel: int | None = None
        self._channel_rows = 0
        self._job_layout: list[str] | None = None
        self._job_is_open = False

    def events(self, name: str, lines: Iterable[str]) -> Iterator[Event]:
        event = Event(None, name)
        self._table = None
        after_rule = False
        for line in without_framework(lines):
            if (expression := failed_assertion(line)) is not None:
                event.aborts.append(Abort(expression, self._last_collection))
            elif HEADER_START in line:
                self._read_header(line.partition(HEADER_START)[2], event)
            elif banner := BANNER.search(line):
                # Streams print their rule as a job begins and ends, never between its events.
                self._end_event(event, ends_job=after_rule)
                yield event
                event, after_rule = Event(int(banner[1]), name), False
                self._table, self._job_is_open = None, True
            elif "|" in line:
                self._read_row(line.partition("|")[2].rstrip(), event)
            elif STREAM_OK in line:
                self.streams_ok += 1
                self._job_is_open = False
            elif line.rstrip().endswith(_STREAM_RULE) and line.count("=") == len(_STREAM_RULE):
                after_rule = True
            elif not self.crash and (crash := _CRASH.search(line)):
                self.crash = crash[0].strip()
        self._end_event(event, ends_job=True)
        yield event

    def _end_event(self, event: Event, ends_job: bool) -> None:
        if event.number is None:
            return
        layout = [table.collection for table in event.tables]
        if self._job_layout is None:
            self._job_layout = layout
        expected = self._job_layout[: len(layout)] if ends_job else self._job_layout
        self.is_interleaved |= layout != expected
        if ends_job:
            self.unfinished_jobs += self._job_is_open
            self._job_layout, self._job_is_open = None, False

    def _read_header(self, text: str, event: Event) -> None:
        header = _HEADER.match(text)
        if not header and not text.rstrip().endswith(":"):
            return
        if self._awaits_empty_body and text.startswith("SimpleNetCollection[0]:"):
            self._awaits_empty_body = False
            return
        label = (header[3] or "") if header else ""
        collection = _collection(header[1], label, event) if header else ""
        backend = "" if label == "runtimeFP16" else label
        self._table = Printed(collection, int(header[2]) if header else 0, backend)
        self._awaits_empty_body = collection in RECO_PT and bool(label) and not self._table.size
        self._last_collection, self._channel = collection, None
        if collection:
            event.tables.append(self._table)
            event.first.setdefault(collection, self._table)
        elif len(self.unknown_headers) < 20:
            name = f"{header[1]} ({label})" if header else shorten(text.strip(" :"), 60)
            self.unknown_headers[name.removesuffix(" ()")] = None

    def _read_row(self, cells: str, event: Event) -> None:
        table = self._table
        if table and not table.collection:
            return
        index = _INDEX.match(cells)
        rest = cells[index.end() :] if index else cells
        is_whole = _VALUES.fullmatch(rest)
        values = tuple(map(_value, rest.split("|")[:-1])) if is_whole else ()
        if table and self._add_row(table, int(index[1]) if index else None, values):
            return
        # A wider row that was cut after its first value looks like a reco_pt row.
        is_cut = table and not table.rows and table.collection in ("particles", "multi_head_net")
        if (
            index
            and int(index[1]) == 0
            and len(values) == 1
            and not (is_cut and table and table.size)
        ):
            self.is_interleaved |= event.number is not None
        elif (channel := cells.strip(" |")) in CHANNELS:
            self._channel, self._channel_rows = CHANNELS.index(channel), 0
        elif table and (index or values):
            self.broken_rows += 1

    def _add_row(self, table: Printed, index: int | None, values: tuple[Decimal, ...]) -> bool:
        is_indexed = table.collection != "images" and table.collection not in LOGITS
        if len(values) != _VALUES_PER_ROW[table.collection] or is_indexed != (index is not None):
            return False
        if table.collection == "images":
            if self._channel is None or self._channel_rows == IMAGE_SIDE:
                return False
            index = self._channel * IMAGE_SIDE + self._channel_rows
            self._channel_rows += 1
        elif (index or 0) >= table.size or (index or 0) in table.rows:
            return False
        table.rows[index or 0] = values
        return True


def _value(cell: str) -> Decimal:
    return Decimal(cell.replace("-nan", "nan"))


def _collection(name: str, label: str, event: Event) -> str:
    """Tell apart the collections that share a header. Return "" for an unknown one."""
    collection = _COLLECTIONS.get(name, "")
    if label.startswith("runtime"):
        return "simple_net_fp16" if (collection, label) == ("simple_net", "runtimeFP16") else ""
    if collection == "simple_net" and collection in event.first:
        return "simple_net_minibatch"
    if collection == "logits" and (collection in event.first or "images" not in event.first):
        return "logits_minibatch"
    return collection
