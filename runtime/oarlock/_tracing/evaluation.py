"""Computes kernel calls at once, on the host."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from oarlock._tracing.calls import CallTracer, holding
from oarlock._tracing.limits import check_argument, check_shape
from oarlock_core.dtypes import Array, to_array
from oarlock_core.errors import OarlockError
from oarlock_core.spec import Call, KernelSpec
from oarlock_core.values import TensorType, Value, as_values, tracing


class Evaluator(CallTracer):
    """The tracer for which every value is a constant."""

    def outputs_of(self, call: Call) -> tuple[Value, ...]:
        arrays = [None if value is None else value.constant for value in call.inputs]
        return tuple(map(holding, evaluate(call.spec, arrays, call.args, [value.type for value in call.outputs])))

    def constant(self, data: object, dtype: str | None) -> Value:
        return holding(to_array(data, dtype))

    def table(self, function: Callable[..., Array], kind: TensorType, sizes: tuple[Any, ...]) -> Value:
        check_shape(kind.shape)
        return self.constant(function(*sizes), kind.dtype)

    def numbers(self, value: Value) -> tuple[Any, ...]:
        check_argument(value)
        return tuple(np.asarray(value.constant).ravel().tolist())


EVALUATOR = Evaluator()


def evaluate(
    spec: KernelSpec[Any], arrays: Sequence[Array | None], args: Mapping[str, Any], expected: Sequence[TensorType]
) -> list[Array]:
    """Compute a call by its reference kernel, or else by its decomposition."""
    if spec.view:
        return [np.asarray(arrays[0]).reshape(expected[0][0])]
    if spec.reference_kernel is not None:
        with tracing(None), np.errstate(all="ignore"):
            return spec.check_results(spec.reference_kernel(*arrays, **args), expected)
    if spec.decompose is None:
        raise OarlockError(f"kernel {spec.name!r} has neither a reference kernel nor a decomposition")
    with tracing(EVALUATOR):
        results = spec.decompose(*(None if array is None else holding(array) for array in arrays), **args)
    return spec.check_results([value.constant for value in as_values(results)], expected)
