"""An OpenVINO model under construction: the map from values to nodes, and what the model takes for granted."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock import Array, Call, Subgraph, Value, is_static
from oarlock_openvino.library import borrowed, openvino

Node = Any
Resolve = Callable[[Any], Any]

#: OpenVINO holds int64 in int32, and passes either through float32 in some operations. Below this, both are exact.
INTEGER_LIMIT = 2**24


class Unfit(Exception):
    """OpenVINO would compute something else for these sizes."""


class Formula(NamedTuple):
    """A function of sizes that may not be known yet."""

    function: Callable[..., Any]
    sizes: tuple[Any, ...]

    def evaluate(self, resolve: Resolve) -> Any:
        return self.function(*resolve(self.sizes))


def is_ordinary(array: Array) -> bool:
    """Whether OpenVINO can be trusted with every element."""
    if array.dtype.kind == "f":
        return bool(np.isfinite(array).all())
    return array.dtype.kind == "b" or bool(array.min() > -INTEGER_LIMIT and array.max() < INTEGER_LIMIT)


def unknown_sizes(item: Any) -> list[Any]:
    if isinstance(item, tuple | list):
        return [size for part in item for size in unknown_sizes(part)]
    return [] if is_static(item) else [item]


def _same(item: Any) -> Any:
    return item


def _vector(*sizes: int) -> Array:
    return np.array(sizes, np.int32)


class Network:
    """The sizes whose `id` is in `varying` stay open. All others are fixed at what `resolve` gives."""

    #: The call that is being built.
    call: Call

    def __init__(self, subgraph: Subgraph, resolve: Resolve, varying: Collection[int]) -> None:
        self.ops = openvino().opset13
        self._resolve, self._varying = resolve, varying
        self._lent: set[int] = set()
        self.producers: dict[Value, Call] = {value: call for call in subgraph.calls for value in call.outputs}
        self.read = {*subgraph.outputs, *(value for call in subgraph.calls for value in call.operands)}
        #: The model fits the shapes for which each formula gives the same again.
        self.assumptions: list[tuple[Formula, Any]] = []
        #: What the parameters after the subgraph's inputs hold.
        self.tables: list[Formula] = []
        #: Truth values of shape [1], each after the op that needs it. The model's results count only if all hold.
        self.conditions: list[tuple[str, Node]] = []
        self.parameters = [self.ops.parameter(self._open(x.shape) or [1], np.dtype(x.dtype)) for x in subgraph.inputs]
        self.nodes: dict[Value, Node] = {
            x: self.narrowed(node if x.ndim else self.reshape(node, ())).output(0)
            for x, node in zip(subgraph.inputs, self.parameters, strict=True)
        }
        self._size_nodes: dict[int, Node] = {}

    def __getitem__(self, value: Value) -> Node:
        if value in self.nodes:
            return self.nodes[value]
        array = np.asarray(value.constant)
        # OpenVINO keeps repacked weights by address, and would serve a convolution's to a transposed one.
        if (
            value.dtype != "float32"
            or not array.flags.c_contiguous
            or array.size < 2
            or array.ctypes.data in self._lent
        ):
            return self.constant(array, value.dtype)
        self._lent.add(array.ctypes.data)
        return self.ops.constant(borrowed(array), shared_memory=True)  # the model keeps the owner alive

    def constant(self, data: object, dtype: str = "int32") -> Node:
        return self.ops.constant(np.array(data, "int32" if dtype == "int64" else dtype, order="C"))

    def narrowed(self, x: Node) -> Node:
        """Every integer inside a model is an int32, since some of OpenVINO's operations fail on int64."""
        return self.ops.convert(x, "i32") if x.get_element_type() == openvino().Type.i64 else x

    def fixed(self, item: Any) -> Any:
        """Return an argument or a shape as plain numbers, which become part of the model's key."""
        return self.decide(_same, item)

    def decide(self, function: Callable[..., Any], *sizes: Any) -> Any:
        """Return `function(*sizes)`. Only the result becomes part of the model's key, not the sizes."""
        formula = Formula(function, sizes)
        result = formula.evaluate(self._resolve)
        if not is_static(sizes):
            self.assumptions.append((formula, result))
        return result

    def table(self, function: Callable[..., Array], *sizes: Any) -> Node:
        """Return a node for the vector `function(*sizes)`: an input if the sizes vary, else a constant."""
        formula = Formula(function, sizes)
        array = formula.evaluate(self._resolve)
        if not self._varies(sizes):
            self.fixed(sizes)
            return self.ops.constant(array)
        self.tables.append(formula)
        self.parameters.append(self.ops.parameter([len(array) if function is _vector else -1], array.dtype))
        return self.parameters[-1]

    def sizes(self, sizes: Sequence[Any]) -> Node:
        """Return a node for a shape. OpenVINO sees those of its sizes that do not vary."""
        if not self._varies(sizes):
            return self.constant(self.fixed(tuple(sizes)))
        for size in sizes:
            if id(size) not in self._size_nodes:
                self._size_nodes[id(size)] = self.table(_vector, size)
        return self.ops.concat([self._size_nodes[id(size)] for size in sizes], 0)

    def reshape(self, x: Node, shape: Sequence[Any]) -> Node:
        return self.ops.reshape(x, self.sizes(shape), False)

    def transpose(self, x: Node, *order: int) -> Node:
        return self.ops.transpose(x, self.constant(order))

    def floats(self, x: Node) -> Node:
        return x if x.get_element_type().is_real() else self.ops.convert(x, np.float32)

    def require(self, holds: Node) -> None:
        """Make the model's results count only if every element is true."""
        flat = self.reshape(holds, (-1,))
        self.conditions.append((str(self.call.origin), self.ops.reduce_logical_and(flat, self.constant([0]), True)))

    def require_between(self, x: Node, low: float, high: Any) -> None:
        """Require low < x < high, which no NaN is. `high` may be a size."""
        x, ops = self.floats(x), self.ops
        top = self.constant(high, "float32") if is_static(high) else self.floats(self.sizes((high,)))
        self.require(ops.logical_and(ops.less(self.constant(low, "float32"), x), ops.less(x, top)))

    def require_small(self, x: Node) -> None:
        self.require_between(x, -INTEGER_LIMIT, INTEGER_LIMIT)

    def _varies(self, item: Any) -> bool:
        return any(id(size) in self._varying for size in unknown_sizes(item))

    def _open(self, shape: Sequence[Any]) -> list[int]:
        return [-1 if self._varies(size) else self.fixed(size) for size in shape]
