"""Reductions, and the products and normalisations that contain one."""

from __future__ import annotations

import math
from functools import partial

from oarlock import Value
from oarlock_openvino.builders.table import FLOAT, NUMBER, always, builds
from oarlock_openvino.network import Network, Node


def _reduce(operation: str, net: Network, x: Value, *, axes: tuple[int, ...]) -> Node:
    reduce, where = getattr(net.ops, operation), net.constant(net.fixed(axes))
    if operation == "reduce_sum" and x.dtype != "float32":
        net.require_small(reduce(net.ops.abs(net.floats(net[x])), where, True))
    return reduce(net[x], where, True) if axes else net[x]


builds("reduce_sum", NUMBER, ieee=True)(partial(_reduce, "reduce_sum"))
builds("reduce_mean", FLOAT, ieee=True)(partial(_reduce, "reduce_mean"))
builds("reduce_prod", FLOAT, leaves_finite=always)(partial(_reduce, "reduce_prod"))
builds("reduce_max", NUMBER)(partial(_reduce, "reduce_max"))
builds("reduce_min", NUMBER)(partial(_reduce, "reduce_min"))


@builds("scan", NUMBER, ieee=True, declines=lambda call: None if call.args["mode"] == "add" else "it can only add")
def scan(net: Network, x: Value, *, axis: int, mode: str) -> Node:
    if x.dtype != "float32":
        net.require_small(net.ops.reduce_sum(net.ops.abs(net.floats(net[x])), net.constant([axis]), True))
    return net.ops.cum_sum(net[x], net.constant(axis))


@builds("matmul", ieee=True)
def matmul(net: Network, a: Value, b: Value) -> Node:
    return net.ops.matmul(net[a], net[b], False, False)


def _require_finite_or_masked(net: Network, x: Node) -> None:
    """Minus infinity is how attention is masked, and is fine unless a whole row has it."""
    net.require(net.ops.less(x, net.constant(math.inf, "float32")))
    unmasked = net.ops.less(net.constant(-math.inf, "float32"), x)
    net.require(net.ops.reduce_logical_or(unmasked, net.constant([-1]), True))


@builds("softmax", check=_require_finite_or_masked)
def softmax(net: Network, x: Value) -> Node:
    return net.ops.softmax(net[x], x.ndim - 1)


@builds("layer_norm", leaves_finite=lambda call: not call.args["epsilon"] > 0)
def layer_norm(net: Network, x: Value, scale: Value, bias: Value, *, epsilon: float) -> Node:
    normal = net.ops.mvn(net[x], net.constant([x.ndim - 1]), True, float(net.fixed(epsilon)), "inside_sqrt")
    return net.ops.add(net.ops.multiply(normal, net[scale]), net[bias])
