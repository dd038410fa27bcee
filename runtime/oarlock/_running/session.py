"""`Session`: a program bound to a device and to its weights."""

from __future__ import annotations

import gc
import os
import threading
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
import numpy.typing as npt

from oarlock._collector import collector_paused
from oarlock._compiler.checking import CheckedProgram
from oarlock._compiler.report import FallbackReport, OpPlacement
from oarlock._compiler.targets import Target
from oarlock._cores import quota_cores
from oarlock._running.arrays import Params, as_state, checked_weights, fetched
from oarlock._running.blocks import Code, Variables
from oarlock._running.feeds import Feed, FeedChecker
from oarlock._running.memory import Arena, trim_heap
from oarlock._running.observing import Observer
from oarlock._running.opened import device_pool
from oarlock._running.profile import Event, Profiler
from oarlock._running.repeating import Repeat
from oarlock._running.run import Run
from oarlock._running.sequences import Offsets, fed_lengths
from oarlock._running.stage import Resources
from oarlock._running.survey import Surveyor
from oarlock._running.watch import Watch
from oarlock._stored import read_only, to_host
from oarlock_core.device import Place
from oarlock_core.dtypes import Array
from oarlock_core.errors import OarlockError, OarlockWarning, blame, explain, listing
from oarlock_core.locks import Locked
from oarlock_core.program import Block, Program, Variable
from oarlock_core.registry import registry
from oarlock_core.stopping import STOP_CHECK

MAX_THREADS = 1024
# How many different fetch lists stay compiled. Each has its own packed weights.
_MAX_FETCH_LISTS = 8
_advised: set[str] = set()


