"""Programs, ops and declarations to and from Paddle's messages."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import oarlock
from oarlock import AttrType, Block, OarlockError, Op, OpInfo, Program, TypedAttr, Variable, VarKind, blame
from oarlock.extend import find_op_info
from oarlock_paddle import attributes, proto, releases
from oarlock_paddle.dtypes import NOT_STORABLE, dtype_code, dtype_from_code
from oarlock_paddle.kinds import KINDS, LOD_LEVEL

# The field of `OpDesc.Attr` for each `AttrType`, in the order of their numbers.
_FIELDS = (
    *("i", "f", "s", "ints", "floats", "strings", "b", "bools", "block_idx", "l", "blocks_idx", "longs", "float64s"),
    *("var_name", "vars_name", "float64", "scalar", "scalars"),
)
_TYPES = list(AttrType)
_KIND_NUMBERS = {kind: number for number, kind in KINDS.items()}
_TENSOR_FIELDS: dict[str, str] = {VarKind.TENSOR: "lod_tensor", VarKind.TENSOR_ARRAY: "tensor_array"}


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


def _read_op(desc: Any) -> Op:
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
        if desc.type.type not in KINDS:
            raise OarlockError(f"{desc.type.type} is not a kind of variable")
        variable.kind = KINDS[desc.type.type]
        if variable.kind in _TENSOR_FIELDS:
            described = getattr(desc.type, _TENSOR_FIELDS[variable.kind])
            variable.dtype = dtype_from_code(described.tensor.data_type)
            variable.shape = tuple(described.tensor.dims)
            if described.lod_level:
                variable.metadata[LOD_LEVEL] = described.lod_level
    except OarlockError as error:
        raise OarlockError(f"variable {name!r}: {error}") from error
    return variable


def from_desc(desc: Any) -> Program:
    """Return the program in a `ProgramDesc` message. Raises `OarlockError` if it is incomplete, or cannot be run.

    >>> len(oarlock.from_desc(oarlock.to_desc(oarlock.load("examples/digits/model"))).blocks)
    1
    """
    releases.adopt(program := read_program(desc), desc.version.version)
    return program


def parse_op(data: bytes) -> Op:
    """Return the op in a serialized `OpDesc`, less Paddle's hints.

    >>> oarlock.parse_op(oarlock.serialize_op(oarlock.Op("relu", {"X": ["x"]}))).inputs
    {'X': ['x']}
    """
    with blame("not a serialized OpDesc"):
        desc = proto.OpDesc.FromString(data)
        if not desc.IsInitialized():
            raise OarlockError(f"{desc.FindInitializationErrors()[0]} is missing")
        op = _read_op(desc)
    declared = info.attrs if (info := find_op_info(op.type)) else op.attrs
    hints = [name for name in op.attrs.keys() - declared.keys() if attributes.is_harmless(op.type, name, op.attr(name))]
    op.attrs = {name: value for name, value in op.attrs.items() if name not in hints}
    return op


def read_program(desc: Any) -> Program:
    """Return the program with its ops just as the message has them."""
    if not hasattr(desc, "blocks"):
        raise OarlockError(f"expected a ProgramDesc message, found a {type(desc).__name__}")
    if not desc.IsInitialized():
        raise OarlockError(f"the program is damaged: {desc.FindInitializationErrors()[0]} is missing or unknown")
    if not desc.blocks:
        raise OarlockError("the program is empty: it has no block")
    blocks = []
    for block in desc.blocks:
        variables = {variable.name: variable for variable in map(_read_variable, block.vars)}
        blocks.append(Block(block.parent_idx, variables, [_read_op(op) for op in block.ops], block.forward_block_idx))
    return Program(blocks)


def _write_op(op: Op, attrs: dict[str, TypedAttr]) -> Any:
    desc = proto.OpDesc(type=op.type)
    for slots, target in (op.inputs, desc.inputs), (op.outputs, desc.outputs):
        for slot, names in slots.items():
            target.add(parameter=slot, arguments=names)
    for name, (kind, value) in attrs.items():
        if kind >= len(_FIELDS):
            raise OarlockError(f"Paddle's files cannot hold the attribute {name!r} of {op.type}, which is a tensor")
        if kind in (AttrType.SCALAR, AttrType.SCALARS):
            value = list(map(_write_scalar, value)) if kind is AttrType.SCALARS else _write_scalar(value)
        desc.attrs.add(name=name, type=kind, **{_FIELDS[kind]: value})
    return desc


def _as_declared(op: Op) -> dict[str, TypedAttr]:
    with blame(op.type):
        return oarlock.find_operator(op.type, op.attrs).info.typed_attrs(op.attrs)


def serialize_op(op: Op) -> bytes:
    """Return an op as a serialized `OpDesc`, with its attributes stored as declared.

    >>> b"relu" in oarlock.serialize_op(oarlock.Op("relu", {"X": ["x"]}))
    True
    """
    return bytes(_write_op(op, _as_declared(op)).SerializeToString())


def to_desc(program: Program, typed_attrs: Callable[[Op], dict[str, TypedAttr]] | None = None) -> Any:
    """Return a program's blocks as a `ProgramDesc` message.

    Attributes are stored as their ops declare them, unless `typed_attrs(op)` gives those to store.

    >>> len(oarlock.to_desc(oarlock.load("examples/digits/model")).blocks)
    1
    """
    desc = proto.ProgramDesc()
    for index, block in enumerate(program.blocks):
        if block.parameters or block.results:
            raise OarlockError(f"Paddle's files cannot hold block {index}, which has parameters or results")
        target = desc.blocks.add(idx=index, parent_idx=block.parent, forward_block_idx=block.forward_block)
        target.ops.extend(_write_op(op, (typed_attrs or _as_declared)(op)) for op in block.ops)
        for variable in block.variables.values():
            flags = {"persistable": variable.persistable, "stop_gradient": variable.stop_gradient}
            target.vars.add(name=variable.name, type=_variable_type(variable), **flags)
    return desc


def _variable_type(variable: Variable) -> dict[str, Any]:
    if variable.any_rank or variable.dtype in NOT_STORABLE or variable.kind not in _KIND_NUMBERS:
        what = (
            "unknown rank" if variable.any_rank else variable.dtype if variable.kind in _KIND_NUMBERS else variable.kind
        )
        raise OarlockError(f"Paddle's files cannot hold the variable {variable.name!r}, which is of {what}")
    described: dict[str, Any] = {"type": _KIND_NUMBERS[variable.kind]}
    if variable.kind in _TENSOR_FIELDS:
        tensor = {"data_type": dtype_code(variable.dtype), "dims": variable.shape}
        described[_TENSOR_FIELDS[variable.kind]] = {"tensor": tensor, "lod_level": variable.metadata.get(LOD_LEVEL, 0)}
    return described


def op_proto(info: OpInfo) -> Any:
    """Return a declaration as an `OpProto` message. It is `OpInfo.proto`."""
    message = proto.OpProto(type=info.type, comment=info.comment)
    for slots, target in (info.inputs, message.inputs), (info.outputs, message.outputs):
        for slot in slots.values():
            target.add(name=slot.name, comment=slot.comment, **dict.fromkeys(slot.flags, True))
    for attr in info.attrs.values():
        if attr.type >= len(_FIELDS):
            raise OarlockError(f"an OpProto cannot hold the attribute {attr.name!r} of {info.type}, which is a tensor")
        flags = {"extra": attr.is_extra, "quant": attr.is_quant, "support_tensor": attr.takes_tensor}
        message.attrs.add(name=attr.name, type=attr.type, comment=attr.comment, **flags)
    return message
