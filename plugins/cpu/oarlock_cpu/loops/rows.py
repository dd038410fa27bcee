"""Loops along and down rows."""

from __future__ import annotations

import math
from typing import Any

from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.rows import ARG_MAX_COLUMNS, RUN, ArgMaxArgs, ReduceArgs, RowArgs
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.memory import at, stack_floats
from oarlock_cpu.loops.tiles import (
    at_least,
    exp,
    filled,
    first,
    fma,
    largest,
    load_row,
    maximum,
    sqrt,
    store_row,
    total,
    zeros,
)

_WIDTH = 2 * LANES
_LOWEST = -math.inf
_SHORT = 12


@helper
def _piece(row: Any, start: int, length: int, filler: float) -> Any:
    """Return the part of a row from `start` on that fits in a tile, with `filler` past the row's end."""
    tile = load_row(zeros(1, 2), at(row, start))
    return tile if length - start >= _WIDTH else first(tile, length - start, filler)


@helper
def _largest(row: Any, length: int) -> Any:
    result = filled(zeros(1, 2), _LOWEST)
    for start in range(0, length, _WIDTH):
        result = maximum(result, _piece(row, start, length, _LOWEST))
    return largest(result)


@helper
def _sum(row: Any, length: int, centre: float, squared: bool) -> float:
    """Return the sum of the elements' distances from `centre`, or of their squares."""
    result = 0.0
    for begin in range(0, length, RUN * _WIDTH):
        sums = zeros(1, 2)
        for start in range(begin, min(begin + RUN * _WIDTH, length), _WIDTH):
            term = _piece(row, start, length, centre) - centre
            sums = fma(term, term, sums) if squared else sums + term
        result += total(sums)
    return result


@helper
def _short_softmaxes(x: Any, out: Any, length: int, rows: int) -> None:
    """Rows that would leave most lanes empty. Only `exp` takes vectors, which run across rows."""
    for row in range(rows):
        peak = x[row * length]
        for index in range(row * length + 1, (row + 1) * length):
            peak = x[index] if x[index] > peak else peak
        for index in range(row * length, (row + 1) * length):
            out[index] = x[index] - peak
    for start in range(0, rows * length, _WIDTH):
        store_row(exp(load_row(zeros(1, 2), at(out, start))), at(out, start), rows * length - start)
    for row in range(rows):
        added = out[row * length]
        for index in range(row * length + 1, (row + 1) * length):
            added += out[index]
        for index in range(row * length, (row + 1) * length):
            out[index] /= added


def softmax() -> Any:
    def loop(args: RowArgs, start: int, stop: int) -> None:
        length = args.length
        if length < _SHORT:
            _short_softmaxes(at(args.x, start * length), at(args.out, start * length), length, stop - start)
            return
        for item in range(start, stop):
            row, out = at(args.x, item * length), at(args.out, item * length)
            peak = _largest(row, length)
            for column in range(0, length, _WIDTH):
                store_row(exp(_piece(row, column, length, peak) - peak), at(out, column), length - column)
            share = 1 / _sum(out, length, 0.0, False)
            for column in range(0, length, _WIDTH):
                store_row(_piece(out, column, length, 0.0) * share, at(out, column), length - column)

    return loop


def layer_norm() -> Any:
    def loop(args: RowArgs, start: int, stop: int) -> None:
        length, like = args.length, zeros(1, 2)
        for item in range(start, stop):
            row, out = at(args.x, item * length), at(args.out, item * length)
            mean = _sum(row, length, 0.0, False) / length
            factor = 1.0 / sqrt(filled(like, _sum(row, length, mean, True) / length + args.epsilon))
            for column in range(0, length, _WIDTH):
                scale, bias = load_row(like, at(args.scale, column)), load_row(like, at(args.bias, column))
                normal = (load_row(like, at(row, column)) - mean) * factor
                store_row(fma(normal, scale, bias), at(out, column), length - column)

    return loop


@helper
def _run(args: ReduceArgs, item: int) -> tuple[Any, int]:
    """Return where an item's run of rows starts, and how many it has."""
    stack, index = divmod(item, max(1, (args.length + args.run - 1) // args.run))
    top = index * args.run
    return at(args.x, (stack * args.length + top) * args.columns), min(args.run, args.length - top)


def reduce_along(is_max: bool) -> Any:
    def loop(args: ReduceArgs, start: int, stop: int) -> None:
        for item in range(start, stop):
            row, length = _run(args, item)
            args.out[item] = _largest(row, length) if is_max else _sum(row, length, 0.0, False) * args.factor

    return loop


def reduce_down(is_max: bool) -> Any:
    initial = _LOWEST if is_max else 0.0

    def loop(args: ReduceArgs, start: int, stop: int) -> None:
        columns, like = args.columns, zeros(1, 4)
        for item in range(start, stop):
            source, rows = _run(args, item)
            for column in range(0, columns, 4 * LANES):
                result = filled(like, initial)
                for row in range(rows):
                    met = load_row(like, at(source, row * columns + column))
                    result = maximum(result, met) if is_max else result + met
                store_row(result * args.factor, at(args.out, item * columns + column), columns - column)

    return loop


@helper
def _first_largest(row: Any, length: int) -> int:
    peaks = filled(zeros(1, 2), _LOWEST)
    for start in range(0, length, _WIDTH):
        peaks = at_least(peaks, _piece(row, start, length, _LOWEST))  # which passes over a NaN
    peak = largest(peaks)
    for index in range(length if peak > _LOWEST else 0):
        if row[index] == peak:
            return index
    return 0


def arg_max() -> Any:
    def loop(args: ArgMaxArgs, start: int, stop: int) -> None:
        length, columns, peaks = args.length, args.columns, stack_floats(ARG_MAX_COLUMNS)
        for item in range(start, stop):
            if columns == 1:
                args.out[item] = _first_largest(at(args.x, item * length), length)
                continue
            stack, block = divmod(item, (columns + ARG_MAX_COLUMNS - 1) // ARG_MAX_COLUMNS)
            left = block * ARG_MAX_COLUMNS
            count, out = min(ARG_MAX_COLUMNS, columns - left), at(args.out, stack * columns + left)
            for column in range(count):
                peaks[column], out[column] = _LOWEST, 0
            for index in range(length):
                row = at(args.x, (stack * length + index) * columns + left)
                for column in range(count):
                    is_higher = row[column] > peaks[column]
                    peaks[column] = row[column] if is_higher else peaks[column]
                    out[column] = index if is_higher else out[column]

    return loop
