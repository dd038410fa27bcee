"""Walks a block's ops backwards, and collects the ops of their gradients."""

from __future__ import annotations

import copy
import dataclasses
from collections import ChainMap
from collections.abc import Collection, Mapping
from contextlib import suppress

from oarlock import (
    COMPLEX,
    EMPTY_NAME,
    FLOATS,
    GRAD,
    Block,
    GradContext,
    OarlockError,
    Op,
    OpRole,
    Program,
    Variable,
    blame,
    empty_grad_maker,
    find_operator,
)
from oarlock.extend import CheckedOp, CheckedProgram
from oarlock_training.gradients import plumbing


def run_maker(context: GradContext) -> list[Op]:
    maker = find_operator(context.op.type, context.op.attrs).make_gradient
    if maker is None:
        raise OarlockError(f"the op {context.op.type!r} has no gradient")
    with blame(f"the grad op maker of {context.op.type!r}"):
        ops = list(maker(context))
        for op in ops:  # a maker may hand on more than an op takes
            with suppress(OarlockError):  # or name one that is not installed
                unwanted = context.op.attrs.keys() - find_operator(op.type, op.attrs).info.attrs.keys()
                op.attrs = {name: value for name, value in op.attrs.items() if name not in unwanted}
        return ops


class Reversal:
    """The backward pass of one block of `program`, which it changes. *Active* variables depend on the parameters."""

    def __init__(
        self,
        program: Program,
        checked: CheckedProgram,
        stopped: Collection[str],
        block: int = 0,
        outer: Reversal | None = None,
    ) -> None:
        self.ops: list[Op] = []
        self._program, self._checked, self._stopped, self._index, self._outer = program, checked, stopped, block, outer
        self._checked_ops, self._forward = checked.blocks[block], program.blocks[block]
        self._target, self._target_index = self._forward, 0
        self._visible: Mapping[str, Variable] = ChainMap(self._forward.variables, outer._visible if outer else {})  # type: ignore[arg-type]
        #: For each variable whose gradient has been begun: the list and position of each name that holds a part.
        self._parts: dict[str, list[tuple[list[str], int]]] = {}
        self._writes: dict[str, list[int]] = {}
        for op in self._checked_ops:
            for name in op.writes:
                self._writes.setdefault(name, []).append(op.index)
        #: Forward ops to put before the op at a position.
        self._copies: dict[int, list[Op]] = {}

    def differentiable(self, name: str) -> bool:
        variable = self._visible.get(name)
        if variable is None or variable.stop_gradient or name in self._stopped:
            return False
        return variable.dtype in FLOATS | COMPLEX

    def _spread(self, active: set[str]) -> list[set[str]]:
        """Return each op's active inputs, and leave in `active` the variables that are so at the end."""
        found = []
        for checked in self._checked_ops:
            if not checked.is_control:
                found.append(active.intersection(checked.reads))
                active.difference_update(checked.writes)
            else:  # it may leave its outputs, or parts of them, as they were
                found.append(active.intersection([*checked.reads, *checked.writes]))
            if found[-1] and checked.blocks:
                active.update(*(self._inside(block)._settled(found[-1]) for block in checked.blocks))
            elif found[-1] and checked.operator.make_gradient is not empty_grad_maker:
                active.update(filter(self.differentiable, checked.writes))
        return found

    def _inside(self, block: int) -> Reversal:
        return Reversal(self._program, self._checked, self._stopped, block, self)

    def _settled(self, sources: Collection[str]) -> set[str]:
        """Return the outer variables that are active after any number of passes."""
        known = set(sources)
        while True:
            self._spread(after := set(known))
            if not (new := after - known - self._forward.variables.keys()):
                return known
            known |= new

    def walk(self, sources: Collection[str]) -> list[str]:
        """Go back from the gradients that have been begun, and return the sources that they reach."""
        for checked, active in reversed(list(zip(self._checked_ops, self._spread(set(sources)), strict=True))):
            with blame(f"cannot differentiate {checked}"):
                self._step(checked, active)
        reached = [name for name in sorted(sources) if self._finish(name)]
        for position in sorted(self._copies, reverse=True):
            self._forward.ops[position:position] = self._copies[position]
        self._target.ops += self.ops
        return reached

    def _as_block(self, sources: Collection[str], seeds: Collection[str], existing: Collection[str]) -> int:
        """Add a gradient block that turns the gradients of `seeds` into those of `sources`, and return its index."""
        assert self._outer is not None
        self._target, self._target_index = (
            Block(self._outer._target_index, forward_block=self._index),
            len(self._program.blocks),
        )
        self._program.blocks.append(self._target)
        for name in seeds:
            self.add(plumbing.copy(self._declare(name + GRAD, like=name), name + GRAD), wrt=[name])
        reached = self.walk(sources)
        for name in seeds:
            if name not in reached:  # overwritten unread, so the pass owes its earlier value nothing
                self.add(plumbing.filled_like(name if name in existing else name + GRAD, name + GRAD))
                self._target.ops.append(self.ops[-1])
        # A seed that is not renamed holds its own value already. Left in, its copy would count as a result.
        self._target.ops[: len(seeds)] = [op for op in self.ops[: len(seeds)] if op.input_names != op.output_names]
        return self._target_index

    def add(self, op: Op, role: OpRole = OpRole.BACKWARD, wrt: Collection[str] = ()) -> None:
        op.attrs["op_role"] = int(role)
        self.ops.append(op)
        for names in op.outputs.values():
            for position, name in enumerate(names):
                if name.endswith(GRAD) and name.removesuffix(GRAD) in wrt:
                    self._parts.setdefault(name.removesuffix(GRAD), []).append((names, position))
                if name != EMPTY_NAME:
                    self._declare(name, like=name.partition(GRAD)[0])

    def _finish(self, name: str) -> bool:
        """Sum the parts of a variable's gradient, and return whether it has any."""
        parts = self._parts.pop(name, [])
        if len(parts) > 1:
            for number, (names, position) in enumerate(parts):
                names[position] = self._declare(f"{name}{GRAD}@RENAME@block{self._target_index}@{number}", like=name)
            self.add(plumbing.total([names[position] for names, position in parts], name + GRAD))
        return bool(parts)

    def _step(self, checked: CheckedOp, active: set[str]) -> None:
        reached = [name for name in dict.fromkeys(checked.writes) if self._finish(name)]
        if not reached or not active:
            return
        forward = self._forward.ops[checked.index]
        ops = [op for op in run_maker(self._context(checked, forward, active, reached)) if op.output_names]
        read = {name for op in ops for name in op.input_names}
        if ops and (lost := [name for name in reached if name + GRAD not in read]):
            raise OarlockError(f"the loss depends on its output {lost[0]!r}, through which it has no gradient")

        incoming = {name + GRAD: name + GRAD for name in reached}
        for name in sorted(active.intersection(reached)):  # written in place: its two gradients need two names
            incoming[name + GRAD] = self._declare(f"{name}{GRAD}@{checked.index}", like=name)
            self.add(plumbing.copy(name + GRAD, incoming[name + GRAD]))
        missing = {name + GRAD for name in (*forward.output_names, *checked.writes)} - incoming.keys()
        for op in ops:
            declared = find_operator(op.type, op.attrs).info.inputs
            for slot, names in list(op.inputs.items()):
                if missing.issuperset(names) and slot in declared and declared[slot].is_optional:
                    del op.inputs[slot]
                    continue
                for name in sorted(missing.intersection(names) - incoming.keys()):
                    output = name.removesuffix(GRAD)
                    incoming[name] = self._declare(f"{name}@{checked.index}" if output in active else name, like=output)
                    self.add(plumbing.filled_like(self._as_seen(checked, output, after=True), incoming[name]))
                after = slot in forward.outputs
                op.inputs[slot] = [
                    incoming.get(name) or (name if checked.blocks else self._as_seen(checked, name, after))
                    for name in names
                ]
            self.add(op, wrt=active)

    def _context(self, checked: CheckedOp, forward: Op, active: set[str], reached: list[str]) -> GradContext:
        info, rule = checked.operator.info, checked.operator.grad_rule
        # An inference model may have dropped outputs that only the gradient reads.
        for name, slot in info.outputs.items():
            read = name in rule.reads if rule else checked.blocks
            if read and not slot.is_list and not forward.outputs.get(name):
                forward.outputs[name] = [
                    self._declare(f"{forward.type}.{name}@{self._index}.{checked.index}", "", self._forward)
                ]
        context = GradContext(
            copy.deepcopy(forward), info, {name + GRAD for name in checked.reads if name not in active}
        )
        if checked.blocks:
            inner = [self._inside(block) for block in checked.blocks]
            sources = set[str]().union(*(reversal._settled(active) for reversal in inner))
            # What one pass hands to the next has a gradient, even if nothing after the loop reads it.
            carried = [name for x in inner for name in self._checked.free[x._index] if name in x._writes]
            context.block_inputs = sorted(active)
            context.block_outputs = seeds = list(dict.fromkeys([*reached, *filter(sources.__contains__, carried)]))
            context.grad_blocks = [reversal._as_block(sources, seeds, active) for reversal in inner]
        return context

    def _as_seen(self, checked: CheckedOp, name: str, after: bool) -> str:
        """Return a variable that holds what `name` held before or after an op, when the gradient ops come to run."""
        if name not in self._writes or (name not in checked.reads and name not in checked.writes):
            return name
        position = checked.index + (name in checked.writes and (after or name not in checked.reads))
        # A gradient block sees its block's own variables as they ended, and outer ones as they began.
        is_own = self._outer is None or (name in self._forward.variables and name not in self._checked.persistables)
        if self._writes[name][-1] < position if is_own else position <= self._writes[name][0]:
            return name
        kept = f"{name}@BEFORE@{self._index}.{position}"
        if kept not in self._forward.variables:
            self._copies.setdefault(position, []).append(plumbing.copy(name, self._declare(kept, name, self._forward)))
        return kept

    def _declare(self, name: str, like: str, block: Block | None = None) -> str:
        model = dataclasses.replace(
            self._visible.get(like, Variable(name)), name=name, persistable=False, stop_gradient=False
        )
        (block or self._target).variables.setdefault(name, model)
        return name
