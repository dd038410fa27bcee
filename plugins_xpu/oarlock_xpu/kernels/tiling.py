"""Cutting tensors into tiles."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

from oarlock import BoundCall, Tensor
from oarlock_ops.shapes import Shape
from oarlock_xpu.hardware.regions import Box, Region


def operands(call: BoundCall) -> list[Tensor]:
    """Return the inputs, then the outputs, of a call that lacks none."""
    found: Any = [*call.inputs, *call.outputs]
    return list(found)


def parts(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def tile_shape(shape: Shape, limit: int) -> Shape:
    """Return a shape of at most `limit` elements that takes as much of the inner axes as it can."""
    extents: list[int] = []
    for size in reversed(shape):
        extents.insert(0, max(1, min(size, limit // math.prod(extents))))
    return tuple(extents)


def grid(shape: Shape, tile: Shape) -> Iterator[Box]:
    return itertools.product(*map(parts, shape, tile))


def boxes(shape: Shape, limit: int) -> Iterator[Box]:
    """Cover a shape, in row-major order, with boxes of at most `limit` elements."""
    return grid(shape, tile_shape(shape, limit))


def extent(box: Box) -> Shape:
    return tuple(part.stop - part.start for part in box)


def around(tensor: Tensor, axis: int) -> Region:
    """Return a tensor as [all before an axis, the axis, all after it]."""
    shape = tensor.shape
    return Region.of(tensor, (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])))
