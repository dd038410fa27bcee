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
from oarlock_core.values import TensorType, Value


class CallTracer(abc.ABC):
    """Checks each call, and has a subclass give its outputs."""

    def emit(self, spec: KernelSpec[Any], inputs: tuple[Value | None, ...], args: dict[str, Any]) -> Any:
        narrow, checked = False, set()
        for value in inputs:
            if isinstance(value, Value):
                narrow |= value.dtype == "bfloat16"
                checked.add(id(value.shape))
            elif value is not None:
                raise OarlockError(f"kernel {spec.name!r} takes tensors by position, found a {type(value).__name__}")
        call, single = infer_call(spec, inputs, args)
        for value in () if spec.data_dependent else call.outputs:
            if id(value.shape) not in checked:
                check_shape(value.shape)
        widens = narrow and "float32" in spec.dtypes and not (spec.view or spec.data_dependent or spec.name == "cast")
        outputs = self._widened(call) if widens else self.outputs_of(call)
        return outputs[0] if single else outputs

    @abc.abstractmethod
    def outputs_of(self, call: Call) -> tuple[Value, ...]: ...

    def _widened(self, call: Call) -> tuple[Value, ...]:
        """No kernel needs to know bfloat16: it gets float32, and its results are rounded."""
        convert = registry().specs["cast"]

        def cast(x: Value, dtype: str) -> Value:
            if x.dtype == dtype:
                return x
            return self.outputs_of(Call(convert, (x,), {"dtype": dtype}, (Value(TensorType(x.shape, dtype)),)))[0]

        inputs = tuple([cast(x, "float32") if x is not None and x.dtype == "bfloat16" else x for x in call.inputs])
        results = self.outputs_of(infer_call(call.spec, inputs, call.args)[0])
        return tuple([cast(result, output.dtype) for result, output in zip(results, call.outputs, strict=True)])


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
