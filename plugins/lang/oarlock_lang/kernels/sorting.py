"""Sorting: by merges, which threads share, or by a heap if only the first few are wanted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from oarlock import BoundCall, Kernel, Tensor
from oarlock_lang.cache import routine
from oarlock_lang.devices import renderer_of
from oarlock_lang.kernels.common import NUMBERS, lines
from oarlock_lang.language.functions import at_least, at_most, ceil_div, unravel
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import FLOATS, Expr, cast, where
from oarlock_lang.routines import Launch, flat

Order = Callable[[Expr, Expr], Expr]


def _less(a: Expr, b: Expr) -> Expr:
    return (a < b) | (b != b) & (a == a) if a.dtype in FLOATS else a < b


def sort_best(k: Tracer, heap: Any, room: Any, count: Any, worse: Order, step: Any = 1, listed: bool = True) -> None:
    """Leave the best `room` of `count` entries in the heap's memory, best first.

    The entries are `listed` in that memory, or else are the numbers from 0.
    Ties end as C++'s `partial_sort` leaves them, and Paddle's NMS with it.
    """

    def held(position: Any) -> Expr:
        return cast(heap[position * step], "index")

    entry = held if listed else lambda position: position

    def settle(top: Any, size: Any, new: Any) -> None:
        hole = k.var(top)
        with k.loop():
            k.stop((left := 2 * hole + 1) >= size)
            right = at_most(left + 1, size - 1)
            child = left + ((right > left) & ~worse(held(left), held(right)))  # a branch would be mispredicted
            heap[hole * step] = held(child)
            hole.set(child)
        with k.loop():
            k.stop(hole <= top)
            k.stop(~worse(new, held(parent := hole - 1 >> 1)))
            heap[hole * step] = held(parent)
            hole.set(parent)
        heap[hole * step] = new

    for position in () if listed else k.range(room):
        heap[position * step] = position
    for top in k.range((room >> 1) - 1, -1, -1):
        settle(top, room, held(top))
    for position in k.range(room, where(room > 0, count, 0)):
        with k.when(worse(held(0), new := entry(position))):
            settle(0, room, new)
    for size in k.range(room - 1, 0, -1):
        worst = held(0)
        settle(0, size, held(size))
        heap[size * step] = worst


def _precedes(k: Tracer, keys: Any, step: Any, width: Any, descending: bool) -> Order:
    """Return how to compare two positions. With a `width`, each has that many keys."""

    def precedes(a: Expr, b: Expr) -> Expr:
        a, b = (b, a) if descending else (a, b)
        if width is None:
            return _less(keys[a * step], keys[b * step])
        found = k.var(False)
        for column in k.range(width):
            first, second = keys[a * width + column], keys[b * width + column]
            found.set(_less(first, second))
            k.stop(found | _less(second, first))
        return found.get()  # type: ignore[no-any-return]

    return precedes


@routine
def first_few(k: Tracer, x: Any, out: Any, length: Any, inner: Any, count: Any, *, descending: bool) -> None:
    for line in k.items():
        outer, column = unravel(line, inner)
        precedes = _precedes(k, x.at(outer * length * inner + column), inner, None, descending)

        def worse(a: Expr, b: Expr) -> Expr:
            return precedes(b, a) | ~precedes(a, b) & (a > b)

        sort_best(k, out.at(outer * count * inner + column), count, length, worse, inner, listed=False)


@routine
def merge(
    k: Tracer, x: Any, order: Any, out: Any, sizes: Any, run: Any, span: Any, width: Any, *, descending: bool
) -> None:
    """Merge pairs of sorted runs, and keep the first `count` places. An item finds and fills `span` of them."""
    length, inner, count = sizes
    for item in k.items():
        outer, column, block = unravel(item, inner, ceil_div(count, span))
        line = outer * length * inner + column
        precedes = _precedes(k, x.at(line), inner, width, descending)

        def entry(place: Any) -> Expr:
            place = at_most(place, length - 1)
            return where(run == 1, place, cast(order[line + place * inner], "index"))

        first = block * span
        base = first & -2 * run
        middle, end = (k.var(base + at_most(length - base, n * run)) for n in (1, 2))
        a, high = k.var(at_least(first - (end - middle), base)), k.var(at_most(first, middle))
        with k.loop():
            k.stop(a >= high)
            guess = a + (high - a >> 1)
            is_past = precedes(entry(middle + first - guess - 1), entry(guess))
            high.set(where(is_past, guess, high))
            a.set(where(is_past, a, guess + 1))
        b = k.var(middle + first - a)
        for place in k.range(first, first + at_most(count - first, span)):
            with k.when(place == end):
                for variable, runs in (a, 0), (b, 1), (middle, 1), (end, 2):
                    variable.set(place + at_most(length - place, runs * run))
            left, right = entry(a), entry(b)
            is_right = (a >= middle) | (b < end) & precedes(right, left)
            out[(outer * count + place) * inner + column] = where(is_right, right, left)
            a += ~is_right
            b += is_right


def merging(
    call: BoundCall, x: Tensor, out: Tensor, sizes: tuple[int, ...], width: int | None, descending: bool
) -> list[Launch]:
    outer, length, inner, count = sizes
    rounds, span = max(1, (length - 1).bit_length()), 4 if renderer_of(call).is_gpu else 1024
    scratch, launches = [call.device.empty((outer * length * inner,), "int64") for _ in range(2)], []
    for index in range(rounds):
        target, kept = (scratch[index % 2], length) if index < rounds - 1 else (flat(out), count)
        args = flat(x), scratch[1 - index % 2], target, (length, inner, kept), 1 << index, span, width
        items = outer * inner * ceil_div(kept, span)
        launches.append(merge(items, 50 + 15 * min(span, kept), *args, descending=descending))
    return launches


def _bind_sort(call: BoundCall) -> list[Launch]:
    (x, outer, length, inner), (out,) = lines(call), call.outputs
    count, descending = out.shape[call.args["axis"]], bool(call.args["descending"])
    if renderer_of(call).is_gpu:
        return merging(call, x, out, (outer, length, inner, count), None, descending)
    by_heap = count * 8 <= length  # both ways are compiled, so that no later size has to wait
    args = flat(x), flat(out), length, inner, count
    few = first_few(outer * inner * by_heap, 4 * length + 200 * count, *args, descending=descending)
    return [few, *merging(call, x, out, (outer * (not by_heap), length, inner, count), None, descending)]


KERNELS = [Kernel("sort_order", _bind_sort, NUMBERS)]
