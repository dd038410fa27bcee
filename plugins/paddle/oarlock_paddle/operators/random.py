"""Ops that draw random numbers. The distributions are Paddle's, but the sequences are not."""

from __future__ import annotations

import math
from typing import Any

import oarlock
from oarlock import FLOATS, AttrType, OpMaker, Value, require
from oarlock_ops.kernels import movement, random
from oarlock_ops.kernels.elementwise import as_dtype, sqrt
from oarlock_ops.kernels.functions import cos, log
from oarlock_ops.kernels.indexing import put_along
from oarlock_ops.shapes import Shape, axis_of, replaced
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import without_gradient
from oarlock_paddle.operators.elements import as_element, declare_dtype


def _declare_draw(op: OpMaker) -> None:
    op.output("Out", "The numbers.").sets_dtype()
    op.attr("seed", int, "Unless 0, every run gives the same numbers.").default(0)
    declare_dtype(op).default(dtype_code("float32"))


def _declare_shape(op: OpMaker) -> None:
    op.input("ShapeTensor", "The shape; overrides all.").dispensable()
    op.input("ShapeTensorList", "The shape, one tensor per axis; overrides `shape`.").duplicable().dispensable()
    op.attr("shape", AttrType.LONGS, "The shape.").default(())
    op.example(shape=[2, 3], seed=7, dtype=dtype_code)


def _declare_uniform(op: OpMaker) -> None:
    _declare_draw(op)
    op.attr("min", float, "The lower bound.").default(-1.0).support_tensor()
    op.attr("max", float, "The upper bound.").default(1.0).support_tensor()
    op.attr("diag_num", int, "How many elements to set to `diag_val`.").default(0).at_least(0)
    op.attr("diag_step", int, "How many elements lie between two of those.").default(0).at_least(0)
    op.attr("diag_val", float, "Their value.").default(1.0)


def _fractions(shape: Shape, seed: int, dtype: str) -> Value:
    """Return numbers in [0, 1), in a dtype that is wide enough to work out numbers of `dtype`."""
    require(dtype in FLOATS, f"dtype must be a floating-point one, found {dtype}")
    for size in shape:
        require(size >= 0, f"the shape must not be negative, found {list(shape)}")
    drawn = random.uniform(oarlock.constant(seed, "int32") if seed else None, shape=shape)
    return as_dtype(drawn, "float64" if dtype == "float64" else "float32")


def _uniform(
    shape: Shape, *, seed: int, dtype: int, diag_num: int, diag_step: int, diag_val: float, **bounds: Any
) -> Value:
    drawn = _fractions(shape, seed, dtype_from_code(dtype))
    low, high = (as_element(bounds[name], drawn.dtype) for name in ("min", "max"))
    drawn = drawn * (high - low) + low
    if diag_num:
        fits = (diag_num - 1) * (diag_step + 1) < drawn.size
        require(fits, f"diag_num {diag_num} and diag_step {diag_step} reach past the end of {drawn}")
        places = movement.position_table(diag_num, "int64") * (diag_step + 1)
        values = movement.full((diag_num,), diag_val, drawn.dtype)
        drawn = put_along(movement.reshaped(drawn, (drawn.size,)), places, values, axis=0, mode="assign")
    return as_dtype(movement.reshaped(drawn, shape), dtype_from_code(dtype))


@without_gradient
@oarlock.operator
def uniform_random(op: OpMaker) -> None:
    """Random numbers, spread evenly between two bounds."""
    _declare_uniform(op)
    _declare_shape(op)


@uniform_random.signature
def _(shape_tensor: Value | None, shape_list: list[Value], *, shape: Shape, **attrs: Any) -> Value:
    return _uniform(oarlock.int_array(shape_tensor, shape_list, shape), **attrs)


@without_gradient
@oarlock.operator
def uniform_random_batch_size_like(op: OpMaker) -> None:
    """Like `uniform_random`, with one size taken from a tensor."""
    op.input("Input", "The tensor that has the size.")
    _declare_uniform(op)
    op.attr("shape", list[int], "The shape, but for that size.")
    op.attr("input_dim_idx", int, "The axis of Input that has the size.").default(0).at_least(0)
    op.attr("output_dim_idx", int, "The axis of the output that gets it.").default(0).at_least(0)
    op.example(Input=(2, 3), shape=[-1, 4], seed=7, dtype=dtype_code)


@uniform_random_batch_size_like.signature
def _(x: Value, *, shape: Shape, input_dim_idx: int, output_dim_idx: int, **attrs: Any) -> Value:
    size = x.shape[axis_of(input_dim_idx, x.ndim, "input_dim_idx")]
    return _uniform(replaced(shape, axis_of(output_dim_idx, len(shape), "output_dim_idx"), size), **attrs)


@without_gradient
@oarlock.operator
def gaussian_random(op: OpMaker) -> None:
    """Random numbers from a normal distribution."""
    _declare_draw(op)
    _declare_shape(op)
    op.attr("mean", float, "Its mean.").default(0.0)
    op.attr("std", float, "Its standard deviation.").default(1.0)


@gaussian_random.signature
def _(
    shape_tensor: Value | None, shape_list: list[Value], *, shape: Shape, seed: int, dtype: int, mean: float, std: float
) -> Value:
    shape, name = oarlock.int_array(shape_tensor, shape_list, shape), dtype_from_code(dtype)
    radial, angular = movement.pieces(_fractions((2, *shape), seed, name), 0, (1, 1))
    normal = sqrt(log(1 - radial) * -2) * cos(angular * math.tau)  # the Box-Muller transform
    return as_dtype(movement.reshaped(normal * std + mean, shape), name)
