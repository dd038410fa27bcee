"""What the ops that are given elements share: lists of them, or a single one, in attributes or in a tensor."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import oarlock
from oarlock import AttrType, OarlockError, OpMaker, Value, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.shapes import Shape
from oarlock_paddle.dtypes import dtype_code

# By dtype: the attribute in which files list elements unless they have `values`.
_TYPED_VALUES = {
    "bool": ("bool_values", AttrType.INTS),
    "float16": ("fp16_values", AttrType.FLOATS),
    "float32": ("fp32_values", AttrType.FLOATS),
    "float64": ("fp64_values", AttrType.FLOAT64S),
    "int32": ("int32_values", AttrType.INTS),
    "int64": ("int64_values", AttrType.LONGS),
}


def declare_dtype(op: OpMaker) -> oarlock.Attribute:
    return op.attr("dtype", int, "The output's dtype; see `oarlock.dtype_code`.")


def declare_listed_values(op: OpMaker) -> None:
    op.attr("values", AttrType.SCALARS, "The elements; overrides the lists by dtype.").default(())
    for dtype, (name, kind) in _TYPED_VALUES.items():
        op.attr(name, kind, f"The elements, if they are {dtype}.").default(())


def listed_values(lists: Mapping[str, Any], shape: Shape, dtype: str) -> Value:
    """Return the tensor that the attributes of `declare_listed_values` hold."""
    name = "values" if lists["values"] or dtype not in _TYPED_VALUES else _TYPED_VALUES[dtype][0]
    elements = lists[name]
    fits = min(shape, default=0) >= 0 and len(elements) == math.prod(shape)
    require(fits, f"shape {list(shape)} does not fit the {len(elements)} elements of {name!r}")
    return as_dtype(movement.reshaped(oarlock.constant(np.array(elements)), shape), dtype)


def declare_fill_value(op: OpMaker) -> None:
    declare_dtype(op).default(dtype_code("float32"))
    op.attr("value", AttrType.SCALAR, "Every element.").default(0.0)
    op.attr("str_value", str, "Every element, as the text of a double; overrides `value`.").default("")


def fill_value(value: Any, text: str, dtype: str) -> Value:
    """Return `str_value`, or else `value`, as a tensor of rank 0."""
    try:
        value = float(text) if text else value
    except ValueError:
        raise OarlockError(f"str_value must be a number, found {text!r}") from None
    if dtype == "int64" and value == 2**63:  # the largest int64, which as a double has rounded out of range
        value = 2**63 - 1
    return as_dtype(oarlock.constant(value), dtype)


def as_element(source: Any, dtype: str) -> Value:
    """Return a number, or a tensor of one element, as a tensor of rank 0."""
    if isinstance(source, tuple | list):
        raise OarlockError(f"expected one number, found {list(source)}")
    if not isinstance(source, Value):
        return fill_value(source, "", dtype)
    require(source.size == 1, f"expected a tensor of one element, found {source}")
    return as_dtype(movement.reshaped(source, ()), dtype)
