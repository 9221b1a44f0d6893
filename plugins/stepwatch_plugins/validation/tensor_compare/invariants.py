"""What can be said of a candidate alone: its non-finite values, range and row sums."""

from dataclasses import dataclass

import numpy as np

from stepwatch_plugins.validation.tensor_compare.rows import RowSums
from stepwatch_plugins.validation.tensor_compare.tensor import Array


@dataclass
class Breaches:
    """How many elements or rows break a rule, with the flat place and value of the first."""

    count: int = 0
    place: int = 0
    value: float = 0.0

    def add(self, is_bad: Array, values: Array, start: int) -> None:
        count = int(np.count_nonzero(is_bad))
        if count and not self.count:
            first = int(is_bad.argmax())
            self.place, self.value = start + first, float(values[first])
        self.count += count


class Invariants:
    def __init__(
        self, width: int, bounds: tuple[float, float] | None, sum_atol: float | None
    ) -> None:
        self.bounds = bounds
        self.sum_atol = sum_atol
        self.nans = 0
        self.infinities = 0
        self.outside = Breaches()
        self.bad_sums = Breaches()
        self.rows = 0
        self.max_sum_error: float | None = None
        self._sums = RowSums(width)
        self._seen = 0

    def add(self, chunk: Array) -> None:
        """Take the next chunk, in float64."""
        values = chunk.ravel()
        if not np.isfinite(values).all():
            self.nans += int(np.isnan(values).sum())
            self.infinities += int(np.isinf(values).sum())
        if self.bounds:
            low, high = self.bounds
            self.outside.add(~((values >= low) & (values <= high)), values, self._seen)
        self._seen += values.size
        if self.sum_atol is not None:
            sums = self._sums.add(chunk)
            misses = np.abs(sums - 1)
            self.bad_sums.add(~(misses < self.sum_atol), sums, self.rows)
            self.rows += sums.size
            if (finite := misses[np.isfinite(misses)]).size:
                self.max_sum_error = max(self.max_sum_error or 0.0, float(finite.max()))
