"""Strided walks over tensors, and the movement kernels as such walks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from operator import mul
from typing import Any, NamedTuple

from oarlock import BoundCall, Tensor
from oarlock_ops.shapes import Shape, permuted, replaced

#: The specs that `copies` understands.
MOVEMENTS = "transpose", "broadcast_to", "slice", "concat", "pad", "pack_panels"


@lru_cache(256)
def strides_of(shape: Shape) -> Shape:
    """Return the strides of a dense tensor, with 0 where it broadcasts."""
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step if size != 1 else 0)
        step *= size
    return tuple(strides[::-1])


def merged(shape: Shape, *strides: Sequence[int]) -> list[Shape]:
    """Return as few dimensions as make the same walk, innermost first. Each is a size, then each operand's stride."""
    found: list[Shape] = []
    for dimension in reversed(list(zip(shape, *strides, strict=True))):
        if dimension[0] == 1:
            continue
        if found and dimension[1:] == tuple([stride * found[-1][0] for stride in found[-1][1:]]):
            found[-1] = (found[-1][0] * dimension[0], *found[-1][1:])
        else:
            found.append(dimension)
    return found


class Copy(NamedTuple):
    """Part of a call's output, of this shape, from a tensor or, if that is None, filled with `value`."""

    shape: Shape
    source: Tensor | None
    strides: Shape
    source_start: int = 0
    out_start: int = 0
    value: Any = 0


def _offset(indices: Sequence[int], strides: Shape) -> int:
    return sum(map(mul, indices, strides))


def _panel_copies(x: Tensor, shape: Shape, axis: int) -> list[Copy]:
    (whole, rest), width = divmod(x.shape[-1], shape[-1]), shape[-1]
    strides = strides_of(x.shape)[:-1]
    strides = (*strides[:axis], width, *strides[axis:], 1)
    last, start = replaced(shape, axis, int(rest > 0))[:-1], whole * math.prod(shape[axis + 1 :])
    return [
        Copy(replaced(shape, axis, whole), x, strides),
        Copy((*last, rest), x, strides, whole * width, start),
        Copy((*last, width - rest), None, (0,) * len(shape), 0, start + rest),
    ]


def copies(call: BoundCall) -> list[Copy]:
    """Return the copies that, in this order, make the output of one of the `MOVEMENTS`."""
    inputs: Any = call.inputs
    name, args, shape, x = call.spec.name, call.args, call.outputs[0].shape, inputs[0]
    strides = strides_of(x.shape)
    if name == "transpose":
        found = [Copy(shape, x, permuted(strides, args["order"]))]
    elif name == "broadcast_to":
        found = [Copy(shape, x, strides)]
    elif name == "slice":
        steps = zip(strides, args["steps"], shape, strict=True)
        stepped = tuple(stride * step if size > 1 else 0 for stride, step, size in steps)
        found = [Copy(shape, x, stepped, _offset(args["starts"], strides))]
    elif name == "pad":
        found = [] if shape == x.shape else [Copy(shape, None, (0,) * len(shape), value=args["value"])]
        found.append(Copy(x.shape, x, strides, 0, _offset(args["before"], strides_of(shape))))
    elif name == "pack_panels":
        found = _panel_copies(x, shape, len(shape) - 2 - args["depth_axes"])
    else:
        found, position, step = [], 0, math.prod(shape[args["axis"] + 1 :])
        for part in inputs:
            found.append(Copy(part.shape, part, strides_of(part.shape), 0, position * step))
            position += part.shape[args["axis"]]
    return [copy for copy in found if 0 not in copy.shape]
