"""Translates a subgraph into an OpenVINO model, compiles it and runs it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from oarlock import Array, Subgraph, Value
from oarlock_openvino.builders import BUILDERS
from oarlock_openvino.library import borrowed, compile_model, openvino, owners
from oarlock_openvino.network import Network, Node, Resolve, Unfit, is_ordinary


def _translate(net: Network, subgraph: Subgraph) -> set[Value]:
    """Build every call, and return the inputs that must be `is_ordinary` on each run.

    Most of OpenVINO's operations lose a NaN, so their operands must be finite. To check every one would undo the
    fusions. So each value has its *suspects*: the inputs, constants and calls from which it may have got a NaN or an
    infinity. Inputs are checked before a run, and the rest inside the model, as is the operand of a builder that
    has its own `check`.
    """
    inputs = set(subgraph.inputs)
    checked = {x for x in inputs if x.dtype in ("int32", "int64")}
    suspects = {x: {x} for x in inputs if x.dtype == "float32"}
    for call in subgraph.calls:
        builder, passed_on = BUILDERS[call.spec.name], set[Value]()
        net.call = call
        for x in call.operands:
            if x not in suspects:
                suspects[x] = set() if x.constant is None or is_ordinary(x.constant) else {x}
            if builder.ieee:
                passed_on |= suspects[x]
            elif builder.check and suspects[x]:
                builder.check(net, net[x])
            else:
                checked |= suspects[x] & inputs
                if suspects[x] - inputs:
                    net.require(net.ops.is_finite(net[x]))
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
            nodes.append(net.ops.concat([holds for _, holds in net.conditions], 0))
        self._tables, self._guarded = net.tables, [op for op, _ in net.conditions]
        model = openvino().Model([net.ops.result(node) for node in nodes], net.parameters)
        self._compiled = compile_model(model, device, settings)
        # A request serves one run at a time.
        self._idle = [self._compiled.create_infer_request()]
        owners.add(self)

    def fits(self, resolve: Resolve) -> bool:
        try:
            return all(formula.evaluate(resolve) == result for formula, result in self._assumptions)
        except Unfit:
            return False

    def tables(self, resolve: Resolve) -> list[Array]:
        """Return the inputs that follow the subgraph's own, for shapes that it `fits`."""
        return [formula.evaluate(resolve) for formula in self._tables]

    def run(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> str | None:
        """Compute the outputs in place. Return None, or why they cannot be trusted."""
        for index in self._checked:
            if not is_ordinary(inputs[index]):
                found = "a NaN or an infinity" if inputs[index].dtype.kind == "f" else "an integer of 2^24 or more"
                return f"an input of the subgraph holds {found}"
        held = np.ones(len(self._guarded), bool)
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
        return None if held.all() else f"{self._guarded[held.argmin()]} meets a value outside the range it is exact in"


def _shared(array: Array) -> Any:
    return openvino().Tensor(borrowed(array if array.ndim else array.reshape(1)), shared_memory=True)
