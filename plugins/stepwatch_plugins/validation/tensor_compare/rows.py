"""Reductions along the last axis, for rows that may be longer than a chunk."""

import numpy as np

from stepwatch_plugins.validation.tensor_compare.tensor import Array

NO_ARGMAX = -1


class RowSums:
    def __init__(self, width: int) -> None:
        self._width = width
        self._column = 0
        self._carried: Array | float = 0.0

    def add(self, chunk: Array) -> Array:
        """Return the sums of the rows that this chunk completes."""
        sums: Array = chunk.sum(axis=1) + self._carried
        self._column = (self._column + chunk.shape[1]) % self._width
        self._carried = sums if self._column else 0.0
        return sums[:0] if self._column else sums


class RowArgmax:
    def __init__(self, width: int) -> None:
        self._width = width
        self._column = 0
        self._carried: tuple[Array, Array] | None = None

    def add(self, chunk: Array) -> Array:
        """Return each completed row's first argmax, or `NO_ARGMAX` where the row has a NaN."""
        places = chunk.argmax(axis=1)  # numpy ranks NaN above everything.
        peaks = chunk[np.arange(len(chunk)), places]
        places += self._column
        if self._carried and not (peaks[0] > self._carried[1][0] or np.isnan(peaks[0])):
            places, peaks = self._carried
        self._column = (self._column + chunk.shape[1]) % self._width
        self._carried = (places, peaks) if self._column else None
        return places[:0] if self._column else np.where(np.isnan(peaks), NO_ARGMAX, places)
