"""Ops that put elements into bins, runs or shards, and count them."""

from __future__ import annotations

import math

import numpy as np

import oarlock
from oarlock import FLOATS, INTEGERS, AttrType, OpMaker, Value, derive, require
from oarlock_ops.kernels import movement, searching
from oarlock_ops.kernels.elementwise import REALS, as_dtype, divide, less, minimum, where
from oarlock_ops.kernels.functions import abs_
from oarlock_ops.kernels.indexing import added_along, checked_indices, require_indices
from oarlock_ops.kernels.logic import bitwise_and, equal, less_equal
from oarlock_ops.kernels.reductions import reduce_max, reduce_min, reduce_sum
from oarlock_ops.shapes import Shape, axis_of, ceil_div, require_rank, require_shape
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import at_least_vector, without_gradient
from oarlock_paddle.operators.elements import as_element
from oarlock_paddle.operators.indices import INDEX_CODES, one_integer

_MAX_BINS = 2**31 - 1


@without_gradient
@oarlock.operator
def bincount(op: OpMaker) -> None:
    """How often each whole number appears, from 0 up to the largest."""
    op.input("X", "A vector of integers, none negative.")
    op.input("Weights", "What each element counts for.").dispensable()
    op.output("Out", "The counts: int64, or with weights float64 unless those are float32.")
    op.attr("minlength", int, "The least number of bins.").default(0).support_tensor()
    op.example(X=np.array([3, 0, 3], "int64"), Weights=(3,), minlength=2)


@bincount.signature
def _(x: Value, weights: Value | None, *, minlength: int | Value) -> Value:
    require_rank(x, "X", 1)
    require_indices(x)
    least = one_integer(None, minlength, "minlength")
    require(least >= 0, f"minlength must not be negative, found {least}")
    largest = oarlock.scalar(reduce_max(movement.pad(x, before=(1,), after=(0,), value=-1), axes=(0,)))
    bins = derive(max, largest + 1, least)
    require(bins <= _MAX_BINS, f"{bins} bins are past the limit of {_MAX_BINS}")
    if weights is None:
        return added_along((bins,), x, movement.full(x.shape, 1, "int64"), 0)
    require_shape(weights, "Weights", x.shape)
    return added_along((bins,), x, weights if weights.dtype == "float32" else as_dtype(weights, "float64"), 0)


@without_gradient
@oarlock.operator
def histogram(op: OpMaker) -> None:
    """How many elements fall into each of some equal bins. Those outside the range are left out."""
    op.input("X", "A tensor.")
    op.input("Weight", "What each element counts for.").dispensable()
    op.output("Out", "The counts: int64, or float32 with weights or as a density.")
    op.attr("bins", AttrType.LONG, "How many bins.").default(100).at_least(1).at_most(_MAX_BINS)
    op.attr("min", float, "Where the first bin starts.").default(0.0)
    op.attr("max", float, "Where the last one ends. If it equals `min`, the range is that of X.").default(0.0)
    op.attr("density", bool, "Scale the counts so that their integral is 1.").default(False)
    op.example(X=lambda dtype: np.array([1, 2, 2, 8], dtype), Weight=(4,), bins=3, density=True)


def _bin_range(x: Value, low: float, high: float) -> tuple[Value, Value]:
    require(-math.inf < low <= high < math.inf, f"min and max must be finite and in order, found {low} and {high}")
    if (int(low) != int(high)) if x.dtype in INTEGERS else low != high:
        return as_element(low, x.dtype), as_element(high, x.dtype)
    first, last = reduce_min(x, axes=(0,)), reduce_max(x, axes=(0,))
    if x.dtype in FLOATS:
        is_finite = bitwise_and(less(-math.inf, first), less(last, math.inf))
        require(oarlock.scalar(as_dtype(is_finite, "int32")) == 1, "the range of X is not finite; give min and max")
    margin = as_dtype(equal(first, last), x.dtype)
    return first - margin, last + margin


@histogram.signature
def _(x: Value, weight: Value | None, *, bins: int, min: float, max: float, density: bool) -> Value:
    require(x.dtype in REALS, f"X must hold real numbers, found {x}")
    dtype = "int64" if weight is None and not density else "float32"
    if weight is not None:
        require_shape(weight, "Weight", x.shape)
    if not oarlock.likely(x.size > 0):
        return movement.full((bins,), 0, dtype)
    x = movement.reshaped(x, (x.size,))
    x = as_dtype(x, "int64" if x.dtype in INTEGERS else "float64" if x.dtype == "float64" else "float32")
    low, high = _bin_range(x, min, max)
    is_inside = bitwise_and(less_equal(low, x), less_equal(x, high))
    places = minimum(as_dtype(divide((where(x, low, is_inside) - low) * bins, high - low), "int64"), bins - 1)
    amounts = oarlock.constant(1, "int64") if weight is None else as_dtype(movement.reshaped(weight, x.shape), dtype)
    counts = as_dtype(added_along((bins,), places, where(amounts, 0, is_inside), 0), dtype)
    return counts / reduce_sum(counts, axes=(0,)) / (as_dtype(high - low, dtype) / bins) if density else counts


