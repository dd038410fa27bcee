"""Making complex numbers, and taking them apart."""

from __future__ import annotations

import math

import numpy as np

import oarlock
from oarlock import COMPLEX, Array, OpMaker, Value, require
from oarlock_ops.kernels import complex_numbers, functions, movement
from oarlock_ops.kernels.complex_numbers import complex_dtype, from_parts, imaginary_part
from oarlock_ops.kernels.elementwise import as_dtype, less, where
from oarlock_ops.kernels.logic import equal
from oarlock_ops.shapes import require_floats
from oarlock_paddle.operators.common import gradient_by, mapping
from oarlock_paddle.operators.releases import V3_1, version_attr


def complex_example(dtype: str) -> Array:
    """Return an input of the precision of `dtype`, so that the op's gradient has an example in real dtypes."""
    numbers = [[1 + 2j, -0.5j, 0.25 - 1j], [-2 + 1j, 1.5, -1 - 0.75j]]
    return np.array(numbers, "complex128" if complex_dtype(dtype) == "complex128" else "complex64")


def _of_complex(name: str, doc: str, result: str) -> oarlock.Operator:
    def declare(op: OpMaker) -> None:
        op.input("X", "A complex tensor.")
        op.output("Out", result)
        op.example(X=complex_example)

    return oarlock.operator(declare, name=name, doc=doc)


real = _of_complex("real", "The real part.", "A real tensor of the same shape.")
imag = _of_complex("imag", "The imaginary part.", "A real tensor of the same shape.")
as_real = _of_complex("as_real", "Each complex number as a pair of real ones.", "[..., 2].")


@real.signature
def _(x: Value) -> Value:
    require(x.dtype in COMPLEX, f"X must be complex, found {x}")
    return functions.real_part(x)


real.gradient(lambda grad: as_dtype(grad, complex_dtype(grad.dtype)), reads="Out@GRAD")
imag.signature(imaginary_part)
imag.gradient(lambda grad: from_parts(movement.zeros_like(grad), -grad), reads="Out@GRAD")
as_real.signature(lambda x: complex_numbers.split_complex(x))
as_real.grad_maker(gradient_by("as_complex"))


@oarlock.operator
def as_complex(op: OpMaker) -> None:
    """Each pair of real numbers as a complex one."""
    op.input("X", "[..., 2].")
    op.output("Out", "A complex tensor without the last axis.")
    op.example(X=(3, 2))


as_complex.signature(lambda x: complex_numbers.join_complex(x))
as_complex.grad_maker(gradient_by("as_real"))


@oarlock.operator
def complex_(op: OpMaker) -> None:
    """X + iY. The two broadcast."""
    op.input("X", "The real parts.")
    op.input("Y", "The imaginary parts.")
    op.output("Out", "The complex numbers.")
    op.example(X=(2, 3), Y=(3,))


complex_.signature(from_parts)
complex_.derive_gradient()

conj = mapping("conj", "The complex conjugate; a real number is its own.", complex_numbers.conjugated)
conj.grad_maker(gradient_by("conj"))


def _angle(x: Value, *, op_version: int) -> Value:
    require_floats(x, complex_too=True)
    if x.dtype in COMPLEX:
        return functions.atan2(imaginary_part(x), functions.real_part(x))
    return where(math.pi, where(0, x, equal(x, x)) if op_version >= V3_1 else movement.zeros_like(x), less(x, 0))


angle = mapping(
    "angle",
    "The argument of a complex number, from -pi to pi.",
    _angle,
    op_version=version_attr("From 3.1, a real NaN gives NaN and not 0."),
)


@angle.gradient(reads="X Out@GRAD")
def _(x: Value, grad: Value) -> Value | None:
    return where(0, from_parts(movement.zeros_like(grad), -grad) / x, equal(x, 0)) if x.dtype in COMPLEX else None
