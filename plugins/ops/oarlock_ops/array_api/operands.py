"""How the namespace reads its arguments: tensors, axes and shapes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

import oarlock
from oarlock import COMPLEX, FLOATS, INTEGERS, Value, require
from oarlock.extend import estimate, literal_dtype
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.shapes import Shape, axis_of

#: A `Value`, a NumPy array, a number or a size.
Operand: TypeAlias = Any
Axes: TypeAlias = int | Sequence[int] | None
INEXACT = FLOATS | COMPLEX


@functools.cache
def common_dtype(first: str, second: str) -> str:
    """Return the dtype in which two tensors meet. The standard mixes neither integers nor bool with floats."""
    if first == second:
        return first
    both = {first, second}
    if "bfloat16" in both and both <= INEXACT:
        return common_dtype("float32", *both - {"bfloat16"})
    dtype = np.promote_types(first, second).name if both <= INEXACT or both <= INTEGERS else ""
    fits = dtype in (INTEGERS if both <= INTEGERS else INEXACT)
    require(fits, f"the inputs must have one kind of dtype, found {first} and {second}; convert one with `astype`")
    return dtype


def sample(item: Any) -> Any:
    """Return numbers, nested or not, with a plain one in the place of each size."""
    return [*map(sample, item)] if isinstance(item, list | tuple) else estimate(item)


def _dtype_of(item: Operand, beside: Sequence[Operand]) -> str | None:
    dtype, kind = literal_dtype(item, beside), type(estimate(item))
    if dtype == "bool" and kind is not bool:
        return "complex128" if kind is complex else "int64"
    if dtype and dtype in FLOATS and kind is complex:
        return common_dtype(dtype, "complex64")
    return dtype if dtype or oarlock.is_static(item) else oarlock.dtype_name(np.asarray(sample(item)).dtype)


def tensor(item: Operand, beside: Sequence[Operand] = ()) -> Value:
    return item if isinstance(item, Value) else oarlock.constant(item, _dtype_of(item, beside))


def tensors(*items: Operand) -> list[Value]:
    """Return operands as tensors of one dtype. A Python number takes that of the others, where that holds it."""
    if len(items) == 2 and type(items[0]) is type(items[1]) is Value and items[0].dtype == items[1].dtype:
        return list(items)
    typed = [item for item in items if hasattr(item, "dtype")]
    values = [tensor(item, typed) for item in items]
    dtypes = [value.dtype for value in values]
    if all(item.dtype == "bool" for item in typed) and set(dtypes) == {"bool", "int64"}:  # as in `2 * (x > 0) - 1`
        dtypes = ["int64"]
    dtype = functools.reduce(common_dtype, dtypes)
    return [as_dtype(value, dtype) for value in values]


def as_floats(x: Value) -> Value:
    return x if x.dtype in INEXACT else as_dtype(x, "float64")


def axes_of(axes: Axes, rank: int) -> Shape:
    """Return axes as they count from the start. None is all of them."""
    if axes is None:
        return tuple(range(rank))
    found = tuple(axis_of(operator.index(axis), rank) for axis in (axes if isinstance(axes, Sequence) else [axes]))
    require(len(set(found)) == len(found), f"the axes {axes} repeat")
    return found


def shape_of(shape: int | Sequence[int]) -> Shape:
    # Adding 0 makes a plain number of a size that a cache, such as einops', has kept from another lowering.
    return tuple(size + 0 for size in (shape if isinstance(shape, Sequence) else [shape]))
