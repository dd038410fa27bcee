"""Cuts a training program along its ops' roles."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

import oarlock
from oarlock import OarlockError, Op, OpRole, Program, Traced
from oarlock_training.common import name_of
from oarlock_training.dataflow import Dataflow, role_of

_UPDATE_ROLES = {OpRole.OPTIMIZE, OpRole.LR_SCHED, OpRole.OPTIMIZE_LR_SCHED}
_TRAINING_ROLES = {OpRole.BACKWARD, OpRole.LOSS_BACKWARD, *_UPDATE_ROLES}


class Parts(NamedTuple):
    """A training step as two programs. Running `backward` and then `update` equals running the whole."""

    #: Takes the whole's inputs and then `parameters`. Returns the outputs that it computes, and then `gradients`.
    backward: Program
    #: Takes `gradients`, and holds the parameters. Returns the whole's other outputs, and then `parameters`.
    update: Program
    #: The gradients, with any other variable that the update takes from the first part.
    gradients: list[str]
    parameters: list[str]


def for_inference(
    program: Program, outputs: Sequence[str | Traced], params: Mapping[str, npt.ArrayLike] | None = None
) -> Program:
    """Return the forward ops that `outputs` need, with `is_test` set, and only the inputs and state that they read.

    The weights are the program's, which training does not change, unless `params` gives others: `session.params`.
    Start-up ops are left out, so a program that has some needs `params`, which hold what they did.
    """
    if program.startup and params is None:
        raise OarlockError("the program has start-up ops, which may change its weights: give params=session.params")
    if isinstance(outputs, str | Traced) or not outputs:
        raise OarlockError(f"outputs must be a list of one or more variables, found {outputs!r}")
    names, variables = list(map(name_of, outputs)), program.blocks[0].variables
    for name in (name for name in names if name not in variables):
        raise OarlockError(f"{name!r} is not a variable of the program{oarlock.suggest(name, variables)}")
    persistables = _persistables(program)
    if unknown := [name for name in params or () if name not in persistables]:
        raise OarlockError(f"params: {unknown[0]!r} is not a persistable variable of the program")
    feeds = _inputs(program)

    draft, infos = dataclasses.replace(program, blocks=copy.deepcopy(program.blocks)), oarlock.op_info_map()
    for block in draft.blocks:
        block.ops = [op for op in block.ops if role_of(op) not in _TRAINING_ROLES]
        for op in block.ops:
            if op.type in infos and "is_test" in infos[op.type].attrs:
                op.attrs["is_test"] = True
    flow = Dataflow(draft)
    ops = flow.needed(draft.blocks[0].ops, names)
    free = flow.free(ops, names)
    dropped = {name for op in program.blocks[0].ops if role_of(op) in _TRAINING_ROLES for name in flow.writes(op)}
    if lost := [name for name in free if name in dropped and name not in persistables and name not in feeds]:
        raise OarlockError(f"the outputs need {lost[0]!r}, which only backward, update or schedule ops write")
    result = flow.extract(ops, [name for name in feeds if name in free], names)
    if params is not None:
        result.params.update({name: np.array(params[name]) for name in _persistables(result) if name in params})
    return result


def split(program: Program) -> Parts:
    """Separate the forward and backward ops from those of the schedule, clipping, decay and update."""
    if program.startup:
        raise OarlockError(f"the program cannot be split: it has the start-up op {program.startup[0].type}")
    flow, backward, update = Dataflow(program), list[Op](), list[Op]()
    read, written = set[str](), set[str]()
    for op in program.blocks[0].ops:
        reads, writes = set(flow.reads(op)), set(flow.writes(op))
        # Whatever its role, an op cannot move ahead of an update op that it depends on.
        if role_of(op) in _UPDATE_ROLES or written & (reads | writes) or read & writes:
            update.append(op)
            read |= reads
            written |= writes
        else:
            backward.append(op)
    if not update:
        raise OarlockError("the program has no update ops; call an optimizer's minimize first")

    feeds, persistables = _inputs(program), _persistables(program)
    early = [name for name in program.outputs if name not in written]
    late = [name for name in program.outputs if name in written]
    computed = {name for op in backward for name in flow.writes(op)}
    shared = written & persistables
    if both := sorted(shared & computed):
        raise OarlockError(f"the program cannot be split: both parts write the persistable variable {both[0]!r}")
    gradients = [name for name in flow.free(update) if name in computed or name in feeds]
    parameters = [name for name in flow.free(backward) if name in shared]
    return Parts(
        _taking(flow.extract(backward, [*feeds, *parameters], [*early, *gradients]), parameters),
        _taking(flow.extract(update, gradients, [*late, *parameters]), gradients),
        gradients,
        parameters,
    )


def _persistables(program: Program) -> set[str]:
    return {name for block in program.blocks for name, variable in block.variables.items() if variable.persistable}


def _inputs(program: Program) -> list[str]:
    if program.inputs is not None:
        return program.inputs
    block = program.blocks[0]
    return [name for name in Dataflow(program).free(block.ops) if not block.variables[name].persistable]


def _taking(program: Program, names: Sequence[str]) -> Program:
    """Make plain inputs of variables whose values the other part holds."""
    for name in names:
        program.blocks[0].variables[name].persistable = False
        program.params.pop(name, None)
    return program
