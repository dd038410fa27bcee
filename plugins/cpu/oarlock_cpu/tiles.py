"""What the tuned kernels share: register tiles, their innermost loop, and what keeps LLVM from spilling them.

A kernel here may read a tile's width past the end of a row, since all memory has `host.SLACK` after it, but never
stores or sums what it finds there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import oarlock_lang as lang
from oarlock import Tensor
from oarlock.extend import ITEM_SIZE
from oarlock_cpu import host
from oarlock_lang import Buffer, Part, Tracer
from oarlock_lang.epilogues import Epilogue, Terms, cost

routine = lang.routines_of(
    "oarlock_cpu",
    settings=(host.TRIPLE, host.CPU, host.TILES, host.VECTOR_REGISTER, host.DOT),
)

#: Rows of variables, each a vector.
Tile = list[list[Any]]
# With 32 registers a step is twice as long, and four at once leave no register for an address.
_UNROLLED = 4 if host.REGISTERS == 16 else 2
# An activation of more cycles than this needs more registers than a whole tile leaves.
_CHEAP_CYCLES = 6
_FEW_COLUMNS = 4


def lanes_of(dtype: str) -> int:
    """What is stored in under four bytes is computed in four."""
    return host.LANES * 4 // max(ITEM_SIZE[dtype], 4)


def scratch(k: Tracer) -> Buffer:
    """Return `host.SCRATCH` bytes of this thread's own, as floats."""
    return Buffer(k.native("getelementptr i8, ptr %scratch, i64 0", lang.pointer_to("float32")), "float32")


def held(k: Tracer) -> Buffer:
    """Return where a kernel, and then `bands`, note what their earlier chunks left in memory. Both begin as -1."""
    return Buffer(k.native("getelementptr i8, ptr %scratch, i64 -16", lang.pointer_to("index")), "index")


def opaque(k: Tracer, x: Any) -> Any:
    """Hide how a value came about. LLVM would otherwise keep a counter for each address, and run out of registers."""
    if isinstance(x, Buffer):
        return Buffer(k.native('call ptr asm "", "=r,0"({0})', x.pointer.dtype, x), x.dtype)
    return k.native('call i64 asm "", "=r,0"({0})', "index", x)


def place_of(x: Tensor) -> int:
    return int(x.memory.address + x.offset)


def address(k: Tracer, memory: Buffer) -> Any:
    return k.native("ptrtoint {0} to i64", "index", memory)


def memory_at(k: Tracer, address: Any) -> Buffer:
    """Return the indices, or the function, at an address."""
    return Buffer(k.native("inttoptr {0} to ptr", lang.pointer_to("index"), address), "index")


def distance(k: Tracer, origin: Buffer, target: Buffer) -> Any:
    """Return the offset at which `origin` finds `target`."""
    return address(k, target) - address(k, origin) >> ITEM_SIZE[origin.dtype].bit_length() - 1


def in_order(k: Tracer, x: Any) -> Any:
    """Have a vector computed before whatever is loaded next. LLVM would otherwise load far ahead, and spill."""
    if not host.VECTOR_REGISTER:  # with 16 registers it does not try
        return x
    kind = f"<{x.lanes} x {'float' if x.dtype == 'float32' else 'double'}>"
    template = f'call {kind} asm sideeffect "", "={host.VECTOR_REGISTER},0,~{{{{memory}}}}"({{0}})'
    return k.native(template, x.dtype, x, lanes=x.lanes)


def dot(k: Tracer, factor: Any, vector: Any, total: Any) -> Any:
    """Add the products of the `host.DOT_TERMS` integers that each int32 of the two holds. Nothing saturates."""
    kind, factors = f"<{vector.lanes} x i32>", lang.splat(factor, vector.lanes)

    def instruction(text: str, constraints: str, *operands: Any) -> Any:
        listed = ", ".join(f"{{{n}}}" for n in range(len(operands)))
        template = (
            f'call {kind} asm sideeffect "{text}", "{constraints.replace("v", host.VECTOR_REGISTER or "x")}"({listed})'
        )
        return k.native(template, "int32", *operands, lanes=vector.lanes)

    if host.DOT_TERMS == 4:
        return instruction(host.DOT, "=v,0,v,v", total, factors, vector)
    if host.IS_X86 and host.CPU not in ("x86-64", "x86-64-v2"):
        pairs = instruction("vpmaddwd $2, $1, $0", "=v,v,v", vector, factors)
        return instruction("vpaddd $2, $1, $0", "=v,0,v", total, pairs)
    return total + (factors << 16 >> 16) * (vector << 16 >> 16) + (factors >> 16) * (vector >> 16)


