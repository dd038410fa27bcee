"""`append_backward`, which adds the ops of a loss's gradients to a program."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import oarlock
from oarlock import FLOATS, GRAD, GradContext, GradOps, OarlockError, Op, OpRole, Program
from oarlock.extend import CheckedProgram
from oarlock_training.common import extending, name_of
from oarlock_training.gradients import plumbing
from oarlock_training.gradients.reversal import Reversal, run_maker


def make_grad_ops(op: Op, no_grad_set: Collection[str] = (), grad_blocks: Sequence[int] = ()) -> GradOps:
    """Run an op's grad op maker. `no_grad_set` holds gradient names. Raises `OarlockError` if it has no maker."""
    context = GradContext(op, oarlock.find_operator(op.type, op.attrs).info, no_grad_set, grad_blocks)
    return GradOps(run_maker(context), context.grad_to_var)


def make_grad_op_descs(
    op_desc: bytes, no_grad_set: Collection[str] = (), grad_blocks: Sequence[int] = ()
) -> tuple[list[bytes], dict[str, str]]:
    """`make_grad_ops`, from and to serialized `OpDesc`s."""
    ops, grad_to_var = make_grad_ops(oarlock.parse_op(op_desc), no_grad_set, grad_blocks)
    return list(map(oarlock.serialize_op, ops)), grad_to_var


def append_backward(
    program: Program, loss: Any, parameters: Sequence[Any] | None = None, no_grad_set: Collection[Any] = ()
) -> list[tuple[str, str]]:
    """Add the ops that compute the gradients of `loss`, and return (parameter, gradient) names for those that get one.

    Variables go by name, or as traced ones. `parameters` defaults to the persistables that lack `stop_gradient`;
    inputs that lack it get a gradient too. Those in `no_grad_set` count as having `stop_gradient`. A loss of several
    elements stands for their sum. Raises `OarlockError`, and then leaves the program as it was.

    >>> with oarlock.Builder() as builder:
    ...     loss = oarlock.ops.mean(builder.parameter("w", np.ones(3)))
    >>> oarlock.append_backward(builder.program, loss)
    [('w', 'w@GRAD')]
    """
    checked, loss = CheckedProgram(program), name_of(loss)
    target, forward = checked.declared(loss, "the loss"), checked.blocks[0]
    if loss + GRAD in checked.variables[0] or any(op.attrs["op_role"] == OpRole.LOSS_BACKWARD for op in forward):
        raise OarlockError("the program has a backward pass already")
    if target.dtype not in FLOATS:
        raise OarlockError(f"the loss {loss!r} must be a floating-point tensor, found {target.dtype}")
    stopped = {checked.declared(name_of(name).removesuffix(GRAD), "no_grad_set:").name for name in no_grad_set}
    free = list(dict.fromkeys([*checked.free[0], *checked.inputs, *checked.persistables]))
    named = None if parameters is None else [checked.declared(name_of(x), "the parameter").name for x in parameters]
    with extending(program) as draft:
        walk = Reversal(draft, checked, stopped)
        sources = [name for name in (free if named is None else named) if name in free and walk.differentiable(name)]
        walk.add(plumbing.seed(target, loss + GRAD), OpRole.LOSS_BACKWARD, wrt=[loss])
        for op in [op for op in forward if loss in op.writes][-1:]:
            draft.blocks[0].ops[op.index].attrs["op_role"] = int(OpRole.LOSS)
        reached = walk.walk(sources)
        pairs = [(name, name + GRAD) for name in reached if named is not None or name in checked.persistables]
        writers = {name: op for op in walk.ops for name in op.output_names}
        for name, grad in pairs:
            writers[grad].attrs.setdefault("op_role_var", []).extend([name, grad])
        CheckedProgram(draft)
    return pairs
