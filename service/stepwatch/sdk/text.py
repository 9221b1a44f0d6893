"""Bytes to clean lines: encodings, line ends, colour codes and launcher prefixes."""

import codecs
import operator
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

_WIDE_ENCODINGS = ("utf_16", "utf_16_le", "utf_16_be", "utf_32")
_HALF_AN_EMOJI = re.compile(rb"(?:[\xd8-\xdb].|.[\xd8-\xdb])\Z", re.DOTALL)
_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])")
_CONTROL_BYTES = bytes(range(1, 7)) + bytes(range(14, 27)) + bytes(range(28, 32))
_OTHER_PREFIXES = r"""
    \d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)[ ]  # CI runners, kubectl
  | (?:\w{3}[ ]\w{3}[ ][ \d]\d[ ]\d\d:\d\d:\d\d[ ]\d{4})?
    \[\d+(?:,\d+)?\]<std(?:out|err)>:                             # Open MPI, horovodrun
  | \[(?:rank|default)\d+\]:                                      # torchrun --tee
  | \[\d+\][ ]                                                    # MPICH, Intel MPI
  | [ ]{0,4}\d+:(?:[ ]|$)                                         # srun --label
"""
# pdsh writes `node7: `, and a job writes `p99: `. Both are a name with a digit in it.
_NAME = r"(?=[\w.-]{0,62}\d)[a-z0-9][a-z0-9.-]{1,62}:(?:[ ]|$)"
_MACHINE = r"""
    \d+(?:\.\d+){3}: | (?:ip|algo|gpu|cpu|cn)-\d
  | [\w.-]*?(?:node|host|worker|master|server|compute|dgx|hgx)
"""
_LABEL = r"""
    (?: p|q|f|l|top|fp|bf|tf|u?int|acc|rank|gpu|cpu|cuda|tp|pp|dp|bs|batch|layer|block|conv|fc
      | head|stage|phase|epoch|step|iter|run|trial|seed|fold|test|loss
    )s?[.-]?(?:\d+\.)*\d+(?<!pu\d\d)(?<!pu\d\d\d):
  | (?:resne|vgg|inception|densenet|mobilenet|efficientnet|yolo|vit|bert|gpt|llama|qwen|gemma
      | mistral|mixtral|t5|e2e|layers?\.?\d)
  | [\d.]+(?:st|nd|rd|th|[kmb])?:
"""
_ONE_VALUE = r"[ ][-+]?[\d.][\d.,]*(?:e[-+]?\d+)?[ ]?[^\s\d]*\s*$"
_SURE_HOST = rf"(?={_NAME})(?={_MACHINE}|(?!{_LABEL})[\w.-]*?[a-z-]0\d){_NAME}"
_LIKELY_HOST = rf"(?={_NAME})(?!{_LABEL}|[^:]+:{_ONE_VALUE}){_NAME}"
_SURE_PREFIX = re.compile(rf"(?:{_OTHER_PREFIXES}|{_SURE_HOST})+", re.VERBOSE)
_LIKELY_PREFIX = re.compile(rf"(?:{_OTHER_PREFIXES}|{_SURE_HOST}|{_LIKELY_HOST})+", re.VERBOSE)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


_WINDOWS_FALLBACK = "stepwatch-windows-1252"
codecs.register_error(_WINDOWS_FALLBACK, _as_windows_1252)


def detect_encoding(head: bytes) -> str:
    """Name the codec of a text that starts with `head`: UTF-16, UTF-32, or else `utf-8`."""
    head = head[: min(len(head), 2048) // 4 * 4].replace(bytes(8), b"")
    # Wide text has a mark, or a zero in each ASCII character. Other bytes can pass for Chinese.
    if not head.startswith((codecs.BOM_LE, codecs.BOM_BE)) and head.count(0) <= len(head) / 4:
        return "utf-8"
    from charset_normalizer import from_bytes

    # It takes colour codes, backspaces and rules of dashes for signs of a wrong encoding.
    sample = _HALF_AN_EMOJI.sub(b"", head).translate(bytes.maketrans(b"\x1b\b", b"  "))
    best = from_bytes(sample, cp_isolation=["utf_8", *_WIDE_ENCODINGS], threshold=1).best()
    return best.encoding if best and best.encoding in _WIDE_ENCODINGS else "utf-8"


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

    Bytes that are not UTF-8 are read as Windows-1252, one by one. charset-normalizer would choose
    once for the whole file: a single damaged or cut character would turn every `µs` into `Âµs`.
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
    """Remove what mpirun, srun, torchrun, pdsh and CI runners put before a line.

    A label such as `p99: ` stays, and so does an unknown name before a single value.
    """
    # Each prefix has a colon or a bracket, which is sooner found than matched.
    return _without(_LIKELY_PREFIX, line) if ":" in line or "[" in line else line


def strip_launcher_prefixes(lines: Iterator[str]) -> Iterator[str]:
    """As `strip_launcher_prefix`, for the lines of one file.

    pdsh labels every line, so a name that may be a host goes only if most lines have one.
    """
    filled = labelled = 0
    while sure := [_without(_SURE_PREFIX, line) for line in islice(lines, 200)]:
        likely = [_without(_LIKELY_PREFIX, line) for line in sure]
        filled += sum(map(bool, sure))
        labelled += sum(map(operator.ne, sure, likely))
        yield from likely if labelled > filled / 2 else sure


def _without(prefix: re.Pattern[str], line: str) -> str:
    match = prefix.match(line)
    return line[match.end() :] if match else line


def storable(text: str) -> str:
    """Return text that both databases accept: no NUL and no lone surrogate."""
    if not text.isascii():
        text = text.encode("utf-8", "replace").decode("utf-8")
    return text.replace("\x00", "\ufffd")


def plain_name(text: str) -> str:
    """Return a storable name without outer spaces, and in one Unicode form (NFC)."""
    if text.isascii() and "\x00" not in text:
        return text.strip()
    return unicodedata.normalize("NFC", storable(text).strip())


def shorten(text: str, limit: int, *, keep_end: bool = False) -> str:
    """Cut text to `limit` characters, with an ellipsis. `keep_end` suits paths and keys."""
    if len(text) <= limit:
        return text
    return "…" + text[len(text) + 1 - limit :] if keep_end else text[: limit - 1] + "…"


def plain_spaces(text: str) -> str:
    """Undo the no-break spaces of a log that was copied from a web page or a chat."""
    return text.replace("\N{NO-BREAK SPACE}", " ")
