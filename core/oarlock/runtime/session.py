"""`Session`: a program bound to a device and to its weights."""

from __future__ import annotations

import gc
import threading
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
import numpy.typing as npt

from oarlock.devices.device import Place
from oarlock.dtypes import Array, name_of, to_array
from oarlock.errors import OarlockError, OarlockWarning, blame, listing, suggest
from oarlock.kernels.graph import check_shape
from oarlock.plugins.registry import registry
from oarlock.program.model import Block, Program, Variable, VarKind
from oarlock.runtime.checking import CheckedProgram
from oarlock.runtime.executor import Executor, Variables
from oarlock.runtime.memory import Arena, Stored, read_only, to_host, trim_heap
from oarlock.runtime.profile import Event, Recorder
from oarlock.runtime.report import FallbackReport, OpPlacement
from oarlock.runtime.stage import Resources
from oarlock.runtime.targets import Target, device_pool

MAX_THREADS = 1024
# How many different fetch lists stay compiled. Each has its own packed weights.
_MAX_EXECUTORS = 8
_advised: set[str] = set()


class _Params(Mapping[str, Array]):
    def __init__(self, stored: Mapping[str, Stored]) -> None:
        self._stored = stored

    def __getitem__(self, name: str) -> Array:
        return np.array(to_host(self._stored[name]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


def _as_input(array: Array, declared: Variable) -> Array:
    if name_of(array.dtype) != declared.dtype:
        raise OarlockError(f"expected dtype {declared.dtype}, found {array.dtype.name}")
    if array.ndim != len(declared.shape):
        expected = f"rank {len(declared.shape)} (shape {list(declared.shape)})"
        raise OarlockError(f"expected {expected}, found rank {array.ndim} (shape {list(array.shape)})")
    check_shape(array.shape)
    return np.asarray(array, declared.dtype)


def _collect(names: Sequence[str], variables: Variables, constants: Mapping[str, Array]) -> list[Array]:
    outputs: list[Array] = []
    for name in names:
        held: Any = variables.get(name, constants.get(name))
        if not hasattr(held, "dtype"):
            why = "nothing has written it" if held is None else "it is not one tensor; stack or concat it first"
            raise OarlockError(f"cannot fetch {name!r}: {why}")
        array = to_host(held)
        shared = not array.flags.writeable or any(array is other for other in outputs)
        outputs.append(array.copy() if shared else array)
    return outputs


class Session:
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
        if params is not None and not isinstance(params, Mapping):
            raise OarlockError(f"params must map names to arrays, found a {type(params).__name__}")
        if threads is not None and not (isinstance(threads, int | np.integer) and 1 <= threads <= MAX_THREADS):
            raise OarlockError(f"threads must be a whole number from 1 to {MAX_THREADS}, found {threads!r}")
        target = Target.named(registry(), device, deny, engine, fallback=fallback)
        if device is None and target.type.advice and target.type.name not in _advised:
            _advised.add(target.type.name)
            warnings.warn(target.type.advice, OarlockWarning, stacklevel=2)
        self._program = CheckedProgram(program, target.registry)
        self._resources = Resources(target, device_pool(), threads and int(threads))
        self._stored = self._bind_weights(program, params or {})
        if program.startup:
            with blame("start-up"):
                self._start_up(program, FallbackReport(target, fallback))
        self._state = self._program.state
        varying = self._state | self._program.inputs.keys()
        self._constants: dict[str, Any] = {name: x for name, x in self._stored.items() if name not in varying}
        self._report = FallbackReport(target, fallback)
        self._executors: dict[frozenset[str], Executor] = {}
        self._arenas: list[Arena] = []
        #: Each input's latest shape and dtype, which need no second check.
        self._accepted: dict[str, tuple[Any, ...]] = {}
        self._closed = False
        self._recorder = Recorder()
        self._profiled = Arena(self._recorder)
        self._lock = threading.RLock()

        #: The name of the device.
        self.device = str(target.place)
        #: What `run` takes, and the names of what it returns by default.
        self.inputs: list[Variable] = list(self._program.inputs.values())
        self.outputs: list[str] = list(self._program.outputs)
        #: A copy of each persistable variable's current value, by name.
        self.params: Mapping[str, Array] = _Params(self._stored)
        self._executor(self.outputs)

    @property
    def placement(self) -> list[OpPlacement]:
        """Where each op runs, of those lowered so far: at least all that the default outputs need."""
        return self._report.placement

    def run(self, feed: Mapping[str, npt.ArrayLike] | None = None, fetch: Sequence[str] | None = None) -> list[Array]:
        """Return the program's outputs, or the variables named in `fetch`, as arrays that belong to the caller.

        A run also executes every op that writes a persistable or has side effects. One that fails changes no state.
        """
        arenas = self._arenas
        with self._lock:
            arena = arenas.pop() if arenas else Arena()
        try:
            return self._run(feed, fetch, arena)
        finally:
            arenas.append(arena)

    def close(self) -> None:
        """Free the weights and the working memory now, or when runs under way end. `with` does it too."""
        with self._lock:
            self._closed, self._executors, self._arenas, self._profiled = True, {}, [], Arena()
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
        with self._lock:
            return dict(self.params)

    def profile(
        self, feed: Mapping[str, npt.ArrayLike] | None = None, fetch: Sequence[str] | None = None
    ) -> tuple[list[Array], list[Event]]:
        """Run once, waiting for each kernel and copy, and return the outputs and what took time."""
        with self._lock:
            self._recorder.restart()
            return self._run(feed, fetch, self._profiled), self._recorder.events

    def _run(self, feed: Mapping[str, npt.ArrayLike] | None, fetch: Sequence[str] | None, arena: Arena) -> list[Array]:
        if isinstance(fetch, str):
            raise OarlockError(f"fetch takes a list of names: write fetch=[{fetch!r}]")
        names = self.outputs if fetch is None else list(fetch)
        executor, variables = self._executor(names), self._check_feed({} if feed is None else feed)
        if missing := [name for name in executor.inputs if name not in variables]:
            raise OarlockError(f"no value is given for the input {listing(missing)}")
        try:
            with self._lock if self._state else nullcontext():
                if self._state:
                    variables = {name: self._stored[name] for name in self._state if name in self._stored} | variables
                executor.run(variables, arena)
                for device in arena.memory:
                    device.synchronize()
                outputs = _collect(names, variables, executor.constants)
                for name in self._state & variables.keys():
                    held = variables[name]
                    if isinstance(held, np.ndarray) and held is not self._stored.get(name):
                        # A read-only array may be the caller's feed, and an output is the caller's.
                        shared = not held.flags.writeable or any(held is output for output in outputs)
                        held = read_only(held.copy() if shared else held)
                    self._stored[name] = held
            return outputs
        except BaseException as error:
            for device in arena.memory:  # or what is still in flight could report to a later run
                with suppress(Exception):
                    device.synchronize()
            if isinstance(error, OarlockError) or not isinstance(error, Exception):
                raise
            raise OarlockError(f"the run failed on {self.device}: {type(error).__name__}: {error}") from error

    def _bind_weights(self, program: Program, given: Mapping[str, npt.ArrayLike]) -> dict[str, Stored]:
        persistables, stored = self._program.persistables, {}
        for name, value in {**program.params, **given}.items():
            if name not in persistables:
                raise OarlockError(f"params: {name!r} is not a persistable variable{suggest(name, persistables)}")
            with blame(f"parameter {name!r}"):
                array, declared = to_array(value), persistables[name]
                sizes = zip(declared.shape, array.shape, strict=False)
                same = array.ndim == len(declared.shape) and all(size in (-1, found) for size, found in sizes)
                if not same or array.dtype != declared.dtype:
                    expected = f"{declared.dtype}{list(declared.shape)}"
                    raise OarlockError(f"expected {expected}, found {array.dtype}{list(array.shape)}")
            stored[name] = read_only(array.copy()) if array.flags.writeable or name in given else array
        needed = [*CheckedProgram.read_before_written(self._program.blocks[0]), *self._program.outputs]
        tensors = {
            name for name, variable in persistables.items() if variable.kind == VarKind.TENSOR
        } - self._program.inputs.keys()
        if missing := [name for name in needed if name in tensors and name not in stored]:
            cause = f"the weights file {program.missing_params!r} is missing, so " if program.missing_params else ""
            raise OarlockError(f"{cause}there are no values for the parameters {listing(missing, 3)}")
        return dict(stored)

    def _start_up(self, program: Program, report: FallbackReport) -> None:
        block = Block(variables=self._program.persistables | program.blocks[0].variables, ops=program.startup)
        checked = CheckedProgram(Program([block], inputs=[]), self._resources.target.registry)
        variables, arena = dict(self._stored), Arena()
        Executor(checked, (), self._resources, {}, report.add).run(variables, arena)
        for device in arena.memory:
            device.synchronize()
        self._stored.update({name: read_only(to_host(variables[name])) for name in checked.state & variables.keys()})

    def _check_feed(self, feed: Mapping[str, npt.ArrayLike]) -> Variables:
        inputs, variables = self._program.inputs, {}
        if type(feed) is not dict and not isinstance(feed, Mapping):
            found = type(feed).__name__
            raise OarlockError(f"expected a mapping from the names {listing(inputs)} to arrays, found a {found}")
        for name, array in feed.items():
            if name not in inputs:
                raise OarlockError(f"the model has no input {name!r}; its inputs are {listing(inputs)}")
            if type(array) is not np.ndarray or self._accepted.get(name) != (array.shape, array.dtype):
                with blame(f"input {name!r}"):
                    array = _as_input(np.asarray(array), inputs[name])
                self._accepted[name] = array.shape, array.dtype
            variables[name] = read_only(array)
        return variables

    def _executor(self, fetch: Sequence[str]) -> Executor:
        key = frozenset(fetch)
        with self._lock:
            if self._closed:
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
