"""`Session`: a program bound to a device and to its weights."""

from __future__ import annotations

import gc
import threading
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock.compiler.checking import CheckedProgram
from oarlock.compiler.report import FallbackReport, OpPlacement
from oarlock.compiler.targets import Target
from oarlock.devices.device import Place
from oarlock.dtypes import Array
from oarlock.errors import OarlockError, OarlockWarning, blame, explain, listing
from oarlock.kernels.stored import read_only, to_host
from oarlock.locks import Locked
from oarlock.plugins.registry import registry
from oarlock.program.model import Block, Program, Variable
from oarlock.runtime.arrays import FeedChecker, Params, as_state, checked_weights, fetched
from oarlock.runtime.cores import quota_cores
from oarlock.runtime.executor import Executor, Variables
from oarlock.runtime.memory import Arena, trim_heap
from oarlock.runtime.opened import device_pool
from oarlock.runtime.profile import Event, Recorder
from oarlock.runtime.stage import Resources
from oarlock.stopping import WATCH, Watch

MAX_THREADS = 1024
# How many different fetch lists stay compiled. Each has its own packed weights.
_MAX_EXECUTORS = 8
_advised: set[str] = set()


class Session(Locked):
    """Runs a program on a device. Threads may share a session; later changes to the program do not affect it.

    `fallback=False` forbids running any op elsewhere. `threads` bounds the CPU threads of the device's own kernels.
    `params` gives values for persistable variables, in place of the program's. `deny` names ops and kernels to keep
    off the device. `engine` names a graph engine, which takes the subgraphs that it can. Raises `OarlockError`.
    """

    def __init__(
        self,
        program: Program,
        device: str | Place | None = None,
        fallback: bool = True,
        threads: int | None = None,
        engine: str | None = None,
        params: Mapping[str, npt.ArrayLike] | None = None,
        *,
        deny: Collection[str] = (),
    ) -> None:
        super().__init__()
        if params is not None and not isinstance(params, Mapping):
            raise OarlockError(f"params must map names to arrays, found a {type(params).__name__}")
        if threads is not None and not (isinstance(threads, int | np.integer) and 1 <= threads <= MAX_THREADS):
            raise OarlockError(f"threads must be a whole number from 1 to {MAX_THREADS}, found {threads!r}")
        target = Target.named(registry(), device, deny, engine, fallback=fallback)
        if device is None and target.type.advice and target.type.name not in _advised:
            _advised.add(target.type.name)
            warnings.warn(target.type.advice, OarlockWarning, stacklevel=2)
        #: The name of the device.
        self.device = str(target.place)
        self._program = CheckedProgram(program, target.registry)
        self._resources = Resources(target, device_pool(), int(threads) if threads else quota_cores())
        self._stored = checked_weights(program, self._program, params or {})
        if program.startup:
            with blame("start-up"):
                self._start_up(program, FallbackReport(target, fallback))
        self._state = self._program.state
        varying = self._state | self._program.inputs.keys()
        self._constants: dict[str, Any] = {name: x for name, x in self._stored.items() if name not in varying}
        self._report = FallbackReport(target, fallback)
        self._executors: dict[frozenset[str], Executor] = {}
        self._arenas: list[Arena] = []
        self._feeds = FeedChecker(self._program.inputs)
        self._closed = threading.Event()
        #: Held by a run that changes state, or that is profiled.
        self._turn = Locked()
        self._recorder = Recorder()
        self._profiled = Arena(self._recorder)

        #: What `run` takes, and the names of what it returns by default.
        self.inputs: list[Variable] = list(self._program.inputs.values())
        self.outputs: list[str] = list(self._program.outputs)
        #: A copy of each persistable variable's current value, by name.
        self.params: Mapping[str, Array] = Params(self._stored)
        self._executor(self.outputs)

    @property
    def placement(self) -> list[OpPlacement]:
        """Where each op runs, of those lowered so far: at least all that the default outputs need."""
        return self._report.placement

    def run(
        self,
        feed: Mapping[str, npt.ArrayLike] | None = None,
        fetch: Sequence[str] | None = None,
        *,
        timeout: float | None = None,
    ) -> list[Array]:
        """Return the program's outputs, or the variables named in `fetch`, as arrays that belong to the caller.

        A run also executes every op that writes a persistable or has side effects. One that fails changes no state.
        After `timeout` seconds it ends with an `OarlockError` that is also a `TimeoutError`.
        """
        watch, arenas = Watch(self._closed, timeout), self._arenas
        with self._lock:
            arena = arenas.pop() if arenas else Arena()
        try:
            return self._run(feed, fetch, arena, watch)
        finally:
            arenas.append(arena)

    def close(self) -> None:
        """End any runs under way, with an error, and free the weights and the working memory. `with` does it too."""
        self._closed.set()
        with self._turn._lock, self._lock:
            self._executors, self._arenas, self._profiled = {}, [], Arena()
            self._stored.clear()
            self._constants = {}
        gc.collect()  # a device cannot free what a cycle still holds
        for place in self._resources.pool.opened:
            self._resources.pool.get(place).trim()
        trim_heap()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def snapshot(self) -> dict[str, Array]:
        """Return all of `params` as they are between two runs, even while other threads train."""
        with self._turn._lock:
            return dict(self.params)

    def profile(
        self, feed: Mapping[str, npt.ArrayLike] | None = None, fetch: Sequence[str] | None = None
    ) -> tuple[list[Array], list[Event]]:
        """Run once, waiting for each kernel and copy, and return the outputs and what took time."""
        with self._turn._lock:
            self._recorder.restart()
            return self._run(feed, fetch, self._profiled, Watch(self._closed)), self._recorder.events

    def _run(
        self, feed: Mapping[str, npt.ArrayLike] | None, fetch: Sequence[str] | None, arena: Arena, watch: Watch
    ) -> list[Array]:
        if isinstance(fetch, str):
            raise OarlockError(f"fetch takes a list of names: write fetch=[{fetch!r}]")
        names = self.outputs if fetch is None else list(fetch)
        executor, variables = self._executor(names), self._feeds.check({} if feed is None else feed)
        if missing := [name for name in executor.inputs if name not in variables]:
            raise OarlockError(f"no value is given for the input {listing(missing)}")
        token = WATCH.set(watch)
        try:
            if not self._state:
                return self._execute(executor, variables, arena, names, ())
            with watch.holding(self._turn._lock):
                state = {name: self._stored[name] for name in self._state if name in self._stored}
                return self._execute(executor, state | variables, arena, names, self._state)
        finally:
            WATCH.reset(token)

    def _execute(
        self, executor: Executor, variables: Variables, arena: Arena, fetch: Sequence[str], state: Collection[str]
    ) -> list[Array]:
        """Run, return the variables in `fetch`, and keep those in `state`."""
        try:
            executor.run(variables, arena)
            for device in arena.memory:
                device.synchronize()
            outputs, stored = fetched(fetch, variables, executor.constants), self._stored
            if state:  # in one update, which neither Ctrl-C nor a fork can tear
                stored.update({x: as_state(variables[x], stored.get(x), outputs) for x in state if x in variables})
            return outputs
        except BaseException as error:
            for device in arena.memory:  # or what is still in flight could report to a later run
                with suppress(Exception):
                    device.synchronize()
            if isinstance(error, OarlockError) or not isinstance(error, Exception):
                raise
            raise OarlockError(f"the run failed on {self.device}: {explain(error)}") from error

    def _start_up(self, program: Program, report: FallbackReport) -> None:
        block = Block(variables=self._program.persistables | program.blocks[0].variables, ops=program.startup)
        checked = CheckedProgram(Program([block], inputs=[]), self._resources.target.registry)
        executor = Executor(checked, (), self._resources, {}, report.add)
        self._execute(executor, dict(self._stored), Arena(), (), checked.state)
        for name in checked.state & self._stored.keys():  # on the host, since later runs may take them as constants
            self._stored[name] = read_only(to_host(self._stored[name]))

    def _executor(self, fetch: Sequence[str]) -> Executor:
        key = frozenset(fetch)
        with self._lock:
            if self._closed.is_set():
                raise OarlockError("the session is closed")
            executor = self._executors.pop(key, None)
            if executor is None:
                for name in fetch:
                    self._program.declared(name, "the fetched name")
                executor = Executor(self._program, fetch, self._resources, self._constants, self._report.add)
                executor.survey(strict=False)
            self._executors[key] = executor
            if len(self._executors) > _MAX_EXECUTORS:
                del self._executors[next(iter(self._executors))]
        return executor
