"""Reading and writing at indices, along the middle axis of [outer, length, inner]."""

from __future__ import annotations

from typing import Any

from oarlock import BoundCall, Kernel, Tensor, Value
from oarlock_lang.cache import routine
from oarlock_lang.devices import DTYPES, renderer_of
from oarlock_lang.fuser.formulas import PRIMITIVES
from oarlock_lang.fuser.walks import bits, copying
from oarlock_lang.kernels.common import each_line, line_items, lines
from oarlock_lang.kernels.elementwise import whole
from oarlock_lang.kernels.sorting import merging
from oarlock_lang.language.functions import at_least, at_most, below, ceil_div, unravel
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import Expr, cast, where
from oarlock_lang.routines import Launch, flat
from oarlock_ops.kernels import movement

_COMBINED = {"add": "add", "multiply": "multiply", "max": "maximum", "min": "minimum"}
# On a GPU, more updates of one line than this are worth sorting, so that they can be applied side by side.
_LONG_LINE = 512


def _checked(k: Tracer, index: Expr, length: Any) -> Expr:
    k.require(below(index, length), "index {} is out of range for an axis of size {}", index, length)
    return cast(index, "index")


@routine
def take(k: Tracer, x: Any, indices: Any, out: Any, length: Any, inner: Any) -> None:
    for line, pieces in each_line(k, inner):
        outer, position = unravel(line, indices.shape[0])
        source = x.at((outer * length + _checked(k, indices[position], length)) * inner)
        for column, count in pieces:
            out.store(line * inner + column, source.load(column, count, None), count)


def taking(call: BoundCall, x: Tensor, indices: Tensor, out: Tensor, outer: int, length: int, inner: int) -> Launch:
    items = line_items(call, outer * indices.size, inner)
    return take(items, 30 + inner / 2, bits(x), indices, bits(out), length, inner)


def _bind_take(call: BoundCall) -> list[Launch]:
    x, *sizes = lines(call)
    return [taking(call, x, flat(call.inputs[1]), call.outputs[0], *sizes)]


@routine
def take_along(k: Tracer, x: Any, indices: Any, out: Any, length: Any, inner: Any, plane: Any, span: Any) -> None:
    """An item is `span` elements of one `plane` of the output."""
    for item in k.items():
        outer, block = unravel(item, ceil_div(plane, span))
        first, source = outer * plane + block * span, x.at(outer * length * inner)
        column = k.var(unravel(block * span, inner)[1])
        for position in k.range(first, first + at_most(plane - block * span, span)):
            out[position] = source[_checked(k, indices[position], length) * inner + column]
            column.set(where(column + 1 < inner, column + 1, 0))


def _bind_take_along(call: BoundCall) -> list[Launch]:
    (x, outer, length, inner), (out,) = lines(call), call.outputs
    plane, span = out.size // outer, 1 if renderer_of(call).is_gpu else 1024
    args = bits(x), flat(call.inputs[1]), bits(out), length, inner, plane, span
    return [take_along(outer * ceil_div(plane, span), 30 + 3 * min(plane, span), *args)]


@routine
def put_along(
    k: Tracer, indices: Any, updates: Any, out: Any, length: Any, count: Any, inner: Any, span: Any, *, mode: str
) -> None:
    """An item applies all the updates of `span` neighbouring lines, so that they keep their order."""
    for item in k.items():
        outer, block = unravel(item, ceil_div(inner, span))
        for turn in k.range(outer * count, (outer + 1) * count):
            for column in k.range(block * span, at_most((block + 1) * span, inner)):
                target = out.at((outer * length + _checked(k, indices[turn * inner + column], length)) * inner + column)
                _update(target, updates[turn * inner + column], mode)


