"""Archives and compressed files to plain files, within the limits.

A member's name never becomes a path: each is written under a number. Links are skipped.
"""

import bz2
import gzip
import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import IO

import zstandard

from stepwatch.errors import TooLarge, Unavailable
from stepwatch.limits import Limits
from stepwatch.local_files import NamedFile
from stepwatch.sdk import InputFile, format_value, shorten, storable

_CHUNK_BYTES = 1024 * 1024
_MAX_NAME_CHARS = 1000
_ZIPS_THAT_STAY_WHOLE = (".pt", ".pth", ".npz", ".xlsx", ".ods", ".docx")
_DESKTOP_LITTER = re.compile(r"(^|/)(__MACOSX/|\._[^/]*$|\.DS_Store$|Thumbs\.db$)")
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|zst|zstd|bz2|xz)$", re.IGNORECASE)
_CORRUPTION = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zstandard.ZstdError,
)

Members = Iterator[tuple[str, Iterable[bytes]]]


@dataclass(frozen=True)
class Unread:
    """A file that gave no results, and why."""

    name: str
    reason: str


@dataclass
class Unpacked:
    """An upload's plain files, and the archives that would not open."""

    files: list[InputFile] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)


def clean_name(name: str) -> str:
    """Return a file's name as it is stored and shown: relative, with forward slashes."""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
    return storable("/".join(parts))[-_MAX_NAME_CHARS:] or "upload"


def unpack(files: Iterable[NamedFile], scratch: Path, limits: Limits) -> Unpacked:
    """Unpack `files` into the empty folder `scratch`. A damaged archive gives none of its files."""
    unpacker = _Unpacker(scratch, limits)
    plain = [each for file in files for each in unpacker.expand(file, depth=0)]
    return Unpacked(
        [InputFile(name, path, limits.max_line_chars) for name, path in plain], unpacker.unread
    )


class _Unpacker:
    def __init__(self, scratch: Path, limits: Limits) -> None:
        self.unread: list[Unread] = []
        self._scratch = scratch
        self._limits = limits
        self._written_files = 0
        self._written_bytes = 0

    def expand(self, file: NamedFile, depth: int) -> list[NamedFile]:
        if _DESKTOP_LITTER.search(file.name) and (depth or "/" in file.name):
            return []
        members = _members(file)
        if members is None:
            return [file]
        if depth >= self._limits.max_nesting:
            raise TooLarge(
                f"{file.name} is an archive nested more than {depth} deep. "
                "Unpack it first, or raise STEPWATCH_MAX_NESTING."
            )
        try:
            inside = [NamedFile(name, self._write(file.name, chunks)) for name, chunks in members]
        except _CORRUPTION as error:
            reason = (
                f"{file.name} is a damaged or cut-off archive ({shorten(str(error), 200)}). "
                "Pack it again, or send its files unpacked."
            )
            self.unread.append(Unread(file.name, storable(reason)))
            return []
        if not inside:
            self.unread.append(Unread(file.name, f"{file.name} holds no files. Pack it again."))
        return [each for member in inside for each in self.expand(member, depth + 1)]

    def _write(self, archive: str, chunks: Iterable[bytes]) -> Path:
        self._written_files += 1
        if self._written_files > self._limits.max_files:
            raise TooLarge(
                f"{archive} takes the upload past {self._limits.max_files:,} files. "
                "Send fewer at a time, or raise STEPWATCH_MAX_FILES."
            )
        path = self._scratch / str(self._written_files)
        _append(path, b"")
        for chunk in chunks:
            self._written_bytes += len(chunk)
            if self._written_bytes > self._limits.max_unpacked_bytes:
                limit = format_value(self._limits.max_unpacked_bytes, "bytes")
                raise TooLarge(
                    f"{archive} unpacks to more than {limit}. "
                    "Send less at a time, or raise STEPWATCH_MAX_UNPACKED_BYTES."
                )
            _append(path, chunk)
        return path


def _append(path: Path, chunk: bytes) -> None:
    # An OSError here is our disk's fault, and must not pass for a damaged archive.
    try:
        with path.open("ab") as stream:
            stream.write(chunk)
    except OSError as error:
        raise Unavailable(
            f"The upload could not be unpacked ({error.strerror}). "
            "Free some space in the temporary folder, and try again."
        ) from error


def _members(file: NamedFile) -> Members | None:
    """Return what an archive holds, or None for a plain file. Content decides, not the name."""
    with file.path.open("rb") as stream:
        head = stream.read(512)
    lower = file.name.lower()
    if head[257:262] == b"ustar" and head[262:263] in (b"\x00", b" "):
        return _tar_members(file)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        is_checkpoint = b"/data.pkl" in head[:300] and not lower.endswith(".zip")
        whole = is_checkpoint or lower.endswith(_ZIPS_THAT_STAY_WHOLE)
        return None if whole else _zip_members(file)
    for magic, chunks in _COMPRESSIONS:
        if re.match(magic, head):
            return iter([(_COMPRESSED_SUFFIX.sub("", file.name), chunks(file.path))])
    return None


def _read(stream: IO[bytes] | BufferedIOBase) -> Iterator[bytes]:
    with stream:
        yield from iter(partial(stream.read, _CHUNK_BYTES), b"")


def _tar_members(file: NamedFile) -> Members:
    with tarfile.open(file.path, "r:") as archive:
        for member in archive:
            if member.isreg() and (stream := archive.extractfile(member)):
                yield clean_name(f"{file.name}/{member.name}"), _read(stream)
        # tarfile stops quietly at a cut or damaged header; a whole archive ends in zeros.
        with file.path.open("rb") as raw:
            raw.seek(archive.offset)
            if raw.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("no end-of-archive mark")


def _zip_members(file: NamedFile) -> Members:
    with zipfile.ZipFile(file.path) as archive:
        for member in archive.infolist():
            if not member.is_dir() and not stat.S_ISLNK(member.external_attr >> 16):
                yield clean_name(f"{file.name}/{member.filename}"), _read(archive.open(member))


def _zstd_chunks(path: Path) -> Iterator[bytes]:
    """Decompress every frame. Unlike zstandard's stream reader, this notices a cut-off one."""
    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    pending = bytearray()
    with path.open("rb") as stream:
        # A kilobyte can expand to 32 MiB, so larger reads would defeat the size limit.
        for data in iter(partial(stream.read, 1024), b""):
            while data:
                if frame.eof:
                    frame = decompressor.decompressobj()
                pending += frame.decompress(data)
                data = frame.unused_data if frame.eof else b""
            if len(pending) >= _CHUNK_BYTES:
                yield bytes(pending)
                pending.clear()
    if not frame.eof:
        raise EOFError("the last frame is incomplete")
    yield bytes(pending)


_COMPRESSIONS: tuple[tuple[bytes, Callable[[Path], Iterator[bytes]]], ...] = (
    (rb"\x1f\x8b\x08", lambda path: _read(gzip.GzipFile(path))),
    (rb"\x28\xb5\x2f\xfd", _zstd_chunks),
    (rb"BZh[1-9]1AY&SY", lambda path: _read(bz2.BZ2File(path))),
    (rb"\xfd7zXZ\x00", lambda path: _read(lzma.LZMAFile(path))),  # noqa: SIM115 - _read closes it
)
