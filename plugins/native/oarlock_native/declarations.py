"""`OpProto`s from C as declarations, and attributes as the `OpDesc`s that C reads."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

import oarlock
from oarlock import AttrType, OarlockError, proto

#: The attribute types that C can read, with their fields in `OpDesc.Attr`.
_FIELDS = {
    AttrType.INT: "i",
    AttrType.LONG: "l",
    AttrType.FLOAT: "f",
    AttrType.FLOAT64: "float64",
    AttrType.BOOLEAN: "b",
    AttrType.STRING: "s",
    AttrType.INTS: "ints",
    AttrType.LONGS: "longs",
    AttrType.FLOATS: "floats",
    AttrType.FLOAT64S: "float64s",
    AttrType.BOOLEANS: "bools",
    AttrType.STRINGS: "strings",
}
_SLOT_FLAGS = "duplicable", "intermediate", "dispensable"


def read_proto(data: bytes) -> Any:
    try:
        message = proto.OpProto.FromString(data)
    except DecodeError as error:
        raise OarlockError("an op's proto is not a serialized OpProto") from error
    if not message.IsInitialized():
        raise OarlockError(f"the OpProto of {message.type!r} lacks a valid {message.FindInitializationErrors()[0]}")
    if not (isinstance(message.type, str) and message.type.isidentifier()):
        raise OarlockError(f"the op type {message.type!r} is not an identifier")
    for item in (message, *message.inputs, *message.outputs, *message.attrs):
        name = getattr(item, "name", message.type)
        if not (name and isinstance(name, str) and isinstance(item.comment, str)):  # else protobuf gives bytes
            raise OarlockError(f"op {message.type!r}: the name {name!r} is empty, or it or its comment is not UTF-8")
    return message


def declare(maker: oarlock.OpMaker, message: Any, defaults: Mapping[str, str]) -> None:
    if not message.outputs:
        raise OarlockError("it has no output")
    for slots, add in (message.inputs, maker.input), (message.outputs, maker.output):
        for item in slots:
            if item.extra or item.quant:
                raise OarlockError(f"slot {item.name!r} is extra or quant, which a library's slots cannot be")
            slot = add(item.name, item.comment)
            for flag in _SLOT_FLAGS:
                if getattr(item, flag):
                    getattr(slot, flag)()
    if unknown := defaults.keys() - {item.name for item in message.attrs}:
        raise OarlockError(f"it has a default for {min(unknown)!r}, which is not an attribute")
    for item in message.attrs:
        kind = AttrType(item.type)
        if kind not in _FIELDS or item.support_tensor:
            raise OarlockError(f"attribute {item.name!r} ({kind.name}) must be of a plain type, and take no tensor")
        attr = maker.attr(item.name, kind, item.comment)
        if kind in (AttrType.STRING, AttrType.STRINGS):
            attr.satisfies(lambda text: "\0" not in "".join(text), "free of NUL characters")
        if item.name in defaults:
            with oarlock.blame(f"the default of {item.name!r} is not JSON"):
                attr.default(defaults[item.name] if kind is AttrType.STRING else json.loads(defaults[item.name]))


def read_example(text: str, message: Any) -> dict[str, Any]:
    """Turn a call in JSON into the notation of `OpMaker.example`."""

    def tensor(given: Any) -> Any:
        if isinstance(given, dict):
            return np.array(given["values"], given["dtype"])
        if not all(isinstance(size, int) and size >= 0 for size in given):
            raise ValueError(f"{given} is not a shape")
        return tuple(given)

    try:
        example = dict(json.loads(text))
        for slot in message.inputs:
            if slot.name in example:
                given = example[slot.name]
                example[slot.name] = list(map(tensor, given)) if slot.duplicable else tensor(given)
    except (KeyError, TypeError, ValueError) as error:
        raise OarlockError(f"its example is not a call in JSON: {error!r}") from error
    if unknown := example.keys() - {item.name for item in (*message.inputs, *message.attrs)}:
        raise OarlockError(f"its example has {min(unknown)!r}, which is no input or attribute")
    return example


def serialize_attrs(info: oarlock.OpInfo, values: tuple[Any, ...]) -> bytes:
    """Return an `OpDesc` with the op's own attributes, given in their declared order."""
    desc = proto.OpDesc(type=info.type)
    for attr, value in zip(info.explicit_attrs.values(), values, strict=True):
        desc.attrs.add(name=attr.name, type=attr.type, **{_FIELDS[attr.type]: value})
    return bytes(desc.SerializeToString())
