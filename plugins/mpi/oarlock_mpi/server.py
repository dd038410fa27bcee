"""A synchronous parameter server: the rewrite of the trainers' program, and the loop of a server."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from oarlock import Array, OarlockError, Op, OpRole, Program, Variable
from oarlock_mpi import checkpoints, programs
from oarlock_mpi.configs import DerivedConfig
from oarlock_mpi.operators import START, STEP
from oarlock_mpi.ranks import EXIT, digest, world
from oarlock_optim import Optimizer

_UPDATE_ROLES = OpRole.OPTIMIZE, OpRole.LR_SCHED, OpRole.OPTIMIZE_LR_SCHED
_FINISH = "the end of the parameter server job"
#: Makes a parameter's config from the first values of the persistables.
ConfigMaker = Callable[[Mapping[str, Array]], bytes]


class _Block(NamedTuple):
    """A range of a flattened parameter, with the rank that updates it."""

    parameter: str
    start: int
    stop: int
    server: int

    def variable(self, kind: str) -> str:
        return f"{self.parameter}@{kind}@{self.start}:{self.stop}"


class ServerJob:
    """What `parameter_server` returns. Where `is_server` is true call `serve`, and elsewhere train."""

    def __init__(self, blocks: list[_Block], configs: Mapping[str, ConfigMaker]) -> None:
        self._ranks, self._configs = world(), configs
        self._blocks = [block for block in blocks if block.server == self._ranks.rank]
        self._optimizers: list[Optimizer] = []
        self._finished = False
        self.is_server = self._ranks.rank >= self._ranks.trainers

    def serve(self) -> None:
        """Update this rank's blocks until the trainers exit or call `finish`."""
        if not self.is_server or self._finished:
            raise OarlockError(f"rank {self._ranks.rank} is not a server of a running job")
        # The trainers' other meetings, such as those of collectives, need nothing of a server.
        while (label := self._ranks.meet()) not in (EXIT, _FINISH):
            if label == STEP:
                self._step()
            elif label.startswith(START):
                self._start(self._ranks.share({}, servers_too=True)[0])
            elif label == checkpoints.SAVE:
                checkpoints.send_states([optimizer.get_state() for optimizer in self._optimizers])
        self._finished = True
        if label == _FINISH:
            self._ranks.assign(0, {})

    def finish(self) -> None:
        """On every trainer, let the servers return, so that all ranks can go on to other work. Exiting does it too."""
        if not (self.is_server or self._finished):
            self._ranks.meet(_FINISH)
            self._ranks.assign(0, {})
            self._finished = True

    def _start(self, values: Mapping[str, Array]) -> None:
        configs = {name: self._configs[name](values) for name in {block.parameter for block in self._blocks}}
        self._optimizers = []
        for block in self._blocks:
            state = values[block.variable("STATE")]
            if state.size == 1:  # a ticket
                raise OarlockError(
                    "the weights come from a trainer's session, without the servers' optimizer state: "
                    "resume from a file that oarlock_mpi.save_checkpoint wrote"
                )
            weights = values[block.parameter].reshape(-1)[block.start : block.stop]
            self._optimizers.append(Optimizer(configs[block.parameter], weights.copy(), state.tobytes() or None))
            self._optimizers[-1].weights[:] = weights  # the session's weights count, even if they were edited

    def _step(self) -> None:
        trainers = range(self._ranks.trainers)
        received = [np.empty((len(trainers), item.weights.size), item.weights.dtype) for item in self._optimizers]
        self._ranks.transfer(receive=[(rows[trainer], trainer) for rows in received for trainer in trainers])
        for block, optimizer, (total, *others) in zip(self._blocks, self._optimizers, received, strict=True):
            for gradient in others:  # in the ranks' order, whichever came first
                total += gradient
            total /= len(trainers)
            try:
                optimizer.update(total)
            except OarlockError as error:
                raise OarlockError(f"elements {block.start}:{block.stop} of {block.parameter!r}: {error}") from error
        self._ranks.transfer(send=[(item.weights, trainer) for item in self._optimizers for trainer in trainers])


