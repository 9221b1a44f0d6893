"""Finding the few lines that matter in a log of any size."""

import re
from collections.abc import Iterable, Mapping

from stepwatch.sdk import InputFile, strip_ansi


def has_line(file: InputFile, signs: Mapping[str, re.Pattern[str]], common: str = "") -> bool:
    """Tell whether a pattern matches. Each is keyed by a piece of text that its matches hold.

    `common` is a piece that all keys share, to search for in their place.
    """
    head = with_plain_spaces(file.head())
    if any(pattern.search(head) for pattern in signs.values()):
        return True
    return file.contains(*([common] if common else signs)) and any(
        signs[marker].search(line)
        for block, markers in file.byte_blocks(*signs)
        for marker in markers
        for _, line in marked_lines(block, [marker])
    )


def marked_lines(block: bytes, markers: Iterable[str]) -> list[tuple[int, str]]:
    """Return the lines of a byte block that hold a marker, in order, with their offsets."""
    lines = marked_bytes(block, markers)
    return [(start, as_text(lines[start])) for start in sorted(lines)]


def marked_bytes(block: bytes, markers: Iterable[str]) -> dict[int, bytes]:
    """Return, by offset, the lines that hold each marker in turn, with their line ends."""
    lines = {}
    for needle in (marker.encode() for marker in markers):
        at = block.find(needle)
        while at >= 0:
            start = block.rfind(b"\n", 0, at) + 1
            end = block.find(b"\n", at) + 1 or len(block)
            lines[start] = block[start:end]
            at = block.find(needle, end)
    return lines


def with_plain_spaces(text: str) -> str:
    """Undo what a web page does to a log that is copied from it."""
    return text.replace("\N{NO-BREAK SPACE}", " ")


def as_text(data: bytes) -> str:
    """Decode lines of a byte block, and drop their colour codes."""
    return strip_ansi(data.decode("utf-8", "replace"))
