"""Ops that combine the elements along some axes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import oarlock
from oarlock import INTEGERS, AttrType, OpMaker, Value, require
from oarlock_ops.kernels import movement, reductions, scans
from oarlock_ops.kernels.elementwise import as_dtype, divide, exp, sqrt, where
from oarlock_ops.kernels.functions import log
from oarlock_ops.kernels.logic import equal
from oarlock_ops.shapes import Shape, axis_of, reduced_shape, require_floats
from oarlock_paddle.dtypes import dtype_from_code
from oarlock_paddle.operators.common import at_least_vector, declare_tie_sharing, without_gradient
from oarlock_paddle.operators.indices import one_integer
from oarlock_paddle.operators.releases import V3_1

#: Called as `function(x, axes=...)`; it keeps the axes, like the kernels.
Reduce = Callable[..., Value]


def _axes(x: Value, dims: Shape, everything: bool) -> Shape:
    axes = tuple(range(x.ndim) if everything or not dims else sorted(axis_of(dim, x.ndim) for dim in dims))
    require(len(set(axes)) == len(axes), f"the axes to reduce must be distinct, found {list(dims)}")
    return axes


def _reduced(x: Value, function: Reduce, dims: Shape, keep: bool, everything: bool) -> Value:
    rank, x = x.ndim, at_least_vector(x)
    axes = _axes(x, dims, everything)
    result = function(x, axes=axes)
    return movement.reshaped(result, [result.shape[axis] for axis in range(rank) if keep or axis not in axes])


def _declare_reduction(op: OpMaker, axis_inputs: bool = False, converts: bool = False) -> None:
    op.input("X", "A tensor.")
    op.output("Out", "The result.")
    if axis_inputs:
        op.input("AxisTensor", "Paddle does not read it.").dispensable().extra()
        op.input("AxisTensorList", "Paddle does not read it.").duplicable().dispensable().extra()
        op.attr("dim", AttrType.LONGS, "The axes to reduce; if empty, all.").default((0,))
    else:
        op.attr("dim", list[int], "The axes to reduce; if empty, all.").default((0,)).support_tensor()
    op.attr("keep_dim", bool, "Keep those axes, with size 1.").default(False)
    op.attr("reduce_all", bool, "Reduce all axes, whatever `dim` says.").default(False)
    op.attr("in_dtype", int, "X's dtype, for the gradient.").default(-1).extra()
    if converts:
        op.attr("out_dtype", int, "The dtype to sum in; by default X's, but int64 for bool and int32.").default(-1)
    else:
        op.attr("out_dtype", int, "Paddle uses it for `reduce_sum` only.").default(-1).extra()
    op.example(X=(2, 3, 4), dim=[0, -1])


def _reduction(
    name: str, doc: str, function: Reduce, declare: Callable[[OpMaker], None] = _declare_reduction
) -> oarlock.Operator:
    defined = oarlock.operator(declare, name=name, doc=doc)

    @defined.signature
    def _(x: Value, *, dim: Any, keep_dim: bool, reduce_all: bool, **for_the_gradient: int) -> Value:
        return _reduced(x, function, oarlock.int_array(dim), keep_dim, reduce_all)

    return defined


def _with_axes_kept(x: Value, out: Value, grad: Value, dim: Any, everything: bool) -> tuple[Value, Value, Shape]:
    """Return a reduction's result and its gradient so that they broadcast to `x`, and the reduced axes."""
    axes = _axes(x, oarlock.int_array(dim), everything) if x.ndim else ()
    kept = reduced_shape(x.shape, axes)
    return movement.reshaped(out, kept), movement.reshaped(grad, kept), axes


def _extremum_gradient(x: Value, out: Value, grad: Value, *, dim: Any, reduce_all: bool, op_version: int) -> Value:
    out, grad, axes = _with_axes_kept(x, out, grad, dim, reduce_all)
    if op_version >= V3_1 and axes:
        grad = grad / reductions.reduce_sum(as_dtype(equal(x, out), x.dtype), axes=axes)
    return reductions.extremum_gradient(grad, out, x)


