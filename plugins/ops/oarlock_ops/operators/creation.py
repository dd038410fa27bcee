"""Ops that make a tensor from numbers, or copy one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, AttrType, OarlockError, OpMaker, Scope, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import add, as_dtype, divide, less, multiply, subtract, where
from oarlock_ops.kernels.logic import equal
from oarlock_ops.operators.block_gradients import TensorArray
from oarlock_ops.shapes import Shape, axis_of, replaced

# By dtype: the attribute in which files list elements unless they have `values`.
_TYPED_VALUES = {
    "bool": ("bool_values", AttrType.INTS),
    "float16": ("fp16_values", AttrType.FLOATS),
    "float32": ("fp32_values", AttrType.FLOATS),
    "float64": ("fp64_values", AttrType.FLOAT64S),
    "int32": ("int32_values", AttrType.INTS),
    "int64": ("int64_values", AttrType.LONGS),
}


@oarlock.operator
def assign(op: OpMaker) -> None:
    """A copy of a tensor, or of a tensor array."""
    op.input("X", "A tensor, or a tensor array.")
    op.output("Out", "Its copy.")


@assign.signature
def _(x: Value) -> Value:
    return x


@assign.control
def _(scope: Scope) -> None:
    held = scope.get(scope.inputs("X")[0])
    scope.set(scope.outputs("Out")[0], TensorArray() if held is None else held)


@assign.grad_maker
def _(context: oarlock.GradContext) -> list[oarlock.Op]:
    return [oarlock.Op("assign", {"X": context.output_grad("Out")}, {"Out": context.input_grad("X")})]


def _declare_dtype(op: OpMaker) -> oarlock.Attribute:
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


@oarlock.operator
def assign_value(op: OpMaker) -> None:
    """A tensor whose elements are listed in the attributes."""
    op.output("Out", "The tensor.").sets_dtype()
    op.attr("shape", list[int], "Its shape.")
    _declare_dtype(op)
    declare_listed_values(op)
    op.example(shape=[2], values=[1, 0], dtype=oarlock.dtype_code)


@assign_value.signature
def _(*, shape: Shape, dtype: int, **lists: Any) -> Value:
    return listed_values(lists, shape, oarlock.dtype_from_code(dtype))


assign_value.grad_maker(oarlock.empty_grad_maker)


def declare_fill_value(op: OpMaker) -> None:
    _declare_dtype(op).default(oarlock.dtype_code("float32"))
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


@oarlock.operator
def fill_constant(op: OpMaker) -> None:
    """A tensor with one value throughout."""
    op.input("ValueTensor", "One element, which overrides the attributes.").dispensable()
    op.input("ShapeTensor", "The shape; overrides all.").dispensable()
    op.input("ShapeTensorList", "The shape, one tensor per axis; overrides `shape`.").duplicable().dispensable()
    op.output("Out", "The filled tensor.").sets_dtype()
    op.attr("shape", AttrType.LONGS, "The shape.").default(())
    declare_fill_value(op)
    op.attr("force_cpu", bool, "Keep it in host memory; placement decides that instead.").default(False).extra()
    op.attr("place_type", int, "Where to keep it; placement decides that instead.").default(-1).extra()
    op.example(shape=[2, 3], value=2.0, dtype=oarlock.dtype_code)
    op.example(ValueTensor=(1,), shape=[2, 3], dtype=oarlock.dtype_code)


@fill_constant.signature
def _(
    value_tensor: Value | None,
    shape_tensor: Value | None,
    shape_list: list[Value],
    *,
    shape: Shape,
    dtype: int,
    value: Any,
    str_value: str,
) -> Value:
    name = oarlock.dtype_from_code(dtype)
    element = fill_value(value, str_value, name) if value_tensor is None else as_element(value_tensor, name)
    return movement.expanded(element, oarlock.int_array(shape_tensor, shape_list, shape))


@fill_constant.gradient(reads="ValueTensor Out@GRAD", wrt="ValueTensor")
def _(value_tensor: Value | None, grad: Value) -> Value | None:
    if value_tensor is None:
        return None
    total = movement.summed_to(grad, (1,) * grad.ndim)
    return movement.reshaped(as_dtype(total, value_tensor.dtype), value_tensor.shape)


@fill_constant.grad_maker
def _(context: oarlock.GradContext) -> list[oarlock.Op]:
    return [context.grad_op(["ValueTensor", "Out@GRAD"], ["ValueTensor"])] if context.slot("ValueTensor") else []


@oarlock.operator
def fill_constant_batch_size_like(op: OpMaker) -> None:
    """Like `fill_constant`, with one size taken from a tensor."""
    op.input("Input", "The tensor that has the size.")
    op.output("Out", "The filled tensor.").sets_dtype()
    op.attr("shape", list[int], "The shape, but for that size.")
    op.attr("input_dim_idx", int, "The axis of Input that has the size.").default(0).at_least(0)
    op.attr("output_dim_idx", int, "The axis of the output that gets it.").default(0).at_least(0)
    declare_fill_value(op)
    op.attr("force_cpu", bool, "Keep it in host memory; placement decides that instead.").default(False).extra()
    op.example(Input=(2, 3), shape=[-1, 4], value=2.0, dtype=oarlock.dtype_code)


@fill_constant_batch_size_like.signature
def _(
    x: Value, *, shape: Shape, input_dim_idx: int, output_dim_idx: int, dtype: int, value: Any, str_value: str
) -> Value:
    size = x.shape[axis_of(input_dim_idx, x.ndim, "input_dim_idx")]
    shape = replaced(shape, axis_of(output_dim_idx, len(shape), "output_dim_idx"), size)
    return movement.expanded(fill_value(value, str_value, oarlock.dtype_from_code(dtype)), shape)


fill_constant_batch_size_like.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def fill_any_like(op: OpMaker) -> None:
    """A tensor of another's shape, with one value throughout."""
    op.input("X", "The tensor that has the shape.")
    op.output("Out", "The filled tensor.").sets_dtype()
    op.attr("value", float, "Every element.").default(0.0).support_tensor()
    op.attr("dtype", int, "The output's dtype, or -1 for X's; see `oarlock.dtype_code`.").default(-1)