@routine
def put_sorted(
    k: Tracer, indices: Any, updates: Any, out: Any, length: Any, count: Any, inner: Any, order: Any, *, mode: str
) -> None:
    """An item is a place in each line's stable `order` of indices. The first of equal ones applies them all."""
    for item in k.items():
        outer, place, column = unravel(item, count, inner)
        line = outer * count * inner + column

        def offset(place: Any) -> Any:
            return line + cast(order[line + place * inner], "index") * inner

        index = indices[offset(place)]
        target = out.at((outer * length + _checked(k, index, length)) * inner + column)
        with k.when((place == 0) | (indices[offset(at_least(place - 1, 0))] != index)):
            for turn in k.range(place, count):
                k.stop(indices[offset(turn)] != index)
                _update(target, updates[offset(turn)], mode)


def _update(target: Any, update: Expr, mode: str) -> None:
    target[0] = update if mode == "assign" else PRIMITIVES[_COMBINED[mode]](target[0], update)


def _prepare_put(x: Value, indices: Value, updates: Value, **args: Any) -> list[Value]:
    return [x, movement.expanded(indices, updates.shape), updates]


def _bind_put(call: BoundCall) -> list[Launch]:
    (x, outer, length, inner), (out,), renderer = lines(call), call.outputs, renderer_of(call)
    updates: Any = call.inputs[2]
    count, span = updates.shape[call.args["axis"]], 1 if renderer.is_gpu else 32
    args, mode = (flat(call.inputs[1]), flat(updates), flat(out), length, count, inner), call.args["mode"]
    sorts = renderer.is_gpu and count > max(_LONG_LINE, outer * inner)
    launches = [
        copying(renderer, (x.size,), whole(flat(out)), whole(flat(x))),
        put_along(
            outer * ceil_div(inner, span) * (not sorts), 30 + 4 * count * min(inner, span), *args, span, mode=mode
        ),
    ]
    if renderer.is_gpu:
        order = call.device.empty((updates.size * sorts,), "int64")
        launches += merging(call, args[0], order, (outer * sorts, count, inner, count), None, False)
        launches.append(put_sorted(order.size, 50, *args, order, mode=mode))
    return launches


@routine
def checked_indices(k: Tracer, indices: Any, out: Any, size: Any) -> None:
    for position in k.items():
        out[position] = _checked(k, indices[position], size)


def _bind_checked(call: BoundCall) -> list[Launch]:
    (indices,), (out,) = call.inputs, call.outputs
    return [checked_indices(out.size, 2, flat(indices), flat(out), int(call.args["size"]))]


@routine
def iota(k: Tracer, out: Any) -> None:
    for position in k.items():
        out[position] = position


@routine
def slice_bounds(
    k: Tracer, start: Any, end: Any, starts: Any, lengths: Any, size: Any, count: Any, may_be_empty: Any, wraps: Any
) -> None:
    for _ in k.items():
        bounds = start[0], where(wraps & (start[0] == -1) & (end[0] == 0), size, end[0])
        first, last = (at_most(at_least(where(x < 0, x + size, x), 0), size) for x in bounds)
        length = at_least(last - first, 0)
        fits = (count == -1) | (count == length) | may_be_empty & (length == 0)
        message = "the slice {}:{} of an axis of size {} has length {}, not {}"
        k.require(fits, message, start[0], end[0], size, length, count)
        starts[0], lengths[0] = first, length


def _bind_bounds(call: BoundCall) -> list[Launch]:
    size, count, *flags = (call.args[name] for name in ("size", "count", "may_be_empty", "wraps"))
    return [slice_bounds(1, 20, *call.inputs, *call.outputs, int(size), int(count), *map(bool, flags))]


KERNELS = [
    Kernel("take", _bind_take, DTYPES),
    Kernel("take_along", _bind_take_along, DTYPES),
    Kernel("put_along", _bind_put, DTYPES, prepare=_prepare_put),
    Kernel("checked_indices", _bind_checked, ("int32", "int64")),
    Kernel("iota", lambda call: [iota(call.outputs[0].size, 1, *call.outputs)], ("int64",)),
    Kernel("slice_bounds", _bind_bounds, ("int64",)),
]
