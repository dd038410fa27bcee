"""Turns one op into kernel calls, whether it comes from a program or from an op function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock.compiler.checking import check_slots
from oarlock.dtypes import COMPLEX, FLOATS, dtype_name
from oarlock.errors import OarlockError, blame, suggest
from oarlock.kernels.operator import Operator
from oarlock.kernels.sizes import estimate, is_static, settled
from oarlock.kernels.values import Arithmetic, Value, constant
from oarlock.plugins.registry import Registry

#: Tensors by slot.
Slots = Mapping[str, Sequence[Any]]


class OpCall(NamedTuple):
    """An op function's arguments, sorted into slots and checked attributes. Tensors are in any form."""

    inputs: dict[str, list[Any]]
    attrs: dict[str, Any]
    #: Attributes for which a tensor, or a list with tensors, was given.
    tensor_attrs: dict[str, Any]


def _is_traced(item: object) -> bool:
    return isinstance(item, Arithmetic) or (isinstance(item, list | tuple) and any(map(_is_traced, item)))


def sort_arguments(operator: Operator, positional: Sequence[Any], named: Mapping[str, Any]) -> OpCall:
    """Inputs come by position or by slot name, attributes by name. Any undeclared name is an error."""
    info, slots = operator.info, operator.input_slots
    if len(positional) > len(slots):
        raise OarlockError(f"it takes {len(slots)} inputs by position, found {len(positional)}; name the attributes")
    given = {slot.name: item for slot, item in zip(slots, positional, strict=False)}
    attrs, tensor_attrs, sized_attrs = {}, {}, {}
    for name, item in named.items():
        if name in given:
            raise OarlockError(f"input {name!r} is given twice")
        if name in info.inputs:
            given[name] = item
        elif name not in info.attrs:
            raise OarlockError(f"it has no input or attribute {name!r}{suggest(name, [*info.inputs, *info.attrs])}")
        elif info.attrs[name].takes_tensor and _is_traced(item):
            tensor_attrs[name] = item
        elif is_static(item):
            attrs[name] = item
        else:  # made of sizes, which stay free unless the attribute has limits to check
            limited = bool(info.attrs[name].constraints)
            attrs[name] = settled(item, exactly=limited)
            if not limited:
                sized_attrs[name] = tuple(item) if isinstance(item, list) else item
    inputs = {
        name: list(item) if info.inputs[name].is_list and isinstance(item, list | tuple) else [item]
        for name, item in given.items()
        if item is not None
    }
    check_slots(inputs, info.inputs, "input")
    return OpCall(inputs, info.check_attrs(attrs, skip=tensor_attrs) | sized_attrs, tensor_attrs)


def literal_dtype(item: Any, inputs: Slots) -> str | None:
    """Return the dtype that a Python number takes from the tensors beside it, as in `x + 1`."""
    partner = next((tensor for tensors in inputs.values() for tensor in tensors if hasattr(tensor, "dtype")), None)
    if partner is None or hasattr(item, "dtype") or np.ndim(item) > 0:
        return None
    dtype = dtype_name(partner.dtype)
    if isinstance(estimate(item), float) and dtype not in FLOATS | COMPLEX:
        raise OarlockError(f"the number {item} does not fit a tensor of {dtype}; cast the tensor first")
    return dtype


def op_dtype(operator: Operator, inputs: Slots, outputs: Slots) -> str | None:
    """Return the dtype under which op lists know this use of an op."""
    slots = sorted([*operator.input_slots, *operator.info.outputs.values()], key=lambda slot: not slot.decides_dtype)
    tensors = [inputs.get(slot.name) or outputs.get(slot.name, ()) for slot in slots]
    return next((tensor.dtype for group in tensors for tensor in group if tensor is not None), None)


def results_of(operator: Operator, outputs: Slots) -> Any:
    """Return outputs as an op function does: those meant for the caller, in a tuple if there are several."""
    results = tuple(
        list(outputs.get(name, ())) if slot.is_list else outputs.get(name, [None])[0]
        for name, slot in operator.info.outputs.items()
        if slot.is_result
    )
    return results[0] if len(results) == 1 else results


class Lowering:
    """Lowers ops into the graph that is recording."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry

    def lower(self, operator: Operator, inputs: Slots, attrs: Mapping[str, Any]) -> dict[str, list[Value]]:
        """Run the op's signature, and return the outputs that it gives."""
        if operator.execute is not None and operator.lower is None:
            raise OarlockError("it is a control op, which runs only as part of a program")
        signature = operator.lower or operator.spec or self.registry.specs[operator.type]
        tensors: list[Any] = [
            list(inputs.get(slot.name, ())) if slot.is_list else (inputs.get(slot.name) or [None])[0]
            for slot in operator.input_slots
        ]
        results = signature(*tensors, **{name: attrs[name] for name in operator.attr_names})
        results = results if isinstance(results, tuple) else (results,)
        if len(results) > len(operator.info.outputs):
            raise OarlockError(f"its signature returned {len(results)} outputs, expected {len(operator.info.outputs)}")
        outputs = {}
        for name, result in zip(operator.info.outputs, results, strict=False):
            if result is not None:
                outputs[name] = list(result) if isinstance(result, list | tuple) else [result]
                if not all(isinstance(value, Value) for value in outputs[name]):
                    raise OarlockError(f"its signature returned a {type(result).__name__} for output {name!r}")
        return outputs

    def call(self, operator: Operator, call: OpCall) -> dict[str, list[Value]]:
        """Lower an op function's call, in which arrays and numbers are constants."""
        inputs = {
            slot: [
                item if isinstance(item, Value) else constant(item, literal_dtype(item, call.inputs)) for item in items
            ]
            for slot, items in call.inputs.items()
        }
        return self.lower(operator, inputs, {**call.attrs, **call.tensor_attrs})

    def zeros_like(self, value: Value) -> Value:
        return self.registry.gradient_ops.zeros_like(value)

    def arithmetic(self, name: str, left: object, right: object) -> Any:
        operator = self.registry.operators[self.registry.arithmetic[name]]
        with blame(operator.type):
            return results_of(operator, self.call(operator, sort_arguments(operator, (left, right), {})))
