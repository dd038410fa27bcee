"""What a rule is given to translate one PIR op, and the kind of rule that is a row of a table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import oarlock
from oarlock import AttrType, OarlockError, Variable, VarKind
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.pir import document
from oarlock_paddle.pir.document import Dtype, Node, Region, Type
from oarlock_paddle.pir.writer import Slots, Writer, as_list

#: What a PIR value becomes: a variable, a list of them, or None where it is absent.
Held = Variable | list[Variable] | None
#: Writes an op's equivalent, and returns its results. A `Variable` alone is the first.
Rule = Callable[["PendingOp"], Variable | Sequence[Held]]

_MOST_PIECES = 1024
_INT32_MAX = 2**31 - 1
_REQUIRED: Any = object()


class RegionWriter(Protocol):
    def __call__(self, region: Region, arguments: Sequence[Variable]) -> list[Variable]:
        """Write a region's ops into the current block, and return what it yields."""


@dataclass
class PendingOp:
    """One op under translation. A rule takes each attribute that it honours; one left over is unknown."""

    writer: Writer
    node: Node
    operands: list[Held]
    attrs: dict[str, Any]
    write_region: RegionWriter

    def operand(self, index: int) -> Held:
        return self.operands[index] if index < len(self.operands) else None

    def expect(self, count: int) -> None:
        if len(self.operands) > count:
            raise OarlockError(f"it takes {count} operands, found {len(self.operands)}")

    def tensor(self, index: int) -> Variable:
        if not isinstance(found := self.operand(index), Variable):
            raise OarlockError(f"operand {index} must be a tensor, found {'none' if found is None else 'a list'}")
        return found

    def tensors(self, count: int) -> list[Variable]:
        """Return the operands of an op that takes just `count` tensors."""
        self.expect(count)
        return [self.tensor(index) for index in range(count)]

    def items(self, index: int) -> list[Variable]:
        if not isinstance(found := self.operand(index), list) or not found:
            raise OarlockError(f"operand {index} must be a list of tensors")
        return found

    def take(self, name: str, kind: AttrType, default: Any = _REQUIRED) -> Any:
        if name in self.attrs:
            return oarlock.Attribute(name, kind, "").check(self.attrs.pop(name))
        if default is _REQUIRED:
            raise OarlockError(f"attribute {name!r} is missing")
        return default

    def take_dtype(self, default: str | None = None) -> str:
        found = self.attrs.pop("dtype", Dtype(None))
        if not isinstance(found, Dtype) or not (name := found.name or default):
            raise OarlockError(f"attribute 'dtype' must be a dtype, found {found!r}")
        return checked_dtype(name)

    def ignore(self, *names: str) -> None:
        for name in names:
            self.attrs.pop(name, None)

    def constant(self, index: int) -> list[Any] | None:
        """Return the elements of an operand, if they are known now."""
        parts = [self.writer.constants.get(item.name) for item in as_list(self.operand(index) or [])]
        if self.operand(index) is None or None in parts:
            return None
        return [element for part in parts for element in part or ()]

    def vector(self, index: int) -> Variable:
        """Return an operand that holds integers as one tensor, though it may be a list with one for each."""
        if not isinstance(self.operand(index), list):
            whole = self.tensor(index)
            return self.writer.reshape(whole, -1) if len(whole.shape) > 1 else whole
        parts = [self.writer.reshape(self.writer.converted(item, "int64"), 1) for item in self.items(index)]
        return self.writer.op("concat", X=parts)

    def pieces(self, index: int) -> list[Variable]:
        """The reverse of `vector`."""
        if isinstance(found := self.operand(index), list):
            return found
        whole = self.tensor(index)
        if whole.shape in ((), (1,)):
            return [whole]
        if len(whole.shape) > 1 or not 0 < whole.shape[0] <= _MOST_PIECES:
            raise OarlockError(f"operand {index} must be a short vector of known length, found {list(whole.shape)}")
        parts = [self.writer.variable("split", whole.dtype, (1,)) for _ in range(whole.shape[0])]
        self.writer.emit("split", {"X": [whole]}, {"Out": parts}, {"num": len(parts), "axis": 0})
        return parts

    def declare(self, declared: Type) -> Variable:
        return self.writer.variable(self.node.name, *described(declared))


