"""Grad op makers, which turn a forward op into the ops of its gradient."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from oarlock_core.errors import OarlockError, suggest
from oarlock_core.maker import COMMON_ATTRS, GRAD, OpInfo
from oarlock_core.program import EMPTY_NAME, Op


@dataclass
class GradContext:
    """What a grad op maker is given. It returns a list of `Op`s, in which the gradient of `v` is `v@GRAD`."""

    op: Op
    info: OpInfo
    #: The names of the gradients that are not wanted.
    no_grad_set: Collection[str] = ()
    #: The gradient blocks of the op's blocks.
    grad_blocks: Sequence[int] = ()
    #: Filled in by `input_grad` and `output_grad`.
    grad_to_var: dict[str, str] = field(default_factory=dict)
    #: For an op with blocks, from `append_backward`: the outer variables whose gradients it is to give, and to take.
    block_inputs: list[str] | None = None
    block_outputs: list[str] | None = None

    def slot(self, name: str) -> list[str]:
        """Return the variables of a forward input or output, or for "Out@GRAD" the gradients of an output."""
        if name.endswith(GRAD) and name.removesuffix(GRAD) in self.info.outputs:
            return self.output_grad(name.removesuffix(GRAD))
        if name not in self.info.inputs and name not in self.info.outputs:
            raise OarlockError(f"it has no slot {name!r}{suggest(name, [*self.info.inputs, *self.info.outputs])}")
        return list((self.op.inputs if name in self.info.inputs else self.op.outputs).get(name, ()))

    def output_grad(self, slot: str) -> list[str]:
        return [self.grad_of(name) for name in self.slot(slot)]

    def input_grad(self, slot: str, drop_empty: bool = True) -> list[str]:
        """Return the gradients to write. Unwanted ones are dropped or, with several, must be kept as @EMPTY@."""
        grads = [EMPTY_NAME if name + GRAD in self.no_grad_set else self.grad_of(name) for name in self.slot(slot)]
        if drop_empty and len(grads) > 1:
            raise OarlockError(f"input {slot!r} has several variables, so its gradients need drop_empty=False")
        return [name for name in grads if name != EMPTY_NAME or not drop_empty]

    def grad_op(self, reads: Iterable[str], wrt: Iterable[str]) -> Op:
        """Return `<type>_grad`, with the op's attributes, which reads some slots and writes some inputs' gradients."""
        inputs = {name: names for name in reads if (names := self.slot(name))}
        outputs = {name + GRAD: self.input_grad(name, not self.info.inputs[name].is_list) for name in wrt}
        attrs = {name: value for name, value in self.op.attrs.items() if name not in COMMON_ATTRS}
        return Op(f"{self.op.type}_grad", inputs, outputs, attrs)

    def grad_of(self, name: str) -> str:
        """Return the name of a variable's gradient."""
        if name == EMPTY_NAME:
            return name
        self.grad_to_var[name + GRAD] = name
        return name + GRAD


GradMaker = Callable[[GradContext], list[Op]]


def default_grad_maker(context: GradContext) -> list[Op]:
    """Give `<type>_grad`, which reads every input, output and output gradient, and writes every input's gradient."""
    info = context.info
    return [context.grad_op([*info.inputs, *info.outputs, *(name + GRAD for name in info.outputs)], info.inputs)]


def empty_grad_maker(context: GradContext) -> list[Op]:
    """Give no ops: nothing flows back through this op."""
    return []


class GradOps(NamedTuple):
    ops: list[Op]
    grad_to_var: dict[str, str]
