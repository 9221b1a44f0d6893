"""Reading millions of step lines without a regular expression for each.

Lines that differ only in their digits share a *shape*, and hold their numbers at the same offsets.
A dialect's grammar runs once per shape, and numpy picks the digits out of all lines of that shape.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from stepwatch_plugins.benchmarks.log_search import marked_bytes
from stepwatch_plugins.benchmarks.steps.dialect import Dialect

Floats = NDArray[np.float64]
Columns = dict[str, Floats]
"""Numbers by field, one per line: NaN where it is missing, and infinity where it is not finite."""

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_COLOUR = re.compile(r"\x1b\[[0-?]*+[ -/]*+[@-~]")
_MAX_SHAPES = 4096
_MAX_REMEMBERED_BYTES = 2000
# With this much text to each step line, picking those out first is the faster way.
_SPARSE_FROM_BYTES = 800
_CUT_OFF = b"\x00"


@dataclass(frozen=True)
class _Number:
    """Where one number's digits are, and what the rest of its text means."""

    digits: NDArray[np.intp]
    is_negative: bool
    decimals: int
    exponent: "_Number | None"

    @classmethod
    def at(cls, shape: str, start: int, end: int) -> "_Number":
        mantissa, _, exponent = shape[start:end].lower().partition("e")
        return cls(
            np.array([start + at for at, char in enumerate(mantissa) if char == "0"], np.intp),
            mantissa.startswith("-"),
            len(mantissa.partition(".")[2]),
            cls.at(shape, end - len(exponent), end) if exponent else None,
        )

    def read(self, digits_at: Callable[[NDArray[np.intp]], NDArray[np.uint8]]) -> Floats | float:
        if not len(self.digits):
            return np.inf
        weights = 10.0 ** np.arange(len(self.digits) - 1, -1, -1)
        whole: Floats = np.einsum("k,kn->n", weights, digits_at(self.digits) - ord("0"))
        # Whole numbers and powers of ten are exact, so one operation rounds as float() does.
        if self.exponent:
            power = self.exponent.read(digits_at) - self.decimals
            with np.errstate(over="ignore", invalid="ignore"):
                scale = 10.0 ** np.abs(power)
                whole = np.where(power < 0, whole / scale, whole * scale)
        else:
            whole /= 10.0**self.decimals
        return -whole if self.is_negative else whole


class StepLines:
    """Finds the step lines of byte blocks, and reads their numbers."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._layouts: dict[bytes, dict[str, _Number]] = {}
        self._are_sparse = False

    def read(self, block: bytes) -> tuple[NDArray[np.intp], Columns]:
        """Return the offsets of a block's step lines, and their numbers."""
        if self._are_sparse:
            marked = marked_bytes(block, [self._dialect.step_marker])
            starts, columns = self._read_all(b"".join(marked.values()))
            ends = np.cumsum([len(line) for line in marked.values()])
            starts = np.array(list(marked), np.intp)[np.searchsorted(ends, starts, "right")]
        else:
            starts, columns = self._read_all(block)
        self._are_sparse = len(starts) * _SPARSE_FROM_BYTES < len(block)
        return starts, columns

    def _read_all(self, block: bytes) -> tuple[NDArray[np.intp], Columns]:
        shapes = block.translate(_DIGITS_TO_ZERO).split(b"\n")
        if shapes[-1]:
            shapes[-1] += _CUT_OFF
        layouts = self._layouts_among(dict.fromkeys(shapes))
        if not layouts:
            return np.empty(0, np.intp), {}
        numbering = {shape: number for number, shape in enumerate(layouts)}
        kinds = np.fromiter(map(numbering.get, shapes, repeat(-1)), np.intp, len(shapes))
        data = np.frombuffer(block, np.uint8)
        starts = np.concatenate(([0], np.flatnonzero(data == ord("\n")) + 1))[kinds >= 0]
        kinds = kinds[kinds >= 0]
        order = np.argsort(kinds, kind="stable")
        groups = np.split(order, np.cumsum(np.bincount(kinds))[:-1])
        names = {name for layout in layouts.values() for name in layout}
        columns = {name: np.full(len(starts), np.nan) for name in names}
        for (shape, layout), rows in zip(layouts.items(), groups, strict=True):
            width = len(shape.removesuffix(_CUT_OFF))
            lines = np.lib.stride_tricks.sliding_window_view(data, width)[starts[rows]].T
            for name, number in layout.items():
                columns[name][rows] = number.read(lines.__getitem__)
        return starts, columns

    def _layouts_among(self, shapes: dict[bytes, None]) -> dict[bytes, dict[str, _Number]]:
        if len(self._layouts) > _MAX_SHAPES:
            self._layouts.clear()
        marker = self._dialect.step_marker.encode()
        found = {}
        for shape in [shape for shape in shapes if shape.find(marker) >= 0]:
            layout = self._layouts.get(shape)
            if layout is None:
                layout = self._layout(shape)
                if len(shape) <= _MAX_REMEMBERED_BYTES:
                    self._layouts[shape] = layout
            if layout:
                found[shape] = layout
        return found

    def _layout(self, shape: bytes) -> dict[str, _Number]:
        # Latin-1 and padding keep every offset as it is in the block.
        text = _COLOUR.sub(lambda code: " " * len(code[0]), shape.decode("latin-1")) + "\n"
        spans = self._dialect.step_fields(text)
        return {name: _Number.at(text, *span) for name, span in spans.items()}