@without_gradient
@oarlock.operator
def searchsorted(op: OpMaker) -> None:
    """Where values would go in ascending rows. As in Paddle, NaN and both infinities go to the end."""
    op.input("SortedSequence", "One row for all values, or one for each of their rows.")
    op.input("Values", "A tensor.")
    op.output("Out", "The positions, in the shape of Values.")
    op.attr("out_int32", bool, "Give int32, not int64.").default(False)
    op.attr("right", bool, "A value goes after its equals, not before them.").default(False)
    op.example(SortedSequence=lambda dtype: np.array([0, 1, 1, 3], dtype), Values=(2, 3))


@searchsorted.signature
def _(rows: Value, x: Value, *, out_int32: bool, right: bool) -> Value:
    require(rows.ndim > 0, f"SortedSequence must have rank 1 or more, found {rows}")
    shape, height, length = x.shape, math.prod(rows.shape[:-1]), rows.shape[-1]
    if rows.ndim > 1:
        require_shape(x, "Values", (*rows.shape[:-1], *(shape[-1:] or (1,))))
    if rows.dtype != x.dtype:
        dtypes = {rows.dtype, x.dtype}
        require(dtypes <= REALS, f"expected real numbers, found {rows} and {x}")
        common = "float64" if "float64" in dtypes else "float32" if dtypes & FLOATS else "int64"
        rows, x = as_dtype(rows, common), as_dtype(x, common)
    x = movement.reshaped(x, (height, shape[-1] if rows.ndim > 1 else x.size))
    places = searching.search_sorted(movement.reshaped(rows, (height, length)), x, right=right)
    if x.dtype in FLOATS:
        places = where(places, length, less(abs_(x), math.inf))
    return as_dtype(movement.reshaped(places, shape), "int32" if out_int32 else "int64")


@without_gradient
@oarlock.operator
def unique_consecutive(op: OpMaker) -> None:
    """The first of each run of equal elements, or of equal slices along an axis."""
    op.input("X", "A tensor.")
    op.output("Out", "The first of each run.")
    op.output("Index", "For each in X, its position in Out.").dispensable()
    op.output("Counts", "How long each run is.").dispensable()
    for name, output in {"inverse": "Index", "counts": "Counts"}.items():
        op.attr(f"return_{name}", bool, f"{output} will be read. It is given in any case.").default(False).extra()
    op.attr("axis", list[int], "The axis to compare slices along; if empty, X is flattened.").default(())
    dtype = op.attr("dtype", int, "The dtype of Index and Counts: 2 for int32, 3 for int64. It must be given.")
    dtype.default(dtype_code("float32"))  # Paddle's default, which it refuses too
    op.example(X=(3, 4), dtype=dtype_code("int64"))


@unique_consecutive.signature
def _(x: Value, *, axis: Shape, dtype: int) -> tuple[Value, ...]:
    require(len(axis) <= 1, f"axis must list one axis at most, found {list(axis)}")
    require(dtype in INDEX_CODES, f"dtype must be 2 for int32 or 3 for int64, found {dtype}")
    x = at_least_vector(x) if axis else movement.reshaped(x, (x.size,))
    return searching.runs(x, axis=axis_of(axis[0], x.ndim) if axis else 0, index_dtype=dtype_from_code(dtype))


@without_gradient
@oarlock.operator
def shard_index(op: OpMaker) -> None:
    """Indices as positions within one of some equal shards of their range."""
    op.input("X", "Indices, each below `index_num`.")
    op.output("Out", "A tensor like X.")
    op.attr("index_num", int, "The size of the range.").at_least(1)
    op.attr("nshards", int, "How many shards it has.").at_least(1)
    op.attr("shard_id", int, "Which of them this is.").at_least(0)
    op.attr("ignore_value", int, "What an index of another shard becomes.").default(-1)
    op.example(X=np.array([[1], [6]], "int64"), index_num=9, nshards=2, shard_id=1)


@shard_index.signature
def _(x: Value, *, index_num: int, nshards: int, shard_id: int, ignore_value: int) -> Value:
    require_indices(x)
    require(shard_id < nshards, f"shard_id must be below nshards, {nshards}, found {shard_id}")
    size = ceil_div(index_num, nshards)
    places = checked_indices(x, size=index_num) - shard_id * size
    return as_dtype(where(places, ignore_value, bitwise_and(less(-1, places), less(places, size))), x.dtype)
