"""Runs the steps of an elementwise chain over blocks; see `oarlock_cpu.kernels.elementwise`."""

from __future__ import annotations

from typing import Any

from oarlock_cpu.host import LANES
from oarlock_cpu.kernels import elementwise as codes
from oarlock_cpu.kernels.elementwise import BUFFER, INPUT, MAX_BUFFERS, STEP, ChainArgs
from oarlock_cpu.kernels.epilogue import SIGMOID, Activation
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.epilogue import activated, curved
from oarlock_cpu.loops.functions import evaluated
from oarlock_cpu.loops.memory import address_of, at, bytes_at, floats_at, stack_floats, stack_ints
from oarlock_cpu.loops.tiles import chosen, equal, filled, less, load_row, maximum, store_row, zeros

_WIDTH = 4 * LANES
_ROOM = MAX_BUFFERS * BUFFER


@helper
def _gather(target: Any, address: int, is_bool: int, rows: int, columns: int, down: int, across: int) -> None:
    """Lay out a block's rows one after another. Each may spill over the next, which is written later."""
    like = zeros(1, 1)
    for row in range(rows):
        into = at(target, row * columns)
        if is_bool:
            flags = at(bytes_at(address), row * down)
            if across:
                for column in range(columns):
                    into[column] = flags[column] != 0
            else:
                for column in range(columns):
                    into[column] = flags[0] != 0
        else:
            source = at(floats_at(address), row * down)
            for column in range(0, columns, LANES):
                vector = load_row(like, at(source, column)) if across else filled(like, source[0])
                store_row(vector, at(into, column), LANES)


@helper
def _combined(operation: int, x: Any, y: Any, third: Any) -> Any:
    if operation == codes.ADD:
        return x + y
    if operation == codes.MULTIPLY:
        return x * y
    if operation == codes.SUBTRACT:
        return x - y
    if operation == codes.DIVIDE:
        return x / y
    if operation == codes.WHERE:
        return chosen(x, y, load_row(x, third))
    if operation == codes.LESS:
        return less(x, y)
    if operation == codes.MAXIMUM:
        return maximum(x, y)
    if operation == codes.MINIMUM:
        return maximum(x * -1.0, y * -1.0) * -1.0
    return equal(x, y) if operation == codes.EQUAL else chosen(x, x * y, less(filled(x, 0.0), x))


@helper
def _sweep(operation: int, a: Any, b: Any, c: Any, out: Any, size: int) -> None:
    like = zeros(1, 4)
    for start in range(0, size, _WIDTH):
        x, y = load_row(like, at(a, start)), load_row(like, at(b, start))
        store_row(_combined(operation, x, y, at(c, start)), at(out, start), size - start)


@helper
def _step(step: Any, numbers: Any, places: Any, out: Any, size: int) -> None:
    operation, a, b, c = step[0], floats_at(places[step[1]]), floats_at(places[step[2]]), floats_at(places[step[3]])
    activation, like = Activation(step[5], numbers[0], numbers[1], numbers[2], numbers[3]), zeros(1, 4)
    if operation == codes.ADD:  # the commonest have loops of their own, with no choice inside
        _sweep(codes.ADD, a, b, c, out, size)
    elif operation == codes.MULTIPLY:
        _sweep(codes.MULTIPLY, a, b, c, out, size)
    elif operation != codes.ACTIVATE:
        _sweep(operation, a, b, c, out, size)
    else:
        for start in range(0, size, _WIDTH):
            x = load_row(like, at(a, start))
            x = activated(x, activation) if activation.form < SIGMOID else curved(x, activation.form)
            store_row(x, at(out, start), size - start)


@helper
def _function_step(step: Any, numbers: Any, places: Any, out: Any, size: int) -> None:
    function, source = Activation(step[5], numbers[0], numbers[1], numbers[2], numbers[3]), floats_at(places[step[1]])
    for start in range(0, size, 2 * LANES):
        store_row(evaluated(load_row(zeros(1, 2), at(source, start)), function), at(out, start), size - start)


@helper
def _no_step(step: Any, numbers: Any, places: Any, out: Any, size: int) -> None:
    """Spares most models the time to compile the functions."""


def build(has_functions: bool) -> Any:
    rarer_step = _function_step if has_functions else _no_step

    def loop(args: ChainArgs, start: int, stop: int) -> None:
        room, places, held = stack_floats(_ROOM), stack_ints(MAX_BUFFERS), stack_ints(MAX_BUFFERS)
        offsets, count = stack_ints(MAX_BUFFERS), args.input_count
        columns, rows = args.dimensions, at(args.dimensions, count + 1)
        for buffer in range(MAX_BUFFERS):
            places[buffer], held[buffer] = address_of(at(room, buffer * BUFFER)), -1
        for item in range(start, stop):
            rest, across = divmod(item, (columns[0] + args.block_columns - 1) // args.block_columns)
            plane, down = divmod(rest, (rows[0] + args.block_rows - 1) // args.block_rows)
            top, left, rest = down * args.block_rows, across * args.block_columns, plane
            height, width = min(args.block_rows, rows[0] - top), min(args.block_columns, columns[0] - left)
            for i in range(count):
                offsets[i] = top * rows[1 + i] + left * columns[1 + i]
            for axis in range(2, args.rank):
                dimension = at(args.dimensions, axis * (count + 1))
                rest, position = divmod(rest, dimension[0])
                for i in range(count):
                    offsets[i] += position * dimension[1 + i]
            size = height * width
            for i in range(count):
                is_bool, buffer = args.inputs[INPUT * i + 1], at(room, i * BUFFER)
                address = args.inputs[INPUT * i] + offsets[i] * (1 if is_bool else 4)
                if not is_bool and columns[1 + i] and (height == 1 or rows[1 + i] == width):
                    places[i] = address
                else:
                    places[i], wanted = address_of(buffer), offsets[i] * BUFFER + size
                    if held[i] != wanted:  # what broadcasts is often the same as for the previous block
                        _gather(buffer, address, is_bool, height, width, rows[1 + i], columns[1 + i])
                        held[i] = wanted
            first = (plane * rows[0] + top) * columns[0] + left
            for index in range(args.length):
                step = at(args.steps, index * STEP)
                result, is_last = floats_at(places[step[4]]), index == args.length - 1
                target = at(args.out, first) if is_last and not args.gives_bools else result
                if step[5] < codes.ABS:
                    _step(step, at(args.numbers, 4 * index), places, target, size)
                else:
                    rarer_step(step, at(args.numbers, 4 * index), places, target, size)
                if is_last and args.gives_bools:
                    flags = at(bytes_at(address_of(args.out)), first)
                    for element in range(size):
                        flags[element] = result[element] != 0

    return loop
