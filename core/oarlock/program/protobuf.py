"""Programs to and from `ProgramDesc` messages. Inputs, outputs and weights are a file format's business."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from oarlock import proto
from oarlock.dtypes import dtype_code, dtype_from_code
from oarlock.errors import OarlockError, located
from oarlock.opmaker.attributes import ELEMENT_TYPES, AttrType, TypedAttr
from oarlock.program.model import Block, Op, Program, Variable, VarKind

# The field of `OpDesc.Attr` for each `AttrType`, in the order of their numbers.
_FIELDS = (
    *("i", "f", "s", "ints", "floats", "strings", "b", "bools", "block_idx", "l", "blocks_idx", "longs", "float64s"),
    *("var_name", "vars_name", "float64", "scalar", "scalars"),
)
_TYPES = list(AttrType)
_TENSOR_FIELDS = {VarKind.TENSOR: "lod_tensor", VarKind.TENSOR_ARRAY: "tensor_array"}


def _text(value: str | bytes) -> str:
    if isinstance(value, bytes):  # how protobuf hands over a string that is not UTF-8
        raise OarlockError(f"the name {value[:40]!r} is not text, so the program is damaged")
    return value


def _read_scalar(scalar: Any) -> Any:
    return {1: scalar.b, 2: scalar.i, 3: scalar.r, 4: complex(scalar.c.r, scalar.c.i)}[scalar.type]


def _write_scalar(value: Any) -> dict[str, Any]:
    if isinstance(value, complex):
        return {"type": 4, "c": {"r": value.real, "i": value.imag}}
    code, field = (1, "b") if isinstance(value, bool) else (2, "i") if isinstance(value, int) else (3, "r")
    return {"type": code, field: value}


_READERS: dict[AttrType, Callable[[Any], Any]] = {
    AttrType.SCALAR: _read_scalar,
    AttrType.SCALARS: lambda scalars: tuple(map(_read_scalar, scalars)),
    AttrType.VAR: _text,
    AttrType.VARS: lambda names: tuple(map(_text, names)),
}


def read_op(desc: Any) -> Op:
    inputs, outputs = (
        {_text(slot.parameter): [_text(name) for name in slot.arguments] for slot in slots}
        for slots in (desc.inputs, desc.outputs)
    )
    attrs = {}
    for attr in desc.attrs:
        kind = _TYPES[attr.type]
        value = getattr(attr, _FIELDS[kind])
        attrs[_text(attr.name)] = TypedAttr(kind, _READERS[kind](value) if kind in _READERS else value)
    return Op(_text(desc.type), inputs, outputs, attrs)


def _read_variable(desc: Any) -> Variable:
    name = _text(desc.name)
    try:
        variable = Variable(name, persistable=desc.persistable, stop_gradient=desc.stop_gradient)
        variable.kind = VarKind(desc.type.type)
        if variable.kind in _TENSOR_FIELDS:
            described = getattr(desc.type, _TENSOR_FIELDS[variable.kind])
            variable.dtype = dtype_from_code(described.tensor.data_type)
            variable.shape, variable.lod_level = tuple(described.tensor.dims), described.lod_level
    except (OarlockError, ValueError) as error:
        raise located(error, f"variable {name!r}") from error
    return variable


def from_desc(desc: Any) -> Program:
    """Return the program in a `ProgramDesc` message. Raises `OarlockError` if the message is incomplete."""
    if not hasattr(desc, "blocks"):
        raise OarlockError(f"expected a ProgramDesc message, found a {type(desc).__name__}")
    if not desc.IsInitialized():
        raise OarlockError(f"the program is damaged: {desc.FindInitializationErrors()[0]} is missing or unknown")
    if not desc.blocks:
        raise OarlockError("the program is empty: it has no block")
    blocks = []
    for block in desc.blocks:
        variables = {variable.name: variable for variable in map(_read_variable, block.vars)}
        blocks.append(Block(block.parent_idx, variables, [read_op(op) for op in block.ops], block.forward_block_idx))
    return Program(blocks)


def write_op(op: Op, attrs: dict[str, TypedAttr]) -> Any:
    desc = proto.OpDesc(type=op.type)
    for slots, target in (op.inputs, desc.inputs), (op.outputs, desc.outputs):
        for slot, names in slots.items():
            target.add(parameter=slot, arguments=names)
    for name, (kind, value) in attrs.items():
        if AttrType.SCALAR in (kind, ELEMENT_TYPES.get(kind)):
            value = list(map(_write_scalar, value)) if kind in ELEMENT_TYPES else _write_scalar(value)
        desc.attrs.add(name=name, type=kind, **{_FIELDS[kind]: value})
    return desc


def write_program(program: Program, typed_attrs: Callable[[Op], dict[str, TypedAttr]]) -> Any:
    """Return a `ProgramDesc`, with the attributes that `typed_attrs` gives for each op."""
    desc = proto.ProgramDesc()
    for index, block in enumerate(program.blocks):
        target = desc.blocks.add(idx=index, parent_idx=block.parent, forward_block_idx=block.forward_block)
        target.ops.extend(write_op(op, typed_attrs(op)) for op in block.ops)
        for variable in block.variables.values():
            kind: dict[str, Any] = {"type": variable.kind}
            if variable.kind in _TENSOR_FIELDS:
                tensor = {"data_type": dtype_code(variable.dtype), "dims": variable.shape}
                kind[_TENSOR_FIELDS[variable.kind]] = {"tensor": tensor, "lod_level": variable.lod_level}
            flags = {"persistable": variable.persistable, "stop_gradient": variable.stop_gradient}
            target.vars.add(name=variable.name, type=kind, **flags)
    return desc
