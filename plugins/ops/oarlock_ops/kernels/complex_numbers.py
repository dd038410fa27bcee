"""The parts of complex numbers.

A gradient function gets and gives, for a complex `z`, the `g` with which the loss changes by `real(g * dz)`. So the
rule for real numbers serves any analytic function.
"""

from __future__ import annotations

import numpy as np

from oarlock import COMPLEX, Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.elementwise import as_dtype, elementwise, where
from oarlock_ops.kernels.functions import modulus
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.movement import concat, expanded, narrowed, reshaped
from oarlock_ops.shapes import broadcast_shapes

_PARTS = {"complex64": "float32", "complex128": "float64"}
_WHOLES = {part: whole for whole, part in _PARTS.items()}
#: The dtypes that the parts of a complex number can have.
PART_DTYPES = frozenset(_WHOLES)


def real_dtype(dtype: str) -> str:
    return _PARTS.get(dtype, dtype)


def complex_dtype(dtype: str) -> str:
    return _WHOLES.get(dtype, dtype)


@elementwise(COMPLEX)
def conjugate(x: Array) -> Array:
    """The complex conjugate."""
    return np.conjugate(x)


conjugate.gradient(lambda grad, out, x: conjugate(grad))


def conjugated(x: Value) -> Value:
    return conjugate(x) if x.dtype in COMPLEX else x


@kernel_spec(PART_DTYPES)
def join_complex(x: Value) -> TensorType:
    """The complex numbers whose real and imaginary parts lie along the last axis."""
    require(x.ndim > 0 and x.shape[-1] == 2, f"the last axis must have size 2, found {x}")
    return TensorType(x.shape[:-1], complex_dtype(x.dtype))


@join_complex.reference
def _(x: Array) -> Array:
    return x.copy().view(complex_dtype(x.dtype.name))[..., 0]


@kernel_spec(COMPLEX)
def split_complex(x: Value) -> TensorType:
    """The real and imaginary parts, along a new last axis."""
    return TensorType((*x.shape, 2), real_dtype(x.dtype))


@split_complex.reference
def _(x: Array) -> Array:
    return np.stack([x.real, x.imag], -1)


join_complex.gradient(lambda grad, out, x: split_complex(conjugate(grad)))
split_complex.gradient(lambda grad, out, x: conjugate(join_complex(grad)))
join_complex.sample((3, 2))
split_complex.sample((3,))


def imaginary_part(x: Value) -> Value:
    return reshaped(narrowed(split_complex(x), x.ndim, 1, 1), x.shape)


def from_parts(real: Value, imaginary: Value) -> Value:
    """Return complex numbers from parts that broadcast. `real + 1j * imaginary` would spoil infinities."""
    shape = broadcast_shapes(real.shape, imaginary.shape)
    parts = (reshaped(expanded(part, shape), (*shape, 1)) for part in (real, imaginary))
    return join_complex(concat(*parts, axis=len(shape)))


@modulus.gradient
def _(grad: Value, out: Value, x: Value) -> Value:
    return conjugate(x) * as_dtype(where(0, grad / out, equal(out, 0)), x.dtype)
