"""Declares ONNX's operators from its own schemas, one declaration for each version that differs."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from onnx import defs

import oarlock
from oarlock import AttrType, OarlockError, Operator, OpMaker
from oarlock_onnx.tensors import attribute_value

F = TypeVar("F", bound=Callable[..., Any])

#: The opsets whose meaning the definitions follow.
OLDEST, NEWEST = 7, 29

_NO_NUMBER = -(2**63)
#: Each kind of attribute: its type here, and what stands for one that is not given and has no default.
_KINDS: dict[str, tuple[Any, Any]] = {
    "INT": (AttrType.LONG, _NO_NUMBER),
    "INTS": (AttrType.LONGS, ()),
    "FLOAT": (float, math.nan),
    "FLOATS": (list[float], ()),
    "STRING": (str, ""),
    "STRINGS": (list[str], ()),
    "TENSOR": (np.ndarray, np.zeros(0)),
    "GRAPH": (AttrType.BLOCK, 0),
}


class Definition(NamedTuple):
    """What an op computes, in all its versions.

    The function takes the inputs by position, and the attributes by name, with None for one that is not given. What
    only some versions have needs a default. It may also take `op_version`, and `num_results`, the node's outputs.
    """

    function: Callable[..., Any]
    #: For the newest version: the inputs in the notation of `OpMaker.example`, and the attributes.
    inputs: tuple[Any, ...]
    attrs: dict[str, Any]
    is_control: bool = False


DEFINITIONS: dict[str, Definition] = {}


def defines(op_type: str, *inputs: Any, **attrs: Any) -> Callable[[F], F]:
    """Give an op's signature, and an example. Without `inputs`, each that the op needs is a small matrix."""

    def decorate(function: F) -> F:
        DEFINITIONS[op_type] = Definition(function, inputs, attrs)
        return function

    return decorate


def controls(op_type: str) -> Callable[[F], F]:
    """Give the function that executes a control op. It takes a `Scope`, and then what the inputs hold."""

    def decorate(function: F) -> F:
        DEFINITIONS[op_type] = Definition(function, (), {}, is_control=True)
        return function

    return decorate


def _declare(op: OpMaker, schema: Any, definition: Definition, newest: bool) -> None:
    taken = set(schema.attributes)
    for add, parameters in (op.input, schema.inputs), (op.output, schema.outputs):
        for parameter in parameters:
            name = parameter.name + "_out" * (parameter.name in taken)
            taken.add(name)
            slot = add(name, f"ONNX's {parameter.name}.")
            if parameter.option.name == "Variadic":
                slot.duplicable()
            if parameter.option.name == "Optional" or (slot.is_list and parameter.min_arity == 0):
                slot.dispensable()
    for name, attribute in schema.attributes.items():
        if attribute.type.name in _KINDS:
            declared = op.attr(name, _KINDS[attribute.type.name][0], f"ONNX's {name}.")
            if not attribute.required:
                declared.default(_default(attribute))
    op.attr("num_results", int, "How many outputs the node has.").default(len(schema.outputs)).at_least(0)
    if newest and (definition.inputs or definition.attrs):
        needed = [x for x in schema.inputs if x.option.name != "Optional"]
        inputs = definition.inputs or [[(2, 3)] * 2 if x.option.name == "Variadic" else (2, 3) for x in needed]
        given = {x.name: item for x, item in zip(schema.inputs, inputs, strict=False) if item is not None}
        op.example(
            **given,
            **{name: item for name, item in definition.attrs.items() if name in {*schema.attributes, "num_results"}},
        )


def _default(attribute: Any) -> Any:
    stored = attribute.default_value
    return attribute_value(stored, None) if stored.type else _KINDS[attribute.type.name][1]


def _given(value: Any, attribute: Any) -> Any:
    """Return None for what stands for an attribute that is not given."""
    if isinstance(value, np.ndarray):
        return value if value.size else None
    if value != value:
        return value if attribute.default_value.type else None
    return None if value in ((), "", _NO_NUMBER) else value


@functools.cache
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def _arguments(schema: Any, attrs: dict[str, Any]) -> dict[str, Any]:
    """Return what an op's definition takes by name."""
    parameters, declared = _parameters(DEFINITIONS[schema.name].function), schema.attributes
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    found = {name: _given(value, declared[name]) for name, value in attrs.items() if name != "num_results"}
    for name in [] if takes_any else found.keys() - parameters.keys():
        raise OarlockError(f"its attribute {name!r} is not supported")
    extras = {"op_version": schema.since_version, "num_results": attrs["num_results"]}
    return found | {name: value for name, value in extras.items() if name in parameters}


def applied(schema: Any, inputs: list[Any], attrs: dict[str, Any], num_results: int) -> Any:
    """Return a sequence of the outputs of a node in a function's body."""
    count = len(schema.inputs)
    if count and schema.inputs[-1].option.name == "Variadic":
        inputs = [*inputs[: count - 1], inputs[count - 1 :]]
    attrs = {name: _default(attribute) for name, attribute in schema.attributes.items()} | attrs
    attrs = {name: tuple(value) if isinstance(value, list) else value for name, value in attrs.items()}
    arguments = _arguments(schema, attrs | {"num_results": num_results})
    results = DEFINITIONS[schema.name].function(*inputs, *[None] * (count - len(inputs)), **arguments)
    return results if isinstance(results, tuple | list) else [results]


def _operator(schema: Any, definition: Definition, newest: bool) -> Operator:
    since, function = schema.since_version, definition.function
    doc = f"ONNX's {schema.name}, as opset {since} defines it."
    operator = oarlock.operator(
        lambda op: _declare(op, schema, definition, newest), name=schema.name, doc=doc, since=since
    )

    def execute(scope: oarlock.Scope, **attrs: Any) -> None:
        held = [[scope.get(name) for name in scope.inputs(slot.name)] for slot in operator.input_slots]
        inputs = [
            items if slot.is_list else (items or [None])[0]
            for slot, items in zip(operator.input_slots, held, strict=True)
        ]
        results = function(scope, *inputs, **_arguments(schema, attrs)) if definition.is_control else inputs
        names = [name for slot in operator.info.outputs for name in scope.outputs(slot)]
        oarlock.require(len(names) <= len(results), f"it has {len(names)} outputs, but gives {len(results)}")
        for name, result in zip(names, results, strict=False):
            scope.set(name, result)

    if definition.is_control or schema.name == "Identity":  # which also passes on sequences
        operator.control(execute)
    if not definition.is_control:
        operator.signature(lambda *inputs, **attrs: function(*inputs, **_arguments(schema, attrs)))
    return operator


def declared() -> Iterator[Operator]:
    """Yield each version of each defined op that an opset from `OLDEST` to `NEWEST` has."""
    versions: dict[str, list[Any]] = {}
    for schema in sorted(defs.get_all_schemas_with_history(), key=lambda schema: -schema.since_version):
        if not schema.domain and schema.name in DEFINITIONS and schema.since_version <= NEWEST:
            later = versions.setdefault(schema.name, [])
            if not later or later[-1].since_version > OLDEST:
                yield _operator(schema, DEFINITIONS[schema.name], newest=not later)
                later.append(schema)
