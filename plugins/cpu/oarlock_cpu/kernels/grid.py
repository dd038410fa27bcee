"""Cuts a strided walk over a tensor into work items: blocks of rows and columns, within planes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oarlock_cpu.tasks import Ints
from oarlock_ops.shapes import Shape, ceil_div
from oarlock_ops.toolkit.strides import merged

_BLOCK = 4096


class Dimension(NamedTuple):
    """A size, and the stride along it of the source and the output."""

    size: int
    a: int
    out: int


class Grid(NamedTuple):
    #: The dimensions besides rows and columns, innermost first.
    planes: Ints
    plane_dimensions: int
    rows: Dimension
    columns: Dimension
    block_rows: int
    block_columns: int


def dimensions_of(shape: Shape, a: Shape, out: Shape) -> list[Dimension]:
    """Return the dimensions of a walk with these strides, innermost first, and at least two."""
    found = [Dimension(*dimension) for dimension in merged(shape, a, out)]
    return found + [Dimension(1, 0, 0)] * (2 - len(found))


def make_grid(dimensions: Sequence[Dimension], most_columns: int = _BLOCK) -> tuple[Grid, int]:
    """Return a grid whose columns and rows are the first two dimensions, and its number of items."""
    columns, rows, *planes = dimensions
    block_columns = min(columns.size, most_columns)
    block_rows = min(rows.size, ceil_div(_BLOCK // block_columns, 4) * 4)
    grid = Grid(np.array(planes, np.int64) if planes else None, len(planes), rows, columns, block_rows, block_columns)
    blocks = ceil_div(rows.size, block_rows) * ceil_div(columns.size, block_columns)
    return grid, blocks * math.prod(plane.size for plane in planes)
