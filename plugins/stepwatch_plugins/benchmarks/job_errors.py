"""Finding the line that says why a job ended early."""

import re
from collections.abc import Iterable

from stepwatch.sdk import shorten
from stepwatch_plugins.benchmarks.log_search import as_text

TAIL_CHARS = 200_000

# Causes come first: a launcher's summary of a dead rank says less than the rank's own error.
_ERRORS = (
    re.compile(r"Test (?:NCCL|CUDA|HIP) failure|CANCELLED AT|[Oo]ut of memory|oom[-_]kill"),
    re.compile(r"(?<!ChildFailed)(?:Error|Exception): \S|Watchdog caught"),
    re.compile(r"Segmentation fault|Bus error|Killed|exited on signal|\berror: |command not found"),
    re.compile(r"NCCL WARN|Test failure|BAD TERMINATION|ChildFailedError|non-zero exit"),
)


def quoted_error(text: str) -> str:
    """Return a sentence, after a space, that quotes the error near the end of `text`, if any."""
    text = text[-TAIL_CHARS:]
    for pattern in _ERRORS:
        if match := pattern.search(text):
            start = max(text.rfind("\n", 0, match.start()) + 1, match.start() - 150)
            line = text[start : start + 1000].partition("\n")[0]
            return f' The log says: "{shorten(line.strip(), 300)}".'
    return ""


def error_at_end(blocks: Iterable[bytes]) -> str:
    """As `quoted_error`, for the last byte blocks of a file."""
    return quoted_error(as_text(b"".join(block[-TAIL_CHARS:] for block in blocks)))
