"""Turns a program's update ops into `oarlock-optim` configs, where the two mean the same."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import oarlock
from oarlock import Array, Block, OarlockError, Op, Program
from oarlock_mpi.programs import attrs_of, persistables
from oarlock_optim import make_config

#: For each op with an equivalent, its slots that the library starts at zero.
_ACCUMULATORS = {"sgd": [], "momentum": ["Velocity"], "adadelta": ["AvgSquaredGrad", "AvgSquaredUpdate"]}
_ADVICE = "give config=oarlock_optim.make_config(...), or use data_parallel"


class DerivedConfig:
    """The config for one update op. Its kind is checked at once; its rate is known when the weights are."""

    def __init__(self, program: Program, op: Op) -> None:
        if op.type not in _ACCUMULATORS:
            raise OarlockError(f"oarlock-optim has no optimizer with the formula of the op {op.type}; {_ADVICE}")
        self._op, self._rate = op, _rate_program(program, op.inputs["LearningRate"][0])

    def make(self, values: Mapping[str, Array]) -> bytes:
        op, attrs = self._op, attrs_of(self._op)
        for name in (op.inputs[slot][0] for slot in _ACCUMULATORS[op.type]):
            if name in values and values[name].any():
                raise OarlockError(f"{name!r} is not zero, and a server cannot take over the state of a {op.type} op")
        params = {name: values[name] for name in persistables(self._rate) if name in values}
        rate = oarlock.Session(self._rate, "reference", params=params).run()[0].item()
        if op.type == "adadelta":
            return make_config("adadelta", learning_rate=rate, rho=attrs["rho"], epsilon=attrs["epsilon"])
        settings: dict[str, Any] = {}
        if op.type == "momentum":
            decay = attrs["regularization_coeff"] if attrs["regularization_method"] else 0.0
            settings = {"momentum": attrs["mu"], "nesterov": attrs["use_nesterov"], "decay": decay}
        return make_config("sgd", learning_rate=rate, **settings)


def _rate_program(program: Program, rate: str) -> Program:
    """Return the ops that compute a learning rate, which must be the same in every step."""
    block, live, deciding, ops = program.blocks[0], {rate}, {rate}, list[Op]()
    for op in reversed(block.ops):
        if not live.isdisjoint(written := op.output_names):
            live = live.difference(written).union(op.input_names)
            # A constant schedule takes only its shape from the step counter.
            matters = op.type != "fill_any_like" and not deciding.isdisjoint(written)
            deciding = deciding.difference(written).union(op.input_names if matters else ())
            ops.insert(0, op)
    varying = {name for op in block.ops for name in op.output_names}.union(program.inputs or ())
    if changing := sorted(name for name in deciding if name in varying or not block.variables[name].persistable):
        raise OarlockError(f"the learning rate {rate!r} is not constant, since {changing[0]!r} changes; {_ADVICE}")
    used = live.union(*(op.input_names + op.output_names for op in ops))
    return Program([Block(variables={name: block.variables[name] for name in used}, ops=ops)], [], [rate])
