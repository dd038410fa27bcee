"""Arithmetic on shapes and axes, and checks of tensors, for shape rules and signatures.

Sizes may be unknown; see `oarlock.derive`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import oarlock
from oarlock import Value, derive, require
from oarlock.extend import estimate

T = TypeVar("T")
Shape = tuple[int, ...]


def axis_of(axis: int, rank: int, name: str = "axis") -> int:
    """Return an axis that may count from the end as one that counts from the start."""
    axis = int(axis)
    require(-rank <= axis < rank, f"{name} {axis} is out of range for a tensor of rank {rank}")
    return axis % rank


def is_one(size: int) -> bool:
    """Return whether a size is 1 for every input."""
    return type(size) is int and size == 1


def ceil_div(a: int, b: int) -> int:
    return (a + b - 1) // b


def reduced_shape(shape: Sequence[int], axes: Collection[int], keep: bool = True) -> Shape:
    """Return a shape with size 1 along the axes or, unless they are to be kept, without them."""
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape) if keep or axis not in axes)


def replaced(items: Sequence[T], index: int, item: T) -> tuple[T, ...]:
    return (*items[:index], item, *items[index + 1 :])


def permuted(items: Sequence[T], order: Sequence[int]) -> tuple[T, ...]:
    return tuple(items[axis] for axis in order)


def key(*parts: object) -> Any:
    """Return a NumPy index of any length; its stubs reject `x[(..., *parts)]`."""
    return parts


def require_of(test: Callable[..., bool], sizes: Sequence[Any], message: Callable[[], str]) -> None:
    """`require(derive(test, *sizes), message())`, for the busiest shape rules: a message is slow to make."""
    holds = derive(test, *sizes)
    require(holds, "" if estimate(holds) else message())


def require_rank(x: Value, name: str, *ranks: int) -> None:
    if x.ndim not in ranks:
        raise oarlock.OarlockError(f"{name} must have rank {' or '.join(map(str, ranks))}, found {x}")


def require_shape(x: Value, name: str, shape: Sequence[int]) -> None:
    message = f"{name} must have shape {list(shape)}, found {x}"
    require(x.ndim == len(shape), message)
    for found, expected in zip(x.shape, shape, strict=True):
        require(found == expected, message)


def require_floats(x: Value, name: str = "X", complex_too: bool = False) -> None:
    fits = x.dtype in oarlock.FLOATS or (complex_too and x.dtype in oarlock.COMPLEX)
    require(fits, f"{name} must be a floating-point tensor, found {x}")


def require_same_dtype(*tensors: Value | None) -> None:
    if len(dtypes := {x.dtype: None for x in tensors if x is not None}) != 1:
        raise oarlock.OarlockError(f"the inputs must have one dtype, found {' and '.join(dtypes)}")


def _fit(a: int, b: int) -> bool:
    return a in (b, 1) or b == 1


def _broadcast_size(a: int, b: int) -> int:
    return b if a == 1 else a


def _holds_all(widest: Shape, shapes: Sequence[Shape]) -> bool:
    """Return whether the shapes plainly broadcast to one of them, whatever the input."""
    for shape in shapes:
        if shape is not widest:
            for axis, size in enumerate(shape, len(widest) - len(shape)):
                if size is not widest[axis] and not is_one(size):
                    return False
    return True


def broadcast_shapes(*shapes: Shape) -> Shape:
    """Return the shape that NumPy would broadcast these to."""
    rank = max(map(len, shapes))
    for widest in shapes:  # the usual case, and the same tuple needs no second check against the limits
        if len(widest) == rank and _holds_all(widest, shapes):
            return tuple(widest)

    def message() -> str:
        return f"the shapes {' and '.join(str(list(shape)) for shape in shapes)} do not broadcast"

    result = [1] * rank
    for shape in shapes:
        for axis, size in enumerate(shape, rank - len(shape)):
            known, other = sorted((result[axis], size), key=oarlock.is_static, reverse=True)
            if known is other or (oarlock.is_static(known) and known == 1):
                result[axis] = other
            else:
                require_of(_fit, (known, other), message)
                result[axis] = known if oarlock.is_static(known) else derive(_broadcast_size, known, other)
    return tuple(result)
