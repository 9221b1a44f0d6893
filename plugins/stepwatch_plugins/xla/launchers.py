"""The processes whose lines a launcher mixed into one console log."""

import re

from stepwatch.sdk import strip_launcher_prefix

_NOT_IDENTITY = re.compile(
    r"\d{4}-\d\d-\d\dT\S+ |\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}|<std(?:out|err)>|\s"
)


def split_process(line: str) -> tuple[str, str]:
    """Return a line's launcher label (empty without one) and the rest of the line."""
    text = strip_launcher_prefix(line)
    if len(text) == len(line):
        return "", line
    return _NOT_IDENTITY.sub("", line[: min(len(line) - len(text), 200)]), text
