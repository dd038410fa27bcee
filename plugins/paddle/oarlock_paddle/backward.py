"""Replaces a backward pass that Paddle made through branches, loops or tensor arrays.

Such a pass reads variables that a loop has since overwritten, drops the gradients of some that it carries, and
overwrites an array's where it should add. Run as written it is often wrong, so it is derived again.
"""

from __future__ import annotations

from itertools import takewhile

import oarlock
from oarlock import GRAD, Block, OarlockError, Op, OpRole, Program

_FILLS = {"fill_constant", "fill_any_like", "fill_zeros_like"}
# What Paddle's pass may have besides `*_grad` ops and those that our makers give too.
_PLUMBING = _FILLS | {"assign", "sum", "increment", "select_output", "read_from_array", "write_to_array"}


def _writes_gradient(op: Op) -> bool:
    return any(GRAD in name for name in op.output_names)


def _is_paddles(op: Op) -> bool:
    """Tell Paddle's gradient ops by what ours lack."""
    marks = {
        "while_grad": op.attr("original_output_grad"),
        "conditional_block_grad": op.inputs.get("Cond"),
        "read_from_array": op.inputs.get("X_W") and _writes_gradient(op),
    }
    return bool(marks.get(op.type))


def _is_backward(op: Op) -> bool:
    return op.attr("op_role") in (OpRole.BACKWARD, OpRole.LOSS_BACKWARD)


def _in_gradient_blocks(program: Program) -> list[Op]:
    return [op for block in program.blocks if block.forward_block > 0 for op in block.ops]


def rederive_backward(program: Program) -> None:
    """Do so in place, if the program has such a pass. Raises `OarlockError` unless it is the plain one of one loss."""
    cause = next((op.type for block in program.blocks for op in block.ops if _is_paddles(op)), None)
    if cause is None:
        return
    main = program.blocks[0]
    forward = list(takewhile(lambda op: not _writes_gradient(op), main.ops))
    seed, *rest = main.ops[len(forward) :] or [Op("", {}, {})]
    backward = list(takewhile(_is_backward, rest))
    updates = rest[len(backward) :]
    refusal = f"Paddle's backward pass through {cause!r} has %s; save the forward program, and use append_backward"
    if seed.type not in _FILLS or seed.attr("value") != 1 or not backward or any(map(_is_backward, updates)):
        raise OarlockError(refusal % "a scaled loss, or more than one")
    old_types = {op.type for op in (*backward, *_in_gradient_blocks(program))}
    loss = next(name for name in seed.output_names if GRAD in name).partition(GRAD)[0]
    # What Paddle gave no gradient was stopped, though perhaps only in the call that made the pass.
    reached = {name.partition(GRAD)[0] for op in (seed, *backward) for name in op.output_names if GRAD in name}
    declared = dict(main.variables)
    main.ops[:] = forward
    program.blocks[1:] = [Block(0) if block.forward_block > 0 else block for block in program.blocks[1:]]
    while len(program.blocks) > 1 and program.blocks[-1] == Block(0):
        program.blocks.pop()
    for block in program.blocks:
        for name in [name for name in block.variables if GRAD in name]:
            del block.variables[name]
    outputs, program.outputs = program.outputs, []
    oarlock.append_backward(program, loss, no_grad_set=main.variables.keys() - reached)
    program.outputs = outputs
    new_types = {op.type for op in (*main.ops, *_in_gradient_blocks(program)) if _is_backward(op)}
    if added := sorted(name for name in old_types - new_types - _PLUMBING if not name.endswith("_grad")):
        raise OarlockError(refusal % f"the op {added[0]!r}, which is no op's gradient")
    main.ops += updates
    for name in (name for op in updates for slot in (*op.inputs.values(), *op.outputs.values()) for name in slot):
        if name in declared:
            main.variables.setdefault(name, declared[name])
