"""Branches and loops."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import oarlock
from oarlock import AttrType, GradContext, OarlockError, Op, OpMaker, Scope
from oarlock_paddle.operators.block_gradients import Passes, block_gradient
from oarlock_paddle.operators.scopes import one_element, only, zeros


def _keep(scope: Scope, slot: str, passes: Iterable[Any]) -> None:
    kept = Passes(saved for saved in passes if saved is not None)
    for name in scope.outputs(slot):
        scope.set(name, kept)


@oarlock.operator
def while_(op: OpMaker) -> None:
    """Runs a block for as long as a condition, which the block updates, holds."""
    op.input("X", "The variables that the block reads.").duplicable().dispensable()
    op.input("Condition", "One bool.").duplicable()
    op.output("Out", "The variables that the block writes.").duplicable().dispensable()
    op.output("StepScopes", "Each pass's variables, for the gradient.").intermediate()
    op.attr("sub_block", AttrType.BLOCK, "The body.")
    op.attr("is_test", bool, "No gradient will be taken.").default(False).extra()


@while_.control
def _(scope: Scope, *, sub_block: int) -> None:
    def passes() -> Iterator[Any]:
        while one_element(scope, "Condition", "b"):
            yield scope.run_block(sub_block)

    _keep(scope, "StepScopes", [*passes(), scope.run_block(sub_block)] if scope.dry else passes())


while_.grad_maker(partial(block_gradient, inputs="X", passes="StepScopes"))


@oarlock.operator
def conditional_block(op: OpMaker) -> None:
    """Runs a block if a condition holds. Otherwise its outputs stay as they were."""
    op.input("Cond", "One bool, if `is_scalar_condition`.").duplicable().dispensable()
    op.input("Input", "The variables that the block reads.").duplicable().dispensable()
    op.output("Out", "The variables that the block writes.").duplicable().dispensable()
    op.output("Scope", "The block's variables, for the gradient.").intermediate()
    op.attr("sub_block", AttrType.BLOCK, "The branch.")
    op.attr("is_scalar_condition", bool, "If false, the condition is that no input is empty.").default(False)


@conditional_block.control
def _(scope: Scope, *, sub_block: int, is_scalar_condition: bool) -> None:
    if is_scalar_condition:
        holds = one_element(scope, "Cond", "b")
    else:
        holds = all(0 not in getattr(scope.get(name), "shape", ()) for name in scope.inputs("Input"))
    _keep(scope, "Scope", [scope.run_block(sub_block)] if holds or scope.dry else [])


conditional_block.grad_maker(partial(block_gradient, inputs="Input", passes="Scope"))


@oarlock.operator
def select_input(op: OpMaker) -> None:
    """One of its inputs, by number. The others need not have been written."""
    op.input("X", "Tensors or tensor arrays.").duplicable()
    op.input("Mask", "One integer.")
    op.output("Out", "The chosen input.")


@select_input.control
def _(scope: Scope) -> None:
    names, index = scope.inputs("X"), one_element(scope, "Mask", "iu")
    if not 0 <= index < len(names):
        raise OarlockError(f"Mask {index} is out of range for {len(names)} inputs")
    scope.set(scope.outputs("Out")[0], scope.get(names[index]))


@select_input.grad_maker
def _(context: GradContext) -> list[Op]:
    inputs = {"X": context.output_grad("Out"), "Mask": context.slot("Mask"), "Like": context.slot("X")}
    return [Op("select_output", inputs, {"Out": context.input_grad("X", drop_empty=False)})]


@oarlock.operator
def select_output(op: OpMaker) -> None:
    """Writes its input to one of its outputs, by number, and zeros to the others."""
    op.input("X", "A tensor or a tensor array.")
    op.input("Mask", "One integer.")
    op.input("Like", "For each output, what its zeros are to be like if that is written.").duplicable().dispensable()
    op.output("Out", "The outputs.").duplicable()


@select_output.control
def _(scope: Scope) -> None:
    names, index, held = scope.outputs("Out"), one_element(scope, "Mask", "iu"), only(scope, "X")
    if not 0 <= index < len(names):
        raise OarlockError(f"Mask {index} is out of range for {len(names)} outputs")
    models = dict(enumerate(map(scope.get, scope.inputs("Like"))))
    for position, name in enumerate(names):
        model = models.get(position)
        scope.set(name, held if position == index else zeros(scope, held if model is None else model))
