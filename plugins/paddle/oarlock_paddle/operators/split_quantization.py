"""Quantization in two steps: a layer computes with a grid's integers, as floats, and its result is scaled back."""

from __future__ import annotations

import math

import oarlock
from oarlock import OarlockError, OpMaker, Value, require
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.shapes import Shape, axis_of, require_floats
from oarlock_paddle.operators.common import without_gradient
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
from oarlock_paddle.operators.quantization import straight_through


def _declare_quantizer(op: OpMaker) -> None:
    op.input("X", "A floating-point tensor.")
    op.output("Out", "The integers that stand for X, in its dtype.")
    declare_grid(op, round_type=1)


def _integers(x: Value, scale: Value, axis: int, bit_length: int, round_type: int) -> Value:
    return quantized(x, placed(scale, x, axis), grid_top(bit_length), round_type)


@without_gradient
@oarlock.operator
def fake_quantize_abs_max(op: OpMaker) -> None:
    """The integers of x on a grid that reaches its largest magnitude."""
    _declare_quantizer(op)
    op.output("OutScale", "The largest magnitude.")
    for round_type in (0, 1):
        op.example(X=(2, 3), round_type=round_type)


@fake_quantize_abs_max.signature
def _(x: Value, *, bit_length: int, round_type: int) -> tuple[Value, Value]:
    scale = largest_magnitudes(x, -1)
    return _integers(x, scale, -1, bit_length, round_type), scale


@without_gradient
@oarlock.operator
def fake_channel_wise_quantize_abs_max(op: OpMaker) -> None:
    """The integers of each channel, on a grid that reaches its largest magnitude."""
    _declare_quantizer(op)
    op.input("InScale", "If `is_test`, the stored scales. In a file they are OutScale.").dispensable()
    op.output("OutScale", "The largest magnitude in each channel.").written_when(trains)
    op.attr("quant_axis", int, "The axis of channels.").default(0).one_of(0, 1)
    op.attr("is_test", bool, "Use the stored scales.").default(False)
    op.example(X=(2, 3))


@fake_channel_wise_quantize_abs_max.signature
def _(
    x: Value, scale: Value | None, *, quant_axis: int, is_test: bool, bit_length: int, round_type: int
) -> tuple[Value, ...]:
    if not is_test:
        scale = largest_magnitudes(x, quant_axis)
        return _integers(x, scale, quant_axis, bit_length, round_type), scale
    if scale is None:
        raise OarlockError("with is_test it needs the stored scales, as the input 'InScale'")
    return (_integers(x, scale, quant_axis, bit_length, round_type),)


@without_gradient
@oarlock.operator
def fake_quantize_range_abs_max(op: OpMaker) -> None:
    """The integers of x on a grid that reaches a stored scale."""
    _declare_quantizer(op)
    op.input("InScale", "The largest magnitude in the last steps of training.")
    op.input("Iter", "Unused: the step of training.").dispensable()
    op.output("OutScale", "Unused: the scale that training finds.").written_when(trains)
    op.output("OutScales", "Unused: the magnitudes that it remembers.").dispensable().written_when(trains)
    op.attr("window_size", int, "How many steps training remembers.").default(10000).extra()
    op.attr("is_test", bool, "Use the stored scale. Training is not supported.").default(False)
    op.example(X=(2, 3), InScale=example_scale, is_test=True)


@fake_quantize_range_abs_max.signature
def _(x: Value, scale: Value, step: Value | None, *, is_test: bool, bit_length: int, round_type: int) -> tuple[Value]:
    require(is_test, "is_test=False is not supported; train with moving_average_abs_max")
    return (_integers(x, scale, -1, bit_length, round_type),)


def _declare_averages(op: OpMaker) -> None:
    op.output("OutScale", "The updated average.").written_when(trains)
    op.output("OutState", "The updated count.").dispensable().written_when(trains)
    op.output("OutAccum", "The updated sum.").dispensable().written_when(trains)
    declare_moving_average(op, is_test=False)


