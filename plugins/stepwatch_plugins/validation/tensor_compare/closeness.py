"""The errors between two tensors of one shape, gathered chunk by chunk."""

import math
from typing import NamedTuple

import numpy as np

from stepwatch_plugins.validation.tensor_compare.invariants import Breaches
from stepwatch_plugins.validation.tensor_compare.options import Tolerance
from stepwatch_plugins.validation.tensor_compare.rows import NO_ARGMAX, RowArgmax
from stepwatch_plugins.validation.tensor_compare.tensor import Array

KEPT_ELEMENTS = 10
_EXPONENTS = 2048
_EXPONENT_BIAS = 1023
_MANTISSA_BITS = 52


class Element(NamedTuple):
    """One position. `rank` is its error over its tolerance, or the error when none is allowed."""

    rank: float
    place: int
    reference: float
    candidate: float
    error: float
    allowed: float


class Cosine:
    """Sums of products, scaled by chunk where squares would leave the range of float64."""

    def __init__(self) -> None:
        self._chunks: list[tuple[float, float, float, float, float]] = []

    def add(self, left: Array, right: Array) -> None:
        left, left_scale, left_square = _scaled(left)
        right, right_scale, right_square = _scaled(right)
        self._chunks.append((left_scale, right_scale, left_square, right_square, _dot(left, right)))

    def value(self) -> float | None:
        if not self._chunks:
            return None
        left, right, left_squares, right_squares, products = np.array(self._chunks).T
        if not (left.any() and right.any()):
            return None
        left, right = left / left.max(), right / right.max()
        norms = math.sqrt(_dot(left_squares, left**2)) * math.sqrt(_dot(right_squares, right**2))
        return max(-1.0, min(1.0, _dot(products, left * right) / norms))


def _dot(left: Array, right: Array) -> float:
    # Unlike numpy.dot, this starts no BLAS threads.
    return float(np.einsum("i,i", left, right))


def _scaled(values: Array) -> tuple[Array, float, float]:
    """Return values divided by a scale (0 if all are zero), the scale, and their sum of squares."""
    square = _dot(values, values)
    if 1e-100 < square < 1e100:
        return values, 1.0, square
    scale = float(np.abs(values).max())
    values = values / (scale or 1.0)
    return values, scale, _dot(values, values)


