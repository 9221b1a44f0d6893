"""The file that `export` writes: lines of JSON, compressed with zstd.

    {"format": "stepwatch-export", "version": 1, "revision": "0001"}
    {"table": "runs", "columns": {"id": "int", "key": "str"}, "last_id": 7}
    [[1, "a"], [2, "b"]]                    any number of such lines, then the next table
    {"sha256": "..."}                       of all the lines before

Values are as stored, but that bytes are base64 and a float that is not finite is text.
"""

import hashlib
import io
import math
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import orjson
import zstandard

from stepwatch.errors import StepwatchError

_FORMAT = "stepwatch-export"
_VERSION = 1
_LONGEST_HEADER = 4096

_Codecs = Mapping[str, Callable[[Any], Any]]
_ENCODERS: _Codecs = {
    "bytes": lambda value: b64encode(value).decode(),
    "float": lambda value: value if math.isfinite(value) else repr(value),
}
_DECODERS: _Codecs = {"bytes": b64decode, "float": float}


@dataclass(frozen=True)
class TableDump:
    """A table's rows in batches. `columns` has each Python type's name; `last_id` is the highest
    id ever given out, where the table numbers its rows."""

    name: str
    columns: dict[str, str]
    last_id: int | None
    batches: Iterable[Sequence[Sequence[Any]]]


def write_archive(stream: IO[bytes], revision: str, tables: Iterable[TableDump]) -> dict[str, int]:
    """Write an archive, and return the number of rows by table."""
    hasher = hashlib.sha256()
    compressor = zstandard.ZstdCompressor(write_checksum=True).compressobj()

    def write(record: object) -> None:
        line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
        hasher.update(line)
        stream.write(compressor.compress(line))

    counts = {}
    write({"format": _FORMAT, "version": _VERSION, "revision": revision})
    for table in tables:
        write({"table": table.name, "columns": table.columns, "last_id": table.last_id})
        counts[table.name] = 0
        for batch in table.batches:
            write(_converted(batch, table.columns, _ENCODERS))
            counts[table.name] += len(batch)
    write({"sha256": hasher.hexdigest()})
    stream.write(compressor.flush())
    return counts


class ArchiveReader:
    """Reads an archive once, from its start. It is known to be whole only when `tables` ends."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.name = name
        reader = zstandard.ZstdDecompressor().stream_reader(
            stream, read_across_frames=True, closefd=False
        )
        self._lines = io.BufferedReader(reader)
        self._hasher = hashlib.sha256()
        try:
            self._advance(_LONGEST_HEADER)
            header = self._record
        except StepwatchError:
            header = None
        if not isinstance(header, dict) or header.get("format") != _FORMAT:
            raise StepwatchError(
                f"{name} is damaged, or is no file of `stepwatch export`. Nothing was restored. "
                "A file of `stepwatch backup` is a database: name it with --db instead."
            )
        if header.get("version") != _VERSION:
            raise self.too_new()
        self.revision = str(header.get("revision"))

    def damaged(self, fault: str) -> StepwatchError:
        return StepwatchError(
            f"{self.name} is damaged ({fault}). Nothing was restored. Copy it or export it again."
        )

    def too_new(self) -> StepwatchError:
        return StepwatchError(
            f"{self.name} was written by a newer release of stepwatch. Nothing was restored. "
            "Upgrade stepwatch."
        )

    def tables(self) -> Iterator[TableDump]:
        """Yield each table, whose batches must be read before the next."""
        self._advance()
        while True:
            match self._record:
                case {"table": str(name), "columns": dict(columns), "last_id": int() | None}:
                    yield TableDump(name, columns, self._record["last_id"], self._batches(columns))
                case {"sha256": digest} if digest == self._digest_before:
                    if self._read_line(1):
                        raise self.damaged("more follows its end")
                    return
                case _:
                    raise self.damaged("its checksum does not match")

    def _batches(self, columns: dict[str, str]) -> Iterator[list[list[Any]]]:
        while isinstance(batch := self._advance(), list):
            try:
                rows = _converted(batch, columns, _DECODERS)
            except (TypeError, ValueError):
                raise self.damaged("a row cannot be read") from None
            yield rows

    def _advance(self, longest: int = -1) -> object:
        line = self._read_line(longest)
        if not line.endswith(b"\n"):
            raise self.damaged("it is cut off")
        self._digest_before = self._hasher.hexdigest()
        self._hasher.update(line)
        try:
            self._record: Any = orjson.loads(line)
        except ValueError:
            raise self.damaged("a line is not JSON") from None
        return self._record

    def _read_line(self, longest: int) -> bytes:
        try:
            return self._lines.readline(longest)
        except zstandard.ZstdError:
            raise self.damaged("it cannot be decompressed") from None


def _converted(
    batch: Iterable[Sequence[Any]], columns: Mapping[str, str], codecs: _Codecs
) -> list[list[Any]]:
    special = [(at, codecs[kind]) for at, kind in enumerate(columns.values()) if kind in codecs]
    rows = [list(row) for row in batch]
    for row in rows:
        if len(row) != len(columns):
            raise ValueError("a row does not fit its table")
        for at, convert in special:
            if row[at] is not None:
                row[at] = convert(row[at])
    return rows
