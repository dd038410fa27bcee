"""The PIR ops that compute what takes several of Paddle 2's."""

from __future__ import annotations

from oarlock import AttrType, Variable
from oarlock_paddle.pir.rules import PendingOp, Rules

RULES = Rules()


@RULES("baddbmm")
def _baddbmm(call: PendingOp) -> Variable:
    writer, (addend, x, y) = call.writer, call.tensors(3)
    product = writer.op("scale", X=writer.op("matmul_v2", X=x, Y=y), scale=call.take("alpha", AttrType.FLOAT))
    if (beta := call.take("beta", AttrType.FLOAT)) == 0:  # as in BLAS, a NaN in the addend then has no effect
        return product
    return writer.op("elementwise_add", X=product, Y=writer.op("scale", X=addend, scale=beta))


@RULES("linear_v2")
def _linear(call: PendingOp) -> Variable:
    writer, (x, weight, bias) = call.writer, call.tensors(3)
    product = writer.op("matmul_v2", X=x, Y=weight, trans_y=call.take("transpose_weight", AttrType.BOOLEAN, False))
    return writer.op("elementwise_add", X=product, Y=bias)
