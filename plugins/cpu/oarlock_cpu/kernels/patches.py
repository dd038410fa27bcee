"""What Winograd's method does to one patch of a convolution, before and after the products."""

from __future__ import annotations

from functools import reduce
from typing import Any

from oarlock_cpu import tiles
from oarlock_cpu.host import LANES
from oarlock_cpu.tiles import load_row, opaque, store_dense
from oarlock_lang import Tracer, any_, at_least, at_most, below, ceil_div, fma, unravel, where
from oarlock_lang.winograd import from_points, taps_to_points, to_points
from oarlock_ops.toolkit.products import Axis
from oarlock_ops.toolkit.winograd import MAX_CONTRAST, Cut

# The lanes that hold a row of a patch's offsets.
_LINE = 8


def patches_along(axis: Axis, cut: Cut) -> int:
    """The outputs of a patch lie a dilation apart, so that many patches interleave."""
    groups, rest = divmod(axis.size, cut.side * axis.dilation)
    return groups * axis.dilation + min(rest, axis.dilation)


def can_be_fresh(cuts: tuple[Cut, ...]) -> bool:
    """Return whether a kernel can transform the filter as it goes."""
    return all(cut.taps == 3 and cut.pieces == 1 for cut in cuts)


def filter_to_points(k: Tracer, taps: Any, inputs: Any, target: Any, length: Any, cuts: Any, width: int) -> None:
    """Transform `length` input channels of a panel of a 3x3 filter. A spare vector separates the points."""
    span, step = cuts[0].span, length * width + LANES
    for n in k.range(0, length * width, LANES):
        source, place, found = opaque(k, taps.at(n)), opaque(k, target.at(n)), []
        for _ in range(9):
            found.append(source.load(0, LANES))
            source = opaque(k, source.at(inputs * width))
        for row in zip(*(taps_to_points(found[x::3], span) for x in range(3)), strict=True):
            for point in taps_to_points(row, span):
                place.store(0, point, LANES)
                place = opaque(k, place.at(step))


class Patches:
    def __init__(
        self, k: Tracer, x: Any, zeros: Any, axes: Any, counts: Any, inputs: Any, cuts: tuple[Cut, ...]
    ) -> None:
        self._k, self._x, self._axes, self._counts, self._inputs, self._cuts = k, x, axes, counts, inputs, cuts
        self._nothing, self._offsets = tiles.distance(k, x, zeros), k.local("index", cuts[0].span * _LINE)
        self._columns = k.positions(0, _LINE)
        self._steps = self._columns * axes[1].dilation
        self._distances = self._steps * inputs

    def describe(self, patch: Any, table: Any) -> None:
        """Note a patch's image, its first output's row and column, and how many of each it has."""
        table[0], *numbers = unravel(patch, *self._counts)
        for n, (number, axis, cut) in enumerate(zip(numbers, self._axes, self._cuts, strict=True)):
            group, phase = unravel(number, axis.dilation)
            table[1 + n] = first = group * cut.side * axis.dilation + phase
            table[3 + n] = at_most(ceil_div(axis.size - first, axis.dilation), cut.side)

    def _offset(self, table: Any, i: Any, j: Any) -> Any:
        """Return where a pixel of a patch's inputs lies, or zeros if it is outside the image."""
        (down, across) = self._axes
        y, x = table[1] + i * down.dilation - down.before, table[2] + j * across.dilation - across.before
        offset = ((table[0] * down.length + y) * across.length + x) * self._inputs
        return where(below(y, down.length) & below(x, across.length), offset, self._nothing)

    def enter(self, table: Any, top: Any, left: Any, target: Any, step: Any) -> None:
        """`top` and `left` are the first taps of this piece of the filter."""
        k, (rows, columns) = self._k, (cut.span for cut in self._cuts)
        ends = [axis.taps + table[3 + n] - 1 for n, axis in enumerate(self._axes)]  # no output reads further
        (down, across), inputs = self._axes, self._inputs
        x = table[2] + left * across.dilation - across.before
        are_read = below(self._steps + x, across.length) & (self._columns < ends[1] - left)
        for i in k.range(rows):
            y = table[1] + (top + i) * down.dilation - down.before
            offsets = self._distances + ((table[0] * down.length + y) * across.length + x) * inputs
            is_read = below(y, down.length) & (top + i < ends[0])
            self._offsets.store(i * _LINE, where(are_read & is_read, offsets, self._nothing), _LINE)
        ahead = inputs * where(across.dilation > 1, 1, self._cuts[1].side)
        half = k.local("float32", rows * columns * LANES)
        for channel in k.range(0, self._inputs, LANES):
            for j in k.range(columns) if rows > 1 else range(columns):
                offsets = [self._offsets.at(j)[i * _LINE] for i in range(rows)]
                line = [self._x.at(channel).load(offset, LANES) for offset in offsets]
                for offset in offsets if rows > 1 else ():  # the next patch's
                    k.prefetch(self._x.at(channel + ahead).at(offset))
                for i, point in enumerate(to_points(line)):
                    half.at(j * LANES).store(i * columns * LANES, point, LANES)
            for i in k.range(rows) if min(rows, columns) > 1 else range(rows):
                for j, point in enumerate(to_points(load_row(half.at(i * columns * LANES), columns))):
                    target.at(i * columns * step + channel).store(j * step, point, LANES)

    def leave(self, table: Any, source: Any, step: Any, taps: Any, vectors: int) -> Any:
        """Return the patch's outputs, in local memory."""
        k, (down, across), width = self._k, self._cuts, vectors * LANES
        half, done = (k.local("float32", down.side * size * width) for size in (across.span, across.side))
        probe, most = k.var(k.zeros()), k.var(k.zeros())
        for j in k.range(across.span):
            for n in range(0, width, LANES):
                line = [source.at((j + i * across.span) * step).load(n, LANES) for i in range(down.span)]
                for i, part in enumerate(from_points(line, down.side)):
                    half.at(j * width).store(i * across.span * width + n, part, LANES)
        for i in k.range(down.side):
            for n in range(0, width, LANES):
                line = [half.at(i * across.span * width).load(j * width + n, LANES) for j in range(across.span)]
                line = from_points(line, across.side)
                for j, value in enumerate(line):
                    done.at(i * across.side * width).store(j * width + n, value, LANES)
                probe += line[0] + line[-1]  # finite only if the whole line is
                most.set(at_least(reduce(at_least, map(abs, line)), most))
        # The probe makes the bound NaN, which nothing reaches, unless all are finite.
        least, is_sound = k.max(fma(probe, 0, most)) * (1 / MAX_CONTRAST), k.var(True)
        for i in k.range(table[3]):
            for j in k.range(table[4]):
                pixel = load_row(done.at((i * across.side + j) * width), vectors)
                is_sound &= any_(reduce(at_least, map(abs, pixel)) >= least)
        for i in k.range(where(is_sound, 0, table[3])):
            tile = tiles.zeros(k, across.side, vectors)
            for tap in k.range(self._axes[0].taps * self._axes[1].taps):
                y, x = unravel(tap, self._axes[1].taps)
                lines = [self._x.at(self._offset(table, i + y, x + j)) for j in range(across.side)]
                tiles.add_strided_products(k, tile, lines, 1, taps.at(tap * self._inputs * width), self._inputs)
            store_dense(done.at(i * across.side * width), tile)
        return done
