"""Simulated quantization: floats take the values of a symmetric grid of integers, or are scaled back from them.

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
from oarlock_ops.kernels.elementwise import as_dtype, less, maximum, minimum, where
from oarlock_ops.shapes import axis_of, require_floats


def _declare_grid(op: OpMaker, round_type: int) -> None:
    op.attr("bit_length", int, "The width of the integers.").default(8).at_least(1).at_most(16)
    op.attr("round_type", int, "0: round halves to even, then clip. 1: clip, then round them away from 0.").default(
        round_type
    ).one_of(0, 1)


def _declare_moving_average(op: OpMaker, is_test: bool) -> None:
    op.input("InAccum", "In training, the decayed sum of the largest magnitudes.").dispensable()
    op.input("InState", "In training, their decayed count.").dispensable()
    op.attr("moving_rate", float, "The share of the sum and the count that an update keeps.").default(0.9)
    op.attr("is_test", bool, "Use the stored scale, and update nothing.").default(is_test)


def _trains(attrs: Mapping[str, Any]) -> bool:
    return not attrs["is_test"]


def _positive(dtype: str) -> oarlock.Array:
    return np.array([2], dtype)


def _top(bit_length: int) -> int:
    return (1 << bit_length - 1) - 1


def _placed(scale: Value, x: Value, axis: int) -> Value:
    """Return the scales so that they broadcast to `x`: one in all if the axis is -1, else one for each channel."""
    if axis == -1:
        require(scale.size == 1, f"expected one scale, found {scale}")
        return movement.reshaped(scale, (1,) * x.ndim)
    count = x.shape[axis_of(axis, x.ndim, "quant_axis")]
    require(scale.size == count, f"expected a scale for each position along axis {axis} of {x}, found {scale}")
    return movement.along(movement.reshaped(scale, (count,)), axis, x.ndim)


def _largest_magnitudes(x: Value, axis: int) -> Value:
    """Return a vector of the scales that just cover `x`."""
    count = 1 if axis == -1 else x.shape[axis_of(axis, x.ndim, "quant_axis")]
    others = tuple(other for other in range(x.ndim) if other != axis)
    magnitudes = functions.abs_(x)
    return movement.reshaped(reductions.reduce_max(magnitudes, axes=others) if others else magnitudes, (count,))


def _moving_average(x: Value, accum: Value | None, state: Value | None, rate: float) -> tuple[Value, Value, Value]:
    """Return the new scale, count and sum."""
    if accum is None or state is None:
        raise OarlockError("InAccum and InState are needed unless is_test")
    require_floats(x)
    state = movement.reshaped(state, (1,)) * rate + 1
    accum = movement.reshaped(accum, (1,)) * rate + _largest_magnitudes(x, -1)
    return accum / state, state, accum


def _quantized(x: Value, scale: Value, top: int, round_type: int) -> Value:
    require_floats(x)
    require_floats(scale, "the scale")
    factor = 1 / where(scale, scale + 1e-6, less(1e-30, scale)) * top
    if round_type == 0:
        return activations.clip(functions.round_half_even(x * factor), low=-top - 1, high=top)
    return functions.round_half_away(minimum(maximum(x, -scale), scale) * factor)


def _round_trip(x: Value, scale: Value, axis: int, bit_length: int, round_type: int) -> Value:
    scale, top = _placed(scale, x, axis), _top(bit_length)
    return _quantized(x, scale, top, round_type) * scale / top


@oarlock.operator
def stright_throuth_estimator_grad(op: OpMaker) -> None:
    """The gradient of the `fake_` ops, as if they did not round. The spelling is Paddle's."""
    op.input("Out@GRAD", "The gradient of the rounded tensor.")
    op.output("X@GRAD", "Its copy.")


@stright_throuth_estimator_grad.signature
def _(grad: Value) -> Value:
    return grad


def _straight_through(context: oarlock.GradContext) -> list[oarlock.Op]:
    inputs, outputs = {"Out@GRAD": context.output_grad("Out")}, {"X@GRAD": context.input_grad("X")}
    return [oarlock.Op(stright_throuth_estimator_grad.type, inputs, outputs)]


@oarlock.operator
def fake_quantize_dequantize_abs_max(op: OpMaker) -> None:
    """x rounded to a grid that reaches its largest magnitude."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor like X.")
    op.output("OutScale", "The largest magnitude.")
    _declare_grid(op, round_type=1)
    for round_type in (0, 1):
        op.example(X=(2, 3), round_type=round_type)


@fake_quantize_dequantize_abs_max.signature
def _(x: Value, *, bit_length: int, round_type: int) -> tuple[Value, Value]:
    scale = _largest_magnitudes(x, -1)
    return _round_trip(x, scale, -1, bit_length, round_type), scale


fake_quantize_dequantize_abs_max.grad_maker(_straight_through)


@oarlock.operator
def fake_channel_wise_quantize_dequantize_abs_max(op: OpMaker) -> None:
    """Each channel rounded to a grid that reaches its largest magnitude."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor like X.")
    op.output("OutScale", "The largest magnitude in each channel.")
    op.attr("quant_axis", int, "The axis of channels.").default(0).one_of(0, 1)
    _declare_grid(op, round_type=1)
    for round_type in (0, 1):
        op.example(X=(2, 3), round_type=round_type)