def checked_dtype(name: str) -> str:
    if name not in oarlock.ALL_DTYPES:
        raise OarlockError(f"dtype {name!r} is not supported")
    return name


def described(declared: Type) -> tuple[str, tuple[int, ...], VarKind]:
    if declared.kind not in (document.TENSOR, document.ARRAY, document.UNTYPED):
        raise OarlockError(f"a value of type {declared.kind!r} is not supported here")
    kind = VarKind.TENSOR_ARRAY if declared.kind == document.ARRAY else VarKind.TENSOR
    return checked_dtype(declared.dtype), declared.shape, kind


@dataclass(frozen=True)
class Row:
    """The rule for a PIR op that is one of Paddle 2's under other names.

    `operands` has a word for each operand, in order:

    - `X`: it goes in that input slot;
    - `@axis`: it is that attribute, folded if it is constant and otherwise read at run time; `@axes[]` is a list;
    - `@axis|AxisTensor`: likewise, but at run time it goes in that slot; `|*List` takes a tensor for each element;
    - `-`: it has no bearing on inference.

    Results are the op's outputs in their declared order. Attributes keep their names unless `renamed`. Those that
    have no bearing on the result are `ignored`.
    """

    op_type: str
    operands: str = "X"
    renamed: Mapping[str, str] = field(default_factory=dict)
    #: Attributes to set, unless the op has its own.
    preset: Mapping[str, Any] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()

    def __call__(self, call: PendingOp, outputs: Slots | None = None, **overrides: Any) -> list[Held]:
        info, words = call.writer.info(self.op_type), self.operands.split()
        call.expect(len(words))
        inputs: dict[str, list[Variable]] = {}
        attrs = {**self.preset, **self._attributes(call, info)}
        for index, word in enumerate(words):
            if (operand := call.operand(index)) is None or word == "-":
                continue
            if word.startswith("@"):
                _place_argument(call, index, word, inputs, attrs)
            else:
                inputs[word] = as_list(operand)

        written = dict(outputs or {})
        types = [result.type for result in call.node.results]
        for index, slot in enumerate(info.outputs):
            if slot in written:
                continue
            declared = types[index] if index < len(types) else Type(document.UNTYPED)
            written[slot] = list(map(call.declare, declared.items if declared.kind == document.LIST else [declared]))
        call.writer.emit(self.op_type, inputs, written, {**attrs, **overrides})
        return [
            list(written[slot]) if declared.kind == document.LIST else written[slot][0]
            for slot, declared in zip(info.outputs, types, strict=False)
        ]

    def _attributes(self, call: PendingOp, info: oarlock.OpInfo) -> dict[str, Any]:
        call.ignore(*self.ignored)
        attrs = {}
        for name in list(call.attrs):
            if (known := self.renamed.get(name, name)) in info.attrs:
                value = call.attrs.pop(name)
                if isinstance(value, Dtype):
                    value = dtype_code(checked_dtype(value.name)) if value.name else -1
                attrs[known] = value
        return attrs


def _place_argument(call: PendingOp, index: int, word: str, inputs: dict[str, Any], attrs: dict[str, Any]) -> None:
    target, _, slot = word[1:].partition("|")
    name, is_list = target.removesuffix("[]"), target.endswith("[]")
    elements = call.constant(index)
    if elements is not None and is_list:
        attrs[name] = list(map(_clamped, elements)) if name in ("starts", "ends") else elements
    elif elements is not None and len(elements) == 1:
        attrs[name] = elements[0]
    elif slot.startswith("*"):
        inputs[slot[1:]] = call.pieces(index)
    elif slot:
        inputs[slot] = [call.vector(index)]
    else:
        attrs[name] = call.vector(index)


def _clamped(bound: Any) -> Any:
    """Paddle 2 keeps a slice's bounds in 32 bits, and "to the end" is often the largest int64."""
    return max(-_INT32_MAX - 1, min(bound, _INT32_MAX)) if isinstance(bound, int) else bound


class Rules(dict[str, Rule]):
    def __call__(self, *names: str) -> Callable[[Rule], Rule]:
        """Register a function as the rule for these ops."""

        def decorate(rule: Rule) -> Rule:
            self.update(dict.fromkeys(names, rule))
            return rule

        return decorate
