"""Pooling over regions of interest, channels last. A line is one bin of one region."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from oarlock import BoundCall, Kernel, Layout
from oarlock_lang.cache import routine
from oarlock_lang.fuser.formulas import apply
from oarlock_lang.kernels.common import PRECISE_FLOATS, each_line, line_items
from oarlock_lang.language.functions import at_least, at_most, below, ceil, floor, unravel
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import Expr, cast, where
from oarlock_lang.routines import Launch, flat
from oarlock_ops.kernels.functions import round_half_away
from oarlock_ops.kernels.regions import MAX_COORDINATE, MAX_SAMPLES

_TOO_FAR = f"region {{}} is not finite, or reaches past {MAX_COORDINATE} when scaled"
_TOO_FINE = f"region {{}} needs more samples than the limit of {MAX_SAMPLES}"


def _each_bin(k: Tracer, regions: Any, counts: Any, out: Any, scale: Any) -> Iterator[tuple[Any, ...]]:
    """Loop over bins, giving the image, the region's row and column, its scaled corners, and the bin's vectors."""
    total, rows, columns, channels = out.shape
    for line, pieces in each_line(k, channels, 2):
        place = unravel(line, rows, columns)
        image, counted, are_counts = k.var(0), k.var(cast(0, "int64")), k.var(True)
        for index in k.range(counts.size):
            image.set(where(counted <= place[0], index, image))
            are_counts &= below(counts[index], total + 1)
            counted += where(are_counts, counts[index], 0)
        k.require(are_counts & (counted == total), "RoisNum must be counts that add up to the {} boxes", total)
        corners = [regions[place[0], n] * scale for n in range(4)]
        for corner in corners:
            k.require(abs(corner) < MAX_COORDINATE, _TOO_FAR, place[0])
        yield image.get(), place, corners, pieces


def _clamped(x: Any, low: Any, high: Any) -> Expr:
    return at_most(at_least(x, low), high)


@routine
def region_mean(
    k: Tracer, x: Any, regions: Any, counts: Any, out: Any, scale: Any, samples: Any, *, aligned: bool
) -> None:
    for image, place, corners, pieces in _each_bin(k, regions, counts, out, scale):
        axes = []
        for axis, corner in (1, 1), (2, 0):
            start, stop = (corners[n] - 0.5 * aligned for n in (corner, corner + 2))
            step = (stop - start if aligned else at_least(stop - start, 1)) / out.shape[axis]
            wanted = where(samples > 0, samples, ceil(step))
            k.require(wanted * out.shape[axis] <= MAX_SAMPLES, _TOO_FINE, place[0])
            axes.append((start, step, cast(at_least(wanted, 0), "index"), place[axis], x.shape[axis]))

        def each_sample(start: Expr, step: Expr, count: Expr, cell: Expr, length: Expr) -> Iterator[Any]:
            for index in k.range(count):
                point = start + step * (cell + (cast(index, x.dtype) + 0.5) / count)
                with k.when((point >= -1) & (point <= length)):
                    inside = _clamped(point, 0, length - 1)
                    low = at_most(cast(inside, "index"), length - 1)
                    yield [(low, 1 - (inside - low)), (at_most(low + 1, length - 1), inside - low)]

        for channel, count in pieces:
            total = k.var(k.zeros(x.dtype, count.lanes))
            for rows in each_sample(*axes[0]):
                for columns in each_sample(*axes[1]):
                    for row, down in rows:
                        met = (x.load((image, row, n, channel), count, None) * across for n, across in columns)
                        total += sum(met) * down
            out.store((*place, channel), total / (cast(axes[0][2], x.dtype) * axes[1][2]), count)


@routine
def region_max(k: Tracer, x: Any, regions: Any, counts: Any, out: Any, places: Any, scale: Any) -> None:
    for image, place, corners, pieces in _each_bin(k, regions, counts, out, scale):
        box, bounds = [cast(apply(round_half_away, corner), "int64") for corner in corners], []
        for axis, corner in (1, 1), (2, 0):
            step = cast(at_least(box[corner + 2] - box[corner] + 1, 1), "float32") / out.shape[axis]
            ends = floor(place[axis] * step), ceil((place[axis] + 1) * step)
            bounds.append([_clamped(cast(end, "int64") + box[corner], 0, x.shape[axis]) for end in ends])
        lowest = where((bounds[0][0] < bounds[0][1]) & (bounds[1][0] < bounds[1][1]), np.finfo(x.dtype).min, 0)
        for channel, count in pieces:
            best, found = k.var(k.zeros(x.dtype, count.lanes) + lowest), k.var(k.zeros("index", count.lanes) - 1)
            for row in k.range(*bounds[0]):
                for column in k.range(*bounds[1]):
                    met = x.load((image, row, column, channel), count, None)
                    found.set(where(met > best, row * x.shape[2] + column, found))
                    best.set(at_least(best, met))
            out.store((*place, channel), best, count)
            places.store((*place, channel), found, count)


def _bind(call: BoundCall) -> list[Launch]:
    (x, regions, counts), args, (*bins, channels) = call.inputs, call.args, call.outputs[0].shape
    items = line_items(call, math.prod(bins), channels)
    common: Any = items, 200 + 3 * channels, x, regions, flat(counts), *call.outputs
    if call.spec.name == "region_max":
        return [region_max(*common, float(args["scale"]))]
    return [region_mean(*common, float(args["scale"]), int(args["samples"]), aligned=bool(args["aligned"]))]


KERNELS = [Kernel(name, _bind, PRECISE_FLOATS, Layout.NHWC) for name in ("region_mean", "region_max")]
