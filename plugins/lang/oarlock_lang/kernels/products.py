"""A plain matrix product, for devices and dtypes that have no tuned one. Convolutions decompose into it."""

from __future__ import annotations

from typing import Any

from oarlock import BoundCall, Kernel
from oarlock_lang.cache import routine
from oarlock_lang.kernels.common import NUMBERS, each_line, line_items
from oarlock_lang.language.functions import fma, unravel
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.routines import Launch, flat
from oarlock_ops.toolkit.products import batch_starts


@routine
def matmul(
    k: Tracer, a: Any, b: Any, out: Any, a_starts: Any, b_starts: Any, rows: Any, depth: Any, columns: Any
) -> None:
    for line, pieces in each_line(k, columns, 4):
        product, row = unravel(line, rows)
        left, right = a.at(a_starts[product] + row * depth), b.at(b_starts[product])
        for column, count in pieces:
            total = k.var(k.zeros(a.dtype, count.lanes))
            for index in k.range(depth):
                total.set(fma(left[index], right.load(index * columns + column, count, None), total))
            out.store(line * columns + column, total, count)


def _bind(call: BoundCall) -> list[Launch]:
    tensors: Any = (*call.inputs, *call.outputs)
    a, b, out = tensors
    b = b._replace(shape=(1,) * (len(a.shape) - len(b.shape)) + b.shape)
    (rows, depth), columns, starts = a.shape[-2:], out.shape[-1], [batch_starts(x, out).astype("int64") for x in (a, b)]
    items = line_items(call, out.size // columns, columns)
    return [matmul(items, 30 + depth * (4 + columns / 8), flat(a), flat(b), flat(out), *starts, rows, depth, columns)]


KERNELS = [Kernel("matmul", _bind, NUMBERS)]
