"""Reading images between their pixels. A position is in pixels, and whatever lies outside the image is zero."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import oarlock
from oarlock import FLOATS, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import add, as_dtype, less, multiply, where
from oarlock_ops.kernels.functions import floor
from oarlock_ops.kernels.indexing import take_along
from oarlock_ops.kernels.logic import bitwise_and
from oarlock_ops.shapes import require_rank, require_same_dtype, require_shape

#: Along one axis: the pixels that make each result, as floats, with their weights if they have any.
Taps = Sequence[tuple[Value, Value | None]]


def read_taps(x: Value, axes: Sequence[Taps]) -> Value:
    """Return [batch, channels, points], given taps of [batch, 1, points] for each axis of the images."""
    image, terms = x.shape[2:], []
    require(math.prod(image) > 0, f"cannot sample the empty images of {x}")
    flat = movement.reshaped(x, (*x.shape[:2], math.prod(image)))

    def placed(axis: int, index: Value, weight: Value | None) -> tuple[Any, ...]:
        inside = bitwise_and(less(-1, index), less(index, oarlock.constant(image[axis], index.dtype)))
        offsets = as_dtype(where(index, 0, inside), "int32") * oarlock.constant(math.prod(image[axis + 1 :]), "int32")
        return offsets, inside, None if weight is None else where(weight, 0, inside)

    for corner in itertools.product(*([placed(axis, *tap) for tap in taps] for axis, taps in enumerate(axes))):
        offsets, inside, weights = zip(*corner, strict=True)
        indices = movement.expanded(functools.reduce(add, offsets), (*x.shape[:2], offsets[0].shape[2]))
        # A weight of 0 would keep a NaN.
        met = where(take_along(flat, indices, axis=2), 0, functools.reduce(bitwise_and, inside))
        terms.append(met if weights[0] is None else met * functools.reduce(multiply, weights))
    return functools.reduce(add, terms)


def _between(position: Value) -> Taps:
    base = floor(position)
    return [(base, 1 - (position - base)), (base + 1, position - base)]


def read_linearly(x: Value, positions: Sequence[Value]) -> Value:
    """Return [batch, channels, points], given positions of [batch, 1, points] for each axis of the images."""
    if len(positions) != 2 or positions[0].dtype != x.dtype:
        return read_taps(x, list(map(_between, positions)))
    rows, columns = (movement.reshaped(at, (at.shape[0], at.shape[2])) for at in positions)
    return movement.reshaped(read_bilinear(x, rows, columns), (*x.shape[:2], rows.shape[1]))


@kernel_spec(FLOATS)
def read_bilinear(x: Value, rows: Value, columns: Value) -> TensorType:
    """[batch, channels, 1, points], interpolated from images at positions of [batch, points]. Outside is zero."""
    require_rank(x, "the images", 4)
    require_rank(rows, "the rows", 2)
    require_same_dtype(x, rows, columns)
    require(x.shape[2] * x.shape[3] > 0, f"cannot sample the empty images of {x}")
    for positions in rows, columns:
        require_shape(positions, "the positions", (x.shape[0], rows.shape[1]))
    return TensorType((*x.shape[:2], 1, rows.shape[1]), x.dtype)


@read_bilinear.decomposition
def _(x: Value, rows: Value, columns: Value) -> Value:
    axes = [_between(movement.reshaped(at, (at.shape[0], 1, at.shape[1]))) for at in (rows, columns)]
    return movement.reshaped(read_taps(x, axes), (*x.shape[:2], 1, rows.shape[1]))


_PLACES = np.array([[-1.5, -0.25, 0, 1.75, 3, 3.5, 900], [2.25, 0.5, 4.5, 1, -1, 2, 0.125]])
read_bilinear.sample((2, 19, 4, 5), _PLACES, _PLACES[::-1].copy())