def load_row(memory: Buffer, vectors: int) -> list[Any]:
    lanes = lanes_of(memory.dtype)
    return [memory.load(n * lanes, lanes) for n in range(vectors)]


def store_dense(memory: Buffer, tile: Sequence[Sequence[Any]]) -> None:
    for n, vector in enumerate(x for row in tile for x in row):
        memory.store(n * vector.lanes, vector, vector.lanes)


def load_dense(memory: Buffer, tile: Tile) -> None:
    sums = [total for row in tile for total in row]
    for total, vector in zip(sums, load_row(memory, len(sums)), strict=True):
        total.set(vector)


def claim(k: Tracer, out: Buffer, epilogue: Epilogue, targets: Any, column: Any, rows: int, width: int) -> None:
    """Fetch the cache lines of a tile's output and residual, while it is computed. Another core may have them."""
    for r in k.range(rows) if host.IS_X86 else ():
        target = targets[r] + column
        for n in range(0, width, 64 // ITEM_SIZE[out.dtype]):
            template = 'call void asm sideeffect "prefetchw $0", "*m"(ptr elementtype(i8) {0.name})'
            k.native(template, None, out.at(target).at(n))
        with k.when(epilogue.has_residual is not None and epilogue.has_residual != 0):
            for n in range(0, width, 64 // ITEM_SIZE[epilogue.residual.dtype]):
                k.prefetch(epilogue.residual.at(target).at(n))


def begin(k: Tracer, epilogue: Epilogue, column: Any, rows: int, vectors: int) -> Tile:
    first = epilogue.begin(k, column, [lanes_of(epilogue.bias.dtype)] * vectors)
    return [list(map(k.var, first)) for _ in range(rows)]


def zeros(k: Tracer, rows: int, vectors: int) -> Tile:
    return [[k.var(k.zeros()) for _ in range(vectors)] for _ in range(rows)]


def add_outer_product(k: Tracer, tile: Tile, rows: Sequence[Buffer], weights: Buffer, offset: int = 0) -> None:
    vectors = load_row(weights, len(tile[0]))
    for sums, row in zip(tile, rows, strict=True):
        factor = row[offset]
        for total, vector in zip(sums, vectors, strict=True):
            total.set(
                dot(k, factor, vector, total)
                if vector.dtype == "int32"
                else in_order(k, lang.fma(factor, vector, total))
            )


def _steps_a_fetch(width: int) -> int:
    """A narrow tile has no load to spare at each step, and few lines to fetch."""
    return 1 if width > 32 else 2


def add_products(
    k: Tracer, tile: Tile, rows: Sequence[Buffer], b: Buffer, depth: Any, ahead: Any = None, start: Any = 0
) -> None:
    """The heart of a product: add `rows[r][start + i] * b[i]` to each row of the tile, for every i below `depth`.

    `b` holds rows as wide as the tile. `ahead` is memory to fetch into the cache, and how much of it for each i.
    """
    width, middle = len(tile[0]) * tile[0][0].lanes, depth & -_UNROLLED
    if ahead:
        fetched, pace = k.var(address(k, ahead[0])), opaque(k, ahead[1] * (_steps_a_fetch(width) * ITEM_SIZE[b.dtype]))
    for i in k.range(start, opaque(k, start + middle), _UNROLLED):
        position, weights = opaque(k, i), b.at((i - start) * width)
        for step in range(_UNROLLED):
            if ahead and step % _steps_a_fetch(width) == 0:
                k.prefetch(memory_at(k, fetched))
                fetched.set(opaque(k, fetched + pace))
            add_outer_product(k, tile, [row.at(position) for row in rows], weights.at(step * width), step)
    add_strided_products(k, tile, rows, 1, b.at(middle * width), depth - middle, start + middle)


def add_strided_products(
    k: Tracer, tile: Tile, rows: Sequence[Buffer], stride: Any, b: Buffer, depth: Any, start: Any = 0
) -> None:
    for i in k.range(depth):
        position = opaque(k, start + i * stride)
        add_outer_product(k, tile, [row.at(position) for row in rows], b.at(i * len(tile[0]) * tile[0][0].lanes))


def add_one_row(k: Tracer, tile: Tile, a: Any, b: Any, depth: Any, streaming: Any) -> None:
    """It waits for memory, and reads it as `host.STREAMING` says."""
    width, each = len(tile[0]) * tile[0][0].lanes, lang.ceil_div(depth, streaming[0])
    for first in k.range(each):
        for i in k.range(first, depth, each):
            for n in range(0, width, 64 // ITEM_SIZE[b.dtype]):
                k.prefetch(b.at(i * width).at(streaming[1] * width + n))
            add_outer_product(k, tile[:1], [a.at(i)], b.at(i * width))


def pace_for(width: int, tiles: Any) -> Any:
    """Return how fast to fetch the next panel, which follows this one in memory, for it to be there in time."""
    return lang.at_most(lang.ceil_div(width, tiles), 16 // _steps_a_fetch(width))


def finish(
    k: Tracer,
    tile: Tile,
    epilogue: Epilogue,
    activation: Terms,
    out: Buffer,
    targets: Any,
    column: Any,
    columns: Any,
    convert: Callable[[Tracer, Any, Any], Any] | None = None,
) -> None:
    """Finish the epilogue, and `store` the tile. `convert` may change each row, given its offset."""
    sums, vectors, lanes = [x for row in tile for x in row], len(tile[0]), tile[0][0].lanes
    starts, spilt = [targets[r] + column for r in range(len(tile))], k.local(sums[0].dtype, len(sums) * lanes)
    epilogue.add_residual(k, sums, [start + n * lanes for start in starts for n in range(vectors)], [lanes] * len(sums))
    if cost(activation) <= _CHEAP_CYCLES:
        epilogue.activate(k, activation, sums)
    else:
        # Of a few columns, several rows share a vector.
        pitch = lang.where(columns <= _FEW_COLUMNS, min(_FEW_COLUMNS, lanes), lanes) if vectors == 1 else lanes
        for n, total in enumerate(sums):
            spilt.store(n * pitch, total, lanes)
        least = min(host.REGISTERS // 8 if vectors > 1 else 2, len(sums))
        some = next(n for n in range(least, len(sums) + 1) if len(sums) % n == 0)
        for start in k.range(0, len(sums) * pitch, some * lanes):
            row = list(map(k.var, load_row(spilt.at(start), some)))
            epilogue.activate(k, activation, row)
            store_dense(spilt.at(start), [row])
        for n, total in enumerate(sums):
            total.set(spilt.load(n * pitch, lanes))
    if convert:
        tile = [convert(k, row, at) for row, at in zip(tile, starts, strict=True)]
    store(k, tile, out, targets, column, columns)


def store(k: Tracer, tile: Tile, out: Buffer, targets: Any, column: Any, columns: Any) -> None:
    """Store `columns` of row `r` at `targets[r] + column`. Of two, the first wins."""
    vectors, lanes, starts = len(tile[0]), tile[0][0].lanes, [targets[r] + column for r in range(len(tile))]

    def store_all(counts: Sequence[Any]) -> None:
        for row, start in reversed(list(zip(tile, starts, strict=True))):
            for n, (total, count) in enumerate(zip(row, counts, strict=True)):
                out.at(start).store(n * lanes, total, count)

    with k.when(columns >= vectors * lanes):
        store_all([lanes] * vectors)
    with k.otherwise():
        if k.renderer.masks:
            store_all([Part(lang.at_least(columns - n * lanes, 0), lanes) for n in range(vectors)])
        else:
            store_dense(spilt := k.local(tile[0][0].dtype, len(tile) * vectors * lanes), tile)
            for n in k.range(0, columns, lanes):
                for r in k.range(len(tile) - 1, -1, -1):
                    target, vector = targets[r] + column + n, spilt.load(r * vectors * lanes + n, lanes)
                    out.store(target, vector, Part(columns - n, lanes))
