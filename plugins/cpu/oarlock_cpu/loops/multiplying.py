"""The innermost loops of matrix products and convolutions, where nearly all the time goes."""

from __future__ import annotations

import itertools
from typing import Any

from numba import types
from numba.core import cgutils

from oarlock_cpu.host import LANES, REGISTERS
from oarlock_cpu.loops.compiler import primitive
from oarlock_cpu.loops.memory import I64, emit_prefetch, in_order, opaque
from oarlock_cpu.loops.tiles import emit_fma, load_vectors, row_pointers, splat, vectors_of

#: The `runs` of `add_products` for a plain product.
ONCE = 1, 0, 0

# With 32 registers a step is twice as long, and four at once leave no register for an address.
_UNROLLED = 4 if REGISTERS == 16 else 2


def _variables(builder: Any, values: list[Any]) -> list[Any]:
    return [cgutils.alloca_once_value(builder, value) for value in values]


def _advance(builder: Any, variable: Any, floats: Any) -> Any:
    """Move a pointer on, and return where it was."""
    before = builder.load(variable)
    builder.store(builder.gep(before, [floats]), variable)
    return before


def _add_outer_product(builder: Any, sums: list[Any], rows: list[Any], k: Any, weights: Any) -> None:
    across = len(sums) // len(rows)
    vectors = load_vectors(builder, weights, across)
    for r, row in enumerate(rows):
        factor = splat(builder, builder.load(builder.gep(row, [k])))
        for total, vector in zip(sums[r * across :], vectors, strict=False):
            builder.store(in_order(builder, emit_fma(builder, factor, vector, builder.load(total))), total)


@primitive
def add_products(typing: Any, tile: Any, a: Any, offsets: Any, b: Any, depth: Any, runs: Any, ahead: Any) -> Any:
    """The heart of a matrix product: add `a[offsets[r] + k] * b[k]` to each row `r`, for every k below `depth`.

    `b` holds rows as wide as the tile, back to back. `runs` is how often to do that, and how much
    further on `a` and `b` start each time. `ahead` is a pointer, and how many floats from there on to fetch into the
    cache for each k. They need not exist.
    """
    width = tile.vectors * LANES

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, depth = _variables(builder, vectors_of(context, builder, args[0], tile, tile)), args[4]
        (count, a_step, b_step), (fetched, pace) = (cgutils.unpack_tuple(builder, pair) for pair in args[5:])
        rows = [opaque(builder, row) for row in row_pointers(builder, args[1], args[2], tile.rows)]
        weights, fetched = _variables(builder, [args[3], fetched])

        def step(k: Any) -> None:
            _add_outer_product(builder, sums, rows, k, _advance(builder, weights, I64(width)))

        with cgutils.for_range(builder, count) as run:
            start = builder.mul(run.index, a_step)
            middle, end = (builder.add(start, x) for x in (builder.and_(depth, I64(-_UNROLLED)), depth))
            with cgutils.for_range_slice(builder, start, middle, I64(_UNROLLED)) as (k, _):
                k = opaque(builder, k)
                for offset in range(_UNROLLED):
                    if offset % 2 == 0:
                        emit_prefetch(builder, _advance(builder, fetched, builder.add(pace, pace)))
                    step(builder.add(k, I64(offset)))
            with cgutils.for_range_slice(builder, middle, end, I64(1)) as (k, _):
                step(opaque(builder, k))
            _advance(builder, weights, builder.sub(b_step, builder.mul(depth, I64(width))))
        return cgutils.pack_array(builder, [builder.load(total) for total in sums])

    pair = types.Tuple([ahead[0], types.int64])
    return tile(tile, a, offsets, b, types.int64, types.UniTuple(types.int64, 3), pair), generate


@primitive
def add_strided_products(typing: Any, tile: Any, a: Any, offsets: Any, stride: Any, b: Any, depth: Any) -> Any:
    """Add `a[offsets[r] + k * stride] * b[k]` to each row `r`, for every k below `depth`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = _variables(builder, vectors_of(context, builder, args[0], tile, tile))
        rows = [opaque(builder, row) for row in row_pointers(builder, args[1], args[2], tile.rows)]
        with cgutils.for_range(builder, args[5]) as k:
            weights = builder.gep(args[4], [builder.mul(k.index, I64(tile.vectors * LANES))])
            _add_outer_product(builder, sums, rows, opaque(builder, builder.mul(k.index, args[3])), weights)
        return cgutils.pack_array(builder, [builder.load(total) for total in sums])

    return tile(tile, a, offsets, types.int64, b, types.int64), generate


@primitive
def add_sliding_products(
    typing: Any, tile: Any, x: Any, pitch: Any, present: Any, weights: Any, taps: Any, stride: Any, dilation: Any
) -> Any:
    """Add `x[(r * stride + t * dilation) * pitch] * weights[t]` to each row `r`, for every tap `t`.

    Both are rows as wide as the tile. Bit `i` of `present` says whether the one at `i * pitch` exists, and a negative
    number that all do. The last three are constants, so that each row of `x` is loaded once.
    """
    constants = taps, stride, dilation

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count, step, gap = (constant.literal_value for constant in constants)
        sums = _variables(builder, vectors_of(context, builder, args[0], tile, tile))
        present = opaque(builder, args[3])

        def add(i: int, pointer: Any, factors: list[Any], totals: list[Any]) -> None:
            (vector,) = load_vectors(builder, pointer, 1)
            for r, t in itertools.product(range(tile.rows), range(count)):
                if r * step + t * gap == i:
                    builder.store(emit_fma(builder, vector, factors[t], builder.load(totals[r])), totals[r])

        def slide(checked: bool) -> None:
            for v in range(tile.vectors):
                factors = load_vectors(builder, args[4], count * tile.vectors)[v :: tile.vectors]
                pointer, totals = opaque(builder, builder.gep(args[1], [I64(v * LANES)])), sums[v :: tile.vectors]
                for i in range((tile.rows - 1) * step + (count - 1) * gap + 1):
                    if checked:
                        with builder.if_then(cgutils.is_true(builder, builder.and_(present, I64(1 << i))), likely=True):
                            add(i, pointer, factors, totals)
                    else:
                        add(i, pointer, factors, totals)
                    pointer = opaque(builder, builder.gep(pointer, [args[2]]))

        with builder.if_else(builder.icmp_signed("<", present, I64(0))) as (whole, partial):
            with whole:
                slide(checked=False)
            with partial:
                slide(checked=True)
        return cgutils.pack_array(builder, [builder.load(total) for total in sums])

    if all(isinstance(constant, types.IntegerLiteral) for constant in constants):
        return tile(tile, x, types.int64, types.int64, weights, *constants), generate
    return None
