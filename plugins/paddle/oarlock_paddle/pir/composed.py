"""The PIR ops that compute what takes several of Paddle 2's."""

from __future__ import annotations

from oarlock import INTEGERS, AttrType, OarlockError, Variable
from oarlock_paddle.pir.rules import Call, Row, Rules
from oarlock_paddle.pir.writer import Writer

RULES = Rules()


def _scaled(writer: Writer, x: Variable, scale: float = 1.0, bias: float = 0.0) -> Variable:
    return writer.op("scale", X=x, scale=scale, bias=bias)


def _divided(writer: Writer, x: Variable, divisor: float) -> Variable:
    return writer.op("elementwise_div", X=x, Y=writer.full([], divisor, x.dtype))


@RULES("trunc")
def _trunc(call: Call) -> Variable:
    writer, (x,) = call.writer, call.tensors(1)
    negative = writer.op("less_than", "bool", X=x, Y=writer.full([], 0, x.dtype))
    return writer.op("where", x.dtype, Condition=negative, X=writer.op("ceil", X=x), Y=writer.op("floor", X=x))


@RULES("celu")
def _celu(call: Call) -> Variable:
    writer, (x,), alpha = call.writer, call.tensors(1), call.take("alpha", AttrType.FLOAT)
    below = _scaled(writer, _scaled(writer, writer.op("exp", X=_divided(writer, x, alpha)), bias=-1.0), alpha)
    negative = writer.op("less_than", "bool", X=x, Y=writer.full([], 0, x.dtype))
    return writer.op("where", x.dtype, Condition=negative, X=below, Y=x)


@RULES("stanh")
def _stanh(call: Call) -> Variable:
    writer, (x,) = call.writer, call.tensors(1)
    inner, outer = call.take("scale_a", AttrType.FLOAT), call.take("scale_b", AttrType.FLOAT)
    return _scaled(writer, writer.op("tanh", X=_scaled(writer, x, inner)), outer)


@RULES("rrelu")
def _rrelu(call: Call) -> Variable:
    if not call.take("is_test", AttrType.BOOLEAN):
        raise OarlockError("attribute 'is_test' is false, which draws random slopes; export the model in eval mode")
    slope = (call.take("lower", AttrType.FLOAT) + call.take("upper", AttrType.FLOAT)) / 2
    return call.writer.op("leaky_relu", X=call.tensors(1), alpha=slope)


@RULES("maxout")
def _maxout(call: Call) -> Variable:
    writer, (x,) = call.writer, call.tensors(1)
    axis, groups = call.take("axis", AttrType.INT) % 4, call.take("groups", AttrType.INT)
    if groups < 1:
        raise OarlockError(f"attribute 'groups' must be at least 1, found {groups}")
    widened = writer.op("unsqueeze2", X=x, axes=[axis + 1])
    grouped = writer.reshape(widened, *[0] * axis, -1, groups, *[0] * (3 - axis))
    return writer.op("reduce_max", X=grouped, dim=[axis + 1])


@RULES("expm1")
def _expm1(call: Call) -> Variable:
    """As tanh(x / 2) * (exp(x) + 1), which unlike exp(x) - 1 keeps its precision near 0."""
    writer, (x,) = call.writer, call.tensors(1)
    if x.dtype in INTEGERS:
        x = writer.cast(x, "float32")
    half = writer.op("tanh", X=_scaled(writer, x, 0.5))
    return writer.op("elementwise_mul", X=half, Y=_scaled(writer, writer.op("exp", X=x), bias=1.0))


@RULES("lerp")
def _lerp(call: Call) -> Variable:
    writer, (x, y, weight) = call.writer, call.tensors(3)
    step = writer.op("elementwise_mul", X=writer.op("elementwise_sub", X=y, Y=x), Y=weight)
    return writer.op("elementwise_add", X=x, Y=step)


@RULES("addmm", "baddbmm")
def _addmm(call: Call) -> Variable:
    writer, (addend, x, y) = call.writer, call.tensors(3)
    product = _scaled(writer, writer.op("matmul_v2", X=x, Y=y), call.take("alpha", AttrType.FLOAT))
    if (beta := call.take("beta", AttrType.FLOAT)) == 0:  # as in BLAS, a NaN in the addend then has no effect
        return product
    return writer.op("elementwise_add", X=product, Y=_scaled(writer, addend, beta))


@RULES("linear_v2")
def _linear(call: Call) -> Variable:
    writer, (x, weight, bias) = call.writer, call.tensors(3)
    product = writer.op("matmul_v2", X=x, Y=weight, trans_y=call.take("transpose_weight", AttrType.BOOLEAN, False))
    return writer.op("elementwise_add", X=product, Y=bias)


@RULES("frobenius_norm")
def _frobenius_norm(call: Call) -> Variable:
    call.operands[0] = call.writer.op("square", X=call.tensor(0))
    return call.writer.op("sqrt", X=Row("reduce_sum", "X @dim[]")(call)[0])


@RULES("label_smooth")
def _label_smooth(call: Call) -> Variable:
    writer, labels, epsilon = call.writer, call.tensor(0), call.take("epsilon", AttrType.FLOAT)
    if call.operand(1):
        prior = writer.reshape(call.tensor(1), -1)
    else:
        ones = writer.full_like(labels, 1.0)
        prior = writer.op("reciprocal", X=writer.op("reduce_sum", X=ones, dim=[-1], keep_dim=True))
    return writer.op("elementwise_add", X=_scaled(writer, labels, 1 - epsilon), Y=_scaled(writer, prior, epsilon))
