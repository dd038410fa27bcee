"""Runs a subgraph on reference kernels, for the values and sizes that OpenVINO would get wrong."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from oarlock import Array, OarlockError, Subgraph, Value
from oarlock_openvino.network import Resolve


def run_exactly(subgraph: Subgraph, resolve: Resolve, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
    held = dict(zip(subgraph.inputs, inputs, strict=True))
    last_reader = {x: call for call in subgraph.calls for x in call.operands if x not in subgraph.outputs}

    def array(x: Value | None) -> Array | None:
        return None if x is None else held.get(x, x.constant)

    for call in subgraph.calls:
        assert call.spec.reference_kernel is not None
        args = {name: resolve(arg) for name, arg in call.args.items()}
        try:
            with np.errstate(all="ignore"):
                results = call.spec.reference_kernel(*map(array, call.inputs), **args)
        except OarlockError as error:
            raise OarlockError(f"{call.origin}: {error}") from error
        results = results if isinstance(results, tuple) else (results,)
        held.update(zip(call.outputs, map(np.asarray, results), strict=True))
        for x in call.operands:
            if last_reader.get(x) is call:
                held.pop(x, None)
    for x, output in zip(subgraph.outputs, outputs, strict=True):
        output[...] = array(x)
