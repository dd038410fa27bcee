"""The notation for elementwise kernels, and the arithmetic that every family builds on."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np

import oarlock
from oarlock import ALL_DTYPES, COMPLEX, FLOATS, INTEGERS, Array, OarlockError, TensorType, Value, require
from oarlock_ops.kernels.movement import along, filled
from oarlock_ops.kernels.summing import summed_to
from oarlock_ops.shapes import broadcast_shapes, require_same_dtype

F = TypeVar("F", bound=Callable[..., Any])

REALS = FLOATS | INTEGERS
NUMBERS = REALS | COMPLEX


class Elementwise(oarlock.KernelSpec[Value]):
    """A kernel that computes each element from the corresponding elements of its inputs.

    Callers may pass Python numbers and tensors of any ranks. Devices always get tensors of one rank, whose axes of
    size 1 broadcast.
    """

    def __call__(self, *inputs: Any, **args: Any) -> Value:
        tensors = [x for x in inputs if isinstance(x, Value)]
        rank, operands = max([x.ndim for x in tensors]), []
        for x in inputs:
            if not isinstance(x, Value):
                x = filled(x, tensors[0].dtype, rank)
            operands.append(x if x.ndim == rank else along(x, rank - x.ndim, rank))
        return super().__call__(*operands, **args)

    def gradient(self, function: F) -> F:
        """As for any spec, but the gradients may be in the result's shape: what was broadcast is summed here."""

        def differentiate(grad: Value, out: Value, *inputs: Value, **args: Any) -> tuple[Value | None, ...]:
            parts = function(grad, out, *inputs, **args)
            pairs = zip(parts if isinstance(parts, tuple) else (parts,), inputs, strict=False)
            return tuple(None if part is None else summed_to(part, x.shape) for part, x in pairs)

        super().gradient(differentiate)
        return function


def _in_any_order(order: tuple[int, ...], /, **args: Any) -> dict[str, Any]:
    return args


def elementwise(
    dtypes: Collection[str], result: str | None = None, **sample_args: Any
) -> Callable[[Callable[..., Array]], Elementwise]:
    """Make a spec, with samples, from its reference kernel. The inputs share a dtype, the result's by default."""

    def infer(*inputs: Value, **args: Any) -> TensorType:
        require_same_dtype(*inputs)
        return TensorType(broadcast_shapes(*[x.shape for x in inputs]), result or inputs[0].dtype)

    def decorate(function: Callable[..., Array]) -> Elementwise:
        spec = Elementwise(function.__name__.removesuffix("_"), infer, dtypes)
        spec.doc = function.__doc__ or ""
        spec.reference(function)
        spec.permuted(_in_any_order)
        if function.__code__.co_argcount == 1:
            spec.sample((), **sample_args)
            spec.sample((3, 43), **sample_args)
            spec.sample(_extremes, **sample_args)
        elif function.__code__.co_argcount == 2:
            for shapes in [((), ()), ((3, 43), (3, 43)), ((2, 5, 19), (2, 1, 19)), ((2, 1, 3, 1), (1, 4, 1, 9))]:
                spec.sample(*shapes, **sample_args)
        return spec

    return decorate


def _extremes(dtype: str) -> Array:
    """Return values at which activations saturate, and special ones if the dtype has them."""
    if dtype not in FLOATS:
        return np.array([0, 1, 100], dtype)
    return np.array([0, -3, 3, 6, -6, 0.5, -9, 9, np.nan], dtype)


@elementwise(ALL_DTYPES)
def add(x: Array, y: Array) -> Array:
    return np.add(x, y)


add.gradient(lambda grad, out, x, y: (grad, grad))


@elementwise(NUMBERS)
def subtract(x: Array, y: Array) -> Array:
    return np.subtract(x, y)


subtract.gradient(lambda grad, out, x, y: (grad, -grad))


@subtract.decomposition
def _(x: Value, y: Value) -> Value:
    return add(x, multiply(y, oarlock.constant(np.array(-1).astype(y.dtype))))


@elementwise(ALL_DTYPES)
def multiply(x: Array, y: Array) -> Array:
    return np.multiply(x, y)


multiply.gradient(lambda grad, out, x, y: (grad * y, grad * x))


@elementwise(NUMBERS)
def divide(x: Array, y: Array) -> Array:
    """x / y. Integers round towards zero, and dividing one by zero is an error."""
    if x.dtype.kind in "fc":
        return np.divide(x, y)
    check_divisor(y)
    return np.floor_divide(x - np.fmod(x, y), y)


divide.gradient(lambda grad, out, x, y: (grad / y, -grad * out / y))


def check_divisor(y: Array) -> None:
    if not y.all():
        raise OarlockError("integer division by zero")


@elementwise(REALS)
def maximum(x: Array, y: Array) -> Array:
    """The larger; NaN if either is."""
    return np.maximum(x, y)


@elementwise(REALS)
def minimum(x: Array, y: Array) -> Array:
    """The smaller; NaN if either is."""
    return np.minimum(x, y)


@elementwise(FLOATS | COMPLEX)
def exp(x: Array) -> Array:
    return np.exp(x)


def exp_gradient(out: Value, grad: Value) -> Value:
    return grad * out


exp.gradient(lambda grad, out, x: exp_gradient(out, grad))


@elementwise(FLOATS | COMPLEX)
def sqrt(x: Array) -> Array:
    return np.sqrt(x)


def sqrt_gradient(out: Value, grad: Value) -> Value:
    return grad * 0.5 / out


sqrt.gradient(lambda grad, out, x: sqrt_gradient(out, grad))


@elementwise(REALS | {"bool"}, result="bool")
def less(x: Array, y: Array) -> Array:
    return np.less(x, y)


def _to_the_winner(grad: Value, first_wins: Value) -> tuple[Value, Value]:
    return where(grad, 0, first_wins), where(0, grad, first_wins)


# As in Paddle, a tie goes to `y`.
maximum.gradient(lambda grad, out, x, y: _to_the_winner(grad, less(y, x)))
minimum.gradient(lambda grad, out, x, y: _to_the_winner(grad, less(x, y)))


def _infer_where(x: Value, y: Value, condition: Value) -> TensorType:
    """`x` where the condition holds, else `y`."""
    require_same_dtype(x, y)
    require(condition.dtype == "bool", f"the condition must be bool, found {condition}")
    return TensorType(broadcast_shapes(x.shape, y.shape, condition.shape), x.dtype)


where = Elementwise("where", _infer_where)
where.permuted(_in_any_order)
where.gradient(lambda grad, out, x, y, condition: _to_the_winner(grad, condition))
where.sample((3, 11), (1, 11), np.array([[True], [False], [True]]))


@where.reference
def _(x: Array, y: Array, condition: Array) -> Array:
    return np.where(condition, x, y)


@oarlock.kernel_spec()
def cast(x: Value, *, dtype: str) -> TensorType:
    """`x` in another dtype. Floats round towards zero, and complex numbers lose their imaginary part."""
    return TensorType(x.shape, dtype)


@cast.reference
def _(x: Array, *, dtype: str) -> Array:
    return (x if dtype in COMPLEX or dtype == "bool" else x.real).astype(dtype)


cast.permuted(_in_any_order)
cast.gradient(lambda grad, out, x, dtype: as_dtype(grad, x.dtype))
for _dtype in ("float32", "int32", "bool"):
    cast.sample((3, 11), dtype=_dtype)


def as_dtype(x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else cast(x, dtype=dtype)
