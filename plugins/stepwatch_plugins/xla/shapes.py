"""Tensor shapes in HLO's notation, and finding the input whose shape varies."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

SHAPES_SHOWN = 12
_ARRAY = re.compile(r"\b([a-z][a-z0-9]{1,19})\[([0-9,<=? ]{0,400})\]")
_BITS = re.compile(r"(?:bf|[sufc])(\d{1,3})(?:e\d\w*)?")
_OTHER_BITS = {"pred": 8, "token": 0, "opaque": 0}
_MLIR_TYPES = {"i1": "pred", "complex<f32>": "c64", "complex<f64>": "c128", "index": "s64"}
_MLIR_TENSOR = re.compile(r"tensor<((?:(?:\d+|\?)x)*+)(complex<\w+>|\w+)")
_MAX_BYTES = 2**63


class Shape(NamedTuple):
    """An array, or a tuple of them (`dtype` is then `tuple`). `size_bytes` is None if unknown."""

    text: str
    dtype: str
    dims: tuple[str, ...]
    size_bytes: int | None


class Input(NamedTuple):
    """A graph's input. `label` is its node or argument name, `origin` the line that made it."""

    shape: Shape
    label: str
    origin: str = ""
    sharding: str = ""


@lru_cache(maxsize=8192)
def parse_shape(text: str) -> Shape:
    """Read a shape, without its layout and comments. A bounded dimension counts at its bound."""
    arrays = [_array(dtype, dims) for dtype, dims in _ARRAY.findall(text)]
    is_tuple = text.lstrip().startswith("(")
    if not arrays and not is_tuple:
        return Shape("?", "?", (), None)
    if not is_tuple:
        return arrays[0]
    return Shape(f"({', '.join(each.text for each in arrays)})", "tuple", (), total_bytes(arrays))


def _array(dtype: str, dims_text: str) -> Shape:
    dims = tuple(dims_text.replace(",", " ").split())
    sizes = [dim.removeprefix("<=") for dim in dims]
    width = _BITS.fullmatch(dtype)
    bits = int(width[1]) if width else _OTHER_BITS.get(dtype)
    size_bytes = None
    if bits is not None and all(size.isdecimal() for size in sizes):
        size_bytes = (math.prod(map(int, sizes)) * bits + 7) // 8
        size_bytes = size_bytes if size_bytes < _MAX_BYTES else None
    return Shape(f"{dtype}[{','.join(dims)}]", dtype, dims, size_bytes)


def parse_mlir_shape(text: str) -> Shape:
    """Read `tensor<8x64xi64>` as `s64[8,64]`."""
    match = _MLIR_TENSOR.match(text)
    if not match:
        return parse_shape("token[]" if ".token" in text[:20] else "")
    dtype = _MLIR_TYPES.get(match[2], match[2].lower())
    dtype = re.sub(r"^s?i(?=\d)", "s", re.sub(r"^ui(?=\d)", "u", dtype))
    return parse_shape(f"{dtype}[{match[1].removesuffix('x').replace('x', ',')}]")


def total_bytes(shapes: Sequence[Shape]) -> int | None:
    sizes = [shape.size_bytes for shape in shapes if shape.size_bytes is not None]
    return sum(sizes) if len(sizes) == len(shapes) else None


def signature(inputs: Sequence[Input]) -> int:
    """Return a key that is equal, within this process, for inputs of equal types and ranks."""
    return hash(tuple((each.shape.dtype, len(each.shape.dims)) for each in inputs))


@dataclass(frozen=True)
class Variation:
    """An input with `count` shapes, of which `shapes` holds the first few.

    `dims` lists the dimensions that vary; it is empty when the type or the rank does.
    """

    input: int
    label: str
    origin: str
    dims: list[int]
    count: int
    shapes: list[str]


@dataclass
class InputHistory:
    """Compares the inputs of successive compilations, position by position."""

    first: Sequence[Input]
    resharded: set[int] = field(default_factory=set)
    _shapes: dict[int, dict[Shape, None]] = field(default_factory=dict)

    def add(self, inputs: Sequence[Input]) -> None:
        for position, (old, new) in enumerate(zip(self.first, inputs, strict=False)):
            if old.shape != new.shape:
                self._shapes.setdefault(position, {old.shape: None})[new.shape] = None
            elif old.sharding != new.sharding:
                self.resharded.add(position)

    def variations(self) -> Iterator[Variation]:
        for position, shapes in sorted(self._shapes.items()):
            texts = [shape.text for shape in shapes][:SHAPES_SHOWN]
            _, label, origin, _ = self.first[position]
            yield Variation(position, label, origin, varying_dims(list(shapes)), len(shapes), texts)


def varying_dims(shapes: Sequence[Shape]) -> list[int]:
    if len({(shape.dtype, len(shape.dims)) for shape in shapes}) > 1:
        return []
    columns = zip(*(shape.dims for shape in shapes), strict=True)
    return [index for index, sizes in enumerate(columns) if len(set(sizes)) > 1]


def name_dims(dims: Sequence[int]) -> str:
    """Write `dimension 1`, `dimensions 1 and 2`, or `the type` when no dimension is to blame."""
    if len(dims) < 2:
        return f"dimension {dims[0]}" if dims else "the type or rank"
    return f"dimensions {', '.join(map(str, dims[:-1]))} and {dims[-1]}"


def vary(dims: Sequence[int]) -> str:
    """The verb that goes with `name_dims`."""
    return "vary" if len(dims) > 1 else "varies"
