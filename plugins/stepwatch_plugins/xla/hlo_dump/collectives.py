"""The collectives of a module: their bytes, their groups and how often they run."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from stepwatch.sdk import shorten
from stepwatch_plugins.xla.hlo_text import HloReader, Instruction, braced, number_after
from stepwatch_plugins.xla.shapes import parse_shape

OPCODES = (
    "all-reduce",
    "all-gather",
    "reduce-scatter",
    "all-to-all",
    "collective-permute",
    "collective-broadcast",
    "ragged-all-to-all",
)
_MAX_CALLS = 2**62
_CALLEES = re.compile(
    r", (body|condition|calls|to_apply|(?:true|false)_computation|(?:branch|called)_computations)"
    r"=(\{[^{}]*\}|[^\s,]+)"
)
_TRIP_COUNT = re.compile(r'known_trip_count\\?"?[:=] ?\{\\?"?n\\?"?[:=] ?\\?"?(\d{1,15})')
_IS_SYNC = re.compile(r'is_sync\\?": ?true')
_IOTA_GROUPS = re.compile(r"\[(?:\d+,)*+(\d{1,9})\]<=")
_MESH_GROUPS = re.compile(r"mesh\[([^\]]{0,2000})\][^{]*\{([^}]{0,2000})\}")
_MESH_AXIS = re.compile(r"'?([\w.-]+)'?(?:=(\d{1,9})|:\(\d+\)(\d{1,9}))?")
_OPERAND = re.compile(r"(?<![\w.-])%?([A-Za-z_][\w.-]*+)\)(?:,|$)")


@dataclass
class Collective:
    """One instruction, or one start and done. `size_bytes` is its result, per device and call."""

    op: str
    name: str
    computation: str
    shape: str
    size_bytes: int | None
    group_size: int | None
    is_async: bool
    source: str
    calls: int = 1


@dataclass
class CollectiveFinder:
    """Takes a module's instructions one by one; `finish` then gives its collectives."""

    reader: HloReader
    _found: list[Collective] = field(default_factory=list)
    _started: dict[tuple[str, str], Collective] = field(default_factory=dict)
    _callers: dict[str, list[tuple[str, int]]] = field(default_factory=dict)
    _overlapped: set[str] = field(default_factory=set)

    def add(self, found: Instruction) -> None:
        op, _, phase = found.opcode.rpartition("-")
        if phase in ("update", "done"):
            self._continue(found, phase)
            return
        if found.opcode in OPCODES:
            self._found.append(self._collective(found, found.opcode, found.shape, False))
        elif phase == "start" and op in OPCODES:
            is_async = not _IS_SYNC.search(found.rest)
            started = self._collective(found, op, _result_of_start(op, found.shape), is_async)
            self._started[found.computation, found.name] = started
            self._found.append(started)
        if "=" in found.rest:
            self._note_calls(found)

    def _collective(self, found: Instruction, op: str, shape: str, is_async: bool) -> Collective:
        result = parse_shape(shape)
        size = None if op == "collective-permute" else self._group_size(found)
        name, source = shorten(found.name, 200), self.reader.source(found)
        text = shorten(result.text, 200)
        return Collective(
            op, name, found.computation, text, result.size_bytes, size, is_async, source
        )

    def _continue(self, found: Instruction, phase: str) -> None:
        operand = _OPERAND.search(found.rest)
        started = self._started.pop((found.computation, operand[1]), None) if operand else None
        if started and phase == "update":
            self._started[found.computation, found.name] = started
        elif started:
            result = parse_shape(found.shape)
            started.shape, started.size_bytes = shorten(result.text, 200), result.size_bytes

    def _note_calls(self, found: Instruction) -> None:
        for key, names in _CALLEES.findall(found.rest.partition(", metadata={")[0]):
            trips = _TRIP_COUNT.search(found.rest) if key in ("body", "condition") else None
            times = int(trips[1]) + (key == "condition") if trips else 1
            for name in names.strip("{}").replace("%", "").replace(",", " ").split():
                self._callers.setdefault(name, []).append((found.computation, times))
                if found.opcode == "async-start" and not _IS_SYNC.search(found.rest):
                    self._overlapped.add(name)

    def _group_size(self, found: Instruction) -> int | None:
        groups = found.attribute("replica_groups")
        if iota := _IOTA_GROUPS.match(groups):
            return int(iota[1])
        if mesh := _MESH_GROUPS.match(groups):
            sizes = {axis: size for axis, size, _ in _MESH_AXIS.findall(mesh[1])}
            used = [part or sizes.get(axis) for axis, _, part in _MESH_AXIS.findall(mesh[2])]
            return math.prod(int(size or 0) for size in used) or None
        if groups.startswith("{{"):
            return braced(groups[1:]).count(",") + 1
        if groups.startswith("{}"):
            header = self.reader.header
            counts = (number_after(key, header) or 1 for key in ("num_partitions", "replica_count"))
            return math.prod(counts)
        return None

    def finish(self) -> list[Collective]:
        runs = dict(self._runs()) if self._found else {}
        for collective in self._found:
            collective.calls = runs.get(collective.computation, 1)
            collective.is_async = collective.is_async or collective.computation in self._overlapped
        return self._found

    def _runs(self) -> Iterator[tuple[str, int]]:
        """How often each computation runs in one execution of the module."""
        graph = {name: [caller for caller, _ in calls] for name, calls in self._callers.items()}
        runs: dict[str, int] = {}
        try:
            for name in TopologicalSorter(graph).static_order():
                calls = [runs[caller] * times for caller, times in self._callers.get(name, ())]
                runs[name] = min(sum(calls), _MAX_CALLS) if calls else 1
        except CycleError:
            # HLO has no recursion, so this text is damaged.
            self.reader.is_whole = False
        yield from runs.items()


def _result_of_start(op: str, shape: str) -> str:
    """The result within a start's shape, for when its done is in another computation."""
    if op == "all-reduce" or not shape.startswith("("):
        return shape
    # The tuple holds the operands, the results, and perhaps contexts.
    depth, commas = 0, []
    for mark in re.finditer(r"[()\[\]{},]", shape):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth == 1 and mark[0] == ",":
            commas.append(mark.end())
    return shape[commas[0] : (commas[1:] or [len(shape)])[0] - 1] if commas else shape
