"""The PIR ops that broadcast, restated so that Paddle 2.6.2 runs them for any rank and for empty tensors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from oarlock import Variable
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
