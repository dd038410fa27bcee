"""Discrete Fourier transforms. Each divides by `n ** power`, where `n` counts the points of one transform."""

from __future__ import annotations

from typing import Literal

import numpy as np

from oarlock import COMPLEX, Array, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels.complex_numbers import PART_DTYPES, complex_dtype, conjugate, real_dtype
from oarlock_ops.kernels.functions import real_part
from oarlock_ops.kernels.movement import along, pad, vector
from oarlock_ops.shapes import Shape, replaced

_NORMS: dict[float, Literal["backward", "ortho", "forward"]] = {0: "backward", 0.5: "ortho", 1: "forward"}


def _check(x: Value, axes: Shape, power: float) -> None:
    distinct = len(axes) == len(set(axes) & set(range(x.ndim)))
    require(distinct and len(axes) > 0, f"expected one or more distinct axes of {x}, found {list(axes)}")
    require(power in _NORMS, f"power must be 0, 0.5 or 1, found {power}")
    for axis in axes:
        require(x.shape[axis] > 0, f"cannot transform the empty axis {axis} of {x}")


@kernel_spec(COMPLEX)
def fft(x: Value, *, axes: Shape, inverse: bool, power: float) -> TensorType:
    """The transform along some axes. The inverse has a positive exponent."""
    _check(x, axes, power)
    return x.type


@fft.reference
def _(x: Array, *, axes: Shape, inverse: bool, power: float) -> Array:
    result = np.fft.ifftn(x, None, axes, _NORMS[1 - power]) if inverse else np.fft.fftn(x, None, axes, _NORMS[power])
    return np.asarray(result, x.dtype)


fft.gradient(lambda grad, out, x, **args: fft(grad, **args))
fft.sample((2, 5), axes=(1,), inverse=False, power=0)
fft.sample((3, 2, 4), axes=(2, 0), inverse=True, power=0.5)


@kernel_spec(PART_DTYPES)
def real_fft(x: Value, *, axes: Shape, power: float) -> TensorType:
    """The transform of real numbers, less the half of the last of `axes` that mirrors the other."""
    _check(x, axes, power)
    return TensorType(replaced(x.shape, axes[-1], x.shape[axes[-1]] // 2 + 1), complex_dtype(x.dtype))


@real_fft.reference
def _(x: Array, *, axes: Shape, power: float) -> Array:
    return np.asarray(np.fft.rfftn(x, None, axes, _NORMS[power]), complex_dtype(x.dtype.name))


@real_fft.gradient
def _(grad: Value, out: Value, x: Value, *, axes: Shape, power: float) -> Value:
    nothing, last = (0,) * x.ndim, axes[-1]
    whole = pad(grad, before=nothing, after=replaced(nothing, last, x.shape[last] - grad.shape[last]))
    return real_part(fft(whole, axes=axes, inverse=False, power=power))


real_fft.sample((3, 2, 4), axes=(2, 0), power=1)


@kernel_spec(COMPLEX)
def inverse_real_fft(x: Value, *, axes: Shape, size: int, power: float) -> TensorType:
    """The inverse of `real_fft`, with `size` points along the last of `axes`."""
    _check(x, axes, power)
    fits = (size > 0) & (x.shape[axes[-1]] == size // 2 + 1)
    require(fits, f"axis {axes[-1]} of {x} is not the spectrum of {size} real numbers")
    return TensorType(replaced(x.shape, axes[-1], size), real_dtype(x.dtype))


@inverse_real_fft.reference
def _(x: Array, *, axes: Shape, size: int, power: float) -> Array:
    sizes = [*(x.shape[axis] for axis in axes[:-1]), size]
    return np.asarray(np.fft.irfftn(x, sizes, axes, _NORMS[1 - power]), x.real.dtype)


def _occurrences(count: int, size: int, dtype: str) -> Array:
    """Return how often the whole spectrum has each frequency of its half."""
    return np.where(2 * np.arange(count) % size == 0, 1, 2).astype(dtype)


def inverse_real_fft_gradient(grad: Value, axes: Shape, power: float) -> Value:
    spectrum, last = conjugate(real_fft(grad, axes=axes, power=power)), axes[-1]
    weights = vector(_occurrences, spectrum.shape[last], grad.dtype, grad.shape[last], grad.dtype)
    return spectrum * along(weights, last, grad.ndim)


inverse_real_fft.gradient(lambda grad, out, x, axes, size, power: inverse_real_fft_gradient(grad, axes, power))
inverse_real_fft.sample((2, 3), axes=(0, 1), size=5, power=1)
