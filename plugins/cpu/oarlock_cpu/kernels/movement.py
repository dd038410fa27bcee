"""Transposition, slicing, joining, padding and broadcasting, all through one strided copy of 32-bit words."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from oarlock import BoundCall, Kernel, Tensor
from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.grid import Grid, dimensions_of, make_grid
from oarlock_cpu.tasks import Floats, Task, shifted
from oarlock_ops.shapes import Shape
from oarlock_ops.toolkit.strides import MOVEMENTS, Copy, copies, strides_of

_WORDS = {"float32": 1, "int32": 1, "float64": 2, "int64": 2}
# A transposition goes in blocks this wide, so that the cache lines that it scatters over stay in the cache.
_TRANSPOSED_COLUMNS = 64


class CopyArgs(NamedTuple):
    source: Floats
    out: Floats
    grid: Grid


@lru_cache(256)  # a model's blocks repeat
def _walk(shape: Shape, reads: Shape, writes: Shape, words: int) -> tuple[Grid, int, float]:
    """Return a copy's grid, and the number and cycles of its items."""
    if words > 1:
        reads, writes = ((*(stride * words for stride in each), 1) for each in (reads, writes))
        shape = (*shape, words)
    dimensions = dimensions_of(shape, reads, writes)
    columns = dimensions[0]
    if columns.a in (0, 1) and columns.out == 1 and columns.size >= LANES:
        grid, items = make_grid(dimensions)
        cycles = 0.6
    else:
        # Pair the dimension that is dense in the output with the one that is densest in the source, longer one inside.
        rows = min(dimensions[1:], key=lambda dimension: abs(dimension.a) or np.inf)
        planes = dimensions[1:]
        planes.remove(rows)
        pair = [columns, rows] if columns.size >= min(rows.size, LANES) else [rows, columns]
        grid, items = make_grid([*pair, *planes], max(_TRANSPOSED_COLUMNS, 2048 // pair[1].size))
        cycles = 1.5
    return grid, items, cycles * grid.block_rows * grid.block_columns


def _task(out: Tensor, copy: Copy) -> Task:
    words = _WORDS[out.dtype]
    grid, items, cycles = _walk(copy.shape, copy.strides, strides_of(out.shape), words)
    source: Any = shifted(copy.source, words * copy.source_start)
    if source is None:
        source = np.full(LANES, copy.value, out.dtype)
    args = CopyArgs(source, shifted(out, words * copy.out_start), grid)
    return Task(("strided", "copy"), args, items, cycles)


def _bind(call: BoundCall) -> list[Task]:
    return [_task(call.outputs[0], copy) for copy in copies(call)]


KERNELS = [Kernel(name, _bind, _WORDS) for name in MOVEMENTS]
