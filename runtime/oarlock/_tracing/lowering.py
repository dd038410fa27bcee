"""Turns one op into kernel calls, whether it comes from a program or from an op function."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

from oarlock_core.dtypes import COMPLEX, FLOATS, dtype_name
from oarlock_core.errors import OarlockError, suggest
from oarlock_core.maker import Slot
from oarlock_core.operator import Operator
from oarlock_core.registry import Registry, registry
from oarlock_core.sizes import estimate, is_static, settled
from oarlock_core.values import Arithmetic, Value, constant

#: Tensors by slot.
Slots = Mapping[str, Sequence[Any]]


class Arguments(NamedTuple):
    """An op function's arguments, sorted into slots and checked attributes. Tensors are in any form."""

    inputs: dict[str, list[Any]]
    attrs: dict[str, Any]
    #: Attributes for which a tensor, or a list with tensors, was given.
    tensor_attrs: dict[str, Any]

    @property
    def tensors(self) -> list[Any]:
        return [item for items in self.inputs.values() for item in items]


def check_slots(given: Mapping[str, Collection[Any]], declared: Mapping[str, Slot], kind: str) -> None:
    for name, slot in declared.items():
        count = len(given.get(name, ()))
        if count == 0 and not slot.is_optional:
            raise OarlockError(f"{kind} {name!r} is missing")
        if count > 1 and not slot.is_list:
            raise OarlockError(f"{kind} {name!r} takes one variable, found {count}")


def _is_traced(item: object) -> bool:
    return isinstance(item, Arithmetic) or (isinstance(item, list | tuple) and any(map(_is_traced, item)))


def sort_arguments(operator: Operator, positional: Sequence[Any], named: Mapping[str, Any]) -> Arguments:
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
    return Arguments(inputs, info.check_attrs(attrs, skip=tensor_attrs) | sized_attrs, tensor_attrs)


def literal_dtype(item: Any, beside: Iterable[Any]) -> str | None:
    """Return the dtype that a Python number takes from the tensors beside it, as in `x + 1`."""
    partner = next((tensor for tensor in beside if hasattr(tensor, "dtype")), None)
    if partner is None or hasattr(item, "dtype") or isinstance(item, Sized):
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


def lower_op(
    operator: Operator, inputs: Slots, attrs: Mapping[str, Any], plugins: Registry | None = None
) -> dict[str, list[Value]]:
    """Make an op's kernel calls, inside a signature, and return all the outputs that it gives, by slot."""
    if operator.is_control:
        raise OarlockError("it is a control op, which runs only as part of a program")
    signature = operator.spec or operator.lower or (plugins or registry()).specs[operator.type]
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


def lower_arguments(operator: Operator, given: Arguments) -> dict[str, list[Value]]:
    """Lower an op function's call, in which arrays and numbers are constants."""
    inputs = {
        slot: [
            item if isinstance(item, Value) else constant(item, literal_dtype(item, given.tensors)) for item in items
        ]
        for slot, items in given.inputs.items()
    }
    return lower_op(operator, inputs, {**given.attrs, **given.tensor_attrs})
