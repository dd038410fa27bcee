"""Kernels that keep or repeat elements. The host reads how many there will be, and then allocates the outputs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from oarlock import Array, BoundCall, Kernel, Tensor
from oarlock_lang.cache import routine
from oarlock_lang.devices import DTYPES, renderer_of
from oarlock_lang.fuser.walks import Operand, copying
from oarlock_lang.kernels.common import declines_tensors, execute, lines
from oarlock_lang.kernels.elementwise import whole
from oarlock_lang.kernels.indexing import taking
from oarlock_lang.kernels.sorting import merging
from oarlock_lang.language.functions import at_most, ceil_div, unravel
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import cast
from oarlock_lang.routines import flat
from oarlock_ops.kernels.repetition import check_repeats
from oarlock_ops.shapes import Shape, permuted, replaced
from oarlock_ops.toolkit.strides import strides_of

# The host has to wait for the count anyway, and looks through this many elements sooner than a kernel starts.
_FEW = 4096


@routine
def find(k: Tracer, x: Any, counts: Any, out: Any, span: Any, sizes: Any) -> None:
    """Count what is not zero in each block or, given where the blocks start in `out`, list its coordinates."""
    for block in k.items():
        found = k.var(0 if out is None else counts[block])
        for position in k.range(block * span, block * span + at_most(x.shape[0] - block * span, span)):
            if out is not None:
                with k.when(x[position] != 0):
                    for axis, coordinate in enumerate(unravel(position, *sizes)):
                        out[found, axis] = coordinate
            found += x[position] != 0
        if out is None:
            counts[block] = found


def nonzero_of(call: BoundCall, x: Tensor) -> Tensor:
    if x.size <= _FEW:
        return call.device.upload(np.argwhere(x.numpy()).astype(np.int64))
    span = 64 if renderer_of(call).is_gpu else 4096
    counts = call.device.empty((ceil_div(x.size, span),), "int64")
    execute(call, find(counts.size, span, flat(x), counts, None, span, ()))
    starts = np.cumsum([0, *counts.numpy()], dtype=np.int64)
    out = call.device.empty((int(starts[-1]), len(x.shape)), "int64")
    execute(call, find(counts.size, 4 * span, flat(x), starts, out, span, x.shape[1:]))
    return out


def taken(call: BoundCall, x: Tensor, indices: Tensor, axis: int) -> Array:
    out = call.device.empty(replaced(x.shape, axis, indices.size), x.dtype)
    sizes = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
    execute(call, taking(call, x, flat(indices), out, *sizes))
    return out.numpy()


def _arranged(call: BoundCall, x: Any, shape: Shape, strides: Shape) -> Tensor:
    if (shape, strides) == (x.shape, strides_of(x.shape)):
        return flat(x)
    out = call.device.empty(shape, x.dtype)
    execute(call, copying(renderer_of(call), shape, whole(out), Operand(x, 0, strides)))
    return flat(out)


def _masked_select(call: BoundCall) -> list[Array]:
    inputs: Any = call.inputs
    shape = np.broadcast_shapes(*(x.shape for x in inputs))
    x, mask = (_arranged(call, x, shape, strides_of((1,) * (len(shape) - len(x.shape)) + x.shape)) for x in inputs)
    return [taken(call, x, nonzero_of(call, mask), 0)]


def _nonzero(call: BoundCall) -> list[Array]:
    x: Any = call.inputs[0]
    return [nonzero_of(call, x).numpy()]


@routine
def spread(k: Tracer, starts: Any, out: Any) -> None:
    for owner in k.items():
        for position in k.range(starts[owner], starts[owner + 1]):
            out[position] = owner


def _repeat(call: BoundCall) -> list[Array]:
    inputs: Any = call.inputs
    x, counts = inputs[0], inputs[1].numpy()
    check_repeats(counts, x.size)
    starts = np.concatenate([[0], counts.cumsum()], dtype=np.int64)
    owners = call.device.empty((int(starts[-1]),), "int64")
    execute(call, spread(counts.size, 5 + owners.size / max(counts.size, 1), starts, owners))
    return [taken(call, x, owners, call.args["axis"])]


@routine
def group(
    k: Tracer, x: Any, order: Any, width: Any, first: Any, inverse: Any, counts: Any, total: Any, *, ascending: bool
) -> None:
    """Number the runs of equal rows in a sorted order or, unless `ascending`, in the order of their first rows."""
    for _ in k.items():
        leader, groups, length = k.var(cast(0, "int64")), k.var(0), order.shape[0]
        for place in k.range(length):
            is_new = k.var(place == 0)
            for column in k.range(width):
                k.stop(is_new)
                is_new.set(x[order[place] * width + column] != x[order[place - 1] * width + column])
            with k.when(is_new):
                leader.set(order[place])
            inverse[order[place]] = leader
        for turn in k.range(length):  # either way a leader comes before its followers, and leaves them its number
            row = order[turn] if ascending else turn
            with k.when(inverse[row] == row):
                first[groups], inverse[row], counts[groups] = row, groups, 0
                groups += 1
            with k.otherwise():
                inverse[row] = inverse[inverse[row]]
            counts[inverse[row]] += 1
        total[0] = groups


def _unique(call: BoundCall) -> list[Array]:
    (x, outer, length, inner), axis, dtype = lines(call), call.args["axis"], call.args["index_dtype"]
    swap = replaced(replaced(range(len(x.shape)), 0, axis), axis, 0)
    rows = _arranged(call, x, permuted(x.shape, swap), permuted(strides_of(x.shape), swap))
    order, total = (call.device.empty((size,), "int64") for size in (length, 1))
    found = [call.device.empty((length,), dtype) for _ in range(3)]
    grouping = group(1, x.size, rows, order, outer * inner, *found, total, ascending=bool(call.args["ascending"]))
    execute(call, *merging(call, rows, order, (1, length, 1, length), outer * inner, False), grouping)
    first, counts = (tensor._replace(shape=(int(total.numpy()[0]),)) for tensor in found[::2])
    return [taken(call, x, first, axis), first.numpy(), found[1].numpy(), counts.numpy()]


_RUNS = {"masked_select": _masked_select, "nonzero": _nonzero, "repeat": _repeat, "unique": _unique}
KERNELS = [Kernel(name, run, DTYPES, declines=declines_tensors, eager=True) for name, run in _RUNS.items()]
