"""Matrix products, over a right-hand side packed into panels as wide as a register tile."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import BoundCall, Tensor, Value
from oarlock_cpu import tiles
from oarlock_cpu.host import TILES
from oarlock_cpu.tiles import lanes_of, opaque, routine
from oarlock_lang import Launch, Tracer, at_most, ceil_div, flat, unravel
from oarlock_lang.epilogues import Epilogue, Terms, cost, operands, with_fused
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.toolkit.products import batch_starts

DTYPES = "float32", "float64"
#: An item is one panel, against at most this many tiles of rows.
MAX_BLOCK_TILES = 12


def pack(matrix: Value, depth_axes: int = 1) -> Value:
    """Pack a matrix into the panels that waste the fewest lanes."""
    columns, lanes = matrix.shape[-1], lanes_of(matrix.dtype)
    widths = [vectors * lanes for vectors in TILES]

    def waste(width: int) -> float:
        # A tile one vector wide loads as much as it computes, so it has to save a third to be worth it.
        return float(ceil_div(columns, width) * width * (1.5 if width == lanes else 1))

    width = min(widths, key=waste) if oarlock.is_static(columns) else widths[0]
    return pack_panels(matrix, width=width, depth_axes=depth_axes)


class Blocking(NamedTuple):
    """How the rows of a product with one packed weight divide into tiles and blocks."""

    vectors: int
    blocks: int
    cycles: float

    @classmethod
    def of(cls, rows: int, depth: int, packed: Tensor, activation: Terms) -> Blocking:
        vectors = packed.shape[-1] // lanes_of(packed.dtype)
        count = ceil_div(rows, TILES[vectors])
        blocks = ceil_div(count, MAX_BLOCK_TILES)
        if blocks > 1:  # so that threads take whole rows, as they do in the kernels before and after
            blocks += blocks % 2
        return cls(vectors, blocks, count * TILES[vectors] / blocks * vectors * (depth / 2 + 2 + cost(activation) / 2))


def block_bounds(block: Any, blocks: Any, rows: Any, tile_rows: int) -> tuple[Any, Any]:
    """Return the first row of a block, and how many tiles it has. A tile that overhangs the last row repeats it."""
    first, end = (unravel((block + n) * ceil_div(rows, tile_rows), blocks)[0] for n in (0, 1))
    return first * tile_rows, end - first


@routine
def gemm(
    k: Tracer, a: Any, b: Any, out: Any, starts: Any, sizes: Any, epilogue: Epilogue, *, vectors: int, activation: Terms
) -> None:
    """`starts` says where `a` and `b` start, for each product in the batch."""
    (rows, depth, columns, blocks), height, width = sizes, TILES[vectors], vectors * lanes_of(a.dtype)
    sources, targets = (k.local("index", MAX_BLOCK_TILES * height) for _ in range(2))
    panels, (start, stop) = ceil_div(columns, width), k.span()
    item = k.var(start)
    with k.loop():
        k.stop(item >= stop)
        product, block, first_panel = unravel(item, blocks, panels)
        first, count = block_bounds(block, blocks, rows, height)
        for r in k.range(count * height):
            row = at_most(first + r, rows - 1)
            sources[r], targets[r] = starts[product, 0] + row * depth, (product * rows + row) * columns
        pace, end_panel = tiles.pace_for(width, count), at_most(panels, first_panel + stop - item)
        for column in k.range(first_panel * width, end_panel * width, width):
            weights = b.at(starts[product, 1] + column * depth)
            for index in k.range(count):
                tile = tiles.begin(k, epilogue, column, height, vectors)
                ahead = weights.at((width + index * pace) * depth)
                lines = [opaque(k, a.at(sources[index * height + r])) for r in range(height)]
                tiles.add_products(k, tile, lines, weights, depth, (ahead, pace))
                tiles.finish(k, tile, epilogue, activation, out, targets.at(index * height), column, columns - column)
        item += end_panel - first_panel


def product(
    a: Tensor, packed: Tensor, out: Tensor, epilogue: Epilogue, activation: Terms, starts: Any = None
) -> Launch:
    starts = np.zeros((1, 2), np.int64) if starts is None else starts
    depth, columns = a.shape[-1], out.shape[-1]
    rows = out.size // (columns * len(starts))
    vectors, blocks, cycles = Blocking.of(rows, depth, packed, activation)
    items, sizes = len(starts) * blocks * ceil_div(columns, packed.shape[-1]), (rows, depth, columns, blocks)
    args = flat(a), flat(packed), flat(out), starts, sizes, epilogue
    return gemm(items, cycles, *args, vectors=vectors, activation=activation)


def _prepare(a: Value, b: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [a, pack(b), *extras]


def _bind(call: BoundCall) -> list[Launch]:
    (a, packed, *following), (out,) = operands(call), call.outputs
    starts = np.stack([batch_starts(x, out) for x in (a, packed)], 1).astype("int64") if packed.shape[3:] else None
    return [product(a, packed, out, *following, starts)]  # type: ignore[arg-type, call-arg]


KERNELS = with_fused("matmul", _bind, DTYPES, prepare=_prepare)
