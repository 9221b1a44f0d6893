"""The server's log, on standard error: readable lines, or one JSON object a line."""

import json
import logging
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

LogFormat = Literal["text", "json"]

TOKEN_PREFIX = "sw_"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def configure_logging(format: LogFormat, secrets: Sequence[str] = ()) -> None:
    """Send this process's log to standard error, with tokens and these secrets blanked out."""
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(format, secrets))
    # Libraries tell of each request, URL included, at the level below this one.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("stepwatch").setLevel(logging.INFO)
    logging.captureWarnings(True)


class LogFormatter(logging.Formatter):
    """In JSON, a record's `extra={"fields": {...}}` become keys of their own."""

    def __init__(self, format: LogFormat, secrets: Sequence[str] = ()) -> None:
        super().__init__()
        self._as_json = format == "json"
        literal = map(re.escape, sorted(secrets, key=len, reverse=True))
        self._secret = re.compile("|".join([*literal, TOKEN_PREFIX + "[0-9a-f]{48}"]))

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {
            "time": moment.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        entry = {
            name: self._secret.sub("[secret]", value) if isinstance(value, str) else value
            for name, value in entry.items()
        }
        if self._as_json:
            return json.dumps(entry)
        # A name that a user chose must not start a line of its own, or drive the terminal.
        message = _CONTROL.sub(lambda found: repr(found[0])[1:-1], entry["message"])
        line = f"{entry['time']} {record.levelname} {message}"
        return f"{line}\n{entry['exception']}" if record.exc_info else line
