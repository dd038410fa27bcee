"""Fourier transforms. ONNX keeps a complex number as a last axis of two."""

from __future__ import annotations

from typing import Any

import numpy as np

from oarlock import Array, Value, require, scalar
from oarlock_onnx.operators.common import wide
from oarlock_onnx.schemas import defines
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import axis_of

# The transforms are products with a matrix, which every device has.
_MAX_LENGTH = 2**13


def _angles(count: int, length: int, rows: int, columns: int, function: str) -> Array:
    turns = np.outer(np.arange(rows), np.arange(columns)) % length
    return getattr(np, function)(turns.ravel() * (2 * np.pi / length))


def _mirrored(count: int, length: int) -> Array:
    """Return how many bins of a whole spectrum each of its first half stands for."""
    return np.where((np.arange(count) == 0) | (2 * np.arange(count) == length), 1, 2)


def _transformed(x: Value, length: int, inverse: int, onesided: int) -> Any:
    """Transform along the axis before the last."""
    require((length > 0) & (length <= _MAX_LENGTH), f"the length must be from 1 to {_MAX_LENGTH}, found {length}")
    require(
        (x.shape[-1] == 1) | (x.shape[-1] == 2), f"the last axis must hold a real number or a complex one, found {x}"
    )
    half = length // 2 + 1
    signal = wide(x)[..., : half if onesided and inverse else length, :]
    rows, columns = signal.shape[-2], half if onesided and not inverse else length
    cos, sin = (
        movement.vector(_angles, rows * columns, signal.dtype, length, rows, columns, name).reshape(rows, columns)
        for name in ("cos", "sin")
    )
    if onesided and inverse:
        signal = signal * movement.vector(_mirrored, rows, signal.dtype, length)[:, None]
    sin = sin if inverse else -sin
    real, imaginary = signal[..., 0] @ cos, signal[..., 0] @ sin
    if x.shape[-1] == 2:
        real, imaginary = real - signal[..., 1] @ sin, imaginary + signal[..., 1] @ cos
    result = xp.stack([real] if onesided and inverse else [real, imaginary], axis=-1)
    return (result / length if inverse else result).astype(x.dtype)


@defines("DFT", (2, 6, 1))
def _(
    x: Value, length: Value | None, along: Value | None = None, *, inverse: int, onesided: int, axis: int = -2
) -> Value:
    axis = axis_of(scalar(along, axis), x.ndim)
    require(axis < x.ndim - 1, "the last axis holds the parts of a number, and cannot be transformed")
    count = scalar(length, 2 * x.shape[axis] - 2 if inverse and onesided else x.shape[axis])
    return xp.moveaxis(_transformed(xp.moveaxis(x, axis, -2), count, inverse, onesided), -2, axis)


@defines("STFT", (1, 12, 1), np.array(2), (4,))
def _(x: Value, step: Value, window: Value | None, frame_length: Value | None, *, onesided: int) -> Any:
    require(x.ndim in (2, 3), f"expected a batch of signals, found {x}")
    x = x if x.ndim == 3 else x[..., None]
    length, hop = scalar(frame_length, x.shape[1] if window is None else window.size), scalar(step)
    require((hop > 0) & (length <= x.shape[1]), f"cannot cut {x} into frames of {length}, {hop} apart")
    frames = x[:, xp.arange((x.shape[1] - length) // hop + 1)[:, None] * hop + xp.arange(length)]
    return _transformed(frames if window is None else frames * window[:, None], length, 0, onesided)
