"""Reductions, `arg_max`, scans and softmax: a tensor seen as rows, or as stacks of rows."""

from __future__ import annotations

import itertools
import math
from typing import Any

from oarlock import FLOATS, BoundCall, Kernel, Tensor
from oarlock_lang.cache import routine
from oarlock_lang.devices import DTYPES, renderer_of
from oarlock_lang.fuser.loops import REDUCTIONS, RUN
from oarlock_lang.kernels.common import HALF_AS_FLOAT, NUMBERS, each_line, line_items, lines
from oarlock_lang.language.functions import at_least, at_most, ceil_div, quick_exp, unravel
from oarlock_lang.language.halves import computed_as
from oarlock_lang.language.tracer import COMBINE, Tracer, neutral
from oarlock_lang.language.values import cast, splat, where
from oarlock_lang.routines import Launch, flat


@routine
def reduce_along(k: Tracer, x: Any, out: Any, length: Any, run: Any, runs: Any, divisor: Any, *, kind: str) -> None:
    """An item is one run of a row."""
    member, lanes = k.team(), k.renderer.wide(2)
    for item in k.items():
        row, index = unravel(item, runs)
        source, total = x.at(row * length + index * run), k.var(splat(neutral(kind, x.dtype), lanes))
        for j, count in k.vectors(at_most(length - index * run, run), lanes):
            total.set(COMBINE[kind](total, source.load(j, count, None)))
        result = k.reduce(kind, total)
        with k.when(member == 0):
            out[item] = result / divisor if x.dtype in FLOATS else result


@routine
def reduce_down(
    k: Tracer, x: Any, out: Any, length: Any, run: Any, runs: Any, divisor: Any, columns: Any, *, kind: str
) -> None:
    """A line is one run of a stack of rows."""
    for line, pieces in each_line(k, columns, 4):
        stack, index = unravel(line, runs)
        source = x.at((stack * length + index * run) * columns)
        for column, count in pieces:
            total = k.var(splat(neutral(kind, x.dtype), count.lanes))
            for row in k.range(at_most(length - index * run, run)):
                total.set(COMBINE[kind](total, source.load(row * columns + column, count, None)))
            out.store(line * columns + column, total / divisor if x.dtype in FLOATS else total, count)


