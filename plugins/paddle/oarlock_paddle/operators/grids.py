"""The symmetric grid of integers that quantization rounds to.

A *scale* is the value that the grid's top stands for. The arithmetic keeps Paddle's order, since the last bit of a
product can decide which way it rounds.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

import oarlock
from oarlock import OarlockError, OpMaker, Value, require
from oarlock_ops.kernels import activations, functions, movement, reductions
from oarlock_ops.kernels.elementwise import less, maximum, minimum, where
from oarlock_ops.kernels.quantization import Grid, to_steps
from oarlock_ops.shapes import axis_of, require_floats


def declare_grid(op: OpMaker, round_type: int) -> None:
    op.attr("bit_length", int, "The width of the integers.").default(8).at_least(1).at_most(16)
    op.attr("round_type", int, "0: round halves to even, then clip. 1: clip, then round them away from 0.").default(
        round_type
    ).one_of(0, 1)


def declare_moving_average(op: OpMaker, is_test: bool) -> None:
    op.input("InAccum", "In training, the decayed sum of the largest magnitudes.").dispensable()
    op.input("InState", "In training, their decayed count.").dispensable()
    op.attr("moving_rate", float, "The share of the sum and the count that an update keeps.").default(0.9)
    op.attr("is_test", bool, "Use the stored scale, and update nothing.").default(is_test)


def trains(attrs: Mapping[str, Any]) -> bool:
    return not attrs["is_test"]


def example_scale(dtype: str) -> oarlock.Array:
    return np.array([2], dtype)


def grid_top(bit_length: int) -> int:
    return (1 << bit_length - 1) - 1


def placed(scale: Value, x: Value, axis: int) -> Value:
    """Return the scales so that they broadcast to `x`: one in all if the axis is -1, else one for each channel."""
    if axis == -1:
        require(scale.size == 1, f"expected one scale, found {scale}")
        return movement.reshaped(scale, (1,) * x.ndim)
    count = x.shape[axis_of(axis, x.ndim, "quant_axis")]
    require(scale.size == count, f"expected a scale for each position along axis {axis} of {x}, found {scale}")
    return movement.along(movement.reshaped(scale, (count,)), axis, x.ndim)


def largest_magnitudes(x: Value, axis: int) -> Value:
    """Return a vector of the scales that just cover `x`."""
    count = 1 if axis == -1 else x.shape[axis_of(axis, x.ndim, "quant_axis")]
    others = tuple(other for other in range(x.ndim) if other != axis)
    magnitudes = functions.abs_(x)
    return movement.reshaped(reductions.reduce_max(magnitudes, axes=others) if others else magnitudes, (count,))


def moving_average(x: Value, accum: Value | None, state: Value | None, rate: float) -> tuple[Value, Value, Value]:
    """Return the new scale, count and sum."""
    if accum is None or state is None:
        raise OarlockError("InAccum and InState are needed unless is_test")
    require_floats(x)
    state = movement.reshaped(state, (1,)) * rate + 1
    accum = movement.reshaped(accum, (1,)) * rate + largest_magnitudes(x, -1)
    return accum / state, state, accum


def quantized(x: Value, scale: Value, top: int, round_type: int) -> Value:
    require_floats(x)
    require_floats(scale, "the scale")
    factor = 1 / where(scale, scale + 1e-6, less(1e-30, scale)) * top
    if (
        x.dtype == scale.dtype == "float32"
        and scale.constant is not None
        and (scale.constant > 1e-20).all()
        and top < 2**16
    ):
        return to_steps(x * factor, grid=Grid(x.dtype, 0, -top - (round_type == 0), top, away=round_type == 1))
    if round_type == 0:
        return activations.clip(functions.round_half_even(x * factor), low=-top - 1, high=top)
    return functions.round_half_away(minimum(maximum(x, -scale), scale) * factor)
