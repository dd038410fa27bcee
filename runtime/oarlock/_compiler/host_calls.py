"""Calls that run after a stage's plan, on arrays of their own, so that nothing is copied into or out of the arena.

They are those whose output shapes depend on the data, and an engine's subgraph that no other call reads.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oarlock._compiler.partition import SubgraphSpec
from oarlock._stored import Stored, read_only, to_host
from oarlock._tracing.evaluation import evaluate
from oarlock._tracing.graph import Graph
from oarlock_core.dtypes import Array
from oarlock_core.errors import located
from oarlock_core.spec import Call
from oarlock_core.values import Value


def runs_on_host(call: Call, calls: Sequence[Call]) -> bool:
    if isinstance(call.spec, SubgraphSpec):
        return set(call.outputs).isdisjoint(value for other in calls for value in other.operands)
    return call.spec.data_dependent


class HostCall:
    """Takes its outputs out of `results`, and puts its inputs in, under the names in `reads`."""

    def __init__(self, call: Call, graph: Graph, results: dict[str, Value], package: str) -> None:
        self.spec, self.origin, self.package = call.spec, str(call.origin), package
        self.op_type = call.origin.op_type or ""
        self._args = {name: graph.tape.lift(arg).index for name, arg in call.args.items()}
        self._types = graph.tape.lift(tuple(value.type for value in call.outputs)).index
        self._outputs = [[name for name, result in results.items() if result is value] for value in call.outputs]
        self._inputs = [None if x is None else f"@{id(self)}.{index}" for index, x in enumerate(call.inputs)]
        for name in itertools.chain(*self._outputs):
            del results[name]
        results.update({name: x for name, x in zip(self._inputs, call.inputs, strict=True) if name and x is not None})
        self.reads = list(filter(None, self._inputs))

    def bind(self, values: Sequence[Any]) -> Callable[[object, dict[str, Stored]], None]:
        """Return the action that runs the call, for a plan's values."""
        args, types = {name: values[index] for name, index in self._args.items()}, values[self._types]
        runner = self.spec.prepare(**args) if isinstance(self.spec, SubgraphSpec) else None

        def compute(arrays: Any) -> list[Array]:
            if runner is None:
                return list(map(read_only, evaluate(self.spec, arrays, args, types)))
            outputs = [np.empty(*kind) for kind in types]
            runner([np.asarray(array, order="C") for array in arrays], outputs)
            return outputs

        def run(variables: object, found: dict[str, Stored]) -> None:
            arrays = [None if name is None else read_only(to_host(found.pop(name))) for name in self._inputs]
            try:
                outputs = compute(arrays)
            except Exception as error:
                raise located(error, self.origin) from error
            for names, array in zip(self._outputs, outputs, strict=True):
                found.update(dict.fromkeys(names, array))

        return run