@fill_any_like.signature
def _(x: Value, *, value: Any, dtype: int) -> Value:
    return movement.expanded(as_element(value, x.dtype if dtype < 0 else oarlock.dtype_from_code(dtype)), x.shape)


@fill_any_like.control
def _(scope: Scope, *, value: Any, dtype: int) -> None:
    """The zero gradient of a tensor array."""
    require(value == 0, "X must be a tensor")
    scope.set(scope.outputs("Out")[0], TensorArray())


fill_any_like.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def fill_zeros_like(op: OpMaker) -> None:
    """Zeros, with another tensor's shape and dtype."""
    op.input("X", "A tensor.")
    op.output("Out", "The zeros.")


@fill_zeros_like.signature
def _(x: Value) -> Value:
    return movement.full(x.shape, 0, x.dtype)


fill_zeros_like.grad_maker(oarlock.empty_grad_maker)


def _columns(rows: int, columns: int) -> int:
    return rows if columns == -1 else columns


@oarlock.operator
def eye(op: OpMaker) -> None:
    """A matrix with ones on its diagonal, and zeros elsewhere."""
    op.output("Out", "The matrix.").sets_dtype()
    op.attr("num_rows", AttrType.LONG, "Its height.").support_tensor()
    op.attr("num_columns", AttrType.LONG, "Its width, or -1 for a square.").default(-1).support_tensor()
    _declare_dtype(op).default(oarlock.dtype_code("float32"))
    op.example(num_rows=2, num_columns=3, dtype=oarlock.dtype_code)