@fake_channel_wise_quantize_dequantize_abs_max.signature
def _(x: Value, *, quant_axis: int, bit_length: int, round_type: int) -> tuple[Value, Value]:
    scale = _largest_magnitudes(x, quant_axis)
    return _round_trip(x, scale, quant_axis, bit_length, round_type), scale


fake_channel_wise_quantize_dequantize_abs_max.grad_maker(_straight_through)


@oarlock.operator
def fake_quantize_dequantize_moving_average_abs_max(op: OpMaker) -> None:
    """x rounded to a grid that reaches the running average of its largest magnitude."""
    op.input("X", "A floating-point tensor.")
    op.input("InScale", "The stored average.")
    op.output("Out", "A tensor like X.")
    op.output("OutScale", "The updated average.").written_when(_trains)
    op.output("OutState", "The updated count.").dispensable().written_when(_trains)
    op.output("OutAccum", "The updated sum.").dispensable().written_when(_trains)
    _declare_moving_average(op, is_test=False)
    _declare_grid(op, round_type=1)
    op.example(X=(2, 3), InScale=_positive, is_test=True)
    op.example(X=(2, 3), InScale=_positive, InAccum=_positive, InState=_positive, round_type=0)


@fake_quantize_dequantize_moving_average_abs_max.signature
def _(
    x: Value,
    scale: Value,
    accum: Value | None,
    state: Value | None,
    *,
    moving_rate: float,
    is_test: bool,
    bit_length: int,
    round_type: int,
) -> tuple[Value, ...]:
    if is_test:
        return (_round_trip(x, scale, -1, bit_length, round_type),)
    scale, state, accum = _moving_average(x, accum, state, moving_rate)
    return _round_trip(x, scale, -1, bit_length, round_type), scale, state, accum


fake_quantize_dequantize_moving_average_abs_max.grad_maker(_straight_through)


def _declare_linear(op: OpMaker, updates: bool) -> None:
    def observes(attrs: Mapping[str, Any]) -> bool:
        return updates and _trains(attrs)

    def averages(attrs: Mapping[str, Any]) -> bool:
        return observes(attrs) and attrs["quant_axis"] == -1

    op.input("X", "A tensor.")
    op.input("Scale", "One scale, or one for each channel.")
    op.input("ZeroPoint", "Ignored, as in Paddle.")
    op.output("Y", "A floating-point tensor of the same shape.")
    op.output("OutScale", "The scale that training found.").dispensable().written_when(observes)
    op.output("OutState", "The updated count.").dispensable().written_when(averages)
    op.output("OutAccum", "The updated sum.").dispensable().written_when(averages)
    op.attr("quant_axis", int, "The axis of channels, or -1 for a single scale.").default(0).one_of(-1, 0, 1)
    _declare_grid(op, round_type=0)
    _declare_moving_average(op, is_test=True)
    op.attr("only_observer", bool, "Pass X through unchanged.").default(False)
    op.attr("qmin", int, "Ignored, as in Paddle: the bottom of the grid follows from its top.").default(-128).extra()
    op.attr("qmax", int, "Unless 0, the top of the grid, which overrides `bit_length`.").default(0).satisfies(
        lambda top: top >= 0 and top not in (448, 57344), "at least 0, and not the top of an 8-bit float"
    )


@oarlock.operator
def quantize_linear(op: OpMaker) -> None:
    """The integers that stand for x, as floats."""
    _declare_linear(op, updates=True)
    op.example(X=(2, 3), Scale=_positive, ZeroPoint=(1,), quant_axis=-1)
    op.example(X=(2, 3), Scale=(2,), ZeroPoint=(2,), round_type=1, is_test=False)


@quantize_linear.signature
def _(
    x: Value,
    scale: Value,
    zero_point: Value,
    accum: Value | None,
    state: Value | None,
    *,
    quant_axis: int,
    bit_length: int,
    round_type: int,
    moving_rate: float,
    is_test: bool,
    only_observer: bool,
    qmax: int,
) -> tuple[Value, ...]:
    found: tuple[Value, ...] = ()
    if not is_test:
        per_tensor = quant_axis == -1
        found = _moving_average(x, accum, state, moving_rate) if per_tensor else (_largest_magnitudes(x, quant_axis),)
        scale = found[0]
    if only_observer:
        return x, *found
    return _quantized(x, _placed(scale, x, quant_axis), qmax or _top(bit_length), round_type), *found


quantize_linear.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def dequantize_linear(op: OpMaker) -> None:
    """The floats that the integers in x stand for."""
    _declare_linear(op, updates=False)
    op.example(X=(2, 3), Scale=np.array([1.5, 2], "float32"), ZeroPoint=(2,))


@dequantize_linear.signature
def _(
    x: Value,
    scale: Value,
    *unused: Value | None,
    quant_axis: int,
    bit_length: int,
    only_observer: bool,
    qmax: int,
    **of_quantizing: Any,
) -> Value:
    require_floats(scale, "Scale")
    if only_observer:
        return x
    return as_dtype(x, scale.dtype) * _placed(scale, x, quant_axis) / (qmax or _top(bit_length))


dequantize_linear.derive_gradient(wrt="X")
