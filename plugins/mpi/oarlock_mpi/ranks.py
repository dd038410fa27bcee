"""The job's processes. This is the only module that knows mpi4py, which it imports on first use.

Before data moves, all ranks *meet*: each says what it is about to do. Leaving is a meeting too. So ranks that are out
of step get a message, where MPI would hang or mix up their data.
"""

from __future__ import annotations

import atexit
import faulthandler
import functools
import hashlib
import importlib
import json
import os
import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import numpy as np

from oarlock import Array, OarlockError

EXIT, _SERVING = "exit", "serving"
_LABEL_BYTES = 128
# Before MPI 4 a count is a C int, so larger arrays travel in pieces.
_MOST_ITEMS = 1 << 30
_START_TIMEOUT = "OARLOCK_MPI_START_TIMEOUT"
_MPI_SIZES = "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"
_JOB_SIZES = "PADDLE_TRAINERS_NUM", "WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"
_give_way = getattr(os, "sched_yield", lambda: time.sleep(0))


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def _pieces(flat: Array) -> list[Array]:
    return [flat[start : start + _MOST_ITEMS] for start in range(0, flat.size, _MOST_ITEMS)]


def _import_mpi() -> Any:
    """Left to itself, mpi4py would also finalize MPI in a forked child that exits, and hang it and the job."""
    if "mpi4py.MPI" in sys.modules:
        return sys.modules["mpi4py.MPI"]
    importlib.import_module("mpi4py").rc.finalize = False
    mpi, pid = importlib.import_module("mpi4py.MPI"), os.getpid()

    @atexit.register
    def finalize() -> None:
        if os.getpid() == pid and not mpi.Is_finalized():
            mpi.Finalize()

    return mpi


def _wait_for_every_rank_to_start() -> Any:
    """Initialise MPI, which waits for ever if a rank has left already. It holds the GIL, so no Timer would fire."""
    limit = os.environ.get(_START_TIMEOUT, "120")
    if not (limit.isdecimal() and 0 < int(limit) < 10**6):
        raise OarlockError(f"{_START_TIMEOUT} must be a whole number of seconds from 1 to 999999, found {limit!r}")
    faulthandler.dump_traceback_later(int(limit), exit=True, file=2)
    try:
        return _import_mpi()
    except (ImportError, RuntimeError) as error:
        raise OarlockError(f"cannot load MPI; install one, such as with `pip install mpich`: {error}") from error
    finally:
        faulthandler.cancel_dump_traceback_later()


def _check_launcher(size: int) -> None:
    """Under another MPI's launcher, each process would take itself for the whole job and train alone."""
    # An MPI's own launcher has the last word: it may start one rank of all that a scheduler has granted.
    names = [name for name in _MPI_SIZES if name in os.environ] or [name for name in _JOB_SIZES if name in os.environ][
        :1
    ]
    for name in names:
        if size == 1 and (started := os.environ[name]) != "1":
            raise OarlockError(
                f"the launcher started {started} ranks ({name}), but MPI sees one: use the mpiexec of the MPI that "
                "mpi4py loads, which with [mpich] lies beside python, or `srun --mpi=pmi2`; `mpiexec -n 1` runs one"
            )


