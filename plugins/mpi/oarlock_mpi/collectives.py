"""Paddle's collective ops. They are control ops: a tensor goes through host memory, and no device needs a kernel."""

from __future__ import annotations

from typing import Any

import numpy as np

import oarlock
from oarlock import Array, OarlockError, OpMaker, Scope, TensorType
from oarlock_mpi.ranks import World, world


def type_of(held: Any) -> TensorType:
    if not hasattr(held, "dtype"):
        raise OarlockError("it reads a variable that nothing has written, or that is not a tensor")
    return TensorType(tuple(held.shape), np.dtype(held.dtype).name)


def add_up(ranks: World, array: Array) -> Array:
    """Return the sum over the trainers of an array that may be overwritten. Few MPIs can add float16."""
    total = array.astype(np.float32) if array.dtype == np.float16 else array
    ranks.add_up(total)
    return total


def _declare(op: OpMaker, result: str, has_stream: bool = True) -> None:
    op.input("X", "A tensor, of the same shape and dtype on every rank.")
    op.output("Out", result)
    op.attr("ring_id", int, "The group of ranks. There is one, which has all that train.").default(0).one_of(0)
    if has_stream:
        op.attr("use_calc_stream", bool, "Has no effect.").default(False).extra()
    op.side_effects()


def _input(scope: Scope) -> Any:
    return scope.get(scope.inputs("X")[0])


def _meet(scope: Scope, action: str) -> tuple[World, Array]:
    array = np.array(scope.read(_input(scope)), order="C")
    world().meet(f"{action} on {array.dtype}{list(array.shape)}")
    return world(), array


@oarlock.operator
def c_allreduce_sum(op: OpMaker) -> None:
    """The sum of X over the ranks."""
    _declare(op, "The sum, on every rank.")
    op.input("Cond", "One bool, the same on every rank. If it is false, Out is X.").dispensable()
    op.attr("use_model_parallel", bool, "Has no effect.").default(False).extra()


@c_allreduce_sum.control
def _(scope: Scope, *, ring_id: int) -> None:
    result: Any = type_of(_input(scope))
    if result.dtype == "bool":
        raise OarlockError("X must hold numbers, found bool")
    if not scope.dry:
        wanted = all(scope.read(scope.get(name)).item() for name in scope.inputs("Cond"))
        ranks, array = _meet(scope, "c_allreduce_sum" if wanted else "c_allreduce_sum with a false Cond")
        result = add_up(ranks, array).astype(array.dtype, copy=False) if wanted else array
    scope.set(scope.outputs("Out")[0], result)


@oarlock.operator
def c_broadcast(op: OpMaker) -> None:
    """One rank's X."""
    _declare(op, "The root's X, on every rank.")
    op.attr("root", int, "The rank that sends.").default(0).at_least(0)


@c_broadcast.control
def _(scope: Scope, *, ring_id: int, root: int) -> None:
    result: Any = type_of(_input(scope))
    if not scope.dry:
        ranks, array = _meet(scope, f"c_broadcast from rank {root}")
        if root >= ranks.trainers:
            raise OarlockError(f"root is {root}, but the last rank is {ranks.trainers - 1}")
        result = ranks.broadcast(array, root)
    scope.set(scope.outputs("Out")[0], result)


@oarlock.operator
def c_allgather(op: OpMaker) -> None:
    """Every rank's X, joined along the first axis in the ranks' order."""
    _declare(op, "Like X, with a first axis `nranks` times as long.")
    op.attr("nranks", int, "How many ranks there are.").at_least(1)


@c_allgather.infer
def _gathered(x: Any, *, nranks: int, **attrs: Any) -> TensorType:
    if not x.shape:
        raise OarlockError("X must have an axis to join along, found a scalar")
    unknown = oarlock.is_static(x.shape[0]) and x.shape[0] < 0
    return TensorType((-1 if unknown else x.shape[0] * nranks, *x.shape[1:]), x.dtype)


@c_allgather.control
def _(scope: Scope, *, ring_id: int, nranks: int) -> None:
    result: Any = _gathered(type_of(_input(scope)), nranks=nranks)
    if not scope.dry:
        ranks, array = _meet(scope, f"c_allgather of {nranks} ranks")
        if nranks != ranks.trainers:
            raise OarlockError(f"nranks is {nranks}, but the job has {ranks.trainers}")
        result = ranks.gather(array).reshape(result.shape)
    scope.set(scope.outputs("Out")[0], result)


@oarlock.operator
def barrier(op: OpMaker) -> None:
    """Waits until every rank has come here."""
    _declare(op, "X, which here may differ between ranks.", has_stream=False)


@barrier.control
def _(scope: Scope, *, ring_id: int) -> None:
    if not scope.dry:
        world().meet("barrier")
    scope.set(scope.outputs("Out")[0], _input(scope))


for _op in c_allreduce_sum, c_broadcast, barrier:
    _op.infer(lambda x, *others, **attrs: TensorType(x.shape, x.dtype))
