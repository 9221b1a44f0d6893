"""Cutting a graph dump into records without looking into their bodies, as most are repeats."""

import hashlib
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO

from stepwatch.sdk import InputFile, shorten, strip_launcher_prefix
from stepwatch_plugins.xla.frames import MAX_NAME_CHARS

BODY_BYTES_IN_MEMORY = 8 * 2**20
_MAX_SECTION_CHARS = 8 * 2**20
_INFO, _BEGIN, _END = "TensorsGraphInfo:", "## BEGIN_GRAPH", "## END_GRAPH"
_SHARDING_BEGIN, _SHARDING_END = "#OUTPUT_SHARDING_BEGIN", "#OUTPUT_SHARDING_END"
# The leading line end lets the regex engine skip from line to line.
_MARKER = re.compile(
    rf"\n(\[[A-Za-z]\w*\]|Graph (?:Name|Hash):[^\n]*|{_INFO}|{_BEGIN}|{_END}"
    rf"|{_SHARDING_BEGIN}|{_SHARDING_END})[ \t]*(?=\n|\Z)"
)


@dataclass
class Record:
    """One execution of a graph. Its `body` is valid only until the next record is read."""

    body: IO[bytes]
    kind: str = ""
    name: str = ""
    stack: str = ""
    roots: str = ""
    hash: str = ""
    checksum: int = 0
    shardings: list[str] | None = None

    def body_lines(self) -> Iterator[str]:
        self.body.seek(0)
        return (line.decode() for line in self.body)

    def root_hashes(self) -> list[str]:
        return re.findall(r"\w+", self.roots.partition(")")[0])


def starts_as_dump(file: InputFile) -> bool:
    lines = file.head(2048).lstrip().split("\n")[:3]
    return any(line.strip() in (_INFO, _BEGIN) for line in lines)


def _blocks(file: InputFile) -> Iterator[str]:
    has_prefixes = False
    for block in file.blocks():
        if not has_prefixes and (start := block.find(_BEGIN)) > 0:
            line = block[block.rfind("\n", 0, start) + 1 : start + len(_BEGIN)]
            has_prefixes = line != _BEGIN and strip_launcher_prefix(line).strip() == _BEGIN
        if has_prefixes:
            block = "\n".join(strip_launcher_prefix(line).lstrip() for line in block.split("\n"))
        yield block


def _pieces(file: InputFile) -> Iterator[tuple[str, str]]:
    """Yield each marker with the text before it; a block's last text has no marker."""
    for block in _blocks(file):
        parts = _MARKER.split("\n" + block.removesuffix("\n"))
        yield from zip(parts[::2], [*parts[1::2], ""], strict=True)


@dataclass
class RecordReader:
    """Streams a file's whole records, and counts what it had to drop."""

    file: InputFile
    dropped: int = 0
    cut_shardings: int = 0
    _record: Record | None = None
    _stage: str = ""
    _section: list[str] = field(default_factory=list)
    _section_chars: int = 0

    def records(self) -> Iterator[Record]:
        with SpooledTemporaryFile(BODY_BYTES_IN_MEMORY) as body:
            for text, marker in _pieces(self.file):
                self._keep(text)
                if self._opens_record(marker):
                    yield from self._close()
                    body.seek(0)
                    body.truncate()
                    self._record, self._stage = Record(body), "opened"
                if marker:
                    self._mark(marker)
            yield from self._close()

    def _keep(self, text: str) -> None:
        if self._record and self._stage == "body":
            data = text.encode("utf-8", "replace")
            self._record.body.write(data)
            self._record.checksum = zlib.crc32(data, self._record.checksum)
        elif self._stage in ("stack", "shardings") and self._section_chars < _MAX_SECTION_CHARS:
            self._section.append(text)
            self._section_chars += len(text)
        elif self._stage == "ended" and text.lstrip().startswith("["):
            # The dump stops within the first line of the next record.
            self.dropped += "]" not in text

    def _take_section(self) -> str:
        text, self._section, self._section_chars = "".join(self._section), [], 0
        return text

    def _opens_record(self, marker: str) -> bool:
        if marker == _BEGIN:
            return self._stage not in ("opened", "stack")
        if marker == _INFO or marker.startswith("Graph Name:"):
            return self._stage != "opened"
        return marker.startswith("[")

    def _mark(self, marker: str) -> None:
        record, stage = self._record, self._stage
        if marker == _END and stage != "body":
            self.dropped += stage not in ("opened", "stack")
        elif not record:
            return
        elif marker.startswith("["):
            record.kind = marker[1:-1][:MAX_NAME_CHARS]
        elif marker.startswith("Graph Name:"):
            record.name = shorten(marker.partition(":")[2].strip(), MAX_NAME_CHARS)
        elif marker == _INFO:
            self._stage = "stack"
        elif marker == _BEGIN:
            record.stack, _, record.roots = self._take_section().partition("Hashes:")
            self._stage = "body"
        elif marker.startswith("Graph Hash:") and stage == "body":
            record.hash = marker.partition(":")[2].strip()[:64]
        elif marker == _END:
            self._stage = "ended"
        elif marker == _SHARDING_BEGIN and stage == "ended":
            self._stage = "shardings"
        elif marker == _SHARDING_END and stage == "shardings":
            lines = map(str.strip, self._take_section().split("\n"))
            record.shardings, self._stage = [line for line in lines if line], "ended"

    def _close(self) -> Iterator[Record]:
        self._take_section()
        if self._record and self._stage in ("ended", "shardings"):
            self.cut_shardings += self._stage == "shardings"
            self._record.hash = self._record.hash or _stand_in_hash(self._record)
            yield self._record
        elif self._record and (self._stage != "opened" or _is_dump_kind(self._record.kind)):
            self.dropped += 1


def _is_dump_kind(kind: str) -> bool:
    """Tell a record's first line from a log line such as `[INFO]`."""
    return kind in ("", "dynamo") or "Tensors" in kind


def _stand_in_hash(record: Record) -> str:
    """Identify a graph of torch_xla 2.1 or older, which prints no graph hash."""
    digest = hashlib.blake2b(digest_size=16)
    for text in record.root_hashes() or record.body_lines():
        digest.update(f"{text},".encode())
    return digest.hexdigest()
