"""A stored tensor, read in row-major order without ever being whole in memory."""

import lzma
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from stepwatch.sdk import UnreadableFile, shorten

# Larger chunks are slower: the allocator hands their temporaries back to the system each time.
CHUNK_ELEMENTS = 2**14
BAND_BYTES = 64 * 2**20
DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)

Array = NDArray[Any]
Shape = tuple[int, ...]
Tile = tuple[range, ...]


def tiles(shape: Shape, limit: int) -> Iterator[Tile]:
    """Cut a shape into boxes of at most `limit` elements, consecutive in row-major order."""
    if not math.prod(shape):
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= limit)
    step = limit // math.prod(shape[axis + 1 :])
    whole = tuple(map(range, shape[axis + 1 :]))
    for outer in product(*map(range, shape[:axis])):
        for start in range(0, shape[axis], step):
            part = range(start, min(start + step, shape[axis]))
            yield (*(range(index, index + 1) for index in outer), part, *whole)


def _extent(tile: Tile) -> Shape:
    return tuple(map(len, tile))


@dataclass(frozen=True)
class Tensor:
    """`kind` is the dtype that sets the tolerances; the bytes hold `dtype`, from `offset` on."""

    file: str
    shape: Shape
    kind: str
    dtype: np.dtype[Any]
    open: Callable[[], IO[bytes]]
    offset: int = 0
    is_column_major: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def width(self) -> int:
        """The length of a row: the last axis."""
        return self.shape[-1] if self.shape else 1

    @property
    def is_float(self) -> bool:
        return "float" in self.kind

    def chunks(self) -> Iterator[Array]:
        """Yield 2-D chunks: whole rows, or parts of a long one. Equal shapes are cut alike."""
        if not self.size:
            return
        cuts = map(_extent, tiles((self.size // self.width, self.width), CHUNK_ELEMENTS))
        if self.is_column_major and len(self.shape) > 1:
            yield from self._reordered(cuts)
        else:
            yield from self._stored(cuts)

    def _stored(self, cuts: Iterator[Shape]) -> Iterator[Array]:
        try:
            with self.open() as stream:
                stream.seek(self.offset)
                for cut in cuts:
                    data = stream.read(math.prod(cut) * self.dtype.itemsize)
                    yield np.frombuffer(data, self.dtype).reshape(cut)
        except DAMAGE as error:
            raise UnreadableFile(
                f"{self.file} is damaged ({shorten(str(error), 200)}). Save and send it again."
            ) from None

    def _reordered(self, cuts: Iterator[Shape]) -> Iterator[Array]:
        bands = tiles(self.shape, BAND_BYTES // self.dtype.itemsize)
        rest: Array = np.empty(0, self.dtype)
        for cut in cuts:
            chunk, filled = np.empty(math.prod(cut), self.dtype), 0
            while filled < chunk.size:
                if not rest.size:
                    del rest  # Even an empty view keeps its band alive.
                    rest = self._band(next(bands))
                count = min(rest.size, chunk.size - filled)
                chunk[filled : filled + count] = rest[:count]
                rest, filled = rest[count:], filled + count
            yield chunk.reshape(cut)

    def _band(self, band: Tile) -> Array:
        """Gather one row-major band in a pass over column-major data, which may be compressed."""
        gathered = np.empty(_extent(band), self.dtype)
        boxes = list(tiles(self.shape[::-1], 64 * CHUNK_ELEMENTS))
        for box, values in zip(boxes, self._stored(map(_extent, boxes)), strict=True):
            source = box[::-1]
            shared = tuple(
                range(max(mine.start, its.start), min(mine.stop, its.stop))
                for mine, its in zip(band, source, strict=True)
            )
            if all(shared):
                gathered[_within(shared, band)] = values.T[_within(shared, source)]
        return gathered.ravel()


def _within(part: Tile, whole: Tile) -> tuple[slice, ...]:
    return tuple(
        slice(inner.start - outer.start, inner.stop - outer.start)
        for inner, outer in zip(part, whole, strict=True)
    )
