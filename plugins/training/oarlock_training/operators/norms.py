"""The ops behind clipping by norm."""

from __future__ import annotations

import oarlock
from oarlock import OpMaker, Value
from oarlock_ops.kernels.elementwise import maximum, sqrt
from oarlock_ops.kernels.movement import reshaped
from oarlock_ops.kernels.reductions import reduce_sum
from oarlock_ops.shapes import require_floats


def _sum_of_squares(x: Value) -> Value:
    require_floats(x)
    flat = reshaped(x, (x.size,))
    return reshaped(reduce_sum(flat * flat, axes=(0,)), ())


@oarlock.operator
def squared_l2_norm(op: OpMaker) -> None:
    """The sum of the squares of all elements."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor of shape [1].")


squared_l2_norm.signature(lambda x: reshaped(_sum_of_squares(x), (1,)))
squared_l2_norm.derive_gradient()


@oarlock.operator
def clip_by_norm(op: OpMaker) -> None:
    """x, scaled down if its L2 norm is above `max_norm`."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor like X.")
    op.attr("max_norm", float, "The largest norm.").greater_than(0)
    op.example(X=(2, 3), max_norm=0.2)


@clip_by_norm.signature
def _(x: Value, *, max_norm: float) -> Value:
    return x * (max_norm / maximum(sqrt(_sum_of_squares(x)), max_norm))


clip_by_norm.derive_gradient()
