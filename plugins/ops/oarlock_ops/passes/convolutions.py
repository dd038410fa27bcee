"""Spares a convolution the passes over memory around it: zero padding, concatenation, enlargement and reshapes."""

from __future__ import annotations

import functools
import itertools
import operator
from typing import Any

import numpy as np

import oarlock
from oarlock import Call, Rewriter, Value, is_static, likely
from oarlock.extend import estimate
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.convolution import conv2d
from oarlock_ops.kernels.elementwise import Elementwise, add
from oarlock_ops.kernels.fused import Epilogue, fused_conv2d, joined_conv2d
from oarlock_ops.kernels.resampling import resize

# A narrower part takes longer to start on than to copy.
_MIN_CHANNELS = 16


def _take_in_padding(graph: Rewriter) -> None:
    for call in graph:
        padding = graph.producer(call.operands[0]) if call.spec is conv2d else None
        if padding is None or padding.spec is not movement.pad or not is_static(tuple(padding.args.values())):
            continue
        before, after, (_, weight) = padding.args["before"], padding.args["after"], call.operands
        modest = is_static(weight.shape) and max(*before, *after) <= max(weight.shape[2:]) * max(call.args["dilations"])
        if modest and padding.args["value"] == 0 and not any((*before[:2], *after[:2])):
            total = tuple(map(sum, zip(before[2:], call.args["before"], strict=True)))
            chain = [padding, call] if graph.only_reader(padding.outputs[0]) else [call]
            graph.replace(chain, conv2d, padding.operands[0], weight, **{**call.args, "before": total})


def _squeezed_axis(call: Call | None) -> int | None:
    """Return the axis of size 1 that a call drops, if it does just that."""
    if call and call.spec is movement.reshape:
        old, new = ([n if is_static(n) else id(n) for n in x.shape] for x in (call.operands[0], call.outputs[0]))
        return next((axis for axis, size in enumerate(old) if size == 1 and old[:axis] + old[axis + 1 :] == new), None)
    return None


def _before_squeeze(squeeze: Call, call: Call, axis: int) -> Value:
    operands = (
        squeeze.operands[0]
        if x is squeeze.outputs[0]
        else movement.reshape(x, shape=(*x.shape[:axis], 1, *x.shape[axis:]))
        for x in call.operands
    )
    return movement.reshape(call.spec(*operands, **call.args), shape=call.outputs[0].shape)


def _delay_squeezes(graph: Rewriter) -> None:
    """A 1-d convolution is a 2-d one and a reshape. What follows can be its epilogue only if it goes before that."""
    for head in [call for call in graph if call.spec is conv2d and graph.has_kernel(call, fused_conv2d)]:
        while (squeeze := graph.only_reader(head.outputs[0])) and (axis := _squeezed_axis(squeeze)) is not None:
            call = graph.only_reader(squeeze.outputs[0])
            if not call or not isinstance(call.spec, Elementwise):
                break
            if not graph.expand([squeeze, call], functools.partial(_before_squeeze, squeeze, call, axis)):
                break
            (head,) = graph.readers(head.outputs[0])


def _pointwise(parts: list[Value], weights: list[Any], bias: Any, residual: Any, epilogue: Epilogue) -> Value:
    weight = oarlock.constant(np.concatenate(weights, 1))
    return joined_conv2d(weight, bias, residual, *parts, epilogue=epilogue)


def _enlargement(graph: Rewriter, x: Value) -> Call | None:
    source = graph.producer(x)
    is_resized = source and source.spec is resize and graph.only_reader(x)
    return source if source and is_resized and likely(x.size >= 4 * source.operands[0].size) else None


def _apart(graph: Rewriter, call: Call, join: Call) -> Value:
    """A part that was enlarged is convolved first, while it is small, unless that gives many more channels."""
    weight: Any = call.operands[1].constant
    bias, residual = call.inputs[2:] or (None, None)
    ends = [*itertools.accumulate(int(estimate(x.shape[1])) for x in join.operands)]
    plain: list[Any] = []
    added = [] if residual is None else [residual]
    for x, factors in zip(join.operands, np.split(weight, ends[:-1], 1), strict=True):
        must_stay = len(factors) > 2 * factors.shape[1] or (x is join.operands[-1] and not plain)
        if not must_stay and (source := _enlargement(graph, x)):
            added.append(resize(_pointwise(source.operands, [factors], None, None, Epilogue()), **source.args))
        else:
            plain.append((x, factors))
    total, epilogue = functools.reduce(add, added) if added else None, call.args.get("epilogue") or Epilogue()
    return _pointwise([x for x, _ in plain], [factors for _, factors in plain], bias, total, epilogue)


def _read_parts(graph: Rewriter) -> None:
    for call in graph:
        join = graph.producer(call.operands[0]) if call.spec in (conv2d, fused_conv2d) else None
        if join is None or join.spec is not movement.concat or join.args["axis"] != 1:
            continue
        (x, weight, *_), args = call.operands, call.args
        if weight.constant is None or (weight.shape[2:], args["strides"], args["groups"]) != ((1, 1), (1, 1), 1):
            continue
        widths = [estimate(part.shape[1]) for part in join.operands]
        if min(widths) < _MIN_CHANNELS or not all(graph.has_kernel(each, joined_conv2d) for each in (call, join)):
            continue
        conditions = [part.shape[1] == width for part, width in zip(join.operands, widths, strict=True)]
        conditions += [before == 0 for before in args["before"]]
        conditions.append(call.outputs[0].size * x.shape[1] == x.size * len(weight.constant))
        if sum(widths) == weight.shape[1] and likely(functools.reduce(operator.and_, conditions)):
            graph.expand([join, call] if graph.only_reader(x) else [call], functools.partial(_apart, graph, call, join))


take_in_padding = oarlock.Pass("take_in_padding", _take_in_padding, order=-15)
delay_squeezes = oarlock.Pass("delay_squeezes", _delay_squeezes, order=-15)
# After the epilogues are found, since the sum of the enlarged parts would end one.
read_parts = oarlock.Pass("read_parts", _read_parts, order=5)
