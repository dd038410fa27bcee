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
_STREAMS = 6


def pack(matrix: Value, depth_axes: int = 1) -> Value:
    """Pack a matrix into the panels that waste the fewest lanes."""
    columns, lanes = matrix.shape[-1], lanes_of(matrix.dtype)
    widths = [vectors * lanes for vectors in TILES]

    def waste(width: int) -> float:
        # A tile one vector wide loads as much as it computes, so it has to save a third to be worth it.
        return float(ceil_div(columns, width) * width * (1.5 if width == lanes else 1))

    width = min(widths, key=waste) if oarlock.is_static(columns) else widths[0]
    return pack_panels(matrix, width=width, depth_axes=depth_axes)


def shared_evenly(blocks: int, tiles: int, panels: int) -> int:
    """Return at least these blocks, so many that two threads get equal shares, of whole rows."""
    return blocks + blocks % 2 if blocks > 1 or (tiles > 1 and panels in (1, 3, 5)) else blocks


class Blocking(NamedTuple):
    """How the rows of a product with one packed weight divide into tiles and blocks."""

    vectors: int
    blocks: int
    cycles: float

    @classmethod
    def of(cls, rows: int, depth: int, packed: Tensor, activation: Terms) -> Blocking:
        vectors = packed.shape[-1] // lanes_of(packed.dtype)
        count = ceil_div(rows, TILES[vectors])
        blocks = shared_evenly(ceil_div(count, MAX_BLOCK_TILES), count, math.prod(packed.shape[:-1]) // max(depth, 1))
        return cls(vectors, blocks, count * TILES[vectors] / blocks * vectors * (depth / 2 + 2 + cost(activation) / 2))


def stretch_depth(rows: int, depth: int, packed: Tensor) -> int:
    """Return the most rows of a panel to take at a time. One tile reads them only once, so it takes them all."""
    width = packed.shape[-1]
    is_reused = rows > TILES[width // lanes_of(packed.dtype)]
    return _STRETCH_BYTES // width // ITEM_SIZE[packed.dtype] if is_reused else depth


def even_share(size: int, most: int) -> int:
    return max(ceil_div(size, max(ceil_div(size, max(most, 1)), 1)), 1)


def block_bounds(block: Any, blocks: Any, rows: Any, tile_rows: int) -> tuple[Any, Any]:
    """Return the first row of a block, and how many tiles it has. A tile that overhangs the last row repeats it."""
    first, end = (unravel((block + n) * ceil_div(rows, tile_rows), blocks)[0] for n in (0, 1))
    return first * tile_rows, end - first


def _add_one_row(k: Tracer, tile: Tile, a: Any, b: Any, depth: Any) -> None:
    """Read several parts of the depth by turns, since memory delivers several streams faster than one."""
    width, each = len(tile[0]) * tile[0][0].lanes, ceil_div(depth, _STREAMS)
    for first in k.range(each):
        for i in k.range(first, depth, each):
            for n in range(0, width, 64 // ITEM_SIZE[b.dtype]):
                k.prefetch(b.at((i + 3) * width + n))
            tiles.add_outer_product(k, tile[:1], [a.at(i)], b.at(i * width))


@routine
def gemm(
    k: Tracer, tensors: Any, starts: Any, parts: Any, sizes: Any, epilogue: Epilogue, *, vectors: int, activation: Terms
) -> None:
    """`starts` says where `a` and `b` start, for each product in the batch.

    The depth is in parts, which may lie in several matrices. `parts` has each one's offset from `a`, the width of its
    matrix, and where in the depth it begins; and then the end. A stretch is `each` parts.
    """
    (a, b, out), (rows, depth, columns, blocks, stretches, each) = tensors, sizes
    height, width = TILES[vectors], vectors * lanes_of(a.dtype)
    panels, (start, stop), targets = ceil_div(columns, width), k.span(), k.local("index", MAX_BLOCK_TILES * height)
    item, kept = k.var(start), k.local(a.dtype, MAX_BLOCK_TILES * height * width)
    with k.loop():
        k.stop(item >= stop)
        product, block, first_panel = unravel(item, blocks, panels)
        first, count = block_bounds(block, blocks, rows, height)
        for r in k.range(count * height):
            targets[r] = (product * rows + at_most(first + r, rows - 1)) * columns
        pace, end_panel = tiles.pace_for(width, count), at_most(panels, first_panel + stop - item)
        for turn in k.range(first_panel * stretches, end_panel * stretches):
            panel, stretch = unravel(turn, stretches)
            column, own_parts = panel * width, (stretch * each, (stretch + 1) * each)
            begun, ended = (cast(parts[part, 2], "index") for part in own_parts)
            factors = b.at(starts[product, 1] + column * depth)
            for index in k.range(count):
                own, sums = (out, targets.at(index * height), column), kept.at(index * height * width)
                tile, ahead = tiles.begin(k, epilogue, column, height, vectors), factors.at(ended * width)
                with k.when(stretch > 0):
                    tiles.load_dense(sums, tile)
                tiles.claim(k, *own, height, width)
                for part in k.range(*own_parts):
                    pitch, done, end = (cast(parts[at], "index") for at in ((part, 1), (part, 2), (part + 1, 2)))
                    source, weights = a.at(starts[product, 0] + parts[part, 0]), factors.at(done * width)
                    with k.when((rows == 1) & (end - done == depth)):
                        _add_one_row(k, tile, source, weights, depth)
                    with k.otherwise():
                        fetched = ahead.at((index * (ended - begun) + done - begun) * pace), pace
                        numbers = (at_most(first + index * height + r, rows - 1) for r in range(height))
                        lines = [opaque(k, source.at(number * pitch)) for number in numbers]
                        tiles.add_products(k, tile, lines, weights, end - done, fetched)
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
    depth, columns, itemsize = sum(x.shape[-1] for x in parts or [a]), out.shape[-1], ITEM_SIZE[a.dtype]
    rows = out.size // (columns * len(starts))
    vectors, blocks, cycles = Blocking.of(rows, depth, packed, activation)
    most, table, done = stretch_depth(rows, depth, packed), [], 0
    for x in parts or [a]:
        offset, width = (x.memory.address + x.offset - origin) // itemsize, x.shape[-1]
        table += [(offset + n, width, done + n) for n in range(0, width or 1, even_share(width, most))]
        done += width
    grouping = (len(table), 1) if most < depth else (1, len(table))
    items, sizes = len(starts) * blocks * ceil_div(columns, packed.shape[-1]), (rows, depth, columns, blocks, *grouping)
    args = (flat(a), flat(packed), flat(out)), starts, np.array([*table, (0, 0, depth)], np.int64), sizes, epilogue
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
