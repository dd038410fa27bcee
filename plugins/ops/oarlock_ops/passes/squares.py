"""Turns `x ** 2` into a product, which is far quicker and can join a chain."""

from __future__ import annotations

import oarlock
from oarlock_ops.kernels.elementwise import multiply
from oarlock_ops.kernels.functions import power


def _multiply_out(graph: oarlock.Rewriter) -> None:
    for call in graph:
        if call.spec is power:
            x, exponent = call.operands
            if exponent.constant is not None and exponent.size == 1 and exponent.constant.item() == 2:
                graph.replace([call], multiply, x, x)


# Not in the op's signature, since the exponent may be a parameter whose gradient is wanted.
multiply_squares = oarlock.Pass("multiply_squares", _multiply_out, order=-20)
