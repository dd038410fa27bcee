"""The ops that `data_parallel` and `parameter_server` put into a program."""

from __future__ import annotations

from typing import Any

import numpy as np

import oarlock
from oarlock import Array, OarlockError, OpMaker, Scope, TensorType
from oarlock_mpi.collectives import add_up, type_of
from oarlock_mpi.ranks import digest, world

START, STEP = "the start", "a server step"


def _ticket() -> Array:
    """What the newest session keeps of a block's state once a server has it. No real state is one byte long."""
    return np.array([world().sessions % 256], np.uint8)


def check_ticket(held: Array) -> None:
    if not np.array_equal(held, _ticket()):
        raise OarlockError("the servers have started afresh for a newer session, and hold its weights, not this one's")


def _read(scope: Scope) -> list[Array]:
    return [scope.read(scope.get(name)) for name in scope.inputs("X")]


def _types(scope: Scope) -> list[TensorType]:
    return [type_of(scope.get(name)) for name in scope.inputs("X")]


def _write(scope: Scope, results: list[Any]) -> None:
    for name, result in zip(scope.outputs("Out"), results, strict=True):
        scope.set(name, result)


def _declare(op: OpMaker, inputs: str, outputs: str) -> None:
    op.input("X", inputs).duplicable()
    op.output("Out", outputs).duplicable()
    op.side_effects()


@oarlock.operator
def mpi_start(op: OpMaker) -> None:
    """A start-up op: checks that all ranks have the same program, and gives them rank 0's persistables."""
    _declare(op, "The persistables.", "The same variables.")
    op.attr("fingerprint", str, "A digest of the program.")


@mpi_start.control
def _(scope: Scope, *, fingerprint: str) -> None:
    if scope.dry:
        return
    ranks = world()
    ranks.meet(f"{START} of program {fingerprint}")
    ranks.sessions += 1
    mine = {name: scope.read(held) for name in scope.inputs("X") if (held := scope.get(name)) is not None}
    for name, array in ranks.share(mine, servers_too=True)[0].items():
        scope.set(name, _ticket() if name in ranks.states else array)


@oarlock.operator
def mpi_average(op: OpMaker) -> None:
    """The mean of some tensors over the ranks, taken in one all-reduce."""
    _declare(op, "A bucket: floating-point tensors of one dtype.", "Their means.")


@mpi_average.control
def _(scope: Scope) -> None:
    if scope.dry:
        return _write(scope, _types(scope))
    ranks = world()
    if ranks.size == 1:
        return _write(scope, list(map(scope.get, scope.inputs("X"))))
    arrays, names = _read(scope), scope.inputs("X")
    ranks.meet(f"the bucket {digest([names, _types(scope)])}, which begins with {names[0]}")
    total = add_up(ranks, np.concatenate([array.reshape(-1) for array in arrays]))
    total /= ranks.trainers
    parts = np.split(total, np.cumsum([array.size for array in arrays[:-1]], dtype=int))
    return _write(
        scope, [part.reshape(x.shape).astype(x.dtype, copy=False) for part, x in zip(parts, arrays, strict=True)]
    )


@oarlock.operator
def mpi_split_blocks(op: OpMaker) -> None:
    """Cuts a flattened tensor into blocks."""
    op.input("X", "A gradient.")
    op.output("Out", "Its blocks.").duplicable()
    op.attr("sections", list[int], "The number of elements in each block.")


@mpi_split_blocks.control
def _(scope: Scope, *, sections: list[int]) -> None:
    if scope.dry:
        return _write(scope, [TensorType((count,), _types(scope)[0].dtype) for count in sections])
    flat = _read(scope)[0].reshape(-1)
    if flat.size != sum(sections):
        raise OarlockError(f"expected {sum(sections)} elements, found {flat.size}")
    return _write(scope, list(np.split(flat, np.cumsum(sections[:-1], dtype=int))))


@oarlock.operator
def mpi_send_recv(op: OpMaker) -> None:
    """Sends blocks of gradients to their servers, and receives the new weights."""
    _declare(op, "Blocks of gradients.", "The matching blocks of weights.")
    op.input("Ticket", "What the session keeps of one block's state.")
    op.attr("states", str, "A digest of the job's blocks and their servers.")


@mpi_send_recv.control
def _(scope: Scope, *, states: str) -> None:
    if scope.dry:
        return _write(scope, _types(scope))
    ranks = world()
    if states != digest(ranks.states):
        raise OarlockError("the parameter server job of this program has finished")
    check_ticket(scope.read(scope.get(scope.inputs("Ticket")[0])))
    gradients = [np.ascontiguousarray(array) for array in _read(scope)]
    weights, servers = [np.empty_like(array) for array in gradients], ranks.states.values()
    ranks.meet(STEP)
    ranks.transfer(zip(gradients, servers, strict=True), zip(weights, servers, strict=True))
    return _write(scope, weights)


@oarlock.operator
def mpi_join_blocks(op: OpMaker) -> None:
    """Joins blocks into a tensor."""
    op.input("X", "Blocks of weights.").duplicable()
    op.output("Out", "The parameter.")
    op.attr("shape", list[int], "Its shape.")


@mpi_join_blocks.control
def _(scope: Scope, *, shape: list[int]) -> None:
    if scope.dry:
        return _write(scope, [TensorType(tuple(shape), _types(scope)[0].dtype)])
    return _write(scope, [np.concatenate(_read(scope)).reshape(shape)])
