"""Puts the bodies of functions in place of the nodes that call them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from onnx import AttributeProto, ModelProto, NodeProto, defs, helper, inliner, shape_inference

from oarlock import blame, require
from oarlock_onnx.schemas import DEFINITIONS

DEFAULT_DOMAINS = ("", "ai.onnx")
# Ops that ONNX defines by other ops may use more of their kind.
_MAX_ROUNDS = 4
_MAX_DEPTH = 64
#: The bytes that functions may add to a model, in which a node counts as `_NODE_BYTES` besides its text.
_MAX_GROWTH, _NODE_BYTES = 2**28, 2**10


def _graphs(attribute: AttributeProto) -> list[Any]:
    return [attribute.g] * attribute.HasField("g") + [*attribute.graphs]


def nodes_of(graph: Any) -> Iterator[NodeProto]:
    """Yield the nodes of a graph, and of the graphs in it."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            for inner in _graphs(attribute):
                yield from nodes_of(inner)


def schema_of(op_type: str, opset: int) -> Any:
    try:
        return defs.get_schema(op_type, opset)
    except (defs.SchemaError, TypeError):
        return None


class _Growth:
    """Bounds what inlining would make: functions that call each other can expand for ever, or to terabytes.

    A size is a pair: bytes, and how many copies are made of the attributes that a caller passes.
    """

    def __init__(self, model: ModelProto) -> None:
        self._functions = {(each.domain, each.name, each.overload): each for each in model.functions}
        self._sizes: dict[Any, tuple[int, int]] = {}

    def _of_attributes(self, attributes: Iterable[AttributeProto], depth: int) -> tuple[int, int]:
        sizes = [(each.ByteSize(), bool(each.ref_attr_name)) for each in attributes]
        inner = [self.of_graph(graph, depth) for each in attributes for graph in _graphs(each)]
        return sum(size for size, _ in [*sizes, *inner]), sum(copies for _, copies in [*sizes, *inner])

    def _of_function(self, key: Any, depth: int) -> tuple[int, int]:
        if key not in self._sizes:
            require(depth < _MAX_DEPTH, f"its function {key[1]!r} calls itself, or is nested too deep")
            function = self._functions[key]
            size, copies = self.of_graph(function, depth + 1)
            defaults, _ = self._of_attributes(function.attribute_proto, depth + 1)
            self._sizes[key] = function.ByteSize() + size + copies * defaults, copies
        return self._sizes[key]

    def of_graph(self, graph: Any, depth: int = 0) -> tuple[int, int]:
        total = all_copies = 0
        for node in graph.node:
            key = node.domain, node.op_type, node.overload
            body, times = self._of_function(key, depth) if key in self._functions else (0, 1)
            size, copies = self._of_attributes(node.attribute, depth)
            total, all_copies = total + _NODE_BYTES + body + times * size, all_copies + times * copies
        return total, all_copies


def _typed(model: ModelProto) -> ModelProto:
    """Return a copy that states the type of each value, on which the body of an op may depend."""
    model = shape_inference.infer_shapes(model)
    inner = (graph for node in nodes_of(model.graph) for each in node.attribute for graph in _graphs(each))
    for graph in [model.graph, *inner]:
        graph.value_info.extend(helper.make_tensor_value_info(x.name, x.data_type, x.dims) for x in graph.initializer)
    return model


def inlined(model: ModelProto, opset: int) -> ModelProto:
    """Inline the model's own functions, and the ops that have a function body and no definition here."""
    with blame("its functions cannot be expanded"):
        if model.functions:
            growth = _Growth(model).of_graph(model.graph)[0] - model.graph.ByteSize()
            require(growth <= _MAX_GROWTH, f"they would pass the limit of {_MAX_GROWTH >> 20} MiB")
            model = inliner.inline_local_functions(model, convert_version=True)
        for _ in range(_MAX_ROUNDS):
            used = {node.op_type for node in nodes_of(model.graph) if node.domain in DEFAULT_DOMAINS}
            schemas = filter(None, (schema_of(name, opset) for name in used - DEFINITIONS.keys()))
            if not (bodies := [("", x.name) for x in schemas if x.has_function or x.has_context_dependent_function]):
                break
            model = inliner.inline_selected_functions(_typed(model), bodies, inline_schema_functions=True)
    return model