@eye.signature
def _(*, num_rows: Any, num_columns: Any, dtype: int) -> Value:
    rows = derive(int, oarlock.scalar(num_rows))
    columns = derive(_columns, rows, derive(int, oarlock.scalar(num_columns)))
    diagonal = equal(movement.along(movement.positions(rows), 0, 2), movement.positions(columns))
    return as_dtype(diagonal, oarlock.dtype_from_code(dtype))


eye.grad_maker(oarlock.empty_grad_maker)


def _range_size(start: Any, end: Any, step: Any, dtype: str, may_be_empty: bool) -> int:
    """Return the number of elements, worked out in their dtype; -1 if the step does not lead to the end."""
    if step == 0:
        return -1
    if start != end and (start < end) != (step > 0):
        return 0 if may_be_empty else -1
    if dtype in oarlock.INTEGERS:
        return int(-((start - end) // step))
    number = np.promote_types(dtype, "float32").type
    with np.errstate(all="ignore"):
        steps = (number(end) - number(start)) / number(step)
    return math.ceil(steps) if 0 <= steps < math.inf else -1


def _range(count: int, start: Any, step: Any, dtype: str) -> Array:
    """Add the step again and again, as Paddle does, so that rounding errors build up alike."""
    terms = np.full(count, step, np.promote_types(dtype, "float32") if dtype in oarlock.FLOATS else dtype)
    terms[:1] = start
    return np.cumsum(terms, dtype=terms.dtype)


def _example_number(number: int) -> Any:
    return lambda dtype: np.array([number], dtype)


@oarlock.operator
def range_(op: OpMaker) -> None:
    """Numbers a step apart, from a start up to but not including an end. It is worked out with the plan."""
    op.input("Start", "One number, whose dtype is the output's.")
    op.input("End", "One number.")
    op.input("Step", "One number, which must lead towards the end.")
    op.output("Out", "A vector.")
    op.attr("paddle3_may_be_empty", bool, "A step away from the end gives no numbers, not an error.").default(False)
    op.example(Start=_example_number(1), End=_example_number(8), Step=_example_number(2))


@range_.signature
def _(start: Value, end: Value, step: Value, *, paddle3_may_be_empty: bool) -> Value:
    dtype = start.dtype
    require(dtype in oarlock.FLOATS | oarlock.INTEGERS, f"Start must be a real number, found {start}")
    first, last, stride = (oarlock.scalar(as_dtype(x, dtype)) for x in (start, end, step))
    count = derive(_range_size, first, last, stride, dtype, paddle3_may_be_empty)
    require(count >= 0, f"a step of {stride} does not lead from {first} to {last}")
    return movement.vector(_range, count, dtype, first, stride, dtype)


range_.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def linspace(op: OpMaker) -> None:
    """Evenly spaced numbers from a start to a stop, both included."""
    op.input("Start", "One number.")
    op.input("Stop", "One number.")
    op.input("Num", "One integer: how many.")
    op.output("Out", "A vector.").sets_dtype()
    _declare_dtype(op)
    op.example(Start=(1,), Stop=(1,), Num=np.array([5], "int32"), dtype=oarlock.dtype_code)


@linspace.signature
def _(start: Value, stop: Value, num: Value, *, dtype: int) -> Value:
    name, (count,) = oarlock.dtype_from_code(dtype), oarlock.int_array([num])
    require(count >= 0, f"Num must not be negative, found {count}")
    exact = "float32" if name in ("float16", "float32") else "float64"
    start, stop = (as_dtype(as_element(x, name), exact) for x in (start, stop))
    gaps, index = derive(max, count - 1, 1), movement.positions(count, exact)
    step = divide(subtract(stop, start), gaps)
    # Each half is measured from its own end, so that both ends are exact.
    rising, falling = add(start, multiply(step, index)), subtract(stop, multiply(step, subtract(gaps, index)))
    return as_dtype(where(rising, falling, less(index, derive(max, count // 2, 1))), name)


linspace.derive_gradient(wrt="Start Stop")
