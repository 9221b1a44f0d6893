"""The ops and inputs of a graph, in each of the four notations."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from stepwatch.sdk import shorten
from stepwatch_plugins.xla.frames import MAX_NAME_CHARS, file_name
from stepwatch_plugins.xla.hlo_text import HloReader
from stepwatch_plugins.xla.shapes import Input, parse_mlir_shape, parse_shape

UNKNOWN_NOTATION = "unknown"
_INPUT_OP = "xla::device_data"
_DOT_NODE = re.compile(r'\s*(node\d+) \[label="(.*)')
_MLIR_OP = re.compile(r'( *)%[^ =]++(?:, %[^ =]++)*+ = "?([\w.]+)')
_MLIR_MAIN = re.compile(r"\s*func\.func (?:\w+ )?@main\(")
_MLIR_ARGUMENT = re.compile(r"(%arg\d+): ")
_MLIR_SHARDING = re.compile(r'mhlo\.sharding = "([^"]*)"')


@dataclass
class Body:
    notation: str
    ops: Counter[str] = field(default_factory=Counter)
    inputs: list[Input] = field(default_factory=list)


def read_body(lines: Iterator[str]) -> Body:
    """Read a body. In a notation that is not known, it has no ops and no inputs."""
    for line in lines:
        for notation, (start, read) in _NOTATIONS.items():
            if line.lstrip().startswith(start):
                body = Body(notation)
                read(lines, body)
                return body
    return Body(UNKNOWN_NOTATION)


@lru_cache(maxsize=16384)
def _ir_input(label: str, shape: str, location: str) -> Input:
    # `location` is function@file:line. The cache shares one object among all graphs that have it.
    origin = file_name(location.rpartition("@")[2].strip())
    return Input(parse_shape(shape), shorten(label, MAX_NAME_CHARS), origin)


def _read_text(lines: Iterable[str], body: Body) -> None:
    ops = body.ops
    for line in lines:
        head, is_op, tail = line.partition("::")
        if not is_op:
            continue
        op = f"{head[head.rfind(' ') + 1 :]}::{tail[: tail.find('(')]}"
        ops[op] += 1
        if op == _INPUT_OP:
            label, _, shape = head.strip().partition(" = ")
            location = tail.partition(" location=")[2].partition(",")[0]
            body.inputs.append(_ir_input(label, shape, location))


def _read_dot(lines: Iterable[str], body: Body) -> None:
    for line in lines:
        if node := _DOT_NODE.match(line):
            op, *tags = node[2].rstrip().removesuffix('"]').split("\\n")
            body.ops[op] += 1
            if op == _INPUT_OP:
                location = next((tag for tag in tags if tag.startswith("location=")), "")
                shape = tags[0] if tags else ""
                body.inputs.append(_ir_input(node[1], shape, location.removeprefix("location=")))


def _read_hlo(lines: Iterable[str], body: Body) -> None:
    reader = HloReader()
    body.ops.update(found.opcode for found in reader.instructions(lines) if found.in_entry)
    body.inputs = reader.inputs()


def _read_stablehlo(lines: Iterable[str], body: Body) -> None:
    # The ops of a region, such as a reducer, are indented further than the function's own.
    indent: str | None = None
    for line in lines:
        if op := _MLIR_OP.match(line):
            indent = op[1] if indent is None else indent
            if op[1] == indent:
                body.ops[op[2]] += 1
        elif main := _MLIR_MAIN.match(line):
            body.inputs = list(_mlir_arguments(line[main.end() :].partition(") -> ")[0]))


def _mlir_arguments(text: str) -> Iterator[Input]:
    _, *parts = _MLIR_ARGUMENT.split(text)
    for label, declaration in zip(parts[::2], parts[1::2], strict=True):
        yield _mlir_input(label, declaration)


@lru_cache(maxsize=16384)
def _mlir_input(label: str, declaration: str) -> Input:
    sharding = _MLIR_SHARDING.search(declaration)
    return Input(parse_mlir_shape(declaration), label, "", sharding[1] if sharding else "")


_NOTATIONS: dict[str, tuple[str, Callable[[Iterable[str], Body], None]]] = {
    "text": ("IR {", _read_text),
    "dot": ("digraph ", _read_dot),
    "hlo": ("HloModule ", _read_hlo),
    "stablehlo": ("module ", _read_stablehlo),
}
