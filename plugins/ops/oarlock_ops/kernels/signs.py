"""Functions of how a floating-point number is stored: its sign, and its neighbours."""

from __future__ import annotations

import numpy as np

from oarlock import FLOATS, Array
from oarlock_ops.kernels.elementwise import elementwise, less, where
from oarlock_ops.kernels.functions import abs_gradient


@elementwise(FLOATS)
def copysign(x: Array, y: Array) -> Array:
    """The size of `x` with the sign of `y`, which may be a zero or a NaN. No comparison can see the sign of those."""
    return np.copysign(x, y)


copysign.gradient(lambda grad, out, x, y: abs_gradient(x, where(-grad, grad, less(out, 0))))
copysign.sample(np.array([1, 2, 3, -4], "float32"), np.array([0.0, -0.0, -np.inf, np.nan], "float32"))


@elementwise(FLOATS)
def nextafter(x: Array, y: Array) -> Array:
    """The number next to `x` in the direction of `y`."""
    return np.nextafter(x, y)


nextafter.gradient(lambda grad, out, x, y: grad)
