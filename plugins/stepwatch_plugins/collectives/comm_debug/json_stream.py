"""Walking the outer levels of a JSON file that is too large to load. `json` reads the values."""

import json
import re
from collections.abc import Iterator
from typing import Any

from stepwatch.sdk import InputFile, UnreadableFile

_SPACE = re.compile(r"[ \t\n]*")
_DECODER = json.JSONDecoder()


class JsonStream:
    """A position in a JSON text. The text comes in whole lines, so no token is ever split."""

    def __init__(self, file: InputFile) -> None:
        self._name = file.name
        self._blocks = file.blocks()
        self._text = ""
        self._at = 0
        self._lines_before = 0

    def _read_more(self) -> bool:
        """At least double what is held, so that retries of a long value take linear time."""
        pieces = [self._text[self._at :]]
        wanted = len(pieces[0])
        for block in self._blocks:
            pieces.append(block)
            wanted -= len(block)
            if wanted <= 0:
                break
        if len(pieces) == 1:
            return False
        self._lines_before += self._text.count("\n", 0, self._at)
        self._text, self._at = "".join(pieces), 0
        return True

    def _after_space(self, at: int) -> int:
        match = _SPACE.match(self._text, at)
        return match.end() if match else at

    def peek(self) -> str:
        """Return the next character that is not white space; empty at the end."""
        while True:
            self._at = self._after_space(self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _take(self, allowed: str) -> str:
        found = self.peek()
        if not found or found not in allowed:
            raise self._invalid(f"expected {' or '.join(allowed)}", self._at)
        self._at += 1
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self._at = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if self._after_space(error.pos) < len(self._text) or not self._read_more():
                    raise self._invalid(error.msg, error.pos) from None
            except (RecursionError, ValueError):
                raise self.error("holds a value that is nested too deeply or too long") from None
            else:
                return value

    def each_key(self) -> Iterator[str]:
        """Yield the keys of the object that starts here. The caller reads each one's value."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._invalid("expected a key", self._at)
            key = self.value()
            self._take(":")
            yield key

    def each_item(self) -> Iterator[None]:
        """Stop at each item of the list that starts here. The caller reads it."""
        return self._members("[", "]")

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() == closing:
            self._at += 1
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def _line(self, at: int) -> int:
        return self._lines_before + self._text.count("\n", 0, at) + 1

    def error(self, fault: str) -> UnreadableFile:
        return UnreadableFile(
            f"{self._name} {fault} (near line {self._line(self._at)}). "
            "Send the file as generate_json_dump wrote it."
        )

    def _invalid(self, cause: str, at: int) -> UnreadableFile:
        rest = self._text[at:].rstrip()
        is_cut = "\n" not in rest and not rest.endswith("}") and not next(self._blocks, "")
        fault = "is cut off" if is_cut else f"is not valid JSON ({cause})"
        return UnreadableFile(
            f"{self._name} {fault} at line {self._line(at)}, and a dump's totals come at its end. "
            "Send the whole file, and give each rank a file name of its own."
        )
