"""Attention, without storing the scores. A work item is as many queries of one head as a register tile is wide."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from oarlock import BoundCall, Call, Kernel, likely
from oarlock_cpu.host import LANES, SCRATCH, TILES
from oarlock_cpu.kernels.epilogue import FLOAT32
from oarlock_cpu.tasks import Floats, Ints, Task
from oarlock_ops.shapes import Shape, ceil_div, permuted
from oarlock_ops.toolkit.strides import strides_of

VECTORS, ROWS = next(iter(TILES.items()))
QUERIES = VECTORS * LANES
#: The keys that are taken at a time, so that their scores stay in the first-level cache.
KEYS = 40 * ROWS


class Matrices(NamedTuple):
    """One matrix for each head, with the strides of its rows and columns."""

    start: Floats
    down: int
    across: int


class AttentionArgs(NamedTuple):
    q: Matrices
    k: Matrices
    v: Matrices
    mask: Matrices
    out: Matrices
    #: For each head, where each of those five starts.
    starts: Ints
    queries: int
    keys: int
    #: The length of a query and a key, and of a value.
    depth: int
    width: int
    scale: float


def _declines(call: Call) -> str | None:
    """It may go by sizes, since the calls that it would replace run on this device too."""
    lengths = [call.operands[index].shape[call.args["orders"][index][-1]] for index in (0, 2)]
    fits = likely(sum(lengths) + KEYS + ROWS <= SCRATCH // 4 // QUERIES)
    return None if fits else "its heads are too large"


def _bind(call: BoundCall) -> list[Task]:
    tensors: Any = (*call.inputs, *call.outputs)
    *orders, last = call.args["orders"]
    axes = tuple(range(len(last)))
    orders += [axes, tuple(map(last.index, axes))]
    shapes: list[Shape] = [(1,) * len(axes) if x is None else x.shape for x in tensors]
    strides = [permuted(strides_of(shape), order) for shape, order in zip(shapes, orders, strict=True)]
    (*_, depth), _, (*_, keys, width), _, (*heads, queries, _) = map(permuted, shapes, orders)
    starts = np.indices(heads).reshape(len(heads), math.prod(heads)).T @ np.array(strides, np.int64)[:, :-2].T
    matrices = [Matrices(x, *each[-2:]) for x, each in zip(tensors, strides, strict=True)]
    sizes = queries, keys, depth, width
    args = AttentionArgs._make([*matrices, np.ascontiguousarray(starts, np.int64), *sizes, call.args["scale"]])
    cycles = keys * VECTORS * ((depth + width) / 2 + 10) + (depth + width) * QUERIES * 1.5
    return [Task(("attention", "build"), args, len(starts) * ceil_div(queries, QUERIES), cycles)]


KERNELS = [Kernel("attention", _bind, FLOAT32, declines=_declines)]
