"""Arithmetic, comparisons and activations.

`hard_sigmoid` is left to its decomposition: OpenVINO's takes a slope or an offset of 0 to mean the default.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from oarlock import Call, Value, is_static
from oarlock_openvino.builders.table import ANY, FLOAT, NUMBER, always, builds
from oarlock_openvino.network import Network, Node


def _direct(operation: str, net: Network, *inputs: Value) -> Node:
    return getattr(net.ops, operation)(*(net[x] for x in inputs))


def _may_divide_by_zero(call: Call) -> bool:
    divisor = call.operands[1].constant
    return divisor is None or not divisor.all()


for _name in ("relu", "sigmoid", "swish", "tanh", "floor", "sin", "cos", "atan"):
    builds(_name)(partial(_direct, _name))
for _name in ("maximum", "minimum", "abs", "less"):
    builds(_name, NUMBER)(partial(_direct, _name))
for _name in ("asin", "acos", "sinh", "cosh", "tan", "power"):
    builds(_name, leaves_finite=always)(partial(_direct, _name))
for _name in ("and", "or", "xor"):
    builds(f"bitwise_{_name}", {"bool"})(partial(_direct, f"logical_{_name}"))
builds("equal", ANY)(partial(_direct, "equal"))
builds("hard_swish")(partial(_direct, "hswish"))
builds("sqrt", ieee=True, leaves_finite=always)(partial(_direct, "sqrt"))
builds("divide", FLOAT, ieee=True, leaves_finite=_may_divide_by_zero)(partial(_direct, "divide"))


def _arithmetic(operation: str, net: Network, x: Value, y: Value) -> Node:
    combine: Callable[[Node, Node], Node] = getattr(net.ops, operation)
    if x.dtype != "float32":
        net.require_small(combine(net.floats(net[x]), net.floats(net[y])))
    return combine(net[x], net[y])


for _name in ("add", "subtract", "multiply"):
    builds(_name, NUMBER, ieee=True)(partial(_arithmetic, _name))


def _number(net: Network, number: float) -> Node:
    return net.constant(net.fixed(number), "float32")


@builds("exp")
def exp(net: Network, x: Value) -> Node:
    net.require_between(net[x], -math.inf, 88)  # OpenVINO's overflows a little early
    return net.ops.exp(net[x])


@builds("log")
def log(net: Network, x: Value) -> Node:
    net.require_between(net[x], 1e-37, math.inf)
    return net.ops.log(net[x])


@builds("log1p")
def log1p(net: Network, x: Value) -> Node:
    """A series near 0, since OpenVINO would simplify the decomposition's correction away."""
    ops = net.ops
    net.require_between(net[x], -1, math.inf)
    series = _number(net, 0)
    for power in range(7, 0, -1):
        series = ops.multiply(ops.subtract(_number(net, 1 / power), series), net[x])
    return ops.select(ops.less(ops.abs(net[x]), _number(net, 0.1)), series, ops.log(ops.add(net[x], _number(net, 1))))


@builds("erf")
def erf(net: Network, x: Value) -> Node:
    """A series near 0, where OpenVINO's has few correct digits."""
    ops, series = net.ops, _number(net, 0)
    square = ops.multiply(net[x], net[x])
    for n in range(7, -1, -1):
        term = _number(net, 2 / math.sqrt(math.pi) / (math.factorial(n) * (2 * n + 1)))
        series = ops.subtract(term, ops.multiply(series, square)) if n < 7 else term
    return ops.select(ops.less(square, _number(net, 0.5)), ops.multiply(series, net[x]), ops.erf(net[x]))


def _odd_bounds(call: Call) -> str | None:
    low, high = call.args["low"], call.args["high"]
    return None if is_static((low, high)) and -1e38 < low < high < 1e38 else "the bounds are not a plain interval"


@builds("clip", declines=_odd_bounds)
def clip(net: Network, x: Value, *, low: float, high: float) -> Node:
    return net.ops.clamp(net[x], float(low), float(high))


@builds("leaky_relu")
def leaky_relu(net: Network, x: Value, *, alpha: float) -> Node:
    return net.ops.prelu(net[x], _number(net, alpha))


def _not_by_channel(call: Call) -> str | None:
    x, alpha = call.operands
    if x.ndim > 1 and is_static((alpha.shape, x.shape[1])) and alpha.size == alpha.shape[1] in (1, x.shape[1]):
        return None
    return "the slope is not one for each channel"


builds("prelu", declines=_not_by_channel)(partial(_direct, "prelu"))


@builds("elu")
def elu(net: Network, x: Value, *, alpha: float) -> Node:
    return net.ops.elu(net[x], float(net.fixed(alpha)))


@builds("gelu")
def gelu(net: Network, x: Value) -> Node:
    return net.ops.gelu(net[x], "erf")


@builds("gelu_tanh")
def gelu_tanh(net: Network, x: Value) -> Node:
    return net.ops.gelu(net[x], "tanh")


@builds("mish", declines=lambda call: None if call.args["threshold"] >= 10 else "the threshold changes the result")
def mish(net: Network, x: Value, *, threshold: float) -> Node:
    return net.ops.mish(net[x])


@builds("round_half_even")
def round_half_even(net: Network, x: Value) -> Node:
    return net.ops.round(net[x], "half_to_even")


@builds("where", ANY, ieee=True)
def where(net: Network, x: Value, y: Value, condition: Value) -> Node:
    return net.ops.select(net[condition], net[x], net[y])


@builds("cast", ANY)
def cast(net: Network, x: Value, *, dtype: str) -> Node:
    ops, node = net.ops, net[x]
    if dtype == x.dtype:
        return node
    if dtype == "bool":
        return ops.not_equal(node, net.constant(0, x.dtype))
    if x.dtype == "float32":  # rounded here, because a conversion that OpenVINO fuses rounds to nearest, or not at all
        net.require_small(node)
        node = ops.multiply(ops.sign(node), ops.floor(ops.abs(node)))
    return ops.convert(node, "f32" if dtype == "float32" else "i32")
