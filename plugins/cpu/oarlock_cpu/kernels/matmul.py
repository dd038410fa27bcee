"""Matrix products, over a right-hand side packed into panels as wide as a register tile."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import BoundCall, Call, Tensor, Value
from oarlock.extend import ITEM_SIZE
from oarlock_cpu import tiles
from oarlock_cpu.host import TILES
from oarlock_cpu.tiles import Tile, lanes_of, opaque, routine
from oarlock_lang import Launch, Tracer, at_most, cast, ceil_div, flat, unravel
from oarlock_lang.epilogues import Epilogue, Terms, cost, operands, with_fused
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.kernels.packing import pack_panels
from oarlock_ops.toolkit.products import batch_starts

DTYPES = "float32", "float64"
#: An item is one panel, against at most this many tiles of rows.
MAX_BLOCK_TILES = 12
# A longer panel is taken a stretch at a time, or it and the next would push the rows out of the second-level cache.
_STRETCH_BYTES = 2**18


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
        panels = math.prod(packed.shape[:-1]) // max(depth, 1)
        if blocks > 1 or (count > 1 and panels in (1, 3, 5)):  # so that two threads get equal shares, of whole rows
            blocks += blocks % 2
        return cls(vectors, blocks, count * TILES[vectors] / blocks * vectors * (depth / 2 + 2 + cost(activation) / 2))


def block_bounds(block: Any, blocks: Any, rows: Any, tile_rows: int) -> tuple[Any, Any]:
    """Return the first row of a block, and how many tiles it has. A tile that overhangs the last row repeats it."""
    first, end = (unravel((block + n) * ceil_div(rows, tile_rows), blocks)[0] for n in (0, 1))
    return first * tile_rows, end - first


def _add_one_row(k: Tracer, tile: Tile, a: Any, b: Any, depth: Any) -> None:
    """Each row of the tile takes a stretch of the depth, since memory delivers several streams faster than one."""
    width, each = len(tile[0]) * tile[0][0].lanes, unravel(depth, len(tile))[0]
    for total in (total for row in tile[1:] for total in row):
        total.set(0)
    for i in k.range(each):
        for r, row in enumerate(tile):
            for n in range(0, width, 64 // ITEM_SIZE[b.dtype]):
                k.prefetch(b.at((r * each + i + 3) * width + n))
            tiles.add_outer_product(k, [row], [a.at(r * each + i)], b.at((r * each + i) * width))
    done = each * len(tile)
    tiles.add_strided_products(k, tile[:1], [a.at(done)], 1, b.at(done * width), depth - done)
    for first, *others in zip(*tile, strict=True):
        first.set(sum(others, first))


@routine
def gemm(
    k: Tracer, tensors: Any, starts: Any, parts: Any, sizes: Any, epilogue: Epilogue, *, vectors: int, activation: Terms
) -> None:
    """`starts` says where `a` and `b` start, for each product in the batch.

    The columns of `a` may lie in several matrices. `parts` has each one's offset from `a`, and its width.
    """
    (a, b, out), (rows, depth, columns, blocks, stretches) = tensors, sizes
    height, width = TILES[vectors], vectors * lanes_of(a.dtype)
    panels, (start, stop), targets = ceil_div(columns, width), k.span(), k.local("index", MAX_BLOCK_TILES * height)
    item, stride, kept = k.var(start), ceil_div(depth, stretches), k.local(a.dtype, MAX_BLOCK_TILES * height * width)
    with k.loop():
        k.stop(item >= stop)
        product, block, first_panel = unravel(item, blocks, panels)
        first, count = block_bounds(block, blocks, rows, height)
        for r in k.range(count * height):
            targets[r] = (product * rows + at_most(first + r, rows - 1)) * columns
        pace, end_panel = tiles.pace_for(width, count), at_most(panels, first_panel + stop - item)
        for turn in k.range(first_panel * stretches, end_panel * stretches):
            panel, stretch = unravel(turn, stretches)
            column, begun = panel * width, stretch * stride
            length, factors = at_most(stride, depth - begun), b.at(starts[product, 1] + (panel * depth + begun) * width)
            for index in k.range(count):
                own, sums = (out, targets.at(index * height), column), kept.at(index * height * width)
                tile, done = tiles.begin(k, epilogue, column, height, vectors), k.var(0)
                with k.when(stretch > 0):
                    tiles.load_dense(sums, tile)
                tiles.claim(k, *own, height, width)
                for part in k.range(parts.shape[0]):
                    source, pitch = a.at(starts[product, 0] + parts[part, 0] + begun), cast(parts[part, 1], "index")
                    with k.when((rows == 1) & (pitch == depth)):
                        _add_one_row(k, tile, source, factors, depth)
                    with k.otherwise():
                        ahead = factors.at((width + index * pace) * length + done * pace), pace
                        numbers = (at_most(first + index * height + r, rows - 1) for r in range(height))
                        lines = [opaque(k, source.at(number * pitch)) for number in numbers]
                        tiles.add_products(k, tile, lines, factors.at(done * width), at_most(pitch, length), ahead)
                    done += pitch
                with k.when(stretch < stretches - 1):
                    tiles.store_dense(sums, tile)
                with k.otherwise():
                    tiles.finish(k, tile, epilogue, activation, *own, columns - column)
        item += end_panel - first_panel


def product(
    a: Tensor, packed: Tensor, out: Tensor, epilogue: Epilogue, activation: Terms, starts: Any = None, parts: Any = ()
) -> Launch:
    """If there are `parts`, they side by side are the left-hand side, and `a` is the first."""
    starts, origin = np.zeros((1, 2), np.int64) if starts is None else starts, a.memory.address + a.offset
    table = [((x.memory.address + x.offset - origin) // ITEM_SIZE[a.dtype], x.shape[-1]) for x in parts or [a]]
    depth, columns = sum(length for _, length in table), out.shape[-1]
    rows = out.size // (columns * len(starts))
    vectors, blocks, cycles = Blocking.of(rows, depth, packed, activation)
    is_reused = len(table) == 1 and rows > TILES[vectors] and depth
    stretches = ceil_div(depth * packed.shape[-1] * ITEM_SIZE[packed.dtype], _STRETCH_BYTES) if is_reused else 1
    items, sizes = len(starts) * blocks * ceil_div(columns, packed.shape[-1]), (rows, depth, columns, blocks, stretches)
    args = (flat(a), flat(packed), flat(out)), starts, np.array(table, np.int64), sizes, epilogue
    return gemm(items, cycles, *args, vectors=vectors, activation=activation)


def _prepare_halved(a: Value, b: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [a, as_dtype(pack(b), "bfloat16"), *extras]


def _declines_halved(call: Call) -> str | None:
    """It may go by sizes, since the general kernel comes next."""
    (a, b, *_), most = call.operands, next(iter(TILES.values()))
    waits = b.constant is not None and oarlock.likely(a.size <= most * b.shape[-2])
    return None if waits else "only a product of few rows, which waits for its weights, gains by it"


def _prepare(a: Value, b: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [a, pack(b), *extras]


def _bind(call: BoundCall) -> list[Launch]:
    (a, packed, *following), (out,) = operands(call), call.outputs
    starts = np.stack([batch_starts(x, out) for x in (a, packed)], 1).astype("int64") if packed.shape[3:] else None
    return [product(a, packed, out, *following, starts)]  # type: ignore[arg-type, call-arg]


_HALVED: dict[str, Any] = {"declines": _declines_halved, "prepare": _prepare_halved, "precision": "bfloat16"}
KERNELS = [*with_fused("matmul", _bind, ["float32"], **_HALVED), *with_fused("matmul", _bind, DTYPES, prepare=_prepare)]
