"""What a debug log adds up to. Its memory follows the distinct graphs and lines, not the steps."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from stepwatch_plugins.xla.frames import Frame, Site, site_of, stack_text

MAX_TIMELINE_ROWS = 5000
COMPILATION, EXECUTION, UNEXPECTED = "compilation", "execution", "unexpected"


@dataclass
class Event:
    """One Compilation, Execution or Unexpected Execution block."""

    kind: str
    cause: str = ""
    hash: str = ""
    name: str = ""
    inputs: int | None = None
    outputs: int | None = None
    frames: list[Frame] = field(default_factory=list)
    has_more_frames: bool = False


@dataclass(slots=True)
class Graph:
    hash: str
    name: str
    place: str
    inputs: int | None
    outputs: int | None
    compilations: int = 0
    executions: int = 0
    sizes: dict[str, int] = field(default_factory=dict)


class Trigger(NamedTuple):
    """What the events are counted by."""

    process: str
    kind: str
    cause: str
    site: Site


@dataclass
class Stretch:
    """Equal events in a row."""

    kind: str
    cause: str
    place: str
    hash: str
    count: int = field(default=1, compare=False)


@dataclass
class Tally:
    counts: Counter[Trigger] = field(default_factory=Counter)
    stacks: dict[tuple[Site, str], str] = field(default_factory=dict)
    graphs: dict[str, Graph] = field(default_factory=dict)
    timeline: list[Stretch] = field(default_factory=list)
    events_left_out: int = 0
    maxima: dict[str, int] = field(default_factory=dict)
    largest_at: dict[str, str] = field(default_factory=dict)
    host_calls: Counter[Site] = field(default_factory=Counter)
    unlowered: dict[str, None] = field(default_factory=dict)
    notices: dict[str, str] = field(default_factory=dict)
    summaries: int = 0
    warnings: dict[str, None] = field(default_factory=dict)

    def add_event(self, process: str, event: Event) -> Graph | None:
        """Count an event, and return its graph if it has one."""
        site = site_of(event.frames)
        self.counts[Trigger(process, event.kind, event.cause, site)] += 1
        if (site, event.cause) not in self.stacks:
            more = "\n… (PT_XLA_DEBUG_MAX_FRAME prints more)" if event.has_more_frames else ""
            self.stacks[site, event.cause] = stack_text(event.frames) + more
        self._extend_timeline(Stretch(event.kind, event.cause, site.place, event.hash))
        for metric, value in (("inputs", event.inputs), ("outputs", event.outputs)):
            if value is not None:
                self.add_maximum(f"max_graph_{metric}", value, site.place)
        if event.kind == UNEXPECTED or not event.hash:
            return None
        graph = self.graphs.setdefault(
            event.hash, Graph(event.hash, event.name, site.place, event.inputs, event.outputs)
        )
        graph.compilations += event.kind == COMPILATION
        graph.executions += event.kind == EXECUTION
        return graph

    def _extend_timeline(self, stretch: Stretch) -> None:
        if self.timeline[-1:] == [stretch] and not self.events_left_out:
            self.timeline[-1].count += 1
        elif len(self.timeline) < MAX_TIMELINE_ROWS:
            self.timeline.append(stretch)
        else:
            self.events_left_out += 1

    def add_maximum(self, metric: str, value: int, place: str) -> None:
        if value > self.maxima.get(metric, -1):
            self.maxima[metric], self.largest_at[metric] = value, place

    def total(self, kind: str, cause: str = "") -> int:
        return sum(
            count
            for trigger, count in self.counts.items()
            if trigger.kind == kind and cause in ("", trigger.cause)
        )

    @property
    def knows_fallbacks(self) -> bool:
        return bool(self.unlowered or self.summaries)
