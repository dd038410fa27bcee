"""Walks a PIR program, has each op's rule write it, and keeps track of which variable holds which value."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import oarlock
from oarlock import AttrType, OarlockError, Variable, VarKind
from oarlock_paddle import attributes, limits
from oarlock_paddle.conventions import NEWEST
from oarlock_paddle.pir import (
    composed,
    control,
    creation,
    custom,
    detection,
    document,
    indexing,
    layers,
    linalg,
    maths,
    table,
)
from oarlock_paddle.pir.aliases import Aliases
from oarlock_paddle.pir.document import Node, Region, Result
from oarlock_paddle.pir.rules import Held, PendingOp, Rule, described
from oarlock_paddle.pir.writer import Writer, as_list

_FAMILIES = composed, control, creation, detection, indexing, layers, linalg, maths, table
RULES: dict[str, Rule] = {name: rule for family in _FAMILIES for name, rule in family.RULES.items()}

_YIELD = "cf.yield"
_SOURCES = (document.PARAMETER, "data", "feed")
# Which operand an in-place op overwrites with its first result, where that is not the first. None marks the ops
# whose rules see to it.
_OVERWRITTEN = {
    **{"assign_out_": 1, "where_": 1},
    **dict.fromkeys(("array_write_", "batch_norm_", "sync_batch_norm_", "share_data_", "rnn_")),
}
# The ops whose results are their operands, or parts of them, under other numbers.
_DETACHING = ("share_data", "share_data_")
_SHARING = (*_DETACHING, "builtin.combine", "builtin.split", "builtin.slice")
_MOST_LISTED = 500


def parse(data: bytes) -> oarlock.Program:
    """Return the program in a PIR JSON file, as Paddle 2 would have written it."""
    limits.check_size("the JSON program", len(data), limits.JSON_BYTES)
    top, release = document.decode(data)
    names = {node.name for _, node in top.walk()} - {*_SOURCES, "fetch", _YIELD}
    if unknown := sorted(name for name in names if _rule(name) is None):
        rest = " and more" if len(unknown) > _MOST_LISTED else ""
        raise OarlockError(f"these PIR ops are not supported: {', '.join(map(repr, unknown[:_MOST_LISTED]))}{rest}")
    return _Translation(top, release).program()


def _rule(name: str) -> Rule | None:
    if name.startswith(custom.PREFIX):
        return custom.rule
    return RULES.get(name) or RULES.get(name.removesuffix("_"))


def _in_place_writes(top: Region) -> tuple[dict[Node, int], set[int]]:
    """Return the operand that each in-place op must really overwrite, and the values that therefore change.

    Most such ops are the only user of a value made just before them, and can write a new variable like any other op.
    """
    uses = Counter(operand for _, node in top.walk() for operand in node.operands)
    made_in: dict[int, Region] = {}
    shared_with: dict[int, list[int]] = {}
    targets: dict[Node, int] = {}
    for region, node in top.walk():
        index = _OVERWRITTEN.get(node.name, 0) if node.name.endswith("_") else None
        if index is not None and index < len(node.operands):
            target = node.operands[index]
            if uses[target] > 1 or made_in.get(target) is not region:
                targets[node] = index
        if node in targets or node.name in _SHARING:
            sources = [node.operands[targets[node]]] if node in targets else node.operands
            shared_with.update((result.id, sources) for result in node.results)
        elif node.name not in _SOURCES:
            made_in.update((result.id, region) for result in node.results)

    changed, pending = set(), [node.operands[index] for node, index in targets.items()]
    while pending:
        changed.add(number := pending.pop())
        pending += shared_with.pop(number, ())
    return targets, changed


def _gradient_stops(top: Region) -> set[Node]:
    """Return the ops at which the model stops the gradient, by `detach` or by setting `stop_gradient`.

    The flag is also on all that follows from stopped values alone. There it must not hold, or no caller could ask for
    the gradient of an input.
    """
    nodes = [node for _, node in top.walk() if not node.regions]
    flowing = {result.id for node in nodes if node.has_gradient for result in node.results}
    flagged = {node for node in nodes if node.has_gradient is False and not flowing.isdisjoint(node.operands)}
    return flagged | {node for node in nodes if node.name in _DETACHING}


class _Translation:
    def __init__(self, top: Region, release: int) -> None:
        self._top, self._release = top, release
        self._targets, self._changed = _in_place_writes(top)
        self._stops = _gradient_stops(top)
        self._writer = Writer(
            {name for _, node in top.walk() if isinstance(name := node.attrs.get("name"), str)}, release
        )
        self._aliases = Aliases(self._writer)
        self._named = self._writer.program.blocks[0].variables
        #: The values that the next op can see, outermost first.
        self._values: dict[int, Held] = {document.ABSENT: None}
        self._inputs: list[str] = []
        self._fetched: dict[int, str] = {}
        self._fetched_from: dict[str, Variable] = {}
        #: The attributes that no rule took. The rules cover all that Paddle 3.3.1 declares.
        self._unknown: set[str] = set()

    def program(self) -> oarlock.Program:
        self._write_region(self._top, [])
        if self._unknown:
            listed = ", ".join(sorted(self._unknown)[:_MOST_LISTED])
            message = f"these PIR attributes are ignored, as they are by the Paddle that wrote them: {listed}"
            warnings.warn(message, oarlock.OarlockWarning, stacklevel=2)
        program = self._writer.finish()
        program.inputs, program.outputs = self._inputs, [self._fetched[col] for col in sorted(self._fetched)]
        return program

    def _write_region(self, region: Region, arguments: Sequence[Variable]) -> list[Variable]:
        if len(region.arguments) != len(arguments):
            raise OarlockError(f"a region takes {len(region.arguments)} arguments, expected {len(arguments)}")
        outer_count, yielded = len(self._values), []
        for argument, variable in zip(region.arguments, arguments, strict=True):
            self._bind(argument, variable)
        for index, node in enumerate(region.nodes):
            try:
                call = PendingOp(self._writer, node, self._operands(node), dict(node.attrs), self._write_region)
                if node.name != _YIELD:
                    self._write_op(call, outermost=region is self._top)
                elif region is self._top or node is not region.nodes[-1]:
                    raise OarlockError("it must be the last op of a branch or loop")
                else:
                    yielded = call.tensors(len(node.operands))
            except OarlockError as error:
                raise OarlockError(f"op {index} ({node.name}): {error}") from error
        while len(self._values) > outer_count:
            self._values.popitem()
        return yielded

    def _operands(self, node: Node) -> list[Held]:
        for number in node.operands:
            if number not in self._values:
                raise OarlockError(f"it reads the value %{number}, which is not defined before it")
            if number != document.ABSENT and self._values[number] is None:
                raise OarlockError(f"it reads the value %{number}, a by-product that is only computed for training")
        return [self._values[number] for number in node.operands]

    def _write_op(self, call: PendingOp, outermost: bool) -> None:
        node, rule = call.node, _rule(call.node.name)
        if node.regions and node.name not in ("if", "while"):
            raise OarlockError("it has regions, which only a branch or loop can have")
        if rule is None and not (outermost or node.name == document.PARAMETER):
            raise OarlockError("an input or output cannot be inside a branch or loop")
        if not node.results and node.name not in ("if", "while", "fetch", "builtin.shadow_output"):
            raise OarlockError("it has no result")
        returned = rule(call) if rule else self._fetch(call) if node.name == "fetch" else self._source(call)
        self._leave_out(node, call.attrs)

        held: list[Held] = [returned] if isinstance(returned, Variable) else list(returned)
        if node in self._targets:
            if not held or not isinstance(held[0], Variable):
                raise OarlockError("an in-place op must give a tensor")
            changed = self._aliases.stopped(held[0]) if node in self._stops else held[0]
            held[0] = self._aliases.overwrite(call.tensor(self._targets[node]), changed)
        elif node in self._stops and rule:
            changes = any(result.id in self._changed for result in node.results)
            held = [self._aliases.detached(item, changes) if isinstance(item, Variable) else item for item in held]
        for index, result in enumerate(node.results):
            self._bind(result, held[index] if index < len(held) else None)

    def _leave_out(self, node: Node, attrs: Mapping[str, Any]) -> None:
        for name, value in attrs.items():
            if attributes.is_harmless(node.name, name, value):
                continue
            if self._release > NEWEST or attributes.may_matter(name):
                raise OarlockError(f"attribute {name!r} is not known, and may change the result")
            self._unknown.add(f"{name!r} of {node.name}")

    def _bind(self, result: Result, held: Held) -> None:
        if result.id in self._values:
            raise OarlockError(f"the value %{result.id} is defined twice")
        self._values[result.id] = held
        types = result.type.items if isinstance(held, list) else [result.type]
        for variable, declared in zip(as_list(held or []), types, strict=False):
            if result.id in self._changed:
                self._writer.constants.pop(variable.name, None)
                self._aliases.changing.add(variable.name)
            if variable.name in self._writer.unbound:
                self._writer.unbound.remove(variable.name)
                dtype, variable.shape, _ = described(declared)
                variable.dtype = dtype if declared.kind == document.TENSOR else variable.dtype

    def _source(self, call: PendingOp) -> Variable:
        """Declare an input or a weight."""
        node, name = call.node, call.take("name", AttrType.STRING)
        call.ignore("shape", "dtype", "col")  # the result's type has the first two, and inputs go in file order
        dtype, shape, kind = described(node.results[0].type)
        if kind is not VarKind.TENSOR:
            raise OarlockError(f"{name!r} is a tensor array, which cannot be an input or a weight")
        variable = Variable(name, dtype, shape, node.persistable, node.stop_gradient)
        is_input = not node.persistable and node.name != document.PARAMETER
        if name in self._named and (is_input or self._named[name] != variable):
            raise OarlockError(f"the name {name!r} is given to two values")
        if is_input:
            self._inputs.append(name)
        return self._named.setdefault(name, variable)

    def _fetch(self, call: PendingOp) -> Variable:
        (x,), name, col = call.tensors(1), call.take("name", AttrType.STRING), call.take("col", AttrType.INT)
        if name not in self._named:
            self._named[name] = Variable(name, x.dtype, x.shape, kind=x.kind)
            self._fetched_from[name] = x
            self._writer.assign(x, self._named[name])
        elif self._fetched_from.get(name, self._named[name]) is not x:
            raise OarlockError(f"the name {name!r} is given to two values")
        if self._fetched.setdefault(col, name) != name:
            raise OarlockError(f"it gives col {col} to {name!r}, but {self._fetched[col]!r} has it")
        return x
