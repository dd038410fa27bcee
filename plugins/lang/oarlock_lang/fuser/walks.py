"""Walks over strided tensors, in blocks of rows. Sizes and strides are run-time values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from oarlock import Tensor
from oarlock.extend import ITEM_SIZE
from oarlock_lang.cache import routine
from oarlock_lang.language.buffers import Buffer
from oarlock_lang.language.functions import at_most, below, ceil_div, unravel
from oarlock_lang.language.trace import Renderer
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.routines import Launch, Reach, flat
from oarlock_ops.shapes import Shape
from oarlock_ops.toolkit.strides import merged

#: Each operand's strides are arguments, and OpenCL promises only a kilobyte of those.
MAX_RANK = 16
# The elements of an item on a CPU.
_BLOCK = 4096
# A transposition goes in blocks this wide, so that the cache lines that it scatters over stay in the cache.
_TRANSPOSED_COLUMNS = 64


class Operand(NamedTuple):
    memory: Any
    start: Any
    #: Innermost first.
    strides: tuple[Any, ...]


class Walk(NamedTuple):
    #: Columns, rows, and then planes.
    sizes: tuple[Any, ...]
    block_columns: Any
    block_rows: Any

    @property
    def items(self) -> int:
        columns, rows, *planes = self.sizes
        return int(ceil_div(columns, self.block_columns) * ceil_div(rows, self.block_rows) * math.prod(planes))


def traced_rank(rank: int) -> int:
    """Return the dimensions of the kernel for a rank. Most ranks share one."""
    return 4 if rank <= 4 else max(rank, 6)


def padded(dimensions: list[Shape], rank: int, operands: int) -> list[Shape]:
    return dimensions + [(1,) + (0,) * operands] * (rank - len(dimensions))


@lru_cache(1024)  # a model's blocks repeat
def plan(
    renderer: Renderer, shape: Shape, strides: tuple[Shape, ...], rank: int, shortest: int
) -> tuple[Walk, list[Shape]]:
    """Return a walk and its operands' strides. The first is the output. A row under `shortest` is not worth finding."""
    dimensions, most = padded(merged(shape, *strides), 2, len(strides)), renderer.lanes if renderer.is_gpu else _BLOCK
    size, *steps = columns = dimensions[0]
    if not renderer.is_gpu and (size < shortest or not {*steps} <= {0, 1}):
        # Pair the dimension that is dense in the output with the one that is densest in the source, longer one inside.
        rows, planes = min(dimensions[1:], key=lambda dimension: abs(dimension[-1]) or math.inf), dimensions[1:]
        planes.remove(rows)
        dimensions = [columns, rows, *planes] if size >= min(rows[0], shortest) else [rows, columns, *planes]
        most = max(_TRANSPOSED_COLUMNS, _BLOCK // 2 // dimensions[1][0])
    sizes, *found = zip(*padded(dimensions, rank, len(strides)), strict=True)
    width = min(sizes[0], most)
    return Walk(sizes, width, 1 if renderer.is_gpu else min(sizes[1], ceil_div(_BLOCK // width, 4) * 4)), found


def offsets(k: Tracer, position: Any, sizes: Sequence[Any], strides: Sequence[Sequence[Any]]) -> list[Any]:
    """Return how far each operand has come at a position among some dimensions."""
    rest, found = k.var(position), [k.var(0) for _ in strides]
    for axis, size in enumerate(sizes):
        with k.when(rest != 0):  # most dimensions are not in use, and a division is slow
            outer, inner = unravel(rest.get(), size)
            rest.set(outer)
            for offset, each in zip(found, strides, strict=True):
                offset += inner * each[axis]
    return [offset.get() for offset in found]


def each_row(k: Tracer, walk: Walk, operands: Sequence[Operand]) -> Iterator[tuple[Any, list[Buffer]]]:
    """Loop over the rows of this thread's items, giving their length and where each operand's starts."""
    (columns, rows, *planes), width, height = walk
    for item in k.items():
        plane, down, across = unravel(item, ceil_div(rows, height), ceil_div(columns, width))
        top, left = down * height, across * width
        moved = offsets(k, plane, planes, [x.strides[2:] for x in operands])
        starts = [
            x.memory.at(x.start + offset + left * x.strides[0]) for x, offset in zip(operands, moved, strict=True)
        ]
        length = at_most(columns - left, width)
        for row in [top] if k.renderer.is_gpu else k.range(top, at_most(top + height, rows)):
            yield length, [start.at(row * x.strides[1]) for start, x in zip(starts, operands, strict=True)]


def reach(walk: Walk, operands: Sequence[Operand]) -> Reach:
    sizes, spans = np.array(walk.sizes), []
    block = np.array([walk.block_columns, walk.block_rows, *[1] * (len(sizes) - 2)])
    firsts = np.transpose(np.unravel_index(np.arange(walk.items), -(-sizes // block), order="F")) * block
    lasts = np.minimum(firsts + block, sizes) - 1
    for memory, start, strides in (x for x in operands if isinstance(x.memory, Tensor)):
        forward, backward = np.maximum(strides, 0), np.minimum(strides, 0)
        spans.append(
            (memory, start + firsts @ forward + lasts @ backward, start + lasts @ forward + firsts @ backward + 1)
        )
    return Reach(1, spans)


@routine
def copy(k: Tracer, walk: Walk, out: Operand, x: Operand) -> None:
    write, read, lanes = out.strides[0], x.strides[0], k.lanes
    for length, (target, source) in each_row(k, walk, (out, x)):
        with k.when((write == 1) & below(read, 2) & (length >= lanes)):
            for wanted in k.range(0, length, lanes):
                column = at_most(wanted, length - lanes)  # the last vector overlaps the one before
                with k.when(read == 1):
                    target.store(column, source.load(column, lanes), lanes)
                with k.otherwise():
                    target.store(column, source[0], lanes)
        with k.otherwise():
            for column in k.range(length):
                target[column * write] = source[column * read]


def bits(tensor: Any) -> Any:
    """Return a tensor or an array as the integers that it is moved as, so that dtypes of one size share a kernel."""
    dtype = f"int{8 * ITEM_SIZE[str(tensor.dtype)]}"
    return flat(tensor, dtype) if isinstance(tensor, Tensor) else tensor.view(dtype)


def copying(renderer: Renderer, shape: Shape, out: Operand, x: Operand) -> Launch:
    """Here the operands' strides are in the order of `shape`."""
    sizes = tuple(size or 1 for size in shape)
    walk, strides = plan(renderer, sizes, (out.strides, x.strides), max(len(shape), 6), renderer.lanes)
    cycles = walk.block_rows * walk.block_columns * (0.6 if strides[1][0] in (0, 1) else 1.5)
    operands = [Operand(bits(each.memory), each.start, found) for each, found in zip((out, x), strides, strict=True)]
    launch = copy(0 if 0 in shape else walk.items, cycles, walk, *operands)
    launch.is_exact = True
    return launch.reaching(reach, walk, operands)
