"""Tiles: a few rows of a few vectors of floats, which live in registers.

Arithmetic works on tiles element by element. A number stands for a tile full of it, and a tile of one row for that row
repeated.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from oarlock_cpu.host import LANES
from oarlock_cpu.loops.compiler import primitive
from oarlock_cpu.loops.memory import I64, emit_room

_I32 = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT_VECTOR = ir.VectorType(_I32, LANES)


class Tile(types.Type):  # type: ignore[misc]
    def __init__(self, rows: int, vectors: int) -> None:
        self.rows, self.vectors = rows, vectors
        super().__init__(f"Tile{rows}x{vectors}")


class _TileModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(_VECTOR, tile.rows * tile.vectors))


register_model(Tile)(_TileModel)


def splat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _I32(0)), empty, ir.Constant(_INT_VECTOR, None))


def _all(number: float) -> Any:
    return ir.Constant(_VECTOR, [number] * LANES)


def _all_ints(number: int) -> Any:
    return ir.Constant(_INT_VECTOR, [number] * LANES)


def vectors_of(context: Any, builder: Any, value: Any, kind: Any, like: Tile) -> list[Any]:
    if isinstance(kind, Tile):
        return [builder.extract_value(value, i) for i in range(kind.rows * kind.vectors)] * (like.rows // kind.rows)
    return [splat(builder, context.cast(builder, value, kind, types.float32))] * (like.rows * like.vectors)


def _llvm(builder: Any, name: str, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(operands))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), operands)


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _llvm(builder, "fmuladd", a, b, c)


def _largest(kinds: Sequence[Any]) -> Tile | None:
    return max((kind for kind in kinds if isinstance(kind, Tile)), key=lambda tile: tile.rows, default=None)


def _define(name: Any, arity: int, on_vectors: Callable[..., Any]) -> Any:
    """Make a Python function, when called on tiles in compiled code, do `on_vectors(builder, ...)` to each vector."""
    typers = {1: lambda a: _largest([a]), 2: lambda a, b: _largest([a, b]), 3: lambda a, b, c: _largest([a, b, c])}
    type_callable(name)(lambda context: typers[arity])

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        like = signature.return_type
        operands = [vectors_of(context, builder, *pair, like) for pair in zip(args, signature.args, strict=True)]
        return cgutils.pack_array(builder, [on_vectors(builder, *vectors) for vectors in zip(*operands, strict=True)])

    lower_builtin(name, Tile, *[types.Any] * (arity - 1))(generate)
    if arity == 2:
        lower_builtin(name, types.Number, Tile)(generate)
    return name


def _elementwise(on_vectors: Callable[..., Any]) -> Callable[..., Any]:
    defined: Callable[..., Any] = _define(on_vectors, on_vectors.__code__.co_argcount - 1, on_vectors)
    return defined


for _name, _method in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), 2, getattr(ir.IRBuilder, _method))


@_elementwise
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return emit_fma(builder, a, b, c)


@_elementwise
def filled(builder: Any, like: Any, value: Any) -> Any:
    return value


def _bounded(builder: Any, x: Any, comparison: str, bound: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, bound, x), bound, x)


@_elementwise
def at_least(builder: Any, x: Any, low: Any) -> Any:
    """The larger of the two; a NaN in `x` stays."""
    return _bounded(builder, x, ">", low)


@_elementwise
def at_most(builder: Any, x: Any, high: Any) -> Any:
    return _bounded(builder, x, "<", high)


@_elementwise
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The larger of the two; NaN if either is."""
    return builder.select(builder.fcmp_unordered("uno", b, b), b, _bounded(builder, a, ">", b))


@_elementwise
def less(builder: Any, a: Any, b: Any) -> Any:
    """1 where it holds, else 0."""
    return builder.select(builder.fcmp_ordered("<", a, b), _all(1.0), _all(0.0))


