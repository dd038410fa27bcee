"""Kernels that go along a line: to find a number's place, or to keep track of the largest element so far."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from oarlock import BoundCall, Kernel
from oarlock_lang.cache import routine
from oarlock_lang.kernels.common import HALF_AS_FLOAT, NUMBERS, PRECISE_FLOATS, lines
from oarlock_lang.language.functions import exp, log, maximum, unravel
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import cast, where
from oarlock_lang.routines import Launch, flat


@routine
def search(k: Tracer, rows: Any, x: Any, out: Any, *, right: bool) -> None:
    for item in k.items():
        row, column = unravel(item, x.shape[1])
        low, high = k.var(cast(0, "index")), k.var(rows.shape[1])
        with k.loop():
            k.stop(low >= high)
            middle = low + (high - low) // 2
            found, wanted = rows[row, middle], x[row, column]
            is_past = ~(wanted < found) if right else found < wanted
            low.set(where(is_past, middle + 1, low))
            high.set(where(is_past, high, middle))
        out[row, column] = cast(low, "int64")


def _bind_search(call: BoundCall) -> list[Launch]:
    (out,) = call.outputs
    return [search(out.size, 100, *call.inputs, out, right=bool(call.args["right"]))]


def _line_starts(k: Tracer, length: Any, inner: Any) -> Iterator[Any]:
    for line in k.items():
        outer, column = unravel(line, inner)
        yield outer * length * inner + column


@routine
def running_arg_max(k: Tracer, x: Any, out: Any, length: Any, inner: Any) -> None:
    for start in _line_starts(k, length, inner):
        best, leader = k.var(x[start]), k.var(cast(0, "int64"))
        for position in k.range(length):
            value = x[start + position * inner]
            leads = (value >= best) | (value != value)
            leader.set(where(leads, cast(position, "int64"), leader))
            best.set(where(leads, value, best))
            out[start + position * inner] = leader


@routine
def log_scan(k: Tracer, x: Any, out: Any, length: Any, inner: Any) -> None:
    """The sum is kept as a multiple of its largest term."""
    for start in _line_starts(k, length, inner):
        peak, total = k.var(cast(-math.inf, x.dtype)), k.var(cast(0, x.dtype))
        for offset in k.range(start, start + length * inner, inner):
            value = x[offset]
            ratio = exp(where(value == peak, 0, -abs(value - peak)))  # equal infinities have no difference
            total.set(where(value > peak, total * ratio + 1, total + ratio))
            peak.set(maximum(peak, value))
            out[offset] = peak + log(total)


def _along_lines(kernel: Callable[..., Launch]) -> Callable[[BoundCall], list[Launch]]:
    def bind(call: BoundCall) -> list[Launch]:
        x, outer, length, inner = lines(call)
        return [kernel(outer * inner * bool(length), 20 + 20 * length, flat(x), flat(call.outputs[0]), length, inner)]

    return bind


KERNELS = [
    Kernel("search_sorted", _bind_search, NUMBERS),
    Kernel("running_arg_max", _along_lines(running_arg_max), NUMBERS),
    Kernel("log_scan", _along_lines(log_scan), PRECISE_FLOATS, converts=HALF_AS_FLOAT),
]
