"""Sums down to another tensor's shape, and running sums of exponentials."""

from __future__ import annotations

import ml_dtypes
import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype, maximum
from oarlock_ops.kernels.log_scans import log_scan
from oarlock_ops.kernels.summing import summed_to
from oarlock_ops.shapes import axis_of, replaced, require_floats
from oarlock_paddle.operators.common import at_least_vector


@oarlock.operator
def reduce_as(op: OpMaker) -> None:
    """Sums a tensor along the axes by which another would broadcast to it."""
    op.input("x", "A tensor.")
    op.input("target", "The tensor that has the shape.")
    op.output("out", "The sums; int64 for bool and int32.")
    op.example(x=(2, 3, 4), target=(3, 1))


@reduce_as.signature
def _(x: Value, target: Value) -> Value:
    message, shape = f"the target {target} does not broadcast to {x}", (1,) * (x.ndim - target.ndim) + target.shape
    require(target.ndim <= x.ndim, message)
    for size, found in zip(shape, x.shape, strict=True):
        require((size == found) | (size == 1), message)
    x = as_dtype(x, "int64") if x.dtype in ("bool", "int32") else x
    return movement.reshaped(summed_to(x, shape), target.shape)


reduce_as.derive_gradient(wrt="x")


@oarlock.operator
def logcumsumexp(op: OpMaker) -> None:
    """The logarithm of the running sum of exp(x). As in Paddle, a sum of 0 gives the lowest finite number."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor like X.")
    op.attr("axis", int, "The axis to sum along.").default(-1)
    op.attr("flatten", bool, "Make X a vector first.").default(False)
    op.attr("exclusive", bool, "Leave each element out of its own sum.").default(False)
    op.attr("reverse", bool, "Start from the end.").default(False)
    op.example(X=(2, 5), reverse=True)


@logcumsumexp.signature
def _(x: Value, *, axis: int, flatten: bool, exclusive: bool, reverse: bool) -> Value:
    require_floats(x)
    shape = (x.size,) if flatten else x.shape
    lines = at_least_vector(movement.reshaped(x, shape))
    axis, nothing = axis_of(axis, lines.ndim), (0,) * lines.ndim
    sums = log_scan(movement.reversed_along(lines, axis) if reverse else lines, axis=axis)
    if exclusive and x.ndim:  # Paddle copies a tensor of rank 0
        sums = movement.pad(sums, before=replaced(nothing, axis, 1), after=nothing, value=-np.inf)
        sums = movement.narrowed(sums, axis, 0, lines.shape[axis])
    sums = maximum(sums, ml_dtypes.finfo(x.dtype).min)
    return movement.reshaped(movement.reversed_along(sums, axis) if reverse else sums, shape)


logcumsumexp.derive_gradient()
