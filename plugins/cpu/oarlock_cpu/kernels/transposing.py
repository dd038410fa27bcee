"""Transposes matrices of floats in registers, a square of vectors at a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import oarlock
from oarlock import BoundCall, Call, Kernel, Tensor, Value
from oarlock.extend import estimate
from oarlock_cpu.host import LANES
from oarlock_cpu.tiles import opaque, routine
from oarlock_lang import Launch, Reach, Tracer, at_most, ceil_div, flat, unravel
from oarlock_ops.shapes import Shape

# The elements along each side of an item.
_BLOCK = 64
# A matrix with at most so many lines one way takes them all at once, a stretch of each.
_MAX_LINES, _STRETCH = 4, 512


def _picked(k: Tracer, vectors: Sequence[Any], wanted: Sequence[int]) -> Any:
    """Return the vector of the lanes at some positions among those of several."""
    found, order = vectors[0], wanted
    for number, vector in enumerate(vectors[1:], 1):
        lanes = [
            LANES + n % LANES if n // LANES == number else own % LANES for n, own in zip(wanted, order, strict=True)
        ]
        template = f"shufflevector {{0}}, {{1}}, <{LANES} x i32> <{', '.join(f'i32 {n}' for n in lanes)}>"
        found, order = k.native(template, vector.dtype, found, vector, lanes=LANES), range(LANES)
    return found


def _turned(k: Tracer, vectors: Sequence[Any], rows: int) -> list[Any]:
    """Transpose the matrix of so many rows that some vectors hold."""
    order = np.arange(len(vectors) * LANES).reshape(rows, -1).T.reshape(-1, LANES).tolist()
    return [_picked(k, vectors, wanted) for wanted in order]


def copy(k: Tracer, x: Any, reads: Any, out: Any, writes: Any, shape: Any, scale: Any = None) -> None:
    """Copy a matrix, given the strides of its rows and columns on each side. It is quick if that turns it over."""
    rows, columns = shape

    def scaled(value: Any) -> Any:
        return value if scale is None else value * scale

    with k.when((reads[1] == 1) & (writes[0] == 1) & (rows >= LANES) & (columns >= LANES)):
        for across in k.range(0, columns, LANES):
            for down in k.range(0, rows, LANES):
                top, left = at_most(down, rows - LANES), at_most(across, columns - LANES)  # the last ones overlap
                source, target, square = x.at(top * reads[0] + left), out.at(top + left * writes[1]), []
                for _ in range(LANES):
                    square.append(source.load(0, LANES))
                    source = opaque(k, source.at(reads[0]))
                for _ in range(LANES.bit_length() - 1):
                    pairs = zip(square, square[LANES // 2 :], strict=False)
                    square = [vector for pair in pairs for vector in _turned(k, pair, 2)]
                for vector in square:
                    target.store(0, scaled(vector), LANES)
                    target = opaque(k, target.at(writes[1]))
    with k.otherwise():
        for row in k.range(rows):
            for column in k.range(columns):
                out[row * writes[0] + column * writes[1]] = scaled(x[row * reads[0] + column * reads[1]])


@routine
def transposing(k: Tracer, x: Any, out: Any, rows: Any, columns: Any) -> None:
    """An item is a block of one of a stack of matrices. The last blocks overlap those before them."""
    for item in k.items():
        matrix, down, across = unravel(item, ceil_div(rows, _BLOCK), ceil_div(columns, _BLOCK))
        height, width = at_most(rows, _BLOCK), at_most(columns, _BLOCK)
        top, left = at_most(down * _BLOCK, rows - height), at_most(across * _BLOCK, columns - width)
        source, target = x.at((matrix * rows + top) * columns + left), out.at((matrix * columns + left) * rows + top)
        copy(k, source, (columns, 1), target, (1, rows), (height, width))


@routine
def interleaving(k: Tracer, x: Any, out: Any, length: Any, *, lines: int, joins: bool) -> None:
    """Join so many lines of each matrix into one, an element of each in turn; or part them again."""
    for item in k.items():
        matrix, block = unravel(item, ceil_div(length, _STRETCH))
        apart, joined = (y.at(matrix * lines * length) for y in ((x, out) if joins else (out, x)))
        with k.when(length >= LANES):
            for wanted in k.range(block * _STRETCH, at_most((block + 1) * _STRETCH, length), LANES):
                at = at_most(wanted, length - LANES)
                places = [apart.at(n * length + at) for n in range(lines)]
                others = [joined.at(at * lines).at(n * LANES) for n in range(lines)]
                sources, targets = (places, others) if joins else (others, places)
                vectors = _turned(k, [source.load(0, LANES) for source in sources], lines if joins else LANES)
                for target, vector in zip(targets, vectors, strict=True):
                    target.store(0, vector, LANES)
        with k.otherwise():
            for at in k.range(length):
                for n in range(lines):
                    ends = apart.at(n * length + at), joined.at(at * lines + n)
                    ends[joins][0] = ends[not joins][0]


def _joined_reach(x: Tensor, out: Tensor, lines: int, length: int) -> Reach:
    starts, matrices = np.arange(0, length, _STRETCH), np.arange(0, x.size, lines * length)[:, None]
    first, end = np.minimum(starts, max(length - LANES, 0)), np.minimum(starts + _STRETCH, length)
    spans = (out, first * lines, end * lines), (x, first, end + (lines - 1) * length)
    return Reach(1, [(y, (matrices + low).ravel(), (matrices + high).ravel()) for y, low, high in spans])


def _sides(shape: Shape, order: Shape) -> tuple[int, int] | None:
    """Return the rows and the columns, if an order swaps two runs of axes that end the tensor."""
    for first, middle in itertools.combinations(range(len(order)), 2):
        if tuple(order) == (*range(first), *range(middle, len(order)), *range(first, middle)):
            return math.prod(shape[first:middle]), math.prod(shape[middle:])
    return None


def _declines(call: Call) -> str | None:
    return None if _sides(call.operands[0].shape, call.args["order"]) else "it is not a stack of matrices"


def _prepare(x: Value, *, order: Shape) -> list[Value]:
    """The shape of an empty constant tells `_bind` the sides that were expected, so that no size chooses a routine."""
    sides = (int(estimate(side)) for side in _sides(x.shape, order) or ())
    return [x, oarlock.constant(np.empty((0, *(side * (1 < side <= _MAX_LINES) for side in sides)), np.float32))]


def _bind(call: BoundCall) -> list[Launch]:
    inputs: Any = call.inputs
    (rows, columns), (_, few_rows, few_columns) = _sides(inputs[0].shape, call.args["order"]) or (0, 0), inputs[1].shape
    x, out, count = flat(inputs[0]), flat(call.outputs[0]), inputs[0].size // (rows * columns)
    if rows == few_rows or columns == few_columns:
        lines, length = (rows, columns) if (joins := rows == few_rows) else (columns, rows)
        work = count * ceil_div(length, _STRETCH), 30 + lines * min(length, _STRETCH) / 3
        launch = interleaving(*work, x, out, length, lines=lines, joins=joins)
        if joins:
            launch.reaching(_joined_reach, x, out, lines, length)
    else:
        items = count * ceil_div(rows, _BLOCK) * ceil_div(columns, _BLOCK)
        launch = transposing(items, 40 + min(rows, _BLOCK) * min(columns, _BLOCK) / 2, x, out, rows, columns)
    launch.is_exact = True
    return [launch]


KERNELS = [Kernel("transpose", _bind, ("float32",), declines=_declines, prepare=_prepare)]
