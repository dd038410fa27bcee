"""Attention, without storing the scores. An item is as many queries of one head as a register tile is wide.

Everything in the scratch memory has a column for each query. So keys and values are read where they lie, and the
softmax runs down the rows, in whole vectors. When later keys raise a query's highest score, its sums are scaled down.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from oarlock import BoundCall, Call, Kernel, likely
from oarlock_cpu import tiles
from oarlock_cpu.host import LANES, SCRATCH, TILES
from oarlock_cpu.kernels import transposing
from oarlock_cpu.tiles import load_row, opaque, routine, store_dense
from oarlock_lang import Launch, Tracer, at_least, at_most, ceil_div, flat, fma, unravel, where
from oarlock_lang.kernels.reductions import softmax_row
from oarlock_lang.language.polynomials import decay
from oarlock_ops.shapes import Shape, permuted
from oarlock_ops.toolkit.strides import strides_of

VECTORS, ROWS = next(iter(TILES.items()))
QUERIES = VECTORS * LANES
#: The keys that are taken at a time, so that their scores stay in the first-level cache.
KEYS = 24 * ROWS
# Not minus infinity, or a run of masked keys would make a NaN of the sums.
_LOWEST = float(np.finfo(np.float32).min)


class Matrices(NamedTuple):
    """One matrix for each head, with the strides of its rows and columns."""

    memory: Any
    down: Any
    across: Any


def _weight(score: Any) -> Any:
    """Return `exp` of a score that is not above 0."""
    return decay(at_least(score * math.log2(math.e), -127))


def _multiply(
    k: Tracer, a: Matrices, rows: Any, depth: Any, b: Any, out: Any, kept: Any = None, adds: Any = False
) -> None:
    """Store the transpose of `a`, times `b`, at `out` in whole tiles. If asked, add `out * kept`."""
    for top in k.range(0, rows, ROWS):
        tile, target = tiles.zeros(k, ROWS, VECTORS), out.at(top * QUERIES)
        if kept:
            with k.when(adds):
                for r, row in enumerate(tile):
                    for total, before, share in zip(row, load_row(target.at(r * QUERIES), VECTORS), kept, strict=True):
                        total.set(before * share)
        lines = [opaque(k, a.memory.at(at_most(top + r, rows - 1) * a.across)) for r in range(ROWS)]
        tiles.add_strided_products(k, tile, lines, a.down, b, depth)
        store_dense(target, tile)


def _add_mask(k: Tracer, scores: Any, mask: Matrices, queries: Any, keys: Any) -> None:
    for key in k.range(keys):
        row = scores.at(key * QUERIES)
        with k.when(mask.down != 0):
            for query in k.range(queries):
                row[query] += mask.memory[query * mask.down + key * mask.across]
        with k.otherwise():
            store_dense(row, [[x + mask.memory[key * mask.across] for x in load_row(row, VECTORS)]])


@routine
def attention(k: Tracer, matrices: Any, starts: Any, sizes: Any, scale: Any, has_mask: Any) -> None:
    """`starts` says where the queries, keys, values, mask and output of each head start."""
    all_queries, all_keys, depth, width = sizes
    scores = tiles.scratch(k)
    packed, sums = scores.at(KEYS * QUERIES), scores.at((KEYS + depth) * QUERIES)
    for item in k.items():
        head, panel = unravel(item, ceil_div(all_queries, QUERIES))
        q, key, value, mask, out = (x._replace(memory=x.memory.at(starts[head, n])) for n, x in enumerate(matrices))
        first = panel * QUERIES
        queries = at_most(all_queries - first, QUERIES)
        with k.when(queries < QUERIES):
            for index in k.range(0, depth * QUERIES, LANES):
                packed.store(index, 0, LANES)
        transposing.copy(
            k, q.memory.at(first * q.down), (q.down, q.across), packed, (1, QUERIES), (queries, depth), scale
        )
        highest = [k.var(k.zeros() + _LOWEST) for _ in range(VECTORS)]
        totals = [k.var(k.zeros() + (all_keys == 0)) for _ in range(VECTORS)]
        for done in k.range(0, at_least(all_keys, 1), KEYS):
            keys, before = at_most(all_keys - done, KEYS), [x.get() for x in highest]
            _multiply(k, key._replace(memory=key.memory.at(done * key.across)), keys, depth, packed, scores)
            with k.when(has_mask):
                corner = mask.memory.at(first * mask.down + done * mask.across)
                _add_mask(k, scores, mask._replace(memory=corner), queries, keys)
            for row in k.range(0, keys * QUERIES, QUERIES):
                for peak, x in zip(highest, load_row(scores.at(row), VECTORS), strict=True):
                    peak.set(at_least(peak, x))  # a NaN still reaches the total
            kept = [_weight(old - new) for old, new in zip(before, highest, strict=True)]
            (added,) = tiles.zeros(k, 1, VECTORS)
            for row in k.range(0, keys * QUERIES, QUERIES):
                for n, x in enumerate(load_row(scores.at(row), VECTORS)):
                    scores.store(row + n * LANES, weight := _weight(x - highest[n]), LANES)
                    added[n] += weight
            for total, share, more in zip(totals, kept, added, strict=True):
                total.set(total * share + more)
            rest = value._replace(memory=value.memory.at(done * value.down))
            _multiply(k, rest, width, keys, scores, sums, kept, done > 0)
        shares = [1 / total for total in totals]
        for row in k.range(0, width * QUERIES, QUERIES):
            scaled = [x * share for x, share in zip(load_row(sums.at(row), VECTORS), shares, strict=True)]
            store_dense(sums.at(row), [scaled])
        transposing.copy(
            k, sums, (QUERIES, 1), out.memory.at(first * out.down), (out.across, out.down), (width, queries)
        )


@routine
def attention_of_few(k: Tracer, matrices: Any, starts: Any, sizes: Any, scale: Any, has_mask: Any) -> None:
    """An item is one query, as a decoder has. Its vectors run along the depth and the width, which must be dense."""
    (queries, keys, depth, width), scores = sizes, tiles.scratch(k)
    for item in k.items():
        head, query = unravel(item, queries)
        q, key, value, mask, out = (x._replace(memory=x.memory.at(starts[head, n])) for n, x in enumerate(matrices))
        for row in k.range(keys):
            total = k.var(k.zeros())
            for j, count in k.vectors(depth):
                own = q.memory.load(query * q.down + j, count) * scale
                total.set(fma(own, key.memory.load(row * key.across + j, count), total))
            scores[row] = k.sum(total) + where(has_mask, mask.memory[query * mask.down + row * mask.across], 0)
        softmax_row(k, scores, scores, keys)
        for j, count in k.vectors(width, k.renderer.widest):
            total = k.var(k.zeros(lanes=k.renderer.widest))
            for row in k.range(keys):
                total.set(fma(scores[row], value.memory.load(row * value.down + j, count, None), total))
            out.memory.store(query * out.down + j, total, count)


def _declines(call: Call) -> str | None:
    """It may go by sizes, since the calls that it would replace run on this device too."""
    lengths = [call.operands[index].shape[call.args["orders"][index][-1]] for index in (0, 2)]
    fits = likely(sum(lengths) + KEYS + ROWS <= SCRATCH // 4 // QUERIES)
    return None if fits else "its heads are too large"


def _bind(call: BoundCall) -> list[Launch]:
    tensors: Any = (*call.inputs, *call.outputs)
    *orders, last = call.args["orders"]
    axes = tuple(range(len(last)))
    orders += [axes, tuple(map(last.index, axes))]
    shapes: list[Shape] = [(1,) * len(axes) if x is None else x.shape for x in tensors]
    strides = [permuted(strides_of(shape), order) for shape, order in zip(shapes, orders, strict=True)]
    (*_, depth), _, (*_, keys, width), _, (*heads, queries, _) = map(permuted, shapes, orders)
    starts = np.indices(heads).reshape(len(heads), math.prod(heads)).T @ np.array(strides, np.int64)[:, :-2].T
    matrices = tuple(Matrices(flat(x or tensors[0]), *each[-2:]) for x, each in zip(tensors, strides, strict=True))
    cycles = keys * VECTORS * ((depth + width) / 2 + 10) + (depth + width) * QUERIES * 1.5
    sizes, scale = (queries, keys, depth, width), float(call.args["scale"])
    args = matrices, starts.astype(np.int64), sizes, scale, tensors[3] is not None
    is_dense = matrices[0].across == matrices[1].down == matrices[2].across == matrices[4].across == 1
    are_few = queries <= 2 and 0 < keys <= SCRATCH // 4 and is_dense
    return [
        attention(len(starts) * ceil_div(queries, QUERIES) * (not are_few), cycles, *args),
        attention_of_few(len(starts) * queries * are_few, keys * (10 + (depth + width) / 4), *args),
    ]


KERNELS = [Kernel("attention", _bind, ("float32",), declines=_declines)]
