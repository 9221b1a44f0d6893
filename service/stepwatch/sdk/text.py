"""Bytes to clean lines: encodings, line ends, colour codes and launcher prefixes."""

import codecs
import re
from collections.abc import Iterable, Iterator

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])")
_CONTROL_BYTES = bytes(range(1, 7)) + bytes(range(14, 27)) + bytes(range(28, 32))
_LAUNCHER_PREFIX = re.compile(
    r"""(?:
        \d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)[ ]  # CI runners, kubectl
      | (?:\w{3}[ ]\w{3}[ ][ \d]\d[ ]\d\d:\d\d:\d\d[ ]\d{4})?
        \[\d+(?:,\d+)?\]<std(?:out|err)>:                             # Open MPI, horovodrun
      | \[(?:rank|default)\d+\]:                                      # torchrun --tee
      | \[\d+\][ ]                                                    # MPICH, Intel MPI
      | [ ]{0,4}\d+:(?:[ ]|$)                                         # srun --label
      | (?=[\w.-]{0,62}\d)[a-z0-9][a-z0-9.-]{1,62}:(?:[ ]|$)          # pdsh: a host with a digit
    )+""",
    re.VERBOSE,
)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


_WINDOWS_FALLBACK = "stepwatch-windows-1252"
codecs.register_error(_WINDOWS_FALLBACK, _as_windows_1252)


def detect_encoding(head: bytes) -> str:
    """Name the codec of a text that starts with `head`."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    # UTF-16 without a mark: in mostly-ASCII text, every other byte is zero.
    even, odd = head[0:2048:2], head[1:2048:2]
    if len(odd) >= 4:
        if odd.count(0) > 0.8 * len(odd) and even.count(0) == 0:
            return "utf-16-le"
        if even.count(0) > 0.8 * len(even) and odd.count(0) == 0:
            return "utf-16-be"
    return "utf-8"


def looks_like_text(head: bytes) -> bool:
    """Tell text from binary data by a file's first bytes."""
    if detect_encoding(head) != "utf-8":
        return True
    # A log that was written over NFS or cut by a crash can hold long runs of NULs.
    head = re.sub(rb"\x00{64,}", b"", head) or head
    odd = head.count(0) + len(head) - len(head.translate(None, _CONTROL_BYTES))
    return odd <= 0.01 * len(head)


def decode(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Decode a stream, with every line end as `\\n` and without byte-order marks or NULs.

    Bytes that are not UTF-8 are read as Windows-1252, so a file may mix the two.
    """
    errors = _WINDOWS_FALLBACK if encoding == "utf-8" else "replace"
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    held = ""
    for chunk in chunks:
        text = held + decoder.decode(chunk)
        # The next chunk may begin with the rest of a line end.
        held = text[-2:] if text.endswith("\r\r") else text[-1:] if text.endswith("\r") else ""
        yield _tidy(text[: len(text) - len(held)])
    yield _tidy(held + decoder.decode(b"", final=True))


def _tidy(text: str) -> str:
    if "\r" in text:
        # Python's csv module writes CR CR LF on Windows when the file is opened in text mode.
        text = text.replace("\r\r\n", "\r\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\x00", "").replace("\ufeff", "")


def strip_ansi(text: str) -> str:
    """Remove colour and cursor codes."""
    return _ANSI.sub("", text) if "\x1b" in text else text


def strip_launcher_prefix(line: str) -> str:
    """Remove what mpirun, srun, torchrun, pdsh and CI runners put before a line."""
    match = _LAUNCHER_PREFIX.match(line)
    return line[match.end() :] if match else line


def storable(text: str) -> str:
    """Return text that both databases accept: no NUL and no lone surrogate."""
    if not text.isascii():
        text = text.encode("utf-8", "replace").decode("utf-8")
    return text.replace("\x00", "\ufffd")


def shorten(text: str, limit: int) -> str:
    """Cut text to `limit` characters, with an ellipsis where it was cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def plain_spaces(text: str) -> str:
    """Undo the no-break spaces of a log that was copied from a web page or a chat."""
    return text.replace("\N{NO-BREAK SPACE}", " ")