def _reduce_range(call: BoundCall, x: Tensor, first: int, end: int, out: Tensor) -> list[Launch]:
    """Reduce neighbouring axes. A long run goes in rounds, for accuracy and so that more threads share it."""
    renderer, kind, launches = renderer_of(call), REDUCTIONS[call.spec.name], []
    stacks, count, columns = (math.prod(sizes) for sizes in (x.shape[:first], x.shape[first:end], x.shape[end:]))
    is_along, length, divisor = end == len(x.shape), count, count if call.spec.name == "reduce_mean" else 1
    run = (RUN // 4 if renderer.is_gpu else RUN) * (renderer.team * renderer.lanes if is_along else 1)
    while True:
        runs = max(1, ceil_div(length, run))
        target = out if runs == 1 else call.device.empty((stacks, runs, columns), x.dtype)
        args = flat(x), flat(target), length, run, runs, divisor if runs == 1 else 1
        vectors = min(length, run) / renderer.lanes
        if is_along:
            launches.append(reduce_along(stacks * runs, 20 + vectors, *args, kind=kind))
        else:
            cycles = 20 + vectors * max(columns, 3 * renderer.lanes)
            launches.append(reduce_down(line_items(call, stacks * runs, columns), cycles, *args, columns, kind=kind))
        if runs == 1:
            return launches
        x, length = target, runs


def _bind_reduction(call: BoundCall) -> list[Launch]:
    x: Any = call.inputs[0]
    neighbours = itertools.groupby(enumerate(call.args["axes"]), lambda pair: pair[1] - pair[0])
    ranges = [[axis for _, axis in group] for _, group in neighbours]
    launches = [] if ranges else _reduce_range(call, x, 0, 0, call.outputs[0])
    for axes in ranges:
        shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
        out = call.outputs[0] if axes is ranges[-1] else call.device.empty(shape, x.dtype)
        launches += _reduce_range(call, x, axes[0], axes[-1] + 1, out)
        x = out
    return launches


def _keep_higher(best: Any, place: Any, value: Any, position: Any) -> None:
    is_higher = value > best
    place.set(where(is_higher, position, place))
    best.set(where(is_higher, value, best))


@routine
def arg_max_along(k: Tracer, x: Any, out: Any, length: Any, run: Any, bests: Any, earlier: Any) -> None:
    """An item is one run of a row. It may leave its `bests` to a second round, which gets its places as `earlier`."""
    member = k.team()
    for item in k.items():
        row, index = unravel(item, ceil_div(length, run))
        best, place = k.var(splat(neutral("max", x.dtype), k.lanes)), k.var(k.zeros("index"))
        for j, count in k.vectors(at_most(length - index * run, run)):
            _keep_higher(best, place, x.load(row * length + index * run + j, count, None), k.positions(j, count))
        highest = k.max(best)
        first = k.reduce("min", where(best == highest, place, length))
        with k.when(member == 0):
            out[item] = index * run + first if earlier is None else earlier[row * length + first]
            if bests is not None:
                bests[item] = highest


@routine
def arg_max_down(k: Tracer, x: Any, out: Any, length: Any, run: Any, bests: Any, earlier: Any, columns: Any) -> None:
    """A line is one run of a stack of rows."""
    for line, pieces in each_line(k, columns):
        stack, index = unravel(line, ceil_div(length, run))
        for column, count in pieces:
            best, place = k.var(splat(neutral("max", x.dtype), k.lanes)), k.var(k.zeros(out.dtype))
            for row in k.range(index * run, index * run + at_most(length - index * run, run)):
                offset = (stack * length + row) * columns + column
                position = cast(row, out.dtype) if earlier is None else earlier.load(offset, count, None)
                _keep_higher(best, place, x.load(offset, count, None), position)
            out.store(line * columns + column, place, count)
            if bests is not None:
                bests.store(line * columns + column, best, count)


def _bind_arg_max(call: BoundCall) -> list[Launch]:
    (x, outer, length, inner), out = lines(call), flat(call.outputs[0])
    is_along = call.args["axis"] == len(x.shape) - 1

    def launch(count: int, x: Tensor, out: Tensor, length: int, run: int, *rounds: Tensor | None) -> Launch:
        if is_along:
            return arg_max_along(count, 40 + run / 4, x, out, length, run, *rounds)
        return arg_max_down(line_items(call, count, inner), run * (2 + inner / 4), x, out, length, run, *rounds, inner)

    if not renderer_of(call).is_gpu:
        return [launch(outer, flat(x), out, length, length, None, None)]
    run = max(16 * renderer_of(call).team if is_along else 64, math.isqrt(length))
    runs = ceil_div(length, run)
    bests, places = (call.device.empty((outer * runs * inner,), dtype) for dtype in (x.dtype, out.dtype))
    first = launch(outer * runs, flat(x), places if runs > 1 else out, length, run, bests, None)
    return [first, launch(outer * (runs > 1), bests, out, runs, runs, None, places)]


@routine
def scan(k: Tracer, x: Any, out: Any, length: Any, inner: Any, run: Any, ends: Any, *, kind: str, keeps: bool) -> None:
    """An item is one run of a line. It `keeps` each total, going on from the run before's in `ends`, or leaves one."""
    for item in k.items():
        outer, index, column = unravel(item, ceil_div(length, run), inner)
        total, first = k.var(neutral(kind, x.dtype)), (outer * length + index * run) * inner + column
        with k.when((index > 0) & keeps):
            total.set(ends[item - inner])
        for offset in k.range(first, first + at_most(length - index * run, run) * inner, inner):
            total.set(COMBINE[kind](total, x[offset]))
            if keeps:
                out[offset] = total
        if not keeps:
            ends[item] = total


def _scanning(call: BoundCall, x: Tensor, out: Tensor, outer: int, length: int, inner: int) -> list[Launch]:
    """On a GPU a long sum goes in runs. A product does not: an overflow in one run would spoil an earlier zero."""
    kind, dtype = "sum" if call.args["mode"] == "add" else "prod", computed_as(x.dtype)
    may_cut = renderer_of(call).is_gpu and kind == "sum" and dtype == x.dtype
    run = 64 if may_cut and length > 256 else length
    runs = ceil_div(length, run)
    totals, ends = (call.device.empty((outer * runs * inner * (runs > 1),), dtype) for _ in range(2))
    last = scan(outer * runs * inner, 20 + 4 * run, x, out, length, inner, run, ends, kind=kind, keeps=True)
    if not may_cut:
        return [last]
    first = scan(totals.size, 4 * run, x, out, length, inner, run, totals, kind=kind, keeps=False)
    return [first, *(_scanning(call, totals, ends, outer, runs, inner) if runs > 1 else []), last]


def _bind_scan(call: BoundCall) -> list[Launch]:
    x, *sizes = lines(call)
    return _scanning(call, flat(x), flat(call.outputs[0]), *sizes)


def softmax_row(k: Tracer, x: Any, out: Any, length: Any) -> None:
    lanes = k.renderer.wide(2)
    peaks, total = k.var(splat(neutral("max", x.dtype), lanes)), k.var(k.zeros(x.dtype, lanes))
    for j, count in k.vectors(length, lanes):
        peaks.set(at_least(peaks, x.load(j, count, None)))  # a NaN still reaches the sum
    peak, run = k.max(peaks), RUN * lanes * k.renderer.team
    for start in k.range(0, length, run):
        some = k.var(k.zeros(x.dtype, lanes))
        for j, count in k.vectors(at_most(length - start, run), lanes):
            power = quick_exp(x.load(start + j, count, peak) - peak)
            out.store(start + j, power, count)
            some += power
        total += some
    share = 1 / k.sum(total)
    for j, count in k.vectors(length, lanes):
        out.store(j, out.load(j, count, None) * share, count)


@routine
def softmax(k: Tracer, x: Any, out: Any, length: Any) -> None:
    k.team()
    for row in k.items():
        softmax_row(k, x.at(row * length), out.at(row * length), length)


def _bind_softmax(call: BoundCall) -> list[Launch]:
    (out,), length = call.outputs, call.outputs[0].shape[-1]
    return [softmax(out.size // length, 40 + length, flat(call.inputs[0]), flat(out), length)]


KERNELS = [
    *(Kernel(name, _bind_reduction, DTYPES - {"float16"}, converts=HALF_AS_FLOAT) for name in REDUCTIONS),
    Kernel("arg_max", _bind_arg_max, NUMBERS),
    Kernel("scan", _bind_scan, NUMBERS),
    Kernel("softmax", _bind_softmax, ("float32", "float64"), converts=HALF_AS_FLOAT),
]
