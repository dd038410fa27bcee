"""What every tracer does with a kernel call, whether it records the call or computes it."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any

from oarlock._tracing.limits import check_shape
from oarlock_core.dtypes import Array, name_of
from oarlock_core.errors import OarlockError
from oarlock_core.registry import registry
from oarlock_core.spec import Call, KernelSpec, infer_call
from oarlock_core.values import TensorType, Value, as_values


class CallTracer(abc.ABC):
    """Checks each call, and has a subclass give its outputs."""

    def emit(self, spec: KernelSpec[Any], inputs: tuple[Value | None, ...], args: dict[str, Any]) -> Any:
        for value in inputs:
            if value is not None and not isinstance(value, Value):
                raise OarlockError(f"kernel {spec.name!r} takes tensors by position, found a {type(value).__name__}")
        call, single = infer_call(spec, inputs, args)
        for value in () if spec.data_dependent else call.outputs:
            if not any(x is not None and x.shape is value.shape for x in inputs):
                check_shape(value.shape)
        outputs = self._widened(call) if _needs_widening(call) else self.outputs_of(call)
        return outputs[0] if single else outputs

    @abc.abstractmethod
    def outputs_of(self, call: Call) -> tuple[Value, ...]: ...

    def _widened(self, call: Call) -> tuple[Value, ...]:
        def cast(x: Value, dtype: str) -> Value:
            return x if x.dtype == dtype else self.emit(registry().specs["cast"], (x,), {"dtype": dtype})

        inputs = tuple(cast(x, "float32") if x is not None and x.dtype == "bfloat16" else x for x in call.inputs)
        results = as_values(self.emit(call.spec, inputs, call.args))
        return tuple(cast(result, output.dtype) for result, output in zip(results, call.outputs, strict=True))


def _needs_widening(call: Call) -> bool:
    """No kernel needs to know bfloat16: it gets float32, and its results are rounded."""
    spec = call.spec
    if not any(value is not None and value.dtype == "bfloat16" for value in call.inputs):
        return False
    return "float32" in spec.dtypes and not (spec.view or spec.data_dependent or spec.name == "cast")


def holding(array: Array) -> Value:
    return Value(TensorType(array.shape, name_of(array.dtype)), constant=array)


def needed_calls(calls: Sequence[Call], outputs: Sequence[Value]) -> list[Call]:
    """Drop the calls that neither the outputs nor a side effect depend on."""
    needed, kept = set(outputs), []
    for call in reversed(calls):
        if call.spec.side_effects or not needed.isdisjoint(call.outputs):
            needed.update(call.operands)
            kept.append(call)
    return kept[::-1]