class World:
    """All ranks: the trainers and then, during a parameter server job, the servers."""

    def __init__(self) -> None:
        self._mpi = _wait_for_every_rank_to_start()
        _check_launcher(self._mpi.COMM_WORLD.size)
        self._all = self._trainers = self._mpi.COMM_WORLD.Dup()
        self.rank: int = self._all.rank
        self.size: int = self._all.size
        self.trainers: int = self.size
        #: For each block of a parameter server job, the variable that stands for its state, and its server.
        self.states: dict[str, int] = {}
        #: How many sessions of distributed programs this rank has made.
        self.sessions = 0
        self._pid, self._left = os.getpid(), False
        #: The requests being waited for. If that is interrupted they stay, since MPI still uses their buffers.
        self._unfinished: tuple[Any, ...] = ()
        if self.size > 1:
            self._report, sys.excepthook = sys.excepthook, self._on_error
            atexit.register(self._leave)
            # `MPI.Finalize()` begins by deleting this attribute, so a script that calls it leaves in good order too.
            self._mpi.COMM_SELF.Set_attr(self._mpi.Comm.Create_keyval(delete_fn=lambda *_: self._leave()), None)
            # After a rank's `os._exit(0)`, MPICH's launcher kills the others in silence and reports success.
            self._exit_now, os._exit = os._exit, self._on_exit_now
            self._share_cores()

    def assign(self, servers: int, states: Mapping[str, int]) -> None:
        """Make servers of the last ranks, or with 0 trainers of all. Every rank calls this."""
        if self.trainers < self.size:
            self._trainers.Free()
        self.trainers, self.states = self.size - servers, dict(states)
        self._trainers = self._all.Split(int(self.rank >= self.trainers), self.rank) if servers else self._all

    def meet(self, label: str = _SERVING) -> str:
        """Wait for all ranks, and return what the trainers do next. Raises on every rank if they differ."""
        if os.getpid() != self._pid:
            raise OarlockError("a forked child is no rank, and cannot communicate")
        if self._unfinished:
            raise OarlockError("an earlier exchange with the other ranks was interrupted, or is another thread's")
        text = label.encode()
        if len(text) > _LABEL_BYTES:
            text = text[: _LABEL_BYTES - 19] + b"..." + digest(label).encode()
        mine, found = np.array([text], f"S{_LABEL_BYTES}"), np.empty(self.size, f"S{_LABEL_BYTES}")
        self._wait(self._all.Iallgather(_bytes_of(mine), _bytes_of(found)), may_sleep=True)
        labels: list[str] = [item.decode(errors="replace") for item in found]
        for other, theirs in enumerate(labels):
            if theirs != (labels[0] if other < self.trainers else _SERVING) and set(labels) != {EXIT}:
                cause = "the ranks are out of step"
                if EXIT in (labels[0], theirs):
                    cause = f"rank {other if theirs == EXIT else 0} has ended early, or did fewer steps"
                elif all(" of program " in item for item in (labels[0], theirs)):
                    cause = "the ranks have different programs or settings"
                raise OarlockError(f"{cause}: rank 0 is at '{labels[0]}', but rank {other} at '{theirs}'")
        self._left = labels[0] == EXIT
        return labels[0]

    def _wait(self, *requests: Any, may_sleep: bool = False) -> None:
        """MPI's own wait spins, which starves the ranks that it waits for.

        Only a meeting may sleep. A transfer follows one, so the other side is there, and advances only while polled.
        """
        self._unfinished, start = requests, time.perf_counter()
        while not self._mpi.Request.Testall(requests):
            if may_sleep and (waited := time.perf_counter() - start) > 0.001:
                time.sleep(min(waited / 50, 0.002))
            else:
                _give_way()
        self._unfinished = ()

    def add_up(self, array: Array) -> None:
        """Replace a contiguous array by its sum over the trainers."""
        self._wait(*(self._trainers.Iallreduce(self._mpi.IN_PLACE, piece) for piece in _pieces(array.reshape(-1))))

    def gather(self, array: Array) -> Array:
        """Return the trainers' arrays, stacked. Each must have an axis."""
        found = np.empty((self.trainers, *array.shape), array.dtype)
        found[self.rank] = array
        for root, row in enumerate(found):
            self.broadcast(row, root)
        return found

    def broadcast(self, array: Array, root: int = 0, servers_too: bool = False) -> Array:
        """Fill a contiguous array with the root's, and return it."""
        group = self._all if servers_too else self._trainers
        self._wait(*(group.Ibcast(piece, root) for piece in _pieces(_bytes_of(array))))
        return array

    def share(
        self, arrays: Mapping[str, Array], note: Any = None, servers_too: bool = False
    ) -> tuple[dict[str, Array], Any]:
        """Return rank 0's arrays and its note, which must be fit for JSON."""
        header = json.dumps([[[name, x.shape, x.dtype.name] for name, x in arrays.items()], note]).encode()
        length = self.broadcast(np.array([len(header)]), 0, servers_too)[0]
        header_bytes = np.frombuffer(header.ljust(length)[:length], np.uint8).copy()
        described, note = json.loads(self.broadcast(header_bytes, 0, servers_too).tobytes())
        found = {
            name: np.empty(shape, dtype) if self.rank else np.array(arrays[name], dtype, order="C")
            for name, shape, dtype in described
        }
        return {name: self.broadcast(array, 0, servers_too) for name, array in found.items()}, note

    def transfer(self, send: Iterable[tuple[Array, int]] = (), receive: Iterable[tuple[Array, int]] = ()) -> None:
        """Send and receive contiguous arrays, each with its peer. Between two ranks they arrive in order."""
        self._wait(
            *(self._all.Irecv(piece, peer, 0) for array, peer in receive for piece in _pieces(_bytes_of(array))),
            *(self._all.Isend(piece, peer, 0) for array, peer in send for piece in _pieces(_bytes_of(array))),
        )

    def _share_cores(self) -> None:
        """Divide a machine's cores among its ranks, unless the launcher has. A session uses its process's cores."""
        local = self._all.Split_type(self._mpi.COMM_TYPE_SHARED)
        cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
        mine = np.frombuffer(digest(cores).encode(), np.uint8)
        found = np.empty((local.size, mine.size), np.uint8)
        self._wait(local.Iallgather(mine, found))
        if cores and (found == mine).all() and os.environ.get("OARLOCK_MPI_BIND") != "0":
            first, end = (len(cores) * index // local.size for index in (local.rank, local.rank + 1))
            os.sched_setaffinity(0, cores[first : max(end, first + 1)])
        local.Free()

    def _on_error(self, kind: type[BaseException], error: BaseException, traceback: Any) -> None:
        self._report(kind, error, traceback)
        self._abort(f"{kind.__name__}: {error}")

    def _on_exit_now(self, status: int) -> NoReturn:
        if status:  # at once: a watchdog or a signal handler cannot wait for the other ranks
            self._abort(f"os._exit({status})")
        self._leave()
        self._exit_now(status)

    def _leave(self) -> None:
        if os.getpid() == self._pid and not self._left and not self._mpi.Is_finalized():
            try:
                self.meet(EXIT)
            except OarlockError as error:
                self._abort(str(error))

    def _abort(self, message: str) -> None:
        if os.getpid() != self._pid or self._mpi.Is_finalized():  # a forked child is no rank
            return
        try:
            sys.stderr.write(f"oarlock-mpi: rank {self.rank} ends the job: {message}\n")
            sys.stderr.flush()
            sys.stdout.flush()
            time.sleep(0.3)  # the launcher drops output that it has not forwarded yet
        finally:
            self._mpi.COMM_WORLD.Abort(1)


@functools.cache
def world() -> World:
    return World()


def rank() -> int:
    """Return this process's rank, from 0. The first call of this or any other function of the plugin starts MPI."""
    return world().rank


def size() -> int:
    """Return how many ranks train: all but the servers. A process that `mpiexec` did not start is alone."""
    return world().trainers
