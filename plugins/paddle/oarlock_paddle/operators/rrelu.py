"""The leaky ReLU whose slopes are random in training."""

from __future__ import annotations

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels import random
from oarlock_ops.kernels.elementwise import as_dtype, less, where
from oarlock_ops.shapes import require_floats


@oarlock.operator
def rrelu(op: OpMaker) -> None:
    """x where it is not negative, else x times a slope. In training each slope is random, and not Paddle's."""
    op.input("X", "A floating-point tensor.")
    op.output("Out", "A tensor like X.")
    op.output("Noise", "What each element was multiplied by.").intermediate().extra()
    op.attr("is_test", bool, "Use the mean slope throughout.").default(False)
    op.attr("lower", float, "The smallest slope.").default(1 / 8).at_least(0)
    op.attr("upper", float, "The largest slope.").default(1 / 3).at_most(1)
    op.example(X=(2, 3), is_test=True)


@rrelu.signature
def _(x: Value, *, is_test: bool, lower: float, upper: float) -> tuple[Value, Value]:
    require_floats(x)
    require(lower <= upper, f"lower must not be above upper, found {lower} and {upper}")
    if is_test:
        slopes = oarlock.constant((lower + upper) / 2, x.dtype)
    else:
        slopes = as_dtype(random.uniform(None, shape=x.shape) * (upper - lower) + lower, x.dtype)
    factors = where(slopes, 1, less(x, 0))
    return x * factors, factors


@rrelu.gradient(reads="Noise Out@GRAD", wrt="X")
def _(factors: Value | None, grad: Value) -> Value:
    if factors is None:
        raise oarlock.OarlockError("it needs the input 'Noise'")
    return grad * factors
