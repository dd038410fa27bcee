"""Simulated quantization: floats take the values of a grid of integers, or are scaled back from them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

import oarlock
from oarlock import OpMaker, Value
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.shapes import require_floats
from oarlock_paddle.operators.grids import (
    declare_grid,
    declare_moving_average,
    example_scale,
    grid_top,
    largest_magnitudes,
    moving_average,
    placed,
    quantized,
    trains,
)


def _round_trip(x: Value, scale: Value, axis: int, bit_length: int, round_type: int) -> Value:
    scale, top = placed(scale, x, axis), grid_top(bit_length)
    return quantized(x, scale, top, round_type) * scale / top


@oarlock.operator
def stright_throuth_estimator_grad(op: OpMaker) -> None:
    """The gradient of the `fake_` ops, as if they did not round. The spelling is Paddle's."""
    op.input("Out@GRAD", "The gradient of the rounded tensor.")
    op.output("X@GRAD", "Its copy.")


@stright_throuth_estimator_grad.signature
def _(grad: Value) -> Value:
    return grad


def straight_through(context: oarlock.GradContext) -> list[oarlock.Op]:
    inputs, outputs = {"Out@GRAD": context.output_grad("Out")}, {"X@GRAD": context.input_grad("X")}
    return [oarlock.Op(stright_throuth_estimator_grad.type, inputs, outputs)]


@oarlock.operator
def fake_quantize_dequantize_abs_max(op: OpMaker) -> None:
    """x rounded to a grid that reaches its largest magnitude."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor like X.")
    op.output("OutScale", "The largest magnitude.")
    declare_grid(op, round_type=1)
    for round_type in (0, 1):
        op.example(X=(2, 3), round_type=round_type)


@fake_quantize_dequantize_abs_max.signature
def _(x: Value, *, bit_length: int, round_type: int) -> tuple[Value, Value]:
    scale = largest_magnitudes(x, -1)
    return _round_trip(x, scale, -1, bit_length, round_type), scale


fake_quantize_dequantize_abs_max.grad_maker(straight_through)


@oarlock.operator
def fake_channel_wise_quantize_dequantize_abs_max(op: OpMaker) -> None:
    """Each channel rounded to a grid that reaches its largest magnitude."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor like X.")
    op.output("OutScale", "The largest magnitude in each channel.")
    op.attr("quant_axis", int, "The axis of channels.").default(0).one_of(0, 1)
    declare_grid(op, round_type=1)
    for round_type in (0, 1):
        op.example(X=(2, 3), round_type=round_type)


@fake_channel_wise_quantize_dequantize_abs_max.signature
def _(x: Value, *, quant_axis: int, bit_length: int, round_type: int) -> tuple[Value, Value]:
    scale = largest_magnitudes(x, quant_axis)
    return _round_trip(x, scale, quant_axis, bit_length, round_type), scale


fake_channel_wise_quantize_dequantize_abs_max.grad_maker(straight_through)


@oarlock.operator
def fake_quantize_dequantize_moving_average_abs_max(op: OpMaker) -> None:
    """x rounded to a grid that reaches the running average of its largest magnitude."""
    op.input("X", "A floating-point tensor.")
    op.input("InScale", "The stored average.")
    op.output("Out", "A tensor like X.")
    op.output("OutScale", "The updated average.").written_when(trains)
    op.output("OutState", "The updated count.").dispensable().written_when(trains)
    op.output("OutAccum", "The updated sum.").dispensable().written_when(trains)
    declare_moving_average(op, is_test=False)
    declare_grid(op, round_type=1)
    op.example(X=(2, 3), InScale=example_scale, is_test=True)
    op.example(X=(2, 3), InScale=example_scale, InAccum=example_scale, InState=example_scale, round_type=0)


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
    scale, state, accum = moving_average(x, accum, state, moving_rate)
    return _round_trip(x, scale, -1, bit_length, round_type), scale, state, accum


fake_quantize_dequantize_moving_average_abs_max.grad_maker(straight_through)


def _declare_linear(op: OpMaker, updates: bool) -> None:
    def observes(attrs: Mapping[str, Any]) -> bool:
        return updates and trains(attrs)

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
    declare_grid(op, round_type=0)
    declare_moving_average(op, is_test=True)
    op.attr("only_observer", bool, "Pass X through unchanged.").default(False)
    op.attr("qmin", int, "Ignored, as in Paddle: the bottom of the grid follows from its top.").default(-128).extra()
    op.attr("qmax", int, "Unless 0, the top of the grid, which overrides `bit_length`.").default(0).satisfies(
        lambda top: top >= 0 and top not in (448, 57344), "at least 0, and not the top of an 8-bit float"
    )


@oarlock.operator
def quantize_linear(op: OpMaker) -> None:
    """The integers that stand for x, as floats."""
    _declare_linear(op, updates=True)
    op.example(X=(2, 3), Scale=example_scale, ZeroPoint=(1,), quant_axis=-1)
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
        found = moving_average(x, accum, state, moving_rate) if per_tensor else (largest_magnitudes(x, quant_axis),)
        scale = found[0]
    if only_observer:
        return x, *found
    return quantized(x, placed(scale, x, quant_axis), qmax or grid_top(bit_length), round_type), *found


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
    return as_dtype(x, scale.dtype) * placed(scale, x, quant_axis) / (qmax or grid_top(bit_length))


dequantize_linear.derive_gradient(wrt="X")