def parameter_server(
    program: Program, servers: int = 1, config: bytes | None = None, *, block_size: int = 1 << 18
) -> ServerJob:
    """Hand a training program's updates to the last `servers` ranks, in place. Every rank calls this.

    `config`, from `oarlock_optim.make_config`, replaces the program's optimizer and rate; without it they are
    translated. Parameters are cut into blocks of up to `block_size` elements. Raises `OarlockError`, and then leaves
    the program as it was.
    """
    ranks = world()
    programs.check_count("servers", servers)
    programs.check_count("block_size", block_size)
    if ranks.states:
        raise OarlockError("another parameter server job is running; call its finish() first")
    gradients, _ = programs.find_gradients(program)
    configs = _configs(program, gradients, config)
    # A block's norm is not its parameter's.
    whole = config is not None and Optimizer(config, np.zeros(1)).clip_norm > 0
    loads, blocks = dict.fromkeys(range(ranks.size - servers, ranks.size), 0), []
    for name in configs:
        variable = program.blocks[0].variables[name]
        if variable.dtype not in ("float32", "float64") or min(variable.shape, default=1) < 1:
            found = f"{variable.dtype}{list(variable.shape)}"
            raise OarlockError(f"{name!r} must be float32 or float64, with known sizes above 0, found {found}")
        count = math.prod(variable.shape)
        length = count if whole else block_size
        for start in range(0, count, length):
            blocks.append(_Block(name, start, min(start + length, count), min(loads, key=loads.__getitem__)))
            loads[blocks[-1].server] += blocks[-1].stop - start
    if servers >= ranks.size:
        raise OarlockError(f"servers={servers} leaves no trainer: start at least {servers + 1} ranks, not {ranks.size}")
    ranks.meet(f"the parameter server of program {programs.fingerprint(program, blocks, servers, config)}")
    ranks.assign(servers, {block.variable("STATE"): block.server for block in blocks})
    _rewrite(program, gradients, blocks)
    return ServerJob(blocks, configs)


def _is_update(op: Op) -> bool:
    return "ParamOut" in op.outputs or programs.attrs_of(op)["op_role"] in _UPDATE_ROLES


def _configs(program: Program, gradients: Mapping[str, str], config: bytes | None) -> dict[str, ConfigMaker]:
    """Return a config for each parameter that is trained."""
    updates = {}
    for op in program.blocks[0].ops:
        if op.outputs.get("ParamOut"):
            updates.update(dict.fromkeys(op.outputs["ParamOut"], op))
            if op.inputs.get("Grad") != [gradients[name] for name in op.outputs["ParamOut"]]:
                raise OarlockError(f"{op.type} reads {op.inputs.get('Grad')}, which a server would not compute")
        elif programs.attrs_of(op)["op_role"] == OpRole.OPTIMIZE:
            raise OarlockError(
                f"a server cannot run the op {op.type}, which clips or decays: "
                "leave that out of the program and put it in the config, or use data_parallel"
            )
        elif programs.attrs_of(op)["op_role"] not in programs.BACKWARD_ROLES and (
            changed := set(gradients.values()).intersection(op.output_names)
        ):
            raise OarlockError(f"{op.type} changes {min(changed)!r} after the backward pass, which a server cannot")
    if config is not None:
        return dict.fromkeys(updates or gradients, lambda values: config)
    if not updates:
        raise OarlockError("the program has no update ops, so give config=oarlock_optim.make_config(...)")
    return {name: DerivedConfig(program, op).make for name, op in updates.items()}


def _rewrite(program: Program, gradients: Mapping[str, str], blocks: list[_Block]) -> None:
    body, splits, joins = program.blocks[0], [], []

    def declare(some: list[_Block], kind: str) -> list[str]:
        for block in some:
            name, dtype = block.variable(kind), body.variables[block.parameter].dtype
            body.variables[name] = Variable(name, dtype, (block.stop - block.start,), stop_gradient=True)
        return [block.variable(kind) for block in some]

    for name in dict.fromkeys(block.parameter for block in blocks):
        own = [block for block in blocks if block.parameter == name]
        role = {"op_role": int(OpRole.DIST), "op_role_var": [name, gradients[name]]}
        sections, shape = [block.stop - block.start for block in own], list(body.variables[name].shape)
        pieces = {"Out": declare(own, "GRAD")}
        splits.append(Op("mpi_split_blocks", {"X": [gradients[name]]}, pieces, {**role, "sections": sections}))
        joins.append(Op("mpi_join_blocks", {"X": declare(own, "NEW")}, {"Out": [name]}, {**role, "shape": shape}))
    attrs = {"op_role": int(OpRole.RPC), "states": digest(world().states)}
    inputs = {"X": declare(blocks, "GRAD"), "Ticket": [blocks[0].variable("STATE")]}
    exchange = Op("mpi_send_recv", inputs, {"Out": declare(blocks, "NEW")}, attrs)
    end = max((index + 1 for index, op in enumerate(body.ops) if _is_update(op)), default=len(body.ops))
    body.ops[:end] = [*(op for op in body.ops[:end] if not _is_update(op)), *splits, exchange, *joins]
    # As persistables, the states reach the servers from a checkpoint the way that weights do. Empty means fresh.
    for name in world().states:
        body.variables[name] = Variable(name, "uint8", (-1,), persistable=True, stop_gradient=True)
        program.params[name] = np.empty(0, np.uint8)
    programs.add_start(program)
