"""Runs in integers the products of quantized models: those of bytes that were scaled up, and of weights on a grid."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, Call, Rewriter, Value
from oarlock_ops.kernels import convolution
from oarlock_ops.kernels.elementwise import add, divide, multiply
from oarlock_ops.kernels.quantization import BYTES, MAX_TERMS, OF_BYTES, from_steps, to_steps
from oarlock_ops.passes.fusion import chains_from
from oarlock_ops.passes.patterns import scaling


def _steps_of(graph: Rewriter, x: Value) -> tuple[list[Call], float] | None:
    """Return the calls that make a tensor from bytes, or from floats by way of steps that fit one; and its scale."""
    calls, scale = list[Call](), 1.0
    while (call := graph.producer(x)) and (scaled := scaling(call)):
        calls, x, scale = [call, *calls], scaled[0], scale * scaled[1]
    fits = call and call.spec is to_steps and -128 <= call.args["grid"].low <= call.args["grid"].high <= 127
    return ([call, *calls], scale) if call and (fits or call.spec is from_steps) else None


def _fit(rows: Array, steps: Array) -> Array:
    """Return whether each row is whole multiples of its step that fit int8, but for float32's rounding."""
    with np.errstate(all="ignore"):
        found = rows / steps[:, None]
        return ((np.abs(found - found.round()) <= 1e-6 * np.abs(found)) & (np.abs(found + 0.5) < 128)).all(1)


def _on_grid(weight: Array, axis: int) -> tuple[Array, Array] | None:
    """Return int8 weights and a step for each output channel, if the floats are such multiples."""
    rows = np.moveaxis(weight, axis, 0).reshape(weight.shape[axis], -1)
    sizes, steps = np.abs(rows), np.zeros(len(rows), np.float32)
    largest, smallest = sizes.max(1), sizes.min(1, where=sizes > 0, initial=1)
    # A quantizer takes the largest weight, of a channel or of all, to the end of its range. Else some weight is 1.
    ends = [x / top for x in (largest, np.full_like(largest, largest.max())) for top in (127, 128, 64, 63)]
    for guess in [*ends, smallest, np.ones_like(largest)]:
        left = np.flatnonzero(steps == 0)
        left = left[_fit(rows[left, :32], guess[left])]
        steps[left] = guess[left] * _fit(rows[left], guess[left])
    if not steps.all():
        return None
    whole = (rows / steps[:, None]).round()
    return np.moveaxis(whole.astype(np.int8).reshape(np.moveaxis(weight, axis, 0).shape), 0, axis), steps


def _product(head: Call, first: Call, weight: Array, *rest: Any, **args: Any) -> Value:
    x, zero = first.operands[0], first.args.get("zero", 0)
    if first.spec is to_steps:
        x = to_steps(x, grid=first.args["grid"]._replace(dtype="int8"))
    tensors = (oarlock.constant(each, "float32") if isinstance(each, np.ndarray) else each for each in rest)
    return OF_BYTES[head.spec](
        x, oarlock.constant(weight), oarlock.constant(zero, "int32"), *tensors, **head.args, **args
    )


def _rewrite(graph: Rewriter) -> None:
    for head in reversed(list(graph)):  # so that each knows by then whether its result is wanted as bytes
        if head.spec not in OF_BYTES or head.dtype != "float32" or not (source := _steps_of(graph, head.operands[0])):
            continue
        (before, scale), weight, axis = source, head.operands[1].constant, 0 if head.spec is convolution.conv2d else -1
        if weight is None or weight.ndim != (2 if axis else 4) or not 0 < weight.size <= MAX_TERMS * weight.shape[axis]:
            continue
        is_finite = np.isfinite([scale, weight.min(), weight.max()]).all()
        if not (is_finite and graph.has_kernel(head, OF_BYTES[head.spec]) and (found := _on_grid(weight, axis))):
            continue
        chain, first = chains_from(graph, head)[-1], before[0]
        calls, grid, last = list(chain.calls), None, graph.only_reader(chain.calls[-1].outputs[0])
        if last and last.spec is to_steps and last.outputs[0].dtype in BYTES:
            calls, grid = [*calls, last], last.args["grid"]
        while before and graph.only_reader(before[-1].outputs[0]):
            calls.insert(0, before.pop())
        factors = found[1].astype(np.float64) * scale * (1 if chain.factors is None else chain.factors)
        parts = found[0], factors, chain.bias, chain.residual
        graph.expand(calls, partial(_product, head, first, *parts, epilogue=chain.epilogue, grid=grid))


def _requantize_sums(graph: Rewriter) -> None:
    """Between bytes and bytes, a quantizer's division becomes a product, as it does after a convolution."""
    for last in [call for call in graph if call.spec is to_steps]:
        call = graph.producer(last.operands[0])
        if not (call and call.spec is divide and graph.only_reader(call.outputs[0]) and (scaled := scaling(call))):
            continue
        total = graph.producer(scaled[0])
        is_sum = total and total.spec is add and all(_steps_of(graph, x) for x in total.operands)
        if is_sum and 1e-20 < abs(scaled[1]) < 1e20:
            graph.expand([call], partial(multiply, *scaled))


requantize_sums = oarlock.Pass("requantize_sums", _requantize_sums, order=-4)
multiply_integers = oarlock.Pass("multiply_integers", _rewrite, order=-5)
