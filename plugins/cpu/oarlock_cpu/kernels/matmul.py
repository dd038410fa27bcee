"""Matrix products, over a right-hand side packed into panels as wide as a register tile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import oarlock
from oarlock import BoundCall, Call, Tensor, Value
from oarlock_cpu import host, reach, tiles
from oarlock_cpu.host import TILES
from oarlock_cpu.kernels import blocks, pairs
from oarlock_cpu.tiles import lanes_of, opaque, routine
from oarlock_lang import Launch, Tracer, at_most, cast, ceil_div, flat, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms, operands, with_fused
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.shapes import Shape
from oarlock_ops.toolkit.products import batch_starts

DTYPES = "float32", "float64"


@routine
def gemm(
    k: Tracer, tensors: Any, starts: Any, parts: Any, sizes: Any, epilogue: Epilogue, *, vectors: int, activation: Terms
) -> None:
    """`starts` says where `a` and `b` start, for each product in the batch.

    The depth is in parts, which may lie in several matrices. `parts` has each one's offset from `a`, the width of its
    matrix, and where in the depth it begins; and then the end. A stretch is `each` parts. With a `row_pace`,
    the next block's rows are fetched ahead, and not the next weights.
    """
    (a, b, out), (rows, depth, columns, shares, stretches, each, row_pace, streaming) = tensors, sizes
    height, width = TILES[vectors], vectors * lanes_of(a.dtype)
    panels, (start, stop), targets = ceil_div(columns, width), k.span(), k.local("index", blocks.MAX_TILES * height)
    item, kept = k.var(start), k.local(a.dtype, blocks.MAX_TILES * height * width)
    with k.loop():
        k.stop(item >= stop)
        product, block, first_panel = unravel(item, shares, panels)
        first, count = blocks.bounds(block, shares, rows, height)
        target, last = k.var((product * rows + first) * columns), ((product + 1) * rows - 1) * columns
        for r in k.range(count * height):
            targets[r] = target
            target.set(at_most(target + columns, last))
        pace, end_panel = tiles.pace_for(width, count), at_most(panels, first_panel + stop - item)
        for turn in k.range(first_panel * stretches, end_panel * stretches):
            panel, stretch = unravel(turn, stretches)
            column, own_parts = panel * width, (stretch * each, (stretch + 1) * each)
            begun, ended = (cast(parts[part, 2], "index") for part in own_parts)
            factors = b.at(starts[product, 1] + column * depth)
            for index in k.range(count):
                own, sums = (out, targets.at(index * height), column), opaque(k, kept.at(index * height * width))
                tile, ahead = tiles.begin(k, epilogue, column, height, vectors), factors.at(ended * width)
                with k.when(stretch > 0):
                    tiles.load_dense(sums, tile)
                tiles.claim(k, out, epilogue, *own[1:], height, width)
                for part in k.range(*own_parts):
                    pitch, done, end = (cast(parts[at], "index") for at in ((part, 1), (part, 2), (part + 1, 2)))
                    source, weights = a.at(starts[product, 0] + parts[part, 0]), factors.at(done * width)
                    with k.when((first + index * height == rows - 1) & (end - done == depth)):
                        tiles.add_one_row(k, tile, source.at((rows - 1) * pitch), weights, depth, streaming)
                    with k.otherwise():
                        fetched = ahead.at((index * (ended - begun) + done - begun) * pace), pace
                        if a.dtype == b.dtype:
                            later = source.at(
                                (first + count * height) * pitch + (panel * count + index) * row_pace * depth
                            )
                            fetched = fetched[0].unless(row_pace > 0, later), where(row_pace > 0, row_pace, pace)
                        offsets = blocks.stepped((first + index * height) * pitch, pitch, (rows - 1) * pitch, height)
                        lines = [opaque(k, source.at(offset)) for offset in offsets]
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
    starts, parts = np.zeros((1, 2), np.int64) if starts is None else starts, parts or [a]
    depth, columns = sum(x.shape[-1] for x in parts), out.shape[-1]
    rows, panels = out.size // (columns * len(starts)), ceil_div(columns, packed.shape[-1])
    vectors, shares, cycles = blocks.Blocking.of(rows, depth, packed, activation)
    most, table, done = blocks.stretch_depth(rows, depth, packed), [], 0
    for offset, width in zip(blocks.offsets_of(parts), (x.shape[-1] for x in parts), strict=True):
        table += [(offset + n, width, done + n) for n in range(0, width or 1, blocks.even_share(width, most))]
        done += width
    grouping = (len(table), 1) if most < depth else (1, len(table))
    fetches_rows = blocks.is_far(a, out) and packed.nbytes <= blocks.CACHED_BYTES and len(table) == 1
    sizes = rows, depth, columns, shares, *grouping, ceil_div(TILES[vectors], panels) * fetches_rows, host.STREAMING
    tensors, items = (flat(a), flat(packed), flat(out)), len(starts) * shares * panels
    args = tensors, starts, np.array([*table, (0, 0, depth)], np.int64), sizes, epilogue
    found = gemm(items, cycles, *args, vectors=vectors, activation=activation)
    found.is_pinned = len(parts) > 1
    if len(starts) == len(parts) == 1:
        found.reaching(
            reach.of_blocks, tensors, epilogue, blocks.in_line(rows, columns), TILES[vectors], shares, panels
        )
    return found


def with_weights(matrix: Value, rows: Shape, extras: Sequence[Value | None], depth_axes: int = 1) -> list[Value | None]:
    """Return the packed matrix, the bias, the residual, and what `pairs` needs, or None if it is not to be used."""
    packed, about = pairs.pack(matrix, rows, depth_axes) or (blocks.pack(matrix, depth_axes), None)
    return [packed, *(extras or (None, None)), about]


def _prepare_halved(a: Value, b: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [a, as_dtype(blocks.pack(b), "bfloat16"), *(extras or (None, None)), None]


def _declines_halved(call: Call) -> str | None:
    """It may go by sizes, since the general kernel comes next."""
    (a, b, *_), most = call.operands, next(iter(TILES.values()))
    waits = b.constant is not None and oarlock.likely(a.size <= most * b.shape[-2])
    return None if waits else "only a product of few rows, which waits for its weights, gains by it"


def _prepare(a: Value, b: Value, *extras: Value | None, **args: Any) -> list[Value | None]:
    return [a, *with_weights(b, a.shape[:-1], extras)]


def _bind(call: BoundCall) -> list[Launch]:
    (a, packed, *following), (out,) = operands(call), call.outputs
    if about := call.inputs[4]:
        return [pairs.launch([a], packed, about, out, *following)]  # type: ignore[arg-type]
    starts = np.stack([batch_starts(x, out) for x in (a, packed)], 1).astype("int64") if packed.shape[3:] else None
    return [product(a, packed, out, *following, starts)]  # type: ignore[arg-type, call-arg]


_HALVED: dict[str, Any] = {"declines": _declines_halved, "prepare": _prepare_halved, "precision": "bfloat16"}
KERNELS = [
    *with_fused("matmul", _bind, ["float32"], **_HALVED),
    *with_fused("matmul", _bind, DTYPES, prepare=_prepare, overwrites=3),
]
