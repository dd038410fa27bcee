"""Attention; see `oarlock_cpu.kernels.attention`.

Everything in the scratch memory has a column for each query. So keys and values are read where they lie, and the
softmax runs down the rows, in whole vectors. When later keys raise a query's highest score, its sums are scaled down.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from oarlock_cpu.kernels.attention import KEYS, QUERIES, ROWS, VECTORS, AttentionArgs
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.memory import at, is_given, stack_ints
from oarlock_cpu.loops.multiplying import add_strided_products
from oarlock_cpu.loops.tiles import exp, filled, load_dense, maximum, store_dense, zeros

# Not minus infinity, or a run of masked keys would make a NaN of the sums.
_LOWEST = float(np.finfo(np.float32).min)


@helper
def _multiply(a: Any, down: int, across: int, rows: int, depth: int, b: Any, out: Any, kept: Any, adds: bool) -> None:
    """Store `a @ b` at `out`, in whole tiles, adding `out * kept` if asked."""
    sources, like = stack_ints(ROWS), zeros(ROWS, VECTORS)
    for top in range(0, rows, ROWS):
        for r in range(ROWS):
            sources[r] = min(top + r, rows - 1) * down
        tile = load_dense(like, at(out, top * QUERIES)) * kept if adds else like
        store_dense(add_strided_products(tile, a, sources, across, b, depth), at(out, top * QUERIES))


@helper
def _add_mask(scores: Any, mask: Any, down: int, across: int, queries: int, keys: int) -> None:
    for key in range(keys):
        row = at(scores, key * QUERIES)
        if down:
            for query in range(queries):
                row[query] += mask[query * down + key * across]
        else:
            store_dense(load_dense(zeros(1, VECTORS), row) + mask[key * across], row)


def build() -> Any:
    def loop(args: AttentionArgs, start: int, stop: int, scratch: Any) -> None:
        q, k, v, mask, out, like = args.q, args.k, args.v, args.mask, args.out, zeros(1, VECTORS)
        scores, packed, sums = scratch, at(scratch, KEYS * QUERIES), at(scratch, (KEYS + args.depth) * QUERIES)
        for item in range(start, stop):
            head, panel = divmod(item, (args.queries + QUERIES - 1) // QUERIES)
            starts, first = at(args.starts, 5 * head), panel * QUERIES
            queries = min(QUERIES, args.queries - first)
            for query in range(QUERIES):
                source = at(q.start, starts[0] + (first + min(query, queries - 1)) * q.down)
                for index in range(args.depth):
                    packed[index * QUERIES + query] = source[index * q.across] * args.scale
            highest, total = filled(like, _LOWEST), like if args.keys else filled(like, 1.0)
            for key in range(0, max(args.keys, 1), KEYS):
                keys, source = min(KEYS, args.keys - key), at(k.start, starts[1] + key * k.across)
                _multiply(source, k.across, k.down, keys, args.depth, packed, scores, like, False)
                if is_given(mask.start):
                    source = at(mask.start, starts[3] + first * mask.down + key * mask.across)
                    _add_mask(scores, source, mask.down, mask.across, queries, keys)
                before, added = highest, like
                for row in range(0, keys * QUERIES, QUERIES):
                    highest = maximum(highest, load_dense(like, at(scores, row)))
                for row in range(0, keys * QUERIES, QUERIES):
                    weight = exp(load_dense(like, at(scores, row)) - highest)
                    store_dense(weight, at(scores, row))
                    added += weight
                kept, source = exp(before - highest), at(v.start, starts[2] + key * v.down)
                total = total * kept + added
                _multiply(source, v.across, v.down, args.width, keys, scores, sums, kept, key > 0)
            share = 1.0 / total
            for row in range(0, args.width * QUERIES, QUERIES):
                store_dense(load_dense(like, at(sums, row)) * share, at(sums, row))
            for query in range(queries):
                target = at(out.start, starts[4] + (first + query) * out.down)
                for index in range(args.width):
                    target[index * out.across] = sums[index * QUERIES + query]

    return loop
