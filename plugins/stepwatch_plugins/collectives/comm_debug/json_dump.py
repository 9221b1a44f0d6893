"""The output of `generate_json_dump`."""

import re
import sys
from typing import Any

from stepwatch.sdk import InputFile
from stepwatch_plugins.collectives.comm_debug.dump import (
    PASSES,
    ROOT,
    Dump,
    Module,
    Operation,
    kind_of,
)
from stepwatch_plugins.collectives.comm_debug.json_stream import JsonStream

_PHASE_KEYS = {
    "operations_forward": "forward",
    "operations_backward": "backward",
    "operations_checkpointing": "recompute",
}
_PASS_KEYS = {f"collectives_{name}": name for name in PASSES}
_REQUIRED_KEYS = ("fqn", "children", *_PASS_KEYS)
_START = re.compile(r'\s*\{\s*"fqn"\s*:\s*"Global"')
_START_WITH_OTHER_KEY = re.compile(
    r'\s*\{\s*"(?:children|module_type|parameters|collectives_\w+|operations_\w+)"\s*:'
)


def is_json_dump(file: InputFile) -> bool:
    head = file.head(512)
    if _START_WITH_OTHER_KEY.match(head):
        return file.contains('"collectives_backward"')
    return _START.match(head) is not None


def read_json_dump(file: InputFile) -> Dump:
    stream = JsonStream(file)
    dump = Dump(file.name)
    _read_node(stream, dump, None, 0)
    if stream.peek():
        dump.warnings.append(f"{file.name} goes on after the end of its dump. That was not read.")
    return dump


def _read_node(stream: JsonStream, dump: Dump, parent: Module | None, depth: int) -> None:
    """Read a module and its children. One that was called again is listed again, and left out."""
    dump.refuse_depth(depth)
    module = Module("", parent)
    fields: dict[str, Any] = {}
    for key in stream.each_key():
        if key == "children":
            fields[key] = None
            for _ in stream.each_item():
                _read_node(stream, dump, module, depth + 1)
        else:
            fields[key] = stream.value()
        if key == "fqn":
            _name(stream, dump, module, fields[key])
    if missing := [key for key in _REQUIRED_KEYS if key not in fields]:
        raise stream.error(f"has a module without `{missing[0]}`")
    if dump.modules.get(module.name) is module:
        _fill(stream, dump, module, fields)
    if parent is None:
        _put_in_order(dump)


def _name(stream: JsonStream, dump: Dump, module: Module, name: object) -> None:
    if not isinstance(name, str) or not name or module.name:
        raise stream.error("has a module whose `fqn` is not one name")
    if module.parent is None and name != ROOT:
        raise stream.error(f"does not start with the module {ROOT}")
    module.name = name
    if name not in dump.modules and (name != ROOT or module.parent is None):
        dump.add(module)


def _put_in_order(dump: Dump) -> None:
    """Put parents first, as they already are unless a tool has reordered the keys."""
    ordered: dict[str, Module] = {}
    for module in dump.modules.values():
        line = [each for each in module.ancestors if dump.modules[each.name] is each]
        module.parent = line[0] if line else None
        for each in (*reversed(line), module):
            ordered.setdefault(each.name, each)
    dump.modules = ordered


def _fill(stream: JsonStream, dump: Dump, module: Module, fields: dict[str, Any]) -> None:
    for key, value in fields.items():
        try:
            if key == "module_type":
                module.type = _text(value)
            elif key == "parameters":
                module.parameters = {_text(name): _text(place) for name, place in _list(value)}
            elif key in _PASS_KEYS:
                for name, count in _list(value):
                    module.counts[_PASS_KEYS[key], kind_of(_text(name))] += _count(count)
            elif key in _PHASE_KEYS:
                for entry in _list(value):
                    dump.add_operation(module, _PHASE_KEYS[key], _operation(entry))
        except (TypeError, ValueError, KeyError):
            raise stream.error(f"has a malformed `{key}` in {module.name[:200]}") from None


def _operation(entry: Any) -> Operation:
    return Operation(
        _text(entry["name"]),
        tuple(map(_text, _list(entry["input_shape"]))),
        tuple(map(_text, _list(entry["input_sharding"]))),
        _text(entry.get("device_mesh", "")),
    )


def _text(value: Any) -> str:
    """Return text in the one copy that all layers share. Anything else raises TypeError."""
    return sys.intern(value)


def _list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError
    return value


def _count(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError
    if not 0 <= value < 2**53 or value % 1:
        raise ValueError
    return int(value)
