"""The sink's own lines, taken out of what the framework prints around and into them."""

import re
from collections.abc import Iterable, Iterator

BANNER = re.compile(r"- EVENT: (\d{1,20}) -")
STREAM_OK = "[INFO] OK - HeterogeneousML on CMSSW stream"
HEADER_START = "[DEBUG] "

_FRAMEWORK = re.compile(r"Begin processing the \d|%MSG|cmsRun: ")
_ASSERTION_START = re.compile(r"Assertion [`'\u2018]")
_ASSERTION_END = re.compile(r"['’] failed")


def failed_assertion(line: str) -> str | None:
    """Return the expression of an assertion message anywhere in the line."""
    start = _ASSERTION_START.search(line) if "Assertion " in line else None
    end = start and _ASSERTION_END.search(line, start.end())
    return line[start.end() : end.start()] if start and end else None


def without_framework(lines: Iterable[str]) -> Iterator[str]:
    """Drop the framework's messages, and mend the lines that they cut in two.

    The sink's stdout is flushed in blocks and stderr at once, so in a shared file a message can
    begin anywhere in a line, whose rest follows the message.
    """
    held = ""
    in_message = False
    for line in lines:
        if match := _FRAMEWORK.search(line):
            if not in_message:
                held += line[: match.start()]
            in_message = line.startswith("%MSG-", match.start())
            if failed_assertion(line) is not None:
                yield held
                yield line[match.start() :]
                held = ""
        elif not in_message or _ends_message(line):
            yield held + line
            held, in_message = "", False
    if held:
        yield held


def _ends_message(line: str) -> bool:
    """A message whose closing `%MSG` was lost must not swallow the rest of the log."""
    return HEADER_START in line or STREAM_OK in line or BANNER.search(line) is not None
