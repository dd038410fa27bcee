"""The PIR ops behind broadcasting and `x[tensor] = value`, for which our operators have no single counterpart."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from oarlock import AttrType, OarlockError, Variable
from oarlock_paddle import limits
from oarlock_paddle.pir.rules import Held, PendingOp, Row, Rules
from oarlock_paddle.pir.writer import Writer

RULES = Rules()


def _stretched(writer: Writer, x: Variable, like: Variable) -> Variable:
    """Broadcast `x` against `like`. A product with ones changes no value, and unlike `expand_v2` it can be empty."""
    op_type = "logical_and" if x.dtype == "bool" else "elementwise_mul"
    return writer.op(op_type, X=x, Y=writer.full_like(like, 1, x.dtype))


def _broadcast(writer: Writer, tensors: Sequence[Variable]) -> list[Variable]:
    widest = reduce(lambda x, like: _stretched(writer, x, like), tensors)
    return [widest, *(_stretched(writer, x, widest) for x in tensors[1:])]


@RULES("broadcast_tensors")
def _broadcast_tensors(call: PendingOp) -> list[Held]:
    return [_broadcast(call.writer, [call.writer.copy(x) for x in call.items(0)])]


@RULES("expand_as")
def _expand_as(call: PendingOp) -> Variable | list[Held]:
    if call.operand(1) is None:
        return Row("expand_as_v2", "X Y")(call)
    call.ignore("target_shape")  # the declared shape of the second operand, whose true one Paddle 3 prefers
    x, like = call.tensors(2)
    return call.writer.op("expand_v2", X=x, Shape=call.writer.op("shape", "int32", Input=like))


@RULES("masked_fill")
def _masked_fill(call: PendingOp) -> Variable:
    writer, (x, mask, value) = call.writer, call.tensors(3)
    x, mask, value = _broadcast(writer, [x, mask, writer.converted(value, x.dtype)])
    return writer.op("where", x.dtype, Condition=mask, X=value, Y=x)


def _positions(writer: Writer, x: Variable) -> Variable:
    """Number the elements of `x`. Indexing the numbers then says which elements an index means, and checks it."""
    count = writer.reshape(writer.op("size", "int64", Input=x), 1)
    numbers = writer.op("range", Start=writer.full([1], 0, "int64"), End=count, Step=writer.full([1], 1, "int64"))
    return _shaped_like(writer, numbers, x)


def _shaped_like(writer: Writer, flat: Variable, like: Variable) -> Variable:
    return writer.op("reshape2", X=flat, Shape=writer.op("shape", "int32", Input=like))


def _put(writer: Writer, x: Variable, positions: Variable, values: Variable, accumulate: bool) -> Variable:
    flat, targets, updates = (
        writer.op("flatten_contiguous_range", X=item, start_axis=0, stop_axis=-1)
        for item in (x, positions, _stretched(writer, values, positions))
    )
    if accumulate:
        written = writer.op(
            "scatter_nd_add", X=flat, Index=writer.op("unsqueeze2", X=targets, axes=[1]), Updates=updates
        )
    else:
        written = writer.op("scatter", X=flat, Ids=targets, Updates=updates, overwrite=True)
    return _shaped_like(writer, written, x)


def _coordinates(writer: Writer, index: Variable) -> list[Variable]:
    """Return a tensor of int64 for each axis that an index covers."""
    if index.dtype != "bool":
        return [writer.converted(index, "int64")]
    if not 0 < len(index.shape) <= limits.RANK:
        raise OarlockError(f"a mask must have from 1 to {limits.RANK} axes, found {len(index.shape)}")
    columns = [writer.variable("unstack", "int64", (-1,)) for _ in index.shape]
    found = writer.op("where_index", "int64", Condition=index)
    writer.emit("unstack", {"X": [found]}, {"Y": columns}, {"axis": 1, "num": len(columns)})
    return columns


@RULES("index_put")
def _index_put(call: PendingOp) -> Variable:
    writer, x = call.writer, call.tensor(0)
    columns = [column for index in call.items(1) for column in _coordinates(writer, index)]
    index = writer.op("stack", X=_broadcast(writer, columns), axis=-1)
    positions = writer.op("gather_nd", X=_positions(writer, x), Index=index)
    return _put(writer, x, positions, call.tensor(2), call.take("accumulate", AttrType.BOOLEAN, False))


@RULES("index_add")
def _index_add(call: PendingOp) -> Variable:
    writer, (x, index, values) = call.writer, call.tensors(3)
    positions = writer.op("index_select", X=_positions(writer, x), Index=index, dim=call.take("axis", AttrType.INT))
    return _put(writer, x, positions, values, accumulate=True)
