"""Translates a subgraph into an OpenVINO model, compiles it and runs it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from oarlock import Array, Subgraph, Value
from oarlock_openvino.builders import BUILDERS
from oarlock_openvino.library import borrowed, core, openvino
from oarlock_openvino.network import Network, Node, Resolve, Unfit, is_ordinary


def _translate(net: Network, subgraph: Subgraph) -> set[Value]:
    """Build every call, and return the inputs that must be `is_ordinary` on each run.

    Most of OpenVINO's operations lose a NaN, so their operands must be finite. To check every one would undo the
    fusions. So each value has its *suspects*: the inputs, constants and calls from which it may have got a NaN or an
    infinity. Inputs are checked before a run, and the rest inside the model.
    """
    inputs = set(subgraph.inputs)
    checked = {x for x in inputs if x.dtype in ("int32", "int64")}
    suspects = {x: {x} for x in inputs if x.dtype == "float32"}
    for call in subgraph.calls:
        builder, passed_on = BUILDERS[call.spec.name], set[Value]()
        for x in call.operands:
            if x not in suspects:
                suspects[x] = set() if x.constant is None or is_ordinary(x.constant) else {x}
            if builder.ieee:
                passed_on |= suspects[x]
                continue
            checked |= suspects[x] & inputs
            if suspects[x] - inputs:
                builder.check(net, net[x])
        net.call = call
        results = builder.build(net, *call.inputs, **call.args)
        for value, node in zip(call.outputs, results if isinstance(results, tuple) else (results,), strict=True):
            net.nodes[value] = node.output(0) if isinstance(node, openvino().Node) else node
            suspects[value] = passed_on | {value} if builder.leaves_finite(call) else passed_on
    return checked


def _is_parameter(node: Node) -> bool:
    return bool((node if isinstance(node, openvino().Node) else node.get_node()).get_type_name() == "Parameter")


def _result(net: Network, x: Value) -> Node:
    node = net[x]
    if not x.ndim or _is_parameter(node):
        node = net.reshape(node, x.shape or (1,))  # OpenVINO mistakes an output that is an input for that input
    return net.ops.convert(node, "i64") if x.dtype == "int64" else node


class Model:
    """A compiled subgraph, which threads may run at once. Raises `Unfit`."""

    def __init__(
        self,
        subgraph: Subgraph,
        resolve: Resolve,
        varying: Collection[int],
        device: str,
        settings: Mapping[str, object],
    ) -> None:
        net = Network(subgraph, resolve, varying)
        checked = _translate(net, subgraph)
        self._subgraph = subgraph  # which owns the weights
        self._checked = [index for index, x in enumerate(subgraph.inputs) if x in checked]
        self._assumptions = net.assumptions
        nodes = [_result(net, x) for x in subgraph.outputs]
        if net.conditions:
            nodes.append(net.ops.concat(net.conditions, 0))
        self._tables, self._condition_count = net.tables, len(net.conditions)
        model = openvino().Model([net.ops.result(node) for node in nodes], net.parameters)
        self._compiled = core().compile_model(model, device, dict(settings))
        self._idle = [self._compiled.create_infer_request()]

    def fits(self, resolve: Resolve) -> bool:
        try:
            return all(formula.evaluate(resolve) == result for formula, result in self._assumptions)
        except Unfit:
            return False

    def tables(self, resolve: Resolve) -> list[Array]:
        """Return the inputs that follow the subgraph's own, for shapes that it `fits`."""
        return [formula.evaluate(resolve) for formula in self._tables]

    def run(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> bool:
        """Compute the outputs in place. Return False if the values are such that they cannot be trusted."""
        if not all(is_ordinary(inputs[index]) for index in self._checked):
            return False
        held = np.ones(self._condition_count, bool)
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._compiled.create_infer_request()
        for index, array in enumerate(inputs):
            request.set_input_tensor(index, _shared(array))
        for index, array in enumerate([*outputs, held] if held.size else outputs):
            request.set_output_tensor(index, _shared(array))
        request.infer(share_outputs=True)
        self._idle.append(request)
        return bool(held.all())


def _shared(array: Array) -> Any:
    return openvino().Tensor(borrowed(array if array.ndim else array.reshape(1)), shared_memory=True)
