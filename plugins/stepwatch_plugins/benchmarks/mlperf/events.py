"""The `:::MLLOG` events of a log."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stepwatch.sdk import InputFile, as_object, finite_number
from stepwatch_plugins.benchmarks.json_output import json_at

MARKER = ":::MLLOG {"


@dataclass(frozen=True, slots=True)
class Event:
    key: str
    value: Any
    time_ms: float | None
    metadata: dict[str, Any]


def read_events(file: InputFile) -> Iterator[Event | None]:
    """Yield each event, and None for each broken one. Ranks can put several on one line."""
    for block in file.blocks():
        for piece in block.split(MARKER)[1:]:
            found = json_at("{" + piece.partition("\n")[0], 0)
            if found and isinstance(key := found[0].get("key"), str):
                event = found[0]
                time_ms = finite_number(event.get("time_ms"))
                yield Event(key, event.get("value"), time_ms, as_object(event.get("metadata")))
            else:
                yield None