@_elementwise
def equal(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", a, b), _all(1.0), _all(0.0))


@_elementwise
def chosen(builder: Any, a: Any, b: Any, condition: Any) -> Any:
    """`a` where the condition is not 0, else `b`."""
    return builder.select(builder.fcmp_unordered("!=", condition, _all(0.0)), a, b)


@_elementwise
def sqrt(builder: Any, x: Any) -> Any:
    return _llvm(builder, "sqrt", x)


@_elementwise
def absolute(builder: Any, x: Any) -> Any:
    return _llvm(builder, "fabs", x)


@_elementwise
def with_sign(builder: Any, x: Any, sign: Any) -> Any:
    return _llvm(builder, "copysign", x, sign)


@_elementwise
def exponent(builder: Any, x: Any) -> Any:
    """The whole part of the base-2 logarithm of a positive, normal number."""
    biased = builder.lshr(builder.bitcast(x, _INT_VECTOR), _all_ints(23))
    return builder.sitofp(builder.sub(biased, _all_ints(127)), _VECTOR)


@_elementwise
def significand(builder: Any, x: Any) -> Any:
    """A positive, normal number over 2 ** `exponent`."""
    fraction = builder.and_(builder.bitcast(x, _INT_VECTOR), _all_ints(2**23 - 1))
    return builder.bitcast(builder.or_(fraction, _all_ints(127 << 23)), _VECTOR)


@_elementwise
def exp(builder: Any, x: Any) -> Any:
    """e ** x to about 2 ulp. It is 0 below -87.7 and infinite above 88.4, a little inside float32's range."""
    x = _bounded(builder, _bounded(builder, x, ">", _all(-88.0)), "<", _all(89.0))
    # Adding 1.5 * 2**23 rounds to a whole number, which lands in the low bits; 127 is the exponent's bias.
    magic = _all(1.5 * 2**23 + 127)
    shifted = emit_fma(builder, x, _all(1 / math.log(2)), magic)
    whole = builder.fsub(shifted, magic)
    coarse_log2 = 0.693359375  # few enough bits for an exact product
    rest = emit_fma(builder, whole, _all(coarse_log2 - math.log(2)), emit_fma(builder, whole, _all(-coarse_log2), x))
    series = _all(1 / math.factorial(6))
    for power in range(5, -1, -1):
        series = emit_fma(builder, series, rest, _all(1 / math.factorial(power)))
    power_of_two = builder.shl(builder.bitcast(shifted, _INT_VECTOR), _all_ints(23))
    return builder.fmul(series, builder.bitcast(power_of_two, _VECTOR))


@primitive
def zeros(typing: Any, rows: Any, vectors: Any) -> Any:
    if not (isinstance(rows, types.IntegerLiteral) and isinstance(vectors, types.IntegerLiteral)):
        return None
    tile = Tile(rows.literal_value, vectors.literal_value)
    return tile(rows, vectors), lambda context, builder, *_: ir.Constant(context.get_value_type(tile), None)


def _vector_at(builder: Any, pointer: Any, vector: int) -> Any:
    return builder.bitcast(builder.gep(pointer, [I64(vector * LANES)]), _VECTOR.as_pointer())


def load_vectors(builder: Any, pointer: Any, vectors: int) -> list[Any]:
    return [builder.load(_vector_at(builder, pointer, vector), align=4) for vector in range(vectors)]


def row_pointers(builder: Any, pointer: Any, offsets: Any, rows: int) -> list[Any]:
    return [builder.gep(pointer, [builder.load(builder.gep(offsets, [I64(row)]))]) for row in range(rows)]


@primitive
def load_row(typing: Any, like: Any, pointer: Any) -> Any:
    """One row as wide as `like`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, load_vectors(builder, args[1], like.vectors))

    return Tile(1, like.vectors)(like, pointer), generate


@primitive
def load(typing: Any, like: Any, pointer: Any, offsets: Any) -> Any:
    """Row `r` is at `pointer + offsets[r]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = row_pointers(builder, args[1], args[2], like.rows)
        return cgutils.pack_array(
            builder, [vector for row in rows for vector in load_vectors(builder, row, like.vectors)]
        )

    return like(like, pointer, offsets), generate


@primitive
def load_dense(typing: Any, like: Any, pointer: Any) -> Any:
    """The rows lie back to back."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, load_vectors(builder, args[1], like.rows * like.vectors))

    return like(like, pointer), generate


@primitive
def store_dense(typing: Any, tile: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for index, vector in enumerate(vectors_of(context, builder, args[0], tile, tile)):
            builder.store(vector, _vector_at(builder, args[1], index), align=4)
        return context.get_dummy_value()

    return types.void(tile, pointer), generate


@primitive
def floats_in(typing: Any, tile: Any) -> Any:
    return types.int64(tile), lambda *_: I64(tile.rows * tile.vectors * LANES)


@primitive
def room_for(typing: Any, tile: Any, spare: Any) -> Any:
    """Floats on the stack, as many as these two tiles have."""
    count = sum(each.rows * each.vectors for each in (tile, spare)) * LANES
    return types.CPointer(types.float32)(tile, spare), lambda _, builder, *__: emit_room(builder, ir.FloatType(), count)


def _first_lanes(builder: Any, count: Any) -> Any:
    limit = builder.select(builder.icmp_signed("<", count, I64(LANES)), count, I64(LANES))
    return builder.icmp_signed(
        "<", ir.Constant(_INT_VECTOR, list(range(LANES))), splat(builder, builder.trunc(limit, _I32))
    )


def _store_rows(builder: Any, vectors: list[Any], rows: list[Any], columns: Any) -> None:
    across = len(vectors) // len(rows)
    numbered = list(enumerate(rows))[::-1]

    def store_part(index: int, left: Any) -> None:
        # Half a vector, a quarter and so on: a masked store is slow on AMD's cores, and NEON has none.
        spill = cgutils.alloca_once(builder, _VECTOR, size=len(rows))
        for r in range(len(rows)):
            builder.store(vectors[r * across + index], builder.gep(spill, [I64(r)]))
        lanes = builder.bitcast(spill, ir.FloatType().as_pointer())
        for count in (LANES >> level for level in range(1, LANES.bit_length())):
            with builder.if_then(cgutils.is_true(builder, builder.and_(left, I64(count)))):
                done, piece = builder.and_(left, I64(-2 * count)), ir.VectorType(ir.FloatType(), count).as_pointer()
                for r, row in numbered:
                    source = _vector_at(builder, builder.gep(lanes, [done]), r)
                    target = _vector_at(builder, builder.gep(row, [done]), index)
                    part = builder.load(builder.bitcast(source, piece), align=4)
                    builder.store(part, builder.bitcast(target, piece), align=4)

    def store_whole(indices: Sequence[int]) -> None:
        for r, row in numbered:
            for index in indices:
                builder.store(vectors[r * across + index], _vector_at(builder, row, index), align=4)

    with builder.if_else(builder.icmp_signed(">=", columns, I64(across * LANES)), likely=True) as (whole, ragged):
        with whole:
            store_whole(range(across))
        with ragged:
            for index in range(across):
                left = builder.sub(columns, I64(index * LANES))
                with builder.if_else(builder.icmp_signed(">=", left, I64(LANES))) as (full, part):
                    with full:
                        store_whole([index])
                    with part, builder.if_then(builder.icmp_signed(">", left, I64(0))):
                        store_part(index, left)


@primitive
def store(typing: Any, tile: Any, pointer: Any, offsets: Any, columns: Any) -> Any:
    """Write the first `columns` of row `r` at `pointer + offsets[r]`. Of rows with one offset, the first wins."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = row_pointers(builder, args[1], args[2], tile.rows)
        _store_rows(builder, vectors_of(context, builder, args[0], tile, tile), rows, args[3])
        return context.get_dummy_value()

    return types.void(tile, pointer, offsets, types.int64), generate


@primitive
def store_row(typing: Any, row: Any, pointer: Any, columns: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _store_rows(builder, vectors_of(context, builder, args[0], row, row), [args[1]], args[2])
        return context.get_dummy_value()

    return types.void(row, pointer, types.int64), generate


@primitive
def first(typing: Any, row: Any, columns: Any, filler: Any) -> Any:
    """The row with `filler` in place of all but its first `columns`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        other = splat(builder, args[2])
        vectors = enumerate(vectors_of(context, builder, args[0], row, row))
        kept = [
            builder.select(_first_lanes(builder, builder.sub(args[1], I64(i * LANES))), v, other) for i, v in vectors
        ]
        return cgutils.pack_array(builder, kept)

    return row(row, types.int64, types.float32), generate


@primitive
def reaches(typing: Any, tile: Any, bound: Any) -> Any:
    """Whether any element is at least `bound`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low = splat(builder, args[1])
        masks = [
            builder.fcmp_ordered(">=", vector, low) for vector in vectors_of(context, builder, args[0], tile, tile)
        ]
        bits = builder.bitcast(functools.reduce(builder.or_, masks), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(tile, types.float32), generate


def _across(combine: Callable[..., Any]) -> Callable[..., Any]:
    @primitive
    def reduce(typing: Any, tile: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            result, *others = vectors_of(context, builder, args[0], tile, tile)
            for vector in others:
                result = combine(builder, result, vector)
            for level in range(LANES.bit_length() - 1):
                partners = ir.Constant(_INT_VECTOR, [lane ^ (1 << level) for lane in range(LANES)])
                result = combine(builder, result, builder.shuffle_vector(result, result, partners))
            return builder.extract_element(result, _I32(0))

        return types.float32(tile), generate

    return reduce


#: The sum, and the maximum, of all of a tile's elements.
total = _across(ir.IRBuilder.fadd)
largest = _across(maximum)
