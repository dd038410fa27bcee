"""The JSON of a PIR program as plain nodes. Nothing past this module needs to doubt the file's structure."""

from __future__ import annotations

import json
import math
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from oarlock import OarlockError
from oarlock_paddle import limits
from oarlock_paddle.conventions import NEWEST

T = TypeVar("T")

#: The operand that stands for an optional input which is not given.
ABSENT = 0
PARAMETER = "builtin.parameter"
TENSOR, ARRAY, LIST, UNTYPED = "0.t_dtensor", "1.t_dense_tensor_array", "0.t_vec", "NULL"

# Ops of the dialect pd_op, which are nearly all, go by their bare names.
_DIALECTS = {"0": "builtin.", "1": "", "pd_op": "", "2": "cf.", "3": "custom_op.", "4": "distributed."}
_ELEMENTS = {
    **{f"0.t_i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"0.t_f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"0.t_c{bits}": f"complex{bits}" for bits in (64, 128)},
    **{"0.t_bool": "bool", "0.t_ui8": "uint8", "0.t_bf16": "bfloat16", "0.t_index": "int64"},
}
# A file gives only the version of its format. This is the last release to write each.
_RELEASES = {1: 3_000_000, 2: 3_001_001, 3: 3_002_002, 4: 3_003_001}
_NON_FINITE = {"INF": math.inf, "-INF": -math.inf, "NaN": math.nan}
# These say where an op came from or where it ran, never what it computes.
_LABELS = {
    *("struct_name", "op_callstack", "op_namescope", "op_role", "op_device", "chunk_id", "origin_id"),
    *("place", "stop_gradient", "persistable", "trainable"),
}
_TOO_DEEP = f"the program is nested too deep: the limit is {limits.NESTING} branches and loops, one inside another"


class Type(NamedTuple):
    """A declared type. The shape and dtype of anything but an input or a weight are only hints."""

    kind: str
    dtype: str = "float32"
    shape: tuple[int, ...] = ()
    items: tuple[Type, ...] = ()


class Dtype(NamedTuple):
    """The value of a dtype attribute. Its name is None where the file leaves it undefined."""

    name: str | None


class Result(NamedTuple):
    id: int
    type: Type


@dataclass(eq=False)
class Node:
    name: str
    operands: list[int]
    results: list[Result]
    attrs: dict[str, Any]
    regions: list[Region] = field(default_factory=list)
    persistable: bool = False
    stop_gradient: bool = False
    #: Whether Paddle would give any result a gradient, if the file says.
    has_gradient: bool | None = None


@dataclass(eq=False)
class Region:
    arguments: list[Result]
    nodes: list[Node]

    def walk(self) -> Iterator[tuple[Region, Node]]:
        """Yield each op with its region, in file order, those of inner regions too."""
        for node in self.nodes:
            yield self, node
            for inner in node.regions:
                yield from inner.walk()


def decode(data: bytes) -> tuple[Region, int]:
    """Return the outermost region, and the release that wrote it.

    Raises `OarlockError` for anything but a well-formed PIR program.
    """
    try:
        document = json.loads(data)
    except RecursionError:
        raise OarlockError(_TOO_DEEP) from None
    except ValueError as error:
        raise OarlockError(f"the program is truncated or damaged ({error}); download or export it again") from error
    if (magic := _get(_get(document, "base_code", dict), "magic", str)) != "pir":
        raise _damaged("'magic' must be 'pir'", magic)
    version = _get(document["base_code"], "version", int, 1)
    release = _RELEASES.get(max(version, 1), NEWEST + 1)
    return _region(_only(_get(document, "program", dict), "regions"), depth=0), release


def _damaged(expected: str, found: object) -> OarlockError:
    return OarlockError(f"the program is damaged: {expected}, found {reprlib.repr(found)}")


def _checked(value: object, kind: type[T], what: str) -> T:
    if type(value) is not kind:
        raise _damaged(f"{what} must be of type {kind.__name__}", value)
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise _damaged(f"{what} must fit in 64 bits", value)
    if isinstance(value, str) and not value.isascii() and any("\ud800" <= letter <= "\udfff" for letter in value):
        raise _damaged(f"{what} must be Unicode text", value)
    return value


def _get(parent: object, key: str, kind: type[T], default: T | None = None) -> T:
    if not isinstance(parent, dict):
        raise _damaged(f"expected an object with the key {key!r}", parent)
    return _checked(parent.get(key, default), kind, repr(key))


def _only(parent: object, key: str) -> Any:
    items = _get(parent, key, list)
    if len(items) != 1:
        raise _damaged(f"{key!r} must hold one item", len(items))
    return items[0]


def _data(parent: object, least: int) -> list[Any]:
    items = _get(parent, "D", list)
    if len(items) < least:
        raise _damaged(f"'D' must hold {least} items", items)
    return items


