"""The gradients of `while` and `conditional_block`, which run a gradient block for each pass, last to first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import oarlock
from oarlock import EMPTY_NAME, GRAD, AttrType, GradContext, OarlockError, Op, OpMaker, Scope, TypedAttr
from oarlock_paddle.operators.scopes import total, zeros

# A loop's parts of a gradient are added up when there are this many.
_MAX_PARTS = 32
PADDLES_PASS = "Paddle's own gradient is unreliable here; read the program with oarlock.load, which derives it again"


class Passes(list[Mapping[str, Any]]):
    """What each pass through a block left for its gradient."""


def block_gradient(context: GradContext, inputs: str, passes: str) -> list[Op]:
    if len(context.grad_blocks) != 1:
        raise OarlockError(f"it needs one gradient block, found {len(context.grad_blocks)}")
    sources, results = context.block_inputs or context.slot(inputs), context.block_outputs or context.slot("Out")
    wanted = [EMPTY_NAME if name + GRAD in context.no_grad_set else context.grad_of(name) for name in sources]
    slots = {inputs: sources, "Out": results, passes: context.slot(passes)}
    slots["Out@GRAD"] = list(map(context.grad_of, results))
    attrs = {"sub_block": TypedAttr(AttrType.BLOCK, context.grad_blocks[0])}
    return [Op(f"{context.op.type}_grad", slots, {inputs + GRAD: wanted}, attrs)]


def _declare(op: OpMaker, inputs: str, passes: str) -> None:
    op.input(inputs, "The variables that the forward block reads.").duplicable().dispensable()
    op.input("Out", "The variables that it writes.").duplicable().extra()
    op.input("Out@GRAD", "Their gradients.").duplicable().dispensable()
    op.input(passes, "What the forward op kept of each pass.")
    op.output(inputs + GRAD, "The gradients of what it reads.").duplicable().dispensable()
    op.attr("sub_block", AttrType.BLOCK, "The gradient block.")


def _go_back(scope: Scope, inputs: str, passes: str, sub_block: int) -> None:
    recorded = scope.get(scope.inputs(passes)[0])
    if not isinstance(recorded, Passes):
        raise OarlockError(f"input {passes!r} was not written by its forward op")
    inside = [name + GRAD for name in scope.inputs("Out")]
    carried = {name: scope.get(outside) for name, outside in zip(inside, scope.inputs("Out@GRAD"), strict=False)}
    carried = {name: held for name, held in carried.items() if held is not None}
    parts: dict[str, list[Any]] = {name + GRAD: [] for name in scope.inputs(inputs) if name + GRAD not in carried}
    for saved in reversed(recorded):
        found = scope.run_gradient_block(sub_block, {**saved, **carried})
        for name, held in carried.items():
            # A tensor that the pass overwrote unread owes it nothing. An array's gradient is updated in place.
            carried[name] = found[name] if name in found else zeros(scope, held) if hasattr(held, "dtype") else held
        for name in parts.keys() & found.keys():
            parts[name].append(found[name])
            if len(parts[name]) == _MAX_PARTS:
                parts[name] = [total(scope, parts[name])]
    for name, target in zip(scope.inputs(inputs), scope.outputs(inputs + GRAD), strict=False):
        if target != EMPTY_NAME:
            grad = carried[name + GRAD] if name + GRAD in carried else total(scope, parts[name + GRAD])
            scope.set(target, zeros(scope, scope.get(name)) if grad is None else grad)


@oarlock.operator
def while_grad(op: OpMaker) -> None:
    """The gradient of `while`."""
    _declare(op, "X", "StepScopes")
    op.attr("original_output_grad", list[str], "Must be empty: only Paddle's backward pass sets it.").default(())
    op.attr("is_test", bool, "The forward op's.").default(False).extra()


@while_grad.control
def _(scope: Scope, *, sub_block: int, original_output_grad: Sequence[str]) -> None:
    if original_output_grad:
        raise OarlockError(PADDLES_PASS)
    _go_back(scope, "X", "StepScopes", sub_block)


@oarlock.operator
def conditional_block_grad(op: OpMaker) -> None:
    """The gradient of `conditional_block`."""
    _declare(op, "Input", "Scope")
    op.input("Cond", "The forward op's condition.").duplicable().extra()


@conditional_block_grad.control
def _(scope: Scope, *, sub_block: int) -> None:
    _go_back(scope, "Input", "Scope", sub_block)
