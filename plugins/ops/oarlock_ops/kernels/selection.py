"""Kernels that keep some of the elements, so that their output shapes depend on the data."""

from __future__ import annotations

import math

import numpy as np

from oarlock import Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import REALS, as_dtype
from oarlock_ops.kernels.movement import expanded, pad, reshaped, take
from oarlock_ops.kernels.scans import scan
from oarlock_ops.kernels.summing import summed_to
from oarlock_ops.shapes import broadcast_shapes, replaced


@kernel_spec(data_dependent=True)
def masked_select(x: Value, mask: Value) -> TensorType:
    """The elements at which a mask holds, as a vector. The two broadcast."""
    require(mask.dtype == "bool", f"the mask must be bool, found {mask}")
    broadcast_shapes(x.shape, mask.shape)
    return TensorType((-1,), x.dtype)


@masked_select.reference
def _(x: Array, mask: Array) -> Array:
    x, mask = np.broadcast_arrays(x, mask)
    return np.asarray(x[mask])


@masked_select.gradient
def _(grad: Value, out: Value, x: Value, mask: Value) -> Value:
    shape = broadcast_shapes(x.shape, mask.shape)
    chosen = as_dtype(reshaped(expanded(mask, shape), (math.prod(shape),)), "int32")
    places = scan(chosen, axis=0, mode="add") * chosen  # from 1 on; 0 is the zero that is put in front
    spread = reshaped(take(pad(grad, before=(1,), after=(0,)), places, axis=0), shape)
    return reshaped(summed_to(spread, (1,) * (len(shape) - x.ndim) + x.shape), x.shape)


masked_select.sample((2, 3), np.array([True, False, True]))


@kernel_spec(data_dependent=True)
def nonzero(x: Value) -> TensorType:
    """The coordinates of the elements that are not zero, one row each."""
    require(x.ndim > 0, f"expected a tensor of rank 1 or more, found {x}")
    return TensorType((-1, x.ndim), "int64")


nonzero.sample(lambda dtype: (np.arange(4200).reshape(2, 2100) % 701 == 0).astype(dtype))


@nonzero.reference
def _(x: Array) -> Array:
    return np.argwhere(x).astype(np.int64, copy=False)


nonzero.sample(lambda dtype: np.array([[0, 1, 1], [1, 0, 0]], dtype))


@kernel_spec(REALS | {"bool"}, data_dependent=True)
def unique(x: Value, *, axis: int, ascending: bool, index_dtype: str) -> tuple[TensorType, ...]:
    """The distinct slices along an axis; where each first appears; which of them each slice is; how often each appears.

    They come in order of appearance or, if `ascending`, sorted as flat rows with that axis and the first swapped.
    No NaN equals another.
    """
    each = TensorType((-1,), index_dtype)
    return TensorType(replaced(x.shape, axis, -1), x.dtype), each, TensorType((x.shape[axis],), index_dtype), each


@unique.reference
def _(x: Array, *, axis: int, ascending: bool, index_dtype: str) -> tuple[Array, ...]:
    slices = x.swapaxes(0, axis)
    rows = slices.reshape(len(slices), math.prod(slices.shape[1:]))
    order = np.lexsort(rows.T[::-1]) if rows.size else np.arange(len(rows))
    rows = rows[order]
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (rows[1:] != rows[:-1]).any(1)
    first, inverse = order[is_new], np.empty_like(order)
    inverse[order] = is_new.cumsum() - 1
    if not ascending:
        first, inverse = np.sort(first), first.argsort().argsort()[inverse]
    return x.take(first, axis), *(part.astype(index_dtype) for part in (first, inverse, np.bincount(inverse)))


unique.sample((23,), axis=0, ascending=False, index_dtype="int32")
unique.sample((2, 9), axis=1, ascending=True, index_dtype="int64")
