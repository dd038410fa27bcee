"""Fourier transforms, and cutting signals into frames."""

from __future__ import annotations

from typing import Any

import oarlock
from oarlock import AttrType, OpMaker, Value, require
from oarlock_ops.kernels import fourier, indexing, movement
from oarlock_ops.kernels.complex_numbers import PART_DTYPES, complex_dtype, conjugate, conjugated
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.kernels.matrices import as_column, transposed
from oarlock_ops.kernels.scans import iota
from oarlock_ops.shapes import Shape, axis_of, replaced, require_rank, require_same_dtype, require_shape
from oarlock_paddle.operators.complex_numbers import complex_example


def _declare_transform(op: OpMaker, source: str, result: str) -> None:
    op.input("X", source)
    op.output("Out", result)
    op.attr("axes", AttrType.LONGS, "The axes to transform.").satisfies(len, "one axis or more")
    op.attr(
        "normalization", str, "The direction that divides by the number of points; with ortho, both by its root."
    ).one_of("forward", "backward", "ortho")
    op.attr("forward", bool, "The direction: whether the exponent is negative.")


def _arguments(x: Value, axes: Shape, normalization: str, forward: bool) -> dict[str, Any]:
    power = 0.5 if normalization == "ortho" else int(forward == (normalization == "forward"))
    return {"axes": tuple(axis_of(axis, x.ndim) for axis in axes), "power": power}


@oarlock.operator
def fft_c2c(op: OpMaker) -> None:
    """The discrete Fourier transform of complex numbers."""
    _declare_transform(op, "A complex tensor.", "A tensor like X.")
    op.example(X=complex_example, axes=[1], normalization="backward", forward=True)


@fft_c2c.gradient(reads="Out@GRAD")
@fft_c2c.signature
def _(x: Value, *, axes: Shape, normalization: str, forward: bool) -> Value:
    return fourier.fft(x, inverse=not forward, **_arguments(x, axes, normalization, forward))


@oarlock.operator
def fft_r2c(op: OpMaker) -> None:
    """The discrete Fourier transform of real numbers."""
    _declare_transform(op, "A real tensor.", "A complex tensor.")
    op.attr("onesided", bool, "Keep only n // 2 + 1 frequencies of the last of the axes.")
    op.example(X=(2, 4), axes=[0, 1], normalization="ortho", forward=False, onesided=True)
    op.example(X=(2, 3), axes=[1], normalization="backward", forward=True, onesided=False)


@fft_r2c.signature
def _spectrum(x: Value, *, axes: Shape, normalization: str, forward: bool, onesided: bool) -> Value:
    require(x.dtype in PART_DTYPES, f"X must be float32 or float64, found {x}")
    arguments = _arguments(x, axes, normalization, forward)
    if not onesided:
        return fourier.fft(as_dtype(x, complex_dtype(x.dtype)), inverse=not forward, **arguments)
    half = fourier.real_fft(x, **arguments)
    return half if forward else conjugate(half)


fft_r2c.derive_gradient()


@oarlock.operator
def fft_c2r(op: OpMaker) -> None:
    """The discrete Fourier transform of a Hermitian tensor, which is real."""
    _declare_transform(op, "A complex tensor: the first n // 2 + 1 elements along the last of the axes.", "A real one.")
    op.attr("last_dim_size", AttrType.LONG, "That n; 0 takes the even one that fits X.").default(0).at_least(0)
    op.example(X=complex_example, axes=[0, 1], normalization="backward", forward=True)


@fft_c2r.signature
def _(x: Value, *, axes: Shape, normalization: str, forward: bool, last_dim_size: int) -> Value:
    arguments = _arguments(x, axes, normalization, forward)
    last = arguments["axes"][-1]
    if last_dim_size:
        count = last_dim_size // 2 + 1
        require(x.shape[last] >= count, f"last_dim_size {last_dim_size} needs {count} along axis {last}, found {x}")
        x = movement.narrowed(x, last, 0, count)
    size = last_dim_size or 2 * (x.shape[last] - 1)
    return fourier.inverse_real_fft(conjugated(x) if forward else x, size=size, **arguments)


@oarlock.operator
def fft_c2r_grad(op: OpMaker) -> None:
    """The gradient of `fft_c2r`."""
    op.input("Out@GRAD", "The gradient of that output.")
    op.input("X", "For its shape. Without it, as in Paddle's programs, the op must have read all of X.").dispensable()
    op.input("Out", "Not read.").extra()
    op.output("X@GRAD", "The gradient of that input.")
    op.attrs_of(fft_c2r.info)
    op.example(**{"Out@GRAD": (2, 4)}, axes=[1], normalization="backward", forward=False)


