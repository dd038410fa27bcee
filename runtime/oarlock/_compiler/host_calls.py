"""Calls that run after a stage's plan, on tensors of their own, so that nothing is copied into or out of the arena.

They are those whose output shapes depend on the data, and an engine's subgraph that no other call reads.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oarlock._compiler.partition import SubgraphSpec
from oarlock._compiler.placement import Choice
from oarlock._stored import Stored, read_only, to_host
from oarlock._tracing.evaluation import evaluate
from oarlock._tracing.graph import Graph
from oarlock_core.device import Tensor
from oarlock_core.dtypes import Array
from oarlock_core.errors import located
from oarlock_core.factory import BoundCall
from oarlock_core.pool import DevicePool
from oarlock_core.spec import Call
from oarlock_core.values import Value


def runs_on_host(call: Call, calls: Sequence[Call]) -> bool:
    if isinstance(call.spec, SubgraphSpec):
        return set(call.outputs).isdisjoint(value for other in calls for value in other.operands)
    return call.spec.data_dependent


class HostCall:
    """Takes its outputs out of `results`, and puts its inputs in, under names of its own."""

    def __init__(self, call: Call, graph: Graph, results: dict[str, Value], choice: Choice) -> None:
        self.spec, self.origin, self.package = call.spec, str(call.origin), choice.plugin.package
        self._kernel, self._place = choice.kernel, choice.target.place
        self.op_type = call.origin.op_type or ""
        self._args = {name: graph.tape.lift(arg).index for name, arg in call.args.items()}
        self._types = graph.tape.lift(tuple(value.type for value in call.outputs)).index
        self._outputs = [[name for name, result in results.items() if result is value] for value in call.outputs]
        self._inputs = [None if x is None else f"@{id(self)}.{index}" for index, x in enumerate(call.inputs)]
        for name in itertools.chain(*self._outputs):
            del results[name]
        results.update({name: x for name, x in zip(self._inputs, call.inputs, strict=True) if name and x is not None})
        #: The inputs that it wants as arrays. An eager kernel's may stay on its device.
        self.reads = [] if choice.kernel.eager else list(filter(None, self._inputs))

    def bind(
        self, values: Sequence[Any], pool: DevicePool, threads: int | None
    ) -> Callable[[object, dict[str, Stored]], None]:
        """Return the action that runs the call, for a plan's values."""
        args, types = {name: values[index] for name, index in self._args.items()}, values[self._types]
        runner = self.spec.prepare(**args) if isinstance(self.spec, SubgraphSpec) else None

        def compute(inputs: list[Any]) -> list[Array]:
            if self._kernel.eager:
                device = pool.get(self._place)
                tensors = tuple(
                    x if x is None or (isinstance(x, Tensor) and x.device is device) else device.upload(to_host(x))
                    for x in inputs
                )
                found = self._kernel.bind(BoundCall(device, self.spec, tensors, (), args, self.origin, threads))
                return self.spec.check_results(found, types)
            arrays: Any = [None if x is None else read_only(to_host(x)) for x in inputs]
            if runner is None:
                return list(map(read_only, evaluate(self.spec, arrays, args, types)))
            outputs = [np.empty(*kind) for kind in types]
            runner([np.asarray(array, order="C") for array in arrays], outputs)
            return outputs

        def run(variables: object, found: dict[str, Stored]) -> None:
            try:
                outputs = compute([None if name is None else found.pop(name) for name in self._inputs])
            except Exception as error:
                raise located(error, self.origin) from error
            for names, array in zip(self._outputs, outputs, strict=True):
                found.update(dict.fromkeys(names, array))

        return run