class Closeness:
    def __init__(self, tolerance: Tolerance, argmax_width: int | None) -> None:
        self.tolerance = tolerance
        self.elements = 0
        self.finite_pairs = 0
        self.equal_pairs = 0
        self.mismatches = 0
        self.new_nonfinite = Breaches()
        self.error_sum = 0.0
        self.max_error: float | None = None
        self.max_error_place = 0
        self.max_relative_error: float | None = None
        self.cosine = Cosine()
        self.rows = 0
        self.agreeing_rows = 0
        self.worst: list[Element] = []
        self.nonfinite: list[Element] = []
        self._argmax = (RowArgmax(argmax_width), RowArgmax(argmax_width)) if argmax_width else None
        self._counts = np.zeros(2 * _EXPONENTS, np.int64)

    @property
    def is_exact(self) -> bool:
        return not (self.tolerance.rtol or self.tolerance.atol)

    def add(self, stored_reference: Array, stored_candidate: Array, candidate: Array) -> None:
        """Take the next chunks as they are stored; `candidate` is the latter in float64."""
        reference = stored_reference.astype(np.float64)
        if self._argmax:
            expected, found = self._argmax[0].add(reference), self._argmax[1].add(candidate)
            self.rows += found.size
            self.agreeing_rows += int(np.count_nonzero((expected == found) & (found != NO_ARGMAX)))
        reference, candidate = reference.ravel(), candidate.ravel()
        stored = (stored_reference.ravel(), stored_candidate.ravel())
        places = np.arange(self.elements, self.elements + reference.size)
        is_finite = np.isfinite(reference) & np.isfinite(candidate)
        if not is_finite.all():
            self._add_nonfinite(reference, candidate, is_finite)
            reference, candidate = reference[is_finite], candidate[is_finite]
            stored, places = (reference, candidate), places[is_finite]
        self.elements += is_finite.size
        if places.size:
            self._add_finite(reference, candidate, stored, places)

    def _add_nonfinite(self, reference: Array, candidate: Array, is_finite: Array) -> None:
        is_equal, both_nan = reference == candidate, np.isnan(reference) & np.isnan(candidate)
        is_new = ~(np.isfinite(candidate) | is_equal | both_nan)
        self.new_nonfinite.add(is_new, candidate, self.elements)
        differing = np.flatnonzero(~(is_finite | is_equal | (both_nan & self.tolerance.equal_nan)))
        self.mismatches += differing.size
        self.nonfinite += [
            Element(
                math.inf,
                self.elements + int(at),
                float(reference[at]),
                float(candidate[at]),
                math.nan,
                math.nan,
            )
            for at in differing[: KEPT_ELEMENTS - len(self.nonfinite)]
        ]

    def _add_finite(
        self, reference: Array, candidate: Array, stored: tuple[Array, Array], places: Array
    ) -> None:
        are_integers = all(side.dtype.kind in "iu" for side in stored)
        errors = _integer_errors(*stored) if are_integers else np.abs(candidate - reference)
        magnitudes = np.abs(reference)
        allowed = self.tolerance.atol + self.tolerance.rtol * magnitudes
        is_far = errors > allowed
        self.finite_pairs += errors.size
        self.equal_pairs += errors.size - int(np.count_nonzero(errors != 0))
        self.mismatches += int(np.count_nonzero(is_far))
        self.error_sum += float(errors.sum())
        largest = int(errors.argmax())
        if self.max_error is None or errors[largest] > self.max_error:
            self.max_error, self.max_error_place = float(errors[largest]), int(places[largest])
        if magnitudes.any():
            relative = errors / magnitudes
            relative[magnitudes == 0] = 0
            self.max_relative_error = max(self.max_relative_error or 0.0, float(relative.max()))
        self.cosine.add(reference, candidate)
        # A float's exponent bits are its place in a histogram by powers of two.
        bins = (errors.view(np.int64) >> _MANTISSA_BITS) * 2 + is_far
        self._counts += np.bincount(bins, minlength=self._counts.size)

        ranks = errors if self.is_exact else errors / allowed
        floor = self.worst[-1].rank if len(self.worst) == KEPT_ELEMENTS else 0.0
        rivals = np.flatnonzero(ranks > floor)
        if rivals.size > KEPT_ELEMENTS:
            # Errors that grow along a tensor would otherwise have every chunk sorted.
            rivals = np.flatnonzero(
                ranks >= np.partition(ranks[rivals], -KEPT_ELEMENTS)[-KEPT_ELEMENTS]
            )
        exact = stored if are_integers else (reference, candidate)
        self.worst += [
            Element(
                float(ranks[at]),
                int(places[at]),
                exact[0][at].item(),
                exact[1][at].item(),
                float(errors[at]),
                float(allowed[at]),
            )
            for at in rivals[np.argsort(-ranks[rivals], kind="stable")[:KEPT_ELEMENTS]]
        ]
        self.worst = sorted(self.worst, key=lambda each: -each.rank)[:KEPT_ELEMENTS]

    def histogram(self) -> list[tuple[int, int, int]]:
        """Return (e, close, not close) for the non-zero errors from 2**e up to 2**(e + 1)."""
        counts = self._counts.reshape(_EXPONENTS, 2).copy()
        counts[0, 0] -= self.equal_pairs
        return [
            (int(at) - _EXPONENT_BIAS, int(counts[at, 0]), int(counts[at, 1]))
            for at in np.flatnonzero(counts.any(axis=1))
        ]


def _integer_errors(reference: Array, candidate: Array) -> Array:
    """Subtract in halves: float64 cannot tell neighbouring 64-bit integers apart."""

    def halves(values: Array) -> tuple[Array, Array]:
        wide = values.astype(np.uint64 if values.dtype.kind == "u" else np.int64)
        return (wide >> 32).astype(np.float64), (wide & 0xFFFFFFFF).astype(np.float64)

    (high, low), (other_high, other_low) = halves(reference), halves(candidate)
    errors: Array = np.abs((high - other_high) * 2.0**32 + (low - other_low))
    return errors
