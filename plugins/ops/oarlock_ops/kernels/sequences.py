"""Sequences that are packed one after another along the first axis, with a vector of their lengths."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import oarlock
from oarlock import Array, OarlockError, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import as_dtype, less, where
from oarlock_ops.kernels.indexing import INDEX_DTYPES, checked_indices, looked_up
from oarlock_ops.kernels.movement import along, concat, full, pad, reshaped, take
from oarlock_ops.kernels.reductions import reduce_max
from oarlock_ops.kernels.repetition import owners
from oarlock_ops.kernels.scans import iota, scan
from oarlock_ops.kernels.summing import reduce_sum
from oarlock_ops.shapes import require_rank


@kernel_spec(INDEX_DTYPES)
def checked_lengths(lengths: Value, *, rows: int) -> TensorType:
    """The lengths as int64. It is an error if one is negative, or if they do not add up to `rows`."""
    require_rank(lengths, "the lengths", 1)
    return TensorType(lengths.shape, "int64")


@checked_lengths.reference
def _(lengths: Array, *, rows: int) -> Array:
    if lengths.min(initial=0) < 0 or lengths.sum(dtype="float64") != rows:
        raise OarlockError(f"the sequences' lengths must add up to the {rows} rows, found {lengths}")
    return lengths.astype(np.int64)


@checked_lengths.decomposition
def _(lengths: Value, *, rows: int) -> Value:
    lengths = checked_indices(lengths, size=rows + 1)
    checked = checked_indices(_summed(lengths) - rows, size=1)
    return lengths + checked


checked_lengths.sample(lambda dtype: np.array([2, 0, 3], dtype), rows=5)


def as_lengths(lengths: Value, name: str = "the lengths") -> Value:
    """Return integers of any shape as a vector of int64."""
    require(lengths.dtype in INDEX_DTYPES, f"{name} must be int32 or int64, found {lengths}")
    return as_dtype(reshaped(lengths, (lengths.size,)), "int64")


def _summed(lengths: Value) -> Value:
    return reshaped(reduce_sum(lengths, axes=(0,)), (1,))


def total(lengths: Value) -> int:
    """Return the sum as a size. Each new set of lengths then needs a plan."""
    return _as_size(_summed(as_lengths(lengths)))


def longest(lengths: Value) -> int:
    """Like `total`, for the greatest length."""
    return _as_size(reduce_max(pad(as_lengths(lengths), before=(0,), after=(1,)), axes=(0,)))


def _as_size(number: Value) -> int:
    size: int = oarlock.scalar(number)
    return size


def rows_or(x: Value, rows: Value, is_real: Value, filler: Value | None = None) -> Value:
    """Return the rows of `x` that a tensor numbers, and where `is_real` does not hold, the row `filler` or zeros."""
    last = full((1, *x.shape[1:]), 0, x.dtype) if filler is None else filler
    return looked_up(concat(x, last, axis=0), where(rows, x.shape[0], is_real))


@dataclass(frozen=True)
class Packing:
    """Where the sequences lie. All are vectors of int64."""

    #: These two have an element for each sequence.
    lengths: Value
    starts: Value
    #: For each row: its sequence, and its position in that.
    owners: Value
    steps: Value

    @classmethod
    def of(cls, lengths: Value, rows: int) -> Packing:
        lengths = checked_lengths(as_lengths(lengths), rows=rows)
        starts, belongs = scan(lengths, axis=0, mode="add") - lengths, owners(lengths, rows)
        return cls(lengths, starts, belongs, iota(size=rows) - take(starts, belongs, axis=0))

    @classmethod
    def rows_of(cls, x: Value, lengths: Value) -> Packing:
        require(x.ndim > 0, f"sequences lie along a first axis, which {x} lacks")
        return cls.of(lengths, x.shape[0])

    @property
    def count(self) -> int:
        return self.lengths.shape[0]

    def spread(self, each: Value) -> Value:
        """Return for each row what `each` has for its sequence."""
        return take(each, self.owners, axis=0)

    def gathered(self, x: Value, starts: Value) -> Value:
        """Return the sequences of these lengths that start at some rows of `x`."""
        return take(x, self.spread(starts) + self.steps, axis=0)

    def reversed(self, x: Value) -> Value:
        return take(x, self.spread(self.starts + self.lengths - 1) - self.steps, axis=0)

    def padded(self, x: Value, steps: int, filler: Value | None = None) -> Value:
        """Return [sequences, steps, ...]."""
        places = iota(size=steps)
        return rows_or(x, along(self.starts, 0, 2) + places, less(places, along(self.lengths, 0, 2)), filler)

    def unpadded(self, x: Value) -> Value:
        """Undo `padded`. A sequence that is longer than the steps of `x` is an error."""
        rows = self.owners * x.shape[1] + checked_indices(self.steps, size=x.shape[1])
        return take(reshaped(x, (x.shape[0] * x.shape[1], *x.shape[2:])), rows, axis=0)
