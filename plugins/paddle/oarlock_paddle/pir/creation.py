"""The PIR ops that make a tensor from numbers, or pass one on."""

from __future__ import annotations

from typing import Any

import oarlock
from oarlock import AttrType, Variable
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.pir.rules import Held, PendingOp, Row, Rules
from oarlock_paddle.pir.writer import fill_attrs

RULES = Rules(
    eye=Row("eye", "@num_rows @num_columns"),
    full_like=Row("fill_any_like", "X @value"),
    empty_like=Row("fill_any_like"),
    empty=Row("fill_constant", "@shape[]|ShapeTensor"),
    full_batch_size_like=Row("fill_constant_batch_size_like", "Input"),
    linspace=Row("linspace", "Start Stop Num"),
)


@RULES("full")
def _full(call: PendingOp) -> Variable:
    return call.writer.full(call.take("shape", AttrType.LONGS), call.take("value", AttrType.SCALAR), call.take_dtype())


@RULES("full_int_array")
def _full_int_array(call: PendingOp) -> Variable:
    values = call.take("value", AttrType.LONGS)
    return call.writer.literal([len(values)], values, call.take_dtype("int64"))


@RULES("assign_value")
def _assign_value(call: PendingOp) -> Variable:
    shape, values = call.take("shape", AttrType.LONGS), call.take("values", AttrType.SCALARS)
    return call.writer.literal(shape, values, call.take_dtype())


@RULES("full_with_tensor")
def _full_with_tensor(call: PendingOp) -> list[Held]:
    dtype, value = call.take_dtype(), call.constant(0)
    attrs: dict[str, Any] = {"dtype": dtype_code(dtype)}
    if value is not None and len(value) == 1:
        return Row("fill_constant", "- @shape[]|ShapeTensor", preset=fill_attrs(value[0], dtype))(call)
    return Row("fill_constant", "ValueTensor @shape[]|ShapeTensor", preset=attrs)(call)


@RULES("arange")
def _arange(call: PendingOp) -> Variable:
    writer, bounds, dtype = call.writer, call.tensors(3), call.take_dtype()
    # Paddle 3 counts the elements before it narrows the bounds, and 0.1 as a float32 can give one more or fewer.
    wide = "float64" if dtype in oarlock.FLOATS and any(bound.dtype == "float64" for bound in bounds) else dtype
    start, end, step = (writer.converted(bound, wide) for bound in bounds)
    return writer.converted(writer.op("range", Start=start, End=end, Step=step), dtype)


@RULES("shape64")
def _shape64(call: PendingOp) -> Variable:
    return call.writer.cast(call.writer.op("shape", "int32", Input=call.tensors(1)), "int64")


@RULES("assign", "assign_array", "memcpy", "memcpy_d2h", "memcpy_h2d", "shadow_feed")
def _copy(call: PendingOp) -> Variable:
    call.ignore("dst_place_type")
    return call.writer.copy(*call.tensors(1))


@RULES("assign_out_")
def _assign_out(call: PendingOp) -> Variable:
    return call.writer.copy(call.tensors(2)[0])


@RULES("share_data", "share_data_")
def _share(call: PendingOp) -> list[Variable]:
    return call.tensors(1)


@RULES("print")
def _print(call: PendingOp) -> Variable:
    call.attrs.clear()
    return call.writer.copy(*call.tensors(1))
