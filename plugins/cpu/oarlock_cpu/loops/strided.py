"""Loops over a `Grid`."""

from __future__ import annotations

from typing import Any

from oarlock_cpu.host import LANES
from oarlock_cpu.kernels.grid import Grid
from oarlock_cpu.kernels.movement import CopyArgs
from oarlock_cpu.loops.compiler import helper
from oarlock_cpu.loops.memory import at
from oarlock_cpu.loops.tiles import filled, load_row, store_row, zeros


@helper
def _locate(grid: Grid, item: int) -> tuple[int, int, int, int]:
    """Return where an item's block starts in the source and the output, and its rows and columns."""
    rows, columns = grid.rows, grid.columns
    item, across = divmod(item, (columns.size + grid.block_columns - 1) // grid.block_columns)
    item, down = divmod(item, (rows.size + grid.block_rows - 1) // grid.block_rows)
    row, column = down * grid.block_rows, across * grid.block_columns
    a, out = row * rows.a + column * columns.a, row * rows.out + column * columns.out
    for index in range(grid.plane_dimensions):
        plane = at(grid.planes, 3 * index)
        item, position = divmod(item, plane[0])
        a, out = a + position * plane[1], out + position * plane[2]
    return a, out, min(grid.block_rows, rows.size - row), min(grid.block_columns, columns.size - column)


def copy() -> Any:
    def loop(args: CopyArgs, start: int, stop: int) -> None:
        grid, like = args.grid, zeros(1, 1)
        read, write = grid.columns.a, grid.columns.out
        for item in range(start, stop):
            a, out, rows, columns = _locate(grid, item)
            for row in range(rows):
                source, target = at(args.source, a + row * grid.rows.a), at(args.out, out + row * grid.rows.out)
                if write == 1 and 0 <= read <= 1 and columns >= LANES:
                    for wanted in range(0, columns, LANES):
                        column = min(wanted, columns - LANES)  # the last vector overlaps the one before
                        vector = load_row(like, at(source, column)) if read else filled(like, source[0])
                        store_row(vector, at(target, column), LANES)
                else:
                    for column in range(columns):
                        target[column * write] = source[column * read]

    return loop
