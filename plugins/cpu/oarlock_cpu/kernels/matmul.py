"""Matrix products, over a right-hand side packed into panels as wide as a register tile."""

from __future__ import annotations

from typing import Any, NamedTuple

import oarlock
from oarlock import BoundCall, Tensor, Value
from oarlock_cpu.host import LANES, TILES
from oarlock_cpu.kernels.epilogue import EpilogueArgs, operands, with_fused
from oarlock_cpu.tasks import Floats, Ints, Task, ints
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.shapes import ceil_div
from oarlock_ops.toolkit.products import batch_starts

#: A work item is one panel, against at most this many tiles of rows.
MAX_BLOCK_TILES = 12


class GemmArgs(NamedTuple):
    a: Floats
    b: Floats
    out: Floats
    #: For each product in the batch, where its `a` and `b` start.
    starts: Ints
    rows: int
    depth: int
    columns: int
    blocks: int
    epilogue: EpilogueArgs


def pack(matrix: Value, depth_axes: int = 1) -> Value:
    """Pack a matrix into the panels that waste the fewest lanes."""
    columns, widths = matrix.shape[-1], [vectors * LANES for vectors in TILES]

    def cost(width: int) -> float:
        # A tile one vector wide loads as much as it computes, so it has to save a third to be worth it.
        return ceil_div(columns, width) * width * (1.5 if width == LANES else 1)

    best = min(widths, key=cost) if oarlock.is_static(columns) else widths[0]
    return pack_panels(matrix, width=best, depth_axes=depth_axes)


class Blocking(NamedTuple):
    """How the rows of a product with one packed weight divide into tiles and blocks."""

    tile: tuple[int, int]
    blocks: int
    cycles: float

    @classmethod
    def of(cls, rows: int, depth: int, packed: Tensor, epilogue: EpilogueArgs) -> Blocking:
        vectors = packed.shape[-1] // LANES
        tile_rows = TILES[vectors]
        tiles = ceil_div(rows, tile_rows)
        blocks = ceil_div(tiles, MAX_BLOCK_TILES)
        if blocks > 1:  # so that threads take whole rows, as they do in the kernels before and after
            blocks += blocks % 2
        return cls((tile_rows, vectors), blocks, tiles * tile_rows / blocks * vectors * (depth / 2 + epilogue.cycles))


_ONE_PRODUCT = ints([0], [0])


def gemm_task(a: Tensor, packed: Tensor, out: Tensor, epilogue: EpilogueArgs, starts: Any = _ONE_PRODUCT) -> Task:
    depth, columns = a.shape[-1], out.shape[-1]
    rows = out.size // (columns * len(starts))
    blocking = Blocking.of(rows, depth, packed, epilogue)
    args = GemmArgs(a, packed, out, starts, rows, depth, columns, blocking.blocks, epilogue)
    items = len(starts) * blocking.blocks * ceil_div(columns, packed.shape[-1])
    return Task(("products", "gemm", *blocking.tile), args, items, blocking.cycles)


def _prepare(a: Value, b: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [a, pack(b), *extras]


def _bind(call: BoundCall) -> list[Task]:
    (a, packed, epilogue), (out,) = operands(call), call.outputs
    if len(packed.shape) == 3:
        return [gemm_task(a, packed, out, epilogue)]
    return [gemm_task(a, packed, out, epilogue, ints(batch_starts(a, out), batch_starts(packed, out)))]


KERNELS = with_fused("matmul", _bind, prepare=_prepare, converts={"float16": "float32"})
