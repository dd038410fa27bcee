"""Softmax, with a way for rows that would leave most lanes empty."""

from __future__ import annotations

from typing import Any

from oarlock import BoundCall, Kernel
from oarlock_cpu.host import LANES
from oarlock_cpu.tiles import routine
from oarlock_lang import Launch, Tracer, at_least, flat, quick_exp
from oarlock_lang.kernels.reductions import softmax_row

_SHORT = 12


@routine
def softmax(k: Tracer, x: Any, out: Any, length: Any) -> None:
    start, stop = (row * length for row in k.span())
    with k.when(length >= _SHORT):
        for first in k.range(start, stop, length):
            softmax_row(k, x.at(first), out.at(first), length)
    with k.otherwise():  # only `exp` takes vectors, which run across rows
        for first in k.range(start, stop, length):
            peak = k.var(x[first])
            for index in k.range(first + 1, first + length):
                peak.set(at_least(peak, x[index]))
            for index in k.range(first, first + length):
                out[index] = x[index] - peak
        for j, count in k.vectors(stop - start):
            out.store(start + j, quick_exp(out.load(start + j, count)), count)
        for first in k.range(start, stop, length):
            total = k.var(out[first])
            for index in k.range(first + 1, first + length):
                total += out[index]
            for index in k.range(first, first + length):
                out[index] /= total


def _bind(call: BoundCall) -> list[Launch]:
    (out,), length = call.outputs, call.outputs[0].shape[-1]
    return [softmax(out.size // length, 40 + length / LANES * 12, flat(call.inputs[0]), flat(out), length)]


KERNELS = [Kernel("softmax", _bind, ("float32",))]