def _shared_extremum_gradient(x: Value, out: Value, grad: Value, *, dim: Any, reduce_all: bool) -> Value:
    return _extremum_gradient(x, out, grad, dim=dim, reduce_all=reduce_all, op_version=V3_1)


def _declare_extremum(op: OpMaker) -> None:
    _declare_reduction(op)
    declare_tie_sharing(op)


def _declare_with_axis_inputs(op: OpMaker) -> None:
    _declare_reduction(op, axis_inputs=True)


def _logical_reduction(name: str, doc: str, function: Reduce) -> oarlock.Operator:
    defined = oarlock.operator(_declare_with_axis_inputs, name=name, doc=doc)

    @defined.signature
    def _(x: Value, *, dim: Shape, keep_dim: bool, reduce_all: bool) -> Value:
        return _reduced(as_dtype(x, "bool"), function, dim, keep_dim, reduce_all)

    return without_gradient(defined)


def _or_if_empty(function: Reduce, value: Any) -> Reduce:
    """Extend a reduction that needs elements to tensors that have none."""

    def reduce(x: Value, *, axes: Shape) -> Value:
        if oarlock.likely(x.size > 0):
            return function(x, axes=axes)
        return movement.full(reduced_shape(x.shape, axes), value, x.dtype)

    return reduce


_all, _any = _or_if_empty(reductions.reduce_min, True), _or_if_empty(reductions.reduce_max, False)


def _mean(x: Value, *, axes: Shape) -> Value:
    if x.dtype == "bool":
        return _any(x, axes=axes)
    if x.dtype in INTEGERS:
        sums = reductions.reduce_sum(as_dtype(x, "int64"), axes=axes)
        return as_dtype(divide(sums, math.prod(x.shape[axis] for axis in axes)), x.dtype)
    return reductions.reduce_mean(x, axes=axes)


reduce_mean = _reduction("reduce_mean", "The mean along some axes. That of integers rounds towards zero.", _mean)
reduce_mean.derive_gradient()
reduce_max = _reduction("reduce_max", "The largest element along some axes.", reductions.reduce_max, _declare_extremum)
reduce_max.gradient(_extremum_gradient)
reduce_min = _reduction("reduce_min", "The smallest element along some axes.", reductions.reduce_min, _declare_extremum)
reduce_min.gradient(_extremum_gradient)
reduce_amax = _reduction(
    "reduce_amax", "`reduce_max`, but ties share the gradient.", reductions.reduce_max, _declare_with_axis_inputs
)
reduce_amax.gradient(_shared_extremum_gradient, reads="X Out Out@GRAD", wrt="X")
reduce_amin = _reduction(
    "reduce_amin", "`reduce_min`, but ties share the gradient.", reductions.reduce_min, _declare_with_axis_inputs
)
reduce_amin.gradient(_shared_extremum_gradient, reads="X Out Out@GRAD", wrt="X")
reduce_prod = _reduction("reduce_prod", "The product along some axes.", reductions.reduce_prod).derive_gradient()
reduce_all = _logical_reduction("reduce_all", "Whether no element along some axes is zero.", _all)
reduce_any = _logical_reduction("reduce_any", "Whether some element along some axes is not zero.", _any)


def _length(x: Value, *, axes: Shape) -> Value:
    require_floats(x)
    return sqrt(reductions.reduce_sum(x * x, axes=axes))


frobenius_norm = _reduction("frobenius_norm", "The square root of the sum of squares along some axes.", _length)


@frobenius_norm.gradient
def _(x: Value, out: Value, grad: Value, *, dim: Any, reduce_all: bool) -> Value:
    """Not derived, since that gives NaN for a matrix of zeros."""
    out, grad, _ = _with_axes_kept(x, out, grad, dim, reduce_all)
    return x * where(0, grad / out, equal(out, 0))


@oarlock.operator
def reduce_sum(op: OpMaker) -> None:
    """The sum along some axes."""
    _declare_reduction(op, converts=True)


