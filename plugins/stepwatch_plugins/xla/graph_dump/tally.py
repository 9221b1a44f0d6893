"""What a graph dump adds up to. A repeated body is not read again, and only some are kept."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from stepwatch.sdk import Attachments, shorten
from stepwatch_plugins.xla.frames import MAX_FRAMES, Site, parse_frame, site_of, stack_text
from stepwatch_plugins.xla.graph_dump.bodies import UNKNOWN_NOTATION, Body, read_body
from stepwatch_plugins.xla.graph_dump.records import Record
from stepwatch_plugins.xla.shapes import InputHistory, signature, total_bytes

MAX_GRAPHS_KEPT = 200
MAX_GRAPHS_KEPT_IN_ALL = 400
MIN_GRAPHS_KEPT_PER_LINE = 4
MAX_TEXT_BYTES = 24 * 2**20
MAX_TEXT_BYTES_IN_ALL = 128 * 2**20
MAX_ITEMS_KEPT = 5000
_MAX_BODIES_REMEMBERED = 10_000
_SYNC_FUNCTIONS = ("sync", "mark_step")


class Caller(NamedTuple):
    """`is_sync` is true where a sync or a compiled function cut the graph, not a read."""

    site: Site
    stack: str
    is_sync: bool


@lru_cache(maxsize=256)
def _caller(text: str) -> Caller:
    frames = [frame for line in text.split("\n") if (frame := parse_frame(line))]
    is_sync = not frames or frames[0].function in _SYNC_FUNCTIONS or "dynamo" in frames[0].path
    return Caller(site_of(frames), stack_text(frames[:MAX_FRAMES]), is_sync)


@dataclass
class Line:
    """The graphs cut at one source line. `reasons` counts why each one after the first is new."""

    caller: Caller
    executions: int = 0
    graphs: int = 0
    kept: int = 0
    reasons: Counter[str] = field(default_factory=Counter)


@dataclass
class Group:
    """Graphs of one line and name whose inputs have equal types and ranks."""

    site: Site
    history: InputHistory
    first_hash: str
    second_hash: str = ""
    seen_shapes: set[int] = field(default_factory=set)
    seen_shardings: set[int] = field(default_factory=set)

    def add(self, graph_hash: str, body: Body) -> str:
        """Add a graph, and say what sets it apart from those before it."""
        self.history.add(body.inputs)
        shapes = hash(tuple(each.shape.text for each in body.inputs))
        shardings = hash((shapes, *(each.sharding for each in body.inputs)))
        if not self.seen_shapes:
            reason = "inputs"
        elif shapes not in self.seen_shapes:
            reason, self.second_hash = "shape", self.second_hash or graph_hash
        else:
            reason = "ops" if shardings in self.seen_shardings else "sharding"
        self.seen_shapes.add(shapes)
        self.seen_shardings.add(shardings)
        return reason


@dataclass
class Tally:
    attachments: Attachments
    executions: Counter[str] = field(default_factory=Counter)
    by_ordinal: dict[int, Counter[str]] = field(default_factory=dict)
    by_name: Counter[str] = field(default_factory=Counter)
    lines: dict[Site, Line] = field(default_factory=dict)
    groups: dict[tuple[Site, str, str, int], Group] = field(default_factory=dict)
    kept: dict[str, dict[str, Any]] = field(default_factory=dict)
    maxima: dict[str, int] = field(default_factory=dict)
    notations: set[str] = field(default_factory=set)
    has_unknown_sizes: bool = False
    _text_bytes: int = 0
    _measured: set[tuple[str, int]] = field(default_factory=set)

    def add(self, record: Record, ordinal: int | None) -> None:
        caller = _caller(record.stack)
        if caller.site not in self.lines:
            self.lines[caller.site] = Line(caller)
        line = self.lines[caller.site]
        line.executions += 1
        # One hash can be printed with more or fewer nodes, as shared subgraphs are repeated or not.
        is_new = record.hash not in self.executions
        if is_new or (record.hash, record.checksum) not in self._measured:
            body = read_body(record.body_lines())
            self._measure(record, body)
            if is_new:
                self._add_graph(record, caller, line, body)
        self.executions[record.hash] += 1
        if ordinal is not None:
            self.by_ordinal.setdefault(ordinal, Counter())[record.hash] += 1
        if record.name:
            self.by_name[record.name] += 1
        if record.shardings is not None:
            self._raise("max_sharded_outputs", sum("{devices=" in s for s in record.shardings))

    def _raise(self, metric: str, value: int) -> None:
        self.maxima[metric] = max(value, self.maxima.get(metric, 0))

    def _add_graph(self, record: Record, caller: Caller, line: Line, body: Body) -> None:
        reason = ""
        if body.notation != UNKNOWN_NOTATION:
            key = (caller.site, record.name, body.notation, signature(body.inputs))
            if key not in self.groups:
                self.groups[key] = Group(caller.site, InputHistory(body.inputs), record.hash)
            reason = self.groups[key].add(record.hash, body)
        if line.graphs and reason:
            line.reasons[reason] += 1
        line.graphs += 1
        is_early = line.kept < MIN_GRAPHS_KEPT_PER_LINE
        if len(self.kept) < (MAX_GRAPHS_KEPT_IN_ALL if is_early else MAX_GRAPHS_KEPT):
            line.kept += 1
            self._keep(record, caller, body, reason if line.graphs > 1 else "")

    def _measure(self, record: Record, body: Body) -> None:
        if len(self._measured) >= _MAX_BODIES_REMEMBERED:
            self._measured.clear()
        self._measured.add((record.hash, record.checksum))
        self.notations.add(body.notation)
        if roots := record.root_hashes():
            self._raise("max_graph_outputs", len(roots))
        if body.notation == UNKNOWN_NOTATION:
            return
        self._raise("max_graph_nodes", body.ops.total())
        self._raise("max_graph_inputs", len(body.inputs))
        size_bytes = total_bytes([each.shape for each in body.inputs])
        if size_bytes is None:
            self.has_unknown_sizes = True
        else:
            self._raise("max_input_bytes", size_bytes)
        shardings = [each.sharding for each in body.inputs]
        if body.notation == "hlo" and (record.shardings is not None or any(shardings)):
            self._raise("max_sharded_inputs", sum("{devices=" in each for each in shardings))

    def _keep(self, record: Record, caller: Caller, body: Body, reason: str) -> None:
        number = len(self.kept) + 1
        record.body.seek(0)
        text = record.body.read(min(MAX_TEXT_BYTES, MAX_TEXT_BYTES_IN_ALL - self._text_bytes))
        is_whole = not record.body.read(1)
        if not is_whole:
            text = text[: text.rfind(b"\n") + 1]
        self._text_bytes += len(text)
        self.attachments.add(f"text/{number}", text.strip(b"\n"))
        inputs = [
            [shorten(each.shape.text, 200), each.label, each.origin, shorten(each.sharding, 500)]
            for each in body.inputs[:MAX_ITEMS_KEPT]
        ]
        outputs = [shorten(each, 500) for each in (record.shardings or [])[:MAX_ITEMS_KEPT]]
        roots = record.root_hashes()
        self.attachments.add_json(
            f"graph/{number}",
            {
                "stack": caller.stack,
                "roots": [root[:64] for root in roots[:MAX_ITEMS_KEPT]],
                "ops": {shorten(op, 200): n for op, n in body.ops.most_common(MAX_ITEMS_KEPT)},
                "inputs": inputs,
                "output_shardings": outputs,
                "is_text_whole": is_whole,
            },
        )
        is_known = body.notation != UNKNOWN_NOTATION
        self.kept[record.hash] = {
            "number": number,
            "hash": record.hash,
            "name": record.name,
            "site": caller.site.name,
            "place": caller.site.place,
            "notation": body.notation,
            "reason": reason,
            "nodes": body.ops.total() if is_known else None,
            "inputs": len(body.inputs) if is_known else None,
            "outputs": len(roots) or None,
            "input_bytes": total_bytes([each.shape for each in body.inputs]) if is_known else None,
        }
