"""Runs in integers the products of quantized models: those of bytes that were scaled up, and of weights on a grid."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, Call, Rewriter, Value
from oarlock_ops.kernels import convolution
from oarlock_ops.kernels.elementwise import add
from oarlock_ops.kernels.quantization import BYTES, MAX_TERMS, OF_BYTES, Sum, from_steps, to_steps
from oarlock_ops.passes.fusion import chains_from
from oarlock_ops.passes.patterns import same_shape, scaling

Scaled = tuple[list[Call], float]


def _steps_of(graph: Rewriter, x: Value) -> Scaled | None:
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


def _join_sum(graph: Rewriter, own: Scaled, other: Scaled, ending: list[Call], factor: float) -> bool:
    """Have the product that gives one operand of a quantized addition do the rest."""
    (first, *_), (second, *_), last = own[0], other[0], ending[-1]
    product = graph.producer(first.operands[0])
    if (
        not product
        or product.spec not in OF_BYTES.values()
        or not product.args["grid"]
        or product.inputs[5] is not None
    ):
        return False
    chain, residual = [product, *own[0]], second.operands[0]
    if not (all(graph.only_reader(call.outputs[0]) for call in chain) and same_shape(residual, product.outputs[0])):
        return False
    scales = own[1] * factor, other[1] * factor
    then = Sum(*scales, -first.args["zero"] * scales[0] - second.args["zero"] * scales[1], last.args["grid"])
    chain += itertools.takewhile(lambda call: graph.only_reader(call.outputs[0]), reversed(other[0]))
    inputs, args = (*product.inputs[:5], residual), {**product.args, "then": then}
    return graph.replace([*chain, *ending], product.spec, *inputs, **args)


def _join_sums(graph: Rewriter) -> None:
    for last in [call for call in graph if call.spec is to_steps and call.outputs[0].dtype in BYTES]:
        scaler = graph.producer(last.operands[0])
        if not (scaler and (scaled := scaling(scaler)) and (total := graph.producer(scaled[0])) and total.spec is add):
            continue
        if not all(graph.only_reader(call.outputs[0]) for call in (total, scaler)):
            continue
        parts = [found for x in total.operands if (found := _steps_of(graph, x)) and found[0][0].spec is from_steps]
        # With larger factors, float32 could not take the zero points out afterwards.
        if len(parts) == 2 and all(abs(scale * scaled[1]) < 100 for _, scale in parts):
            for own, other in itertools.permutations(parts):
                if _join_sum(graph, own, other, [total, scaler, last], scaled[1]):
                    break


join_sums = oarlock.Pass("join_sums", _join_sums, order=-4)
multiply_integers = oarlock.Pass("multiply_integers", _rewrite, order=-5)