@reduce_sum.signature
def _(x: Value, *, dim: Any, keep_dim: bool, reduce_all: bool, out_dtype: int) -> Value:
    if out_dtype != -1:
        x = as_dtype(x, dtype_from_code(out_dtype))
    elif x.dtype in ("bool", "int32"):
        x = as_dtype(x, "int64")
    function = _any if x.dtype == "bool" else reductions.reduce_sum
    return _reduced(x, function, oarlock.int_array(dim), keep_dim, reduce_all)


reduce_sum.derive_gradient()


@oarlock.operator
def mean(op: OpMaker) -> None:
    """The mean of all elements."""
    op.input("X", "A tensor.")
    op.output("Out", "A tensor of rank 0.")


@mean.signature
def _(x: Value) -> Value:
    return _reduced(x, reductions.reduce_mean, (), keep=False, everything=True)


mean.derive_gradient()


@oarlock.operator
def logsumexp(op: OpMaker) -> None:
    """log(sum(exp(x))) along some axes, without overflow."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "The result.")
    op.attr("axis", list[int], "The axes to reduce; if empty, all.").default((0,))
    op.attr("keepdim", bool, "Keep those axes, with size 1.").default(False)
    op.attr("reduce_all", bool, "Reduce all axes, whatever `axis` says.").default(False)


def _logsumexp(x: Value, *, axes: Shape) -> Value:
    largest = reductions.reduce_max(x, axes=axes)
    return log(reductions.reduce_sum(exp(x - largest), axes=axes)) + largest


@logsumexp.signature
def _(x: Value, *, axis: Shape, keepdim: bool, reduce_all: bool) -> Value:
    require_floats(x)
    return _reduced(x, _or_if_empty(_logsumexp, -math.inf), axis, keepdim, reduce_all)


@logsumexp.gradient
def _(x: Value, out: Value, grad: Value, *, axis: Shape, reduce_all: bool) -> Value:
    out, grad, _ = _with_axes_kept(x, out, grad, axis, reduce_all)
    return grad * exp(x - out)


def _running(x: Value, axis: int, mode: str, exclusive: bool, reverse: bool) -> Value:
    shape, x = x.shape, at_least_vector(x)
    axis = axis_of(axis, x.ndim)
    x = movement.reversed_along(x, axis) if reverse else x
    if exclusive:
        x = movement.narrowed(scans.scan_from_neutral(x, axis, mode), axis, 0, x.shape[axis])
    else:
        x = scans.scan(x, axis=axis, mode=mode)
    return movement.reshaped(movement.reversed_along(x, axis) if reverse else x, shape)


@oarlock.operator
def cumsum(op: OpMaker) -> None:
    """The running sum along an axis."""
    op.input("X", "A tensor.")
    op.output("Out", "A tensor like X.")
    op.attr("axis", int, "The axis to sum along.").default(-1).support_tensor()
    op.attr("flatten", bool, "Make X a vector first.").default(False)
    op.attr("exclusive", bool, "Leave each element out of its own sum.").default(False)
    op.attr("reverse", bool, "Start from the end.").default(False)
    op.example(X=(2, 5))
    op.example(X=(4, 3), axis=0, exclusive=True, reverse=True)


@cumsum.signature
def _(x: Value, *, axis: int | Value, flatten: bool, exclusive: bool, reverse: bool) -> Value:
    exclusive = exclusive and x.ndim > 0  # Paddle copies a tensor of rank 0
    x = movement.reshaped(x, (x.size,)) if flatten else x
    return _running(x, one_integer(None, axis, "axis"), "add", exclusive, reverse)


cumsum.derive_gradient()


@oarlock.operator
def cumprod(op: OpMaker) -> None:
    """The running product along an axis."""
    op.input("X", "A tensor.")
    op.output("Out", "A tensor like X.")
    op.attr("dim", int, "The axis to multiply along.")
    op.attr("exclusive", bool, "Leave each element out of its own product.").default(False)
    op.attr("reverse", bool, "Start from the end.").default(False)
    op.example(X=(2, 3), dim=1)
    op.example(X=(3, 2), dim=0, exclusive=True, reverse=True)


@cumprod.signature
def _(x: Value, *, dim: int, exclusive: bool, reverse: bool) -> Value:
    return _running(x, dim, "multiply", exclusive and x.ndim > 0, reverse)


cumprod.derive_gradient()
