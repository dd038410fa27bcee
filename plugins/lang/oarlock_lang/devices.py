"""What a device needs to run the language's kernels."""

from __future__ import annotations

import abc
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import Array, BoundCall, Kernel, OarlockError, Tensor
from oarlock.extend import ITEM_SIZE, located
from oarlock_lang.cache import KernelCache
from oarlock_lang.language.trace import Renderer
from oarlock_lang.language.tracer import FAULT_WORDS
from oarlock_lang.renderers.python import NumpyRenderer
from oarlock_lang.routines import Launch, Source, Variant

#: The backend of the kernels that any `CompilingDevice` can run.
PORTABLE = "portable"
#: The dtypes that they can load and store.
DTYPES = oarlock.ALL_DTYPES - oarlock.COMPLEX

_compiling = oarlock.fork_lock()  # a child must not inherit a compilation that is half done


class Step(NamedTuple):
    """A launch that is ready to run."""

    program: Any
    source: Source
    buffers: list[Any]
    words: list[int]
    launch: Launch


class Faults:
    """Where some steps record a failed `k.require`."""

    def __init__(self, device: oarlock.Device, messages: list[tuple[str, str]]) -> None:
        self._messages = messages
        self.blank = np.zeros(len(messages) * FAULT_WORDS, np.int64)
        self.tensor = device.upload(self.blank)

    def check(self, found: Array) -> None:
        """Given the tensor's values after a run, raise the first fault. Later ones may follow from it."""
        for row in np.flatnonzero(found[::FAULT_WORDS]):
            origin, message = self._messages[row]
            for number in found.reshape(-1, FAULT_WORDS)[row, 1:]:
                message = message.replace("{}", str(number), 1)
            raise OarlockError(f"{origin}: {message}" if origin else message)


class CompilingDevice(oarlock.Device):
    """A device that gets every portable kernel. Give it a `renderer`, `compile` and `launch`.

    Its kernels' `bind` returns a list of `Launch`es, or a function without arguments.
    """

    renderer: Renderer
    #: Settings of the environment under which it compiles as it would on other machines, for `oarlock warm`.
    other_machines: Sequence[Mapping[str, str]] = ()

    def __init__(self, place: oarlock.Place) -> None:
        super().__init__(place)
        self.cache = KernelCache(place.type)
        self._sources: dict[tuple[Variant, Renderer], Source] = {}
        #: What `compile` has returned, by the source's name.
        self.programs: dict[str, Any] = {}

    @abc.abstractmethod
    def compile(self, source: Source) -> Any:
        """Return what `launch` is to get for a source. `self.cache` can keep it for later processes."""

    def launch(self, program: Any, items: int, buffers: Sequence[Tensor], words: Sequence[int]) -> None:
        """Run a program over its items. The renderer's module says how the program takes its arguments."""
        raise OarlockError(f"{type(self).__name__} needs a `launch`, or a `link_steps` that does without")

    def compile_all(self, sources: Sequence[Source]) -> None:
        """Add some sources to `programs`. Override it if it is quicker to compile them together."""
        for source in sources:
            oarlock.check_stop()
            self.programs[source.name] = self.compile(source)

    def source(self, launch: Launch) -> Source:
        if launch.source is None:
            key = launch.variant, launch.renderer or self.renderer
            try:
                launch.source = self._sources[key] = self._sources.get(key) or self.cache.source(*key)
            except OarlockError as error:
                raise located(error, launch.origin) from error
        return launch.source

    def compiled(self, launches: Sequence[Launch]) -> list[Source]:
        """Return the sources of some launches, once all are in `programs`."""
        sources = list(map(self.source, launches))
        if any(source.name not in self.programs for source in sources):
            with _compiling:
                self.compile_all(list({x.name: x for x in sources if x.name not in self.programs}.values()))
                self.cache.trim()
        return sources

    def ready(self, launches: Sequence[Launch]) -> tuple[list[Step], Faults | None]:
        """Return the steps of the launches that have items."""
        busy = [pair for pair in zip(launches, self.compiled(launches), strict=True) if pair[0].items]
        messages = [(launch.origin, message) for launch, source in busy for message in source.messages]
        faults, steps, offset = Faults(self, messages) if messages else None, [], 0
        for launch, source in busy:
            # A later plan may use the launch again.
            buffers = launch.buffers = [x if isinstance(x, Tensor) else self.upload(x) for x in launch.buffers]
            if faults and source.messages:
                size = len(source.messages) * FAULT_WORDS
                buffers = [*buffers, faults.tensor._replace(offset=faults.tensor.offset + offset, shape=(size,))]
                offset += size * ITEM_SIZE["int64"]
            steps.append(Step(self.programs[source.name], source, buffers, launch.sizes + launch.numbers, launch))
        return steps, faults

    def link_steps(self, steps: list[Step], faults: Faults | None, threads: int | None) -> Callable[[], None]:
        """Return what runs consecutive steps. Override it to do so with less Python."""

        def run() -> None:
            if faults:
                self.write(faults.tensor, faults.blank)
            for step in steps:
                oarlock.check_stop()
                try:
                    self.launch(step.program, step.launch.items, step.buffers, step.words)
                except OarlockError as error:
                    raise located(error, step.launch.origin) from error
            if faults:
                faults.check(self.read(faults.tensor))

        return run

    def bind_kernel(self, kernel: Kernel, call: BoundCall) -> Any:
        launches = kernel.bind(call)
        for launch in () if callable(launches) else launches:
            launch.origin, launch.renderer, launch.call = call.origin, self.renderer, call
        return launches

    def link(self, launches: Sequence[Any], threads: int | None) -> Callable[[], None]:
        runnables: list[Callable[[], None]] = []
        for in_python, group in itertools.groupby(launches, callable):
            members = list(group)
            runnables += members if in_python else [self.link_steps(*self.ready([*itertools.chain(*members)]), threads)]
        return runnables[0] if len(runnables) == 1 else super().link(runnables, threads)


class CheckedDevice(CompilingDevice, oarlock.HostDevice):
    """Runs kernels in NumPy, slowly, and checks every index."""

    renderer = NumpyRenderer()

    def compile(self, source: Source) -> Any:
        return NumpyRenderer.load(source.text, source.name)

    def launch(self, program: Any, items: int, buffers: Sequence[Tensor], words: Sequence[int]) -> None:
        program(list(map(self.view, buffers)), words, 0, items)


def renderer_of(call: BoundCall) -> Renderer:
    if not isinstance(call.device, CompilingDevice):
        raise OarlockError(f"{call.device.place} cannot run the kernel language: it is not a CompilingDevice")
    return call.device.renderer