class Session(Locked):
    """Runs a program on a device. Threads may share a session; later changes to the program do not affect it.

    `fallback=False` forbids running any op elsewhere. `threads` bounds the CPU threads of the device's own kernels.
    `params` gives values for persistable variables, in place of the program's. `deny` names ops and kernels to keep
    off the device, besides the deny lists in `environment`. `observer` is shown values as they are computed. `engine`
    names a graph engine, which takes the subgraphs that it can. A `precision` of "float16" or "bfloat16" lets the
    device keep some float32 tensors in that dtype. Raises `OarlockError`.

    >>> oarlock.Session(oarlock.load("examples/digits/model"), "reference").run(np.zeros((2, 1, 8, 8)))[0].shape
    (2, 10)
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
        environment: Mapping[str, str] = os.environ,
        observer: Observer | None = None,
        precision: str = "float32",
    ) -> None:
        super().__init__()
        if params is not None and not isinstance(params, Mapping):
            raise OarlockError(f"params must map names to arrays, found a {type(params).__name__}")
        if threads is not None and not (isinstance(threads, int | np.integer) and 1 <= threads <= MAX_THREADS):
            raise OarlockError(f"threads must be a whole number from 1 to {MAX_THREADS}, found {threads!r}")
        if observer is not None and not isinstance(observer, Observer):
            raise OarlockError(f"observer must be an oarlock.Observer, found a {type(observer).__name__}")
        if precision not in ("float32", "float16", "bfloat16"):
            raise OarlockError(f"precision must be 'float32', 'float16' or 'bfloat16', found {precision!r}")
        target = Target.named(registry(), device, deny, engine, environment, fallback=fallback)
        target.precision = precision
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
                self._start_up(program, fallback)
        self._state = self._program.state
        varying = self._state | self._program.inputs.keys()
        self._constants: dict[str, Any] = {name: x for name, x in self._stored.items() if name not in varying}
        self._report = FallbackReport(target, fallback)
        self._observer = observer
        self._codes: dict[frozenset[str], Code] = {}
        self._arenas: list[Arena] = []
        fed = {name: x for name, x in self._program.inputs.items() if name not in self._program.lengths}
        self._feeds = FeedChecker(fed)
        self._closed = threading.Event()
        #: Held by a run that changes state, or that is profiled.
        self._turn = Locked()
        self._profiler = Profiler()
        self._profiled = Arena(self._profiler)

        #: What `run` takes, and the names of what it returns by default.
        self.inputs: list[Variable] = list(fed.values())
        self.outputs: list[str] = list(self._program.outputs)
        #: A copy of each persistable variable's current value, by name.
        self.params: Mapping[str, Array] = Params(self._stored)
        #: Why the ops from some point on could not be placed before the first run, or "" if all were.
        self.undecided = ""
        self._code(self.outputs)

    @property
    def placement(self) -> list[OpPlacement]:
        """Where each op runs, of those lowered so far: at least all that the default outputs need."""
        return self._report.placement

    def run(
        self,
        feed: Feed = None,
        fetch: Sequence[str] | None = None,
        *,
        lod: Offsets | None = None,
        timeout: float | None = None,
    ) -> list[Array]:
        """Return the program's outputs, or the variables named in `fetch`, as arrays that belong to the caller.

        A run also executes every op that writes a persistable or has side effects. One that fails changes no state.
        After `timeout` seconds it ends with an `OarlockError` that is also a `TimeoutError`. For an input whose
        rows are a batch of sequences, `lod` gives one list of offsets a level, such as `{"words": [[0, 2, 5]]}`.
        """
        watch, arenas = Watch(self._closed, timeout), self._arenas
        with self._lock:
            arena = arenas.pop() if arenas else Arena()
        try:
            if (repeat := arena.repeat) and fetch is None and lod is None and repeat.outputs == self.outputs:
                named = feed if type(feed) is dict else self._feeds.by_name(feed)
                if repeat.takes(named):
                    return self._repeat(arena, named, watch)
            return self._run(feed, fetch, lod, arena, watch)
        finally:
            arenas.append(arena)

    def close(self) -> None:
        """End any runs under way, with an error, and free the weights and the working memory. `with` does it too."""
        self._closed.set()
        with self._turn._lock, self._lock:
            self._codes, self._arenas, self._profiled = {}, [], Arena()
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
        self, feed: Feed = None, fetch: Sequence[str] | None = None, *, lod: Offsets | None = None
    ) -> tuple[list[Array], list[Event]]:
        """Run once, waiting for each kernel and copy, and return the outputs and what took time."""
        with self._turn._lock:
            self._profiler.restart()
            return self._run(feed, fetch, lod, self._profiled, Watch(self._closed)), self._profiler.events

    def _repeat(self, arena: Arena, feed: Mapping[str, Array], watch: Watch) -> list[Array]:
        token = STOP_CHECK.set(watch.check)
        try:
            return arena.repeat.run(feed)  # type: ignore[no-any-return]
        except BaseException as error:
            self._fail(arena, error)
        finally:
            STOP_CHECK.reset(token)

    def _run(
        self, feed: Feed, fetch: Sequence[str] | None, lod: Offsets | None, arena: Arena, watch: Watch
    ) -> list[Array]:
        if isinstance(fetch, str):
            raise OarlockError(f"fetch takes a list of names: write fetch=[{fetch!r}]")
        names = self.outputs if fetch is None else list(fetch)
        code, variables = self._code(names), self._feeds.check(feed)
        if lod is not None:
            variables |= fed_lengths(lod, self._program.inputs, variables)
        if missing := [name for name in code.inputs if name not in variables]:
            if tensors := [name for name in missing if name not in self._program.lengths]:
                raise OarlockError(f"no value is given for the input {listing(tensors)}")
            name = self._program.lengths[missing[0]]
            raise OarlockError(f"input {name!r} takes sequences, but has no LoD: give lod={{{name!r}: [offsets]}}")
        token, arena.repeat, run = STOP_CHECK.set(watch.check), None, Run(code, arena, self._report)
        try:
            if not self._state:
                outputs = self._execute(run, dict(variables), names, ())
                if run.whole and fetch is None and lod is None:
                    arena.repeat = Repeat.of(*run.whole, arena, variables, dict(zip(names, outputs, strict=True)))
                return outputs
            with watch.holding(self._turn._lock):
                state = {name: self._stored[name] for name in self._state if name in self._stored}
                return self._execute(run, state | variables, names, self._state)
        finally:
            STOP_CHECK.reset(token)

    def _execute(self, run: Run, variables: Variables, fetch: Sequence[str], state: Collection[str]) -> list[Array]:
        """Run, return the variables in `fetch`, and keep those in `state`."""
        try:
            run.block(0, variables)
            for device in run.arena.memory:
                device.synchronize()
            outputs, stored = fetched(fetch, variables, run.code.constants), self._stored
            if state:  # in one update, which neither Ctrl-C nor a fork can tear
                stored.update({x: as_state(variables[x], stored.get(x), outputs) for x in state if x in variables})
            return outputs
        except BaseException as error:
            self._fail(run.arena, error)

    def _fail(self, arena: Arena, error: BaseException) -> NoReturn:
        for device in arena.memory:  # or what is still in flight could report to a later run
            with suppress(Exception):
                device.synchronize()
        if isinstance(error, OarlockError) or not isinstance(error, Exception):
            raise error
        raise OarlockError(f"the run failed on {self.device}: {explain(error)}") from error

    def _start_up(self, program: Program, fallback: bool) -> None:
        block = Block(variables=self._program.persistables | program.blocks[0].variables, ops=program.startup)
        checked = CheckedProgram(Program([block], inputs=[]), self._resources.target.registry)
        run = Run(Code(checked, (), self._resources, {}), Arena(), FallbackReport(self._resources.target, fallback))
        self._execute(run, dict(self._stored), (), checked.state)
        for name in checked.state & self._stored.keys():  # on the host, since later runs may take them as constants
            self._stored[name] = read_only(to_host(self._stored[name]))

    def _code(self, fetch: Sequence[str]) -> Code:
        key = frozenset(fetch)
        with self._lock:
            if self._closed.is_set():
                raise OarlockError("the session is closed")
            self._codes[key] = code = self._codes.pop(key, None) or self._surveyed(fetch)
            if len(self._codes) > _MAX_FETCH_LISTS:
                del self._codes[next(iter(self._codes))]
        return code

    def _surveyed(self, fetch: Sequence[str]) -> Code:
        """Compile ahead, so that faults and fallback are known before anything runs."""
        for name in fetch:
            self._program.declared(name, "the fetched name")
        surveyor = Surveyor(Code(self._program, fetch, self._resources, self._constants, self._observer))
        try:
            with collector_paused():
                surveyor.survey({})
        except OarlockError as error:
            if not surveyor.has_supposed:
                raise
            self.undecided = str(error)
        self._report.add(surveyor.ops)
        return surveyor.code