@fft_c2r_grad.signature
def _(grad: Value, x: Value | None, *, axes: Shape, normalization: str, forward: bool, last_dim_size: int) -> Value:
    arguments = _arguments(grad, axes, normalization, forward)
    read = fourier.inverse_real_fft_gradient(grad, **arguments)
    read = read if forward else conjugate(read)  # a gradient variable is the conjugate of a kernel's gradient
    if x is None:
        return read
    require_rank(x, "X", grad.ndim)
    nothing, last = (0,) * x.ndim, arguments["axes"][-1]
    return movement.pad(read, before=nothing, after=replaced(nothing, last, x.shape[last] - read.shape[last]))


fft_c2r.grad_maker(lambda context: [context.grad_op(["X", "Out@GRAD"], ["X"])])


def _declare_frames(op: OpMaker) -> None:
    op.attr("hop_length", int, "How far apart the frames start.").greater_than(0)
    op.attr("axis", int, "Whether time is the first axis or the last.").default(-1).one_of(0, -1)


def _frame_positions(count: int, length: int, hop: int) -> Value:
    """Return [count, length]: where in the signal each element of each frame lies."""
    return as_column(iota(size=count) * hop) + iota(size=length)


def _frames(x: Value, axis: int, length: int, hop: int) -> Value:
    """Replace an axis by two: the frames, and the elements of each."""
    require(length <= x.shape[axis], f"a frame of {length} elements does not fit axis {axis} of {x}")
    return indexing.looked_up(x, _frame_positions((x.shape[axis] - length) // hop + 1, length, hop), axis)


@oarlock.operator
def frame(op: OpMaker) -> None:
    """A signal cut into frames, which may overlap."""
    op.input("X", "[..., T], or [T, ...].")
    op.output("Out", "[..., frame_length, frames], or [frames, frame_length, ...].")
    op.attr("frame_length", int, "The elements in a frame.").greater_than(0)
    _declare_frames(op)
    op.example(X=(2, 8), frame_length=3, hop_length=2)


@frame.signature
def _(x: Value, *, frame_length: int, hop_length: int, axis: int) -> Value:
    frames = _frames(x, axis_of(axis, x.ndim), frame_length, hop_length)
    return transposed(frames) if axis else frames


frame.derive_gradient()


@oarlock.operator
def overlap_add(op: OpMaker) -> None:
    """The signal that is the sum of some frames."""
    op.input("X", "[..., length, frames], or [frames, length, ...].")
    op.output("Out", "[..., T], or [T, ...], where T is (frames - 1) * hop_length + length.")
    _declare_frames(op)
    op.example(X=(2, 3, 4), hop_length=2)


@overlap_add.signature
def _(x: Value, *, hop_length: int, axis: int) -> Value:
    require(x.ndim >= 2, f"X must have rank 2 or more, found {x}")
    x, axis = (transposed(x), x.ndim - 2) if axis else (x, 0)
    before, (count, length), after = x.shape[:axis], x.shape[axis : axis + 2], x.shape[axis + 2 :]
    size = (count - 1) * hop_length + length
    require(size >= 0, f"expected one frame or more, found {x}")
    positions = movement.reshaped(_frame_positions(count, length, hop_length), (count * length,))
    elements = movement.reshaped(x, (*before, count * length, *after))
    return indexing.added_along((*before, size, *after), movement.along(positions, axis, elements.ndim), elements, axis)


overlap_add.derive_gradient()


@oarlock.operator
def stft(op: OpMaker) -> None:
    """The short-time Fourier transform: the spectrum of each frame, after a window."""
    op.input("X", "[B, T], real.")
    op.input("Window", "[n_fft].")
    op.output("Out", "[B, frequencies, frames], complex.")
    op.attr("n_fft", int, "The elements in a frame.").greater_than(0)
    op.attr("hop_length", int, "How far apart the frames start.").greater_than(0)
    op.attr("normalized", bool, "Divide by the root of n_fft.")
    op.attr("onesided", bool, "Keep only n_fft // 2 + 1 frequencies.")
    op.example(X=(2, 8), Window=(4,), n_fft=4, hop_length=2, normalized=True, onesided=True)


@stft.signature
def _(x: Value, window: Value, *, n_fft: int, hop_length: int, normalized: bool, onesided: bool) -> Value:
    require_rank(x, "X", 2)
    require_same_dtype(x, window)
    require_shape(window, "Window", (n_fft,))
    frames, normalization = _frames(x, 1, n_fft, hop_length) * window, "ortho" if normalized else "backward"
    return transposed(_spectrum(frames, axes=(2,), normalization=normalization, forward=True, onesided=onesided))


stft.derive_gradient()
