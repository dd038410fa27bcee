"""Ops that fill a tensor with numbers, or copy one."""

from __future__ import annotations

from typing import Any

import oarlock
from oarlock import AttrType, OpMaker, Scope, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.kernels.logic import equal
from oarlock_ops.kernels.summing import summed_to
from oarlock_ops.shapes import Shape, axis_of, replaced
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import declare_force_cpu, gradient_by
from oarlock_paddle.operators.elements import (
    as_element,
    declare_dtype,
    declare_fill_value,
    declare_listed_values,
    fill_value,
    listed_values,
)
from oarlock_paddle.operators.scopes import TensorArray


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


assign.grad_maker(gradient_by("assign"))


@oarlock.operator
def assign_value(op: OpMaker) -> None:
    """A tensor whose elements are listed in the attributes."""
    op.output("Out", "The tensor.").sets_dtype()
    op.attr("shape", list[int], "Its shape.")
    declare_dtype(op)
    declare_listed_values(op)
    op.example(shape=[2], values=[1, 0], dtype=dtype_code)


@assign_value.signature
def _(*, shape: Shape, dtype: int, **lists: Any) -> Value:
    return listed_values(lists, shape, dtype_from_code(dtype))


assign_value.grad_maker(oarlock.empty_grad_maker)


@oarlock.operator
def fill_constant(op: OpMaker) -> None:
    """A tensor with one value throughout."""
    op.input("ValueTensor", "One element, which overrides the attributes.").dispensable()
    op.input("ShapeTensor", "The shape; overrides all.").dispensable()
    op.input("ShapeTensorList", "The shape, one tensor per axis; overrides `shape`.").duplicable().dispensable()
    op.output("Out", "The filled tensor.").sets_dtype()
    op.attr("shape", AttrType.LONGS, "The shape.").default(())
    declare_fill_value(op)
    declare_force_cpu(op)
    op.attr("place_type", int, "Where to keep it; placement decides that instead.").default(-1).extra()
    op.example(shape=[2, 3], value=2.0, dtype=dtype_code)
    op.example(ValueTensor=(1,), shape=[2, 3], dtype=dtype_code)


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
    name = dtype_from_code(dtype)
    element = fill_value(value, str_value, name) if value_tensor is None else as_element(value_tensor, name)
    return movement.expanded(element, oarlock.int_array(shape_tensor, shape_list, shape))


@fill_constant.gradient(reads="ValueTensor Out@GRAD", wrt="ValueTensor")
def _(value_tensor: Value | None, grad: Value) -> Value | None:
    if value_tensor is None:
        return None
    total = summed_to(grad, (1,) * grad.ndim)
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
    declare_force_cpu(op)
    op.example(Input=(2, 3), shape=[-1, 4], value=2.0, dtype=dtype_code)


@fill_constant_batch_size_like.signature
def _(
    x: Value, *, shape: Shape, input_dim_idx: int, output_dim_idx: int, dtype: int, value: Any, str_value: str
) -> Value:
    size = x.shape[axis_of(input_dim_idx, x.ndim, "input_dim_idx")]
    shape = replaced(shape, axis_of(output_dim_idx, len(shape), "output_dim_idx"), size)
    return movement.expanded(fill_value(value, str_value, dtype_from_code(dtype)), shape)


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
    return movement.expanded(as_element(value, x.dtype if dtype < 0 else dtype_from_code(dtype)), x.shape)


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
    declare_dtype(op).default(dtype_code("float32"))
    op.example(num_rows=2, num_columns=3, dtype=dtype_code)


@eye.signature
def _(*, num_rows: Any, num_columns: Any, dtype: int) -> Value:
    rows = derive(int, oarlock.scalar(num_rows))
    columns = derive(_columns, rows, derive(int, oarlock.scalar(num_columns)))
    diagonal = equal(movement.along(movement.position_table(rows), 0, 2), movement.position_table(columns))
    return as_dtype(diagonal, dtype_from_code(dtype))


eye.grad_maker(oarlock.empty_grad_maker)
