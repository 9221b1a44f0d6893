"""Tensors, arrays and nested lists to checked counts and placements."""

from itertools import chain
from typing import Any

import numpy as np

from stepwatch.sdk import UnreadableFile
from stepwatch_plugins.eplb.balance import Floats
from stepwatch_plugins.eplb.loads.limits import (
    MAX_LAYERS,
    require_shape,
    require_values,
)
from stepwatch_plugins.eplb.loads.parts import Array, Parts, Placement, Recording
from stepwatch_plugins.eplb.loads.readers.torch_file import Tensor

_MAX_DEPTH = 4
_MAX_COUNT = 2.0**64


def as_array(file: str, what: str, value: Any) -> Array:
    """Return a rectangular array of numbers."""
    if isinstance(value, Tensor):
        return value.read()
    if isinstance(value, np.ndarray):
        return value
    # Pickles and YAML can repeat one list many times over, so each level is sized before it is
    # flattened.
    shape: list[int] = []
    level = [value]
    while level and len(shape) < _MAX_DEPTH and all(map(_is_list, level)):
        if len(lengths := set(map(len, level))) > 1:
            raise _ragged(file, what)
        shape.append(lengths.pop())
        require_values(file, len(level) * shape[-1])
        level = list(chain.from_iterable(level))
    kinds = set(map(type, level))
    if kinds == {Tensor}:
        if len({tensor.shape for tensor in level}) > 1:
            raise _ragged(file, what)
        stacked = np.stack([tensor.read() for tensor in level])
        return stacked.reshape(*shape, *stacked.shape[1:])
    try:
        if kinds <= {int, float}:
            return np.array(level, np.float64).reshape(shape)
    except OverflowError:
        pass
    raise UnreadableFile(
        f"In {file}, {what} holds something other than rows of numbers. Save it as a matrix."
    )


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _ragged(file: str, what: str) -> UnreadableFile:
    return UnreadableFile(
        f"In {file}, the rows of {what} differ in length. Save one number for every expert."
    )


def require_counts(file: str, counts: Array) -> None:
    if counts.size and not 0 <= float(counts.min()) <= float(counts.max()) < _MAX_COUNT:
        raise UnreadableFile(
            f"{file} has negative, NaN or infinite loads, which cannot be token counts. "
            "If a 32-bit counter overflowed, record fewer steps or add them up as int64."
        )


def recording_of(file: str, what: str, value: Any, layers: list[int] | None = None) -> Recording:
    """Read loads [layer, expert] or [step, layer, expert]."""
    counts = as_array(file, what, value)
    if counts.ndim not in (2, 3) or not counts.size:
        raise UnreadableFile(
            f"In {file}, {what} has the shape {list(counts.shape)}. "
            "Save loads as [layers, experts] or [steps, layers, experts]."
        )
    counts = counts if counts.ndim == 3 else counts[None]
    require_shape(file, counts.shape[1], counts.shape[2])
    require_counts(file, counts)
    return Recording([file], counts, layers or list(range(counts.shape[1])))


def whole_number(file: str, what: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, Tensor | np.ndarray):
        array = as_array(file, what, value)
        value = array.item() if array.size == 1 else None
    if isinstance(value, str) and value.isdecimal() and len(value) < 19:
        value = int(value)
    if type(value) not in (int, float) or not low <= value <= high or value != int(value):
        raise UnreadableFile(
            f"In {file}, {what} is not a whole number from {low} to {high:,}. Correct the file."
        )
    return int(value)


def layer_numbers(file: str, values: list[Any]) -> list[int]:
    layers = [whole_number(file, "a layer's number", each, 0, MAX_LAYERS - 1) for each in values]
    if len(set(layers)) < len(layers):
        raise UnreadableFile(f"{file} lists a layer twice. Keep one row for each layer.")
    return layers


def _items(file: str, value: Any) -> list[Any]:
    """Return one level of a placement."""
    if isinstance(value, Tensor):
        value = value.read()
    if not (_is_list(value) or (isinstance(value, np.ndarray) and value.ndim)):
        raise UnreadableFile(
            f"{file} has a placement that is not a list of expert ids for each layer. "
            "Save it as [layers, slots]."
        )
    require_shape(file, 1, len(value))
    return list(value)


def expert_ids(file: str, value: Any) -> Floats:
    """Return a list of ids. What is no number becomes NaN, for a check to report."""
    return np.array([_id(each) for each in _items(file, value)], np.float64)


def _id(value: Any) -> float:
    if isinstance(value, np.integer | np.floating):
        value = value.item()
    return float(value) if type(value) in (int, float) and abs(value) < _MAX_COUNT else np.nan


def _is_nested(value: Any) -> bool:
    return _is_list(value) or isinstance(value, Tensor | np.ndarray)


def add_placement(parts: Parts, file: str, value: Any, layers: list[int] | None = None) -> None:
    """Read [layer, slot], [layer, GPU, slot] or [layer, node, GPU, slot]."""
    rows = _items(file, value)
    placement = Placement(file, layers or list(range(len(rows))), [])
    shapes = []
    for layer, row in zip(placement.layers, rows, strict=True):
        level, shape = _items(file, row), list[int]()
        while level and len(shape) < 2 and all(map(_is_nested, level)):
            shape.append(len(level))
            level, is_even = _flatten(file, level)
            if not is_even:
                placement.faults.append(f"the nodes or GPUs of layer {layer} differ in size")
        require_shape(file, len(rows), len(level))
        placement.rows.append(expert_ids(file, level))
        shapes.append(shape)
    if not any(map(len, placement.rows)):
        raise UnreadableFile(f"{file} has an empty placement. Save it as [layers, slots].")
    if any(shape != shapes[0] for shape in shapes):
        placement.faults.append("the layers differ in their number of nodes or GPUs")
    for name, count in zip(("gpus", "nodes"), reversed(shapes[0]), strict=False):
        parts.state(file, name, count)
    parts.placements.append(placement)


def _flatten(file: str, groups: list[Any]) -> tuple[list[Any], bool]:
    joined: list[Any] = []
    sizes = set()
    for group in groups:
        items = _items(file, group)
        sizes.add(len(items))
        joined += items
        require_shape(file, 1, len(joined))
    return joined, len(sizes) == 1