@without_gradient
@oarlock.operator
def fake_quantize_moving_average_abs_max(op: OpMaker) -> None:
    """The integers of x on a grid that reaches the running average of its largest magnitude."""
    _declare_quantizer(op)
    op.input("InScale", "The stored average.")
    _declare_averages(op)
    op.example(X=(2, 3), InScale=example_scale, is_test=True)
    op.example(X=(2, 3), InScale=example_scale, InAccum=example_scale, InState=example_scale)


@fake_quantize_moving_average_abs_max.signature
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
    found = () if is_test else moving_average(x, accum, state, moving_rate)
    return _integers(x, found[0] if found else scale, -1, bit_length, round_type), *found


@oarlock.operator
def moving_average_abs_max_scale(op: OpMaker) -> None:
    """Passes x on, and in training keeps a running average of its largest magnitude."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "Its copy.").dispensable()
    _declare_averages(op)
    op.example(X=(2, 3), InAccum=example_scale, InState=example_scale)


@moving_average_abs_max_scale.signature
def _(x: Value, accum: Value | None, state: Value | None, *, moving_rate: float, is_test: bool) -> tuple[Value, ...]:
    return (x,) if is_test else (x, *moving_average(x, accum, state, moving_rate))


moving_average_abs_max_scale.grad_maker(straight_through)


def _dequantizer(name: str, doc: str) -> oarlock.Operator:
    @oarlock.operator(name=name, doc=doc)
    def defined(op: OpMaker) -> None:
        op.input("X", "A grid's integers, or sums of their products.")
        op.input("Scale", "One scale.")
        op.output("Out", "x * scale / max_range, in the scale's dtype.")
        op.attr("max_range", float, "The integer that stands for the scale.")
        op.example(X=(2, 3), Scale=example_scale, max_range=127.0)

    @defined.signature
    def _(x: Value, scale: Value, *, max_range: float) -> Value:
        require_floats(scale, "Scale")
        return as_dtype(x, scale.dtype) * placed(scale, x, -1) / max_range

    return without_gradient(defined)


fake_dequantize_max_abs = _dequantizer("fake_dequantize_max_abs", "The floats that x stands for.")
dequantize_abs_max = _dequantizer("dequantize_abs_max", "`fake_dequantize_max_abs`, as it is named for int8.")


@without_gradient
@oarlock.operator
def fake_channel_wise_dequantize_max_abs(op: OpMaker) -> None:
    """The floats that x stands for, with a scale for each channel."""
    op.input("X", "A weight's integers, or the result of a layer that computed with integers.")
    op.input("Scales", "The weight's scales and, for a layer's result, the one scale of its input.").duplicable()
    op.output("Out", "A tensor like X.")
    op.attr("quant_bits", list[int], "The width of the integers, for each of Scales.").default([8]).at_least(1).at_most(
        16
    )
    op.attr("quant_axis", int, "The axis of a weight's channels.").default(0).one_of(0, 1)
    op.attr("x_num_col_dims", int, "The axis of the channels in a layer's result.").default(1).greater_than(0)
    op.example(X=(2, 3), Scales=[(3,), (1,)], quant_bits=[8, 8])


@fake_channel_wise_dequantize_max_abs.signature
def _(x: Value, scales: list[Value], *, quant_bits: Shape, quant_axis: int, x_num_col_dims: int) -> Value:
    require_floats(x)
    require(len(scales) in (1, 2), f"Scales must be 1 or 2 tensors, found {len(scales)}")
    require(len(quant_bits) >= len(scales), f"quant_bits needs a number for each of Scales, found {list(quant_bits)}")
    axes = (quant_axis,) if len(scales) == 1 else (axis_of(x_num_col_dims, x.ndim, "x_num_col_dims"), -1)
    for scale, axis in zip(scales, axes, strict=True):
        x = x * placed(scale, x, axis)
    return x / math.prod(map(grid_top, quant_bits[: len(scales)]))