def _region(source: object, depth: int) -> Region:
    if depth > limits.NESTING:
        raise OarlockError(_TOO_DEEP)
    block = _only(source, "blocks")
    arguments = [_result(argument, "#") for argument in _get(block, "args", list, [])]
    return Region(arguments, [_node(op, depth) for op in _get(block, "ops", list)])


def _node(source: Any, depth: int) -> Node:
    name = _get(source, "#", str)
    if name == "p":
        return _parameter(source)
    dialect, _, bare = name.partition(".")
    name = _DIALECTS[dialect] + bare if dialect in _DIALECTS else name
    try:
        operands = [_get(operand, "%", int) for operand in _get(source, "I", list, [])]
        results = [_result(result, "%") for result in _get(source, "O", list, [])]
        node = Node(name, operands, results, _attributes(source, "A", without=_LABELS))
        flags = _attributes(source, "OA", without=set())
        if isinstance(stops := flags.get("stop_gradient"), list):
            node.has_gradient = not all(stops)
        if name == "data":  # a persistable one is a weight
            node.persistable = flags.get("persistable") == [True]
            node.stop_gradient = node.persistable
    except OarlockError as error:
        raise OarlockError(f"op {name!r}: {error}") from error
    node.regions = [_region(region, depth + 1) for region in _get(source, "regions", list, [])]
    return node


def _parameter(source: object) -> Node:
    """A parameter is written more briefly than other ops: its attributes and flags go by position."""
    attrs, flags = _get(source, "A", list), _get(source, "OA", list, [])
    if len(attrs) < 4:
        raise _damaged("a parameter must have four attributes", attrs)
    name, result = _checked(attrs[3], str, "a parameter's name"), _result(_get(source, "O", dict), "%")
    # One that is not persistable, such as a recurrent layer's dropout state, has no record among the weights.
    persistable = flags[0] != 0 if flags else "__non_persistable" not in name
    stops = flags[1:2] == [1]
    return Node(
        PARAMETER, [], [result], {"name": name}, persistable=persistable, stop_gradient=stops, has_gradient=not stops
    )


def _result(source: object, key: str) -> Result:
    number, declared = _get(source, key, int), _get(source, "TT", dict)
    if declared.get("#") == LIST:
        return Result(number, Type(LIST, items=tuple(map(_type, _get(declared, "D", list)))))
    return Result(number, _type(declared))


def _type(source: object) -> Type:
    kind = _get(source, "#", str)
    if kind not in (TENSOR, ARRAY):
        return Type(kind)
    element, dims, *_ = _data(source, 2)
    name = _get(element, "#", str)
    shape = tuple(max(_checked(size, int, "a dim"), -1) for size in _checked(dims, list, "dims"))
    return Type(kind, "float32" if name == UNTYPED else _ELEMENTS.get(name, name), shape)


def _attributes(source: object, key: str, without: set[str]) -> dict[str, Any]:
    attrs = {}
    for item in _get(source, key, list, []):
        if (name := _get(item, "N", str)) in without:
            continue
        try:
            stored = _get(item, "AT", dict)
            is_array = stored.get("#") == "0.a_array"
            attrs[name] = list(map(_value, _get(stored, "D", list))) if is_array else _value(stored)
        except OarlockError as error:
            raise OarlockError(f"attribute {name!r}: {error}") from error
    return attrs


def _value(source: Any) -> Any:
    """Return an attribute as a Python value. Widths are dropped, since they are what differs between versions."""
    match _get(source, "#", str):
        case "0.a_bool":
            return _get(source, "D", bool)
        case "0.a_i32" | "0.a_i64" | "0.a_index":
            return _get(source, "D", int)
        case "0.a_f32" | "0.a_f64":
            return _real(source["VD"] if "VD" in source else source.get("D"))
        case "0.a_c64" | "0.a_c128":
            return complex(*map(_real, _data(source, 2)[:2]))
        case "0.a_str" | "1.a_layout":
            return _get(source, "D", str)
        case "1.a_intarray":
            return [_checked(item, int, "an element") for item in _get(source, "D", list)]
        case "1.a_dtype":
            name = _get(source, "D", str)
            return Dtype(None if name.startswith("Undefined") else name)
        case "1.a_scalar":
            _, number, *imaginary = _data(source, 2)
            if imaginary:
                return complex(_real(number), _real(imaginary[0]))
            return _checked(number, type(number), "a scalar") if isinstance(number, int) else _real(number)
        case kind:
            raise OarlockError(f"the kind {kind!r} is not supported")


def _real(value: object) -> float:
    if isinstance(value, str) and value in _NON_FINITE:
        return _NON_FINITE[value]
    return float(_checked(value, int, "a number")) if type(value) is int else _checked(value, float, "a number")
