"""What the tuned kernels share: register tiles, their innermost loop, and what keeps LLVM from spilling them.

A kernel here may read a tile's width past the end of a row, since all memory has `host.SLACK` after it, but never
stores or sums what it finds there.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import oarlock_lang as lang
from oarlock.extend import ITEM_SIZE
from oarlock_cpu import host
from oarlock_lang import Buffer, Part, Tracer
from oarlock_lang.epilogues import Epilogue, Terms, cost

routine = lang.routines_of("oarlock_cpu", settings=(host.TRIPLE, host.CPU, host.TILES, host.VECTOR_REGISTER))

#: Rows of variables, each a vector.
Tile = list[list[Any]]
# With 32 registers a step is twice as long, and four at once leave no register for an address.
_UNROLLED = 4 if host.REGISTERS == 16 else 2
# An activation of more cycles than this needs more registers than a whole tile leaves.
_CHEAP_CYCLES = 6


def lanes_of(dtype: str) -> int:
    return host.LANES * 4 // ITEM_SIZE[dtype]


def scratch(k: Tracer) -> Buffer:
    """Return `host.SCRATCH` bytes of this thread's own, as floats."""
    return Buffer(k.native("getelementptr i8, ptr %scratch, i64 0", lang.pointer_to("float32")), "float32")


def opaque(k: Tracer, x: Any) -> Any:
    """Hide how a value came about. LLVM would otherwise keep a counter for each address, and run out of registers."""
    if isinstance(x, Buffer):
        return Buffer(k.native('call ptr asm "", "=r,0"({0})', x.pointer.dtype, x), x.dtype)
    return k.native('call i64 asm "", "=r,0"({0})', "index", x)


def distance(k: Tracer, origin: Buffer, target: Buffer) -> Any:
    """Return the offset at which `origin` finds `target`."""
    first, second = (k.native("ptrtoint {0} to i64", "index", x) for x in (origin, target))
    return second - first >> ITEM_SIZE[origin.dtype].bit_length() - 1


def _in_order(k: Tracer, x: Any) -> Any:
    """Have a vector computed before whatever is loaded next. LLVM would otherwise load far ahead, and spill."""
    if not host.VECTOR_REGISTER:  # with 16 registers it does not try
        return x
    kind = f"<{x.lanes} x {'float' if x.dtype == 'float32' else 'double'}>"
    template = f'call {kind} asm sideeffect "", "={host.VECTOR_REGISTER},0,~{{{{memory}}}}"({{0}})'
    return k.native(template, x.dtype, x, lanes=x.lanes)


def load_row(memory: Buffer, vectors: int) -> list[Any]:
    lanes = lanes_of(memory.dtype)
    return [memory.load(n * lanes, lanes) for n in range(vectors)]


def store_dense(memory: Buffer, tile: Sequence[Sequence[Any]]) -> None:
    for n, vector in enumerate(x for row in tile for x in row):
        memory.store(n * vector.lanes, vector, vector.lanes)


def begin(k: Tracer, epilogue: Epilogue, column: Any, rows: int, vectors: int) -> Tile:
    first = epilogue.begin(k, column, [lanes_of(epilogue.bias.dtype)] * vectors)
    return [list(map(k.var, first)) for _ in range(rows)]


def zeros(k: Tracer, rows: int, vectors: int) -> Tile:
    return [[k.var(k.zeros()) for _ in range(vectors)] for _ in range(rows)]


def _add_outer_product(k: Tracer, tile: Tile, rows: Sequence[Buffer], weights: Buffer, offset: int = 0) -> None:
    vectors = load_row(weights, len(tile[0]))
    for sums, row in zip(tile, rows, strict=True):
        factor = row[offset]
        for total, vector in zip(sums, vectors, strict=True):
            total.set(_in_order(k, lang.fma(factor, vector, total)))


def add_products(
    k: Tracer, tile: Tile, rows: Sequence[Buffer], b: Buffer, depth: Any, ahead: Any = None, start: Any = 0
) -> None:
    """The heart of a product: add `rows[r][start + i] * b[i]` to each row of the tile, for every i below `depth`.

    `b` holds rows as wide as the tile. `ahead` is memory to fetch into the cache, and how much of it for each i.
    """
    width, middle = len(tile[0]) * tile[0][0].lanes, depth & -_UNROLLED
    for i in k.range(0, middle, _UNROLLED):
        position, weights = opaque(k, start + i), b.at(i * width)
        for step in range(_UNROLLED):
            if ahead and step % 2 == 0:
                k.prefetch(ahead[0].at((i + step) * ahead[1]))
            _add_outer_product(k, tile, [row.at(position) for row in rows], weights.at(step * width), step)
    add_strided_products(k, tile, rows, 1, b.at(middle * width), depth - middle, start + middle)


def add_strided_products(
    k: Tracer, tile: Tile, rows: Sequence[Buffer], stride: Any, b: Buffer, depth: Any, start: Any = 0
) -> None:
    for i in k.range(depth):
        position = opaque(k, start + i * stride)
        _add_outer_product(k, tile, [row.at(position) for row in rows], b.at(i * len(tile[0]) * tile[0][0].lanes))


def pace_for(width: int, tiles: Any) -> Any:
    """Return how fast to fetch the next panel, which follows this one in memory, for it to be there in time."""
    return lang.at_most(lang.ceil_div(width, tiles), 8)


def finish(
    k: Tracer, tile: Tile, epilogue: Epilogue, activation: Terms, out: Buffer, targets: Any, column: Any, columns: Any
) -> None:
    """Finish the epilogue, and store `columns` of row `r` at `targets[r] + column`. Of two, the first wins."""
    sums, vectors, lanes = [x for row in tile for x in row], len(tile[0]), tile[0][0].lanes
    starts, spilt = [targets[r] + column for r in range(len(tile))], k.local(out.dtype, len(sums) * lanes)
    epilogue.add_residual(k, sums, [start + n * lanes for start in starts for n in range(vectors)], [lanes] * len(sums))
    if cost(activation) <= _CHEAP_CYCLES:
        epilogue.activate(k, activation, sums)
    else:
        store_dense(spilt, tile)
        some = vectors if vectors > 1 else 2 - len(tile) % 2
        for start in k.range(0, len(sums) * lanes, some * lanes):
            row = list(map(k.var, load_row(spilt.at(start), some)))
            epilogue.activate(k, activation, row)
            store_dense(spilt.at(start), [row])
        for total, vector in zip(sums, load_row(spilt, len(sums)), strict=True):
            total.set(vector)

    def store(counts: Sequence[Any]) -> None:
        for row, start in reversed(list(zip(tile, starts, strict=True))):
            for n, (total, count) in enumerate(zip(row, counts, strict=True)):
                out.at(start).store(n * lanes, total, count)

    with k.when(columns >= vectors * lanes):
        store([lanes] * vectors)
    with k.otherwise():
        if k.renderer.masks:
            store([Part(lang.at_least(columns - n * lanes, 0), lanes) for n in range(vectors)])
        else:
            store_dense(spilt, tile)
            for n in k.range(0, columns, lanes):
                for r in k.range(len(tile) - 1, -1, -1):
                    target, vector = targets[r] + column + n, spilt.load(r * vectors * lanes + n, lanes)
                    out.store(target, vector, Part(columns - n, lanes))
