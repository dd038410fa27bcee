"""Turns a schedule, once its tensors have their memory, into the actions of a run."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from oarlock._compiler.host_calls import HostCall
from oarlock._compiler.schedule import Schedule, Step
from oarlock._running.profile import Profiler
from oarlock._stored import Stored, copy_into, read_only
from oarlock_core.device import Device, HostDevice, Tensor
from oarlock_core.dtypes import Array
from oarlock_core.errors import located
from oarlock_core.factory import BoundCall
from oarlock_core.pool import DevicePool

#: Takes the variables that a stage reads, and its results so far.
Action = Callable[[Mapping[str, Stored], dict[str, Stored]], None]


class Binding(NamedTuple):
    """A stage's kernels, bound for one plan. The next plan keeps those whose tensors and arguments are the same."""

    values: Sequence[Any]
    tensors: Sequence[Tensor]
    launches: dict[Step, Any]


class Binder:
    """With a profiler, each kernel and copy is an action of its own, and is timed."""

    def __init__(
        self,
        schedule: Schedule,
        values: Sequence[Any],
        tensors: Sequence[Tensor],
        profiler: Profiler | None,
        earlier: Binding | None,
    ) -> None:
        self._schedule, self._values, self._tensors, self._profiler = schedule, values, tensors, profiler
        self.binding, self._earlier = Binding(values, tensors, {}), earlier
        pairs = enumerate(zip(tensors, earlier.tensors, strict=True)) if earlier else ()
        self._moved = {
            n for n, (x, y) in pairs if x.memory is not y.memory or (x.offset, x.shape) != (y.offset, y.shape)
        }
        #: Each with its device, or None for a transfer.
        self._runnables: list[tuple[Device | None, Callable[[], None]]] = []

    def actions(self, pool: DevicePool, threads: int | None, for_host: Collection[str]) -> list[Action]:
        steps = list(self._steps(pool, threads))
        delivered = {} if self._profiler else self._delivered(for_host)  # or a kernel would be timed on new pages
        deliveries = [partial(_deliver, name, deliver) for name, deliver in delivered.items()]
        return [*self._loads(), *deliveries, *steps, *self._results(for_host, delivered)]

    def _loads(self) -> Iterator[Action]:
        device, first = self._runnables[0] if self._runnables else (None, None)
        for index, source in self._schedule.loads.items():
            tensor = self._tensors[index]
            if isinstance(source, str):
                action: Action = partial(
                    _load, tensor, source, device is tensor.device and first and device.borrower(first, tensor)
                )
            else:
                action = partial(_launch, partial(copy_into, tensor, self._values[source]))
            yield self._timed(action, "transfer", "copy in", tensor.device, nbytes=tensor.nbytes)

    def _steps(self, pool: DevicePool, threads: int | None) -> Iterator[Action]:
        busy = itertools.filterfalse(self._is_idle, self._schedule.steps)
        for (place, transfers), steps in itertools.groupby(busy, lambda step: (step.place, step.kernel is None)):
            device = pool.get(place)
            for group in [[step] for step in steps] if transfers or self._profiler else [list(steps)]:
                launches, step = [self._launch_of(step, device, threads) for step in group], group[0]
                touched = [self._tensors[index] for index in (*step.outputs, *step.inputs) if index is not None]
                runnable = launches[0] if transfers else device.link(launches, threads)
                self._runnables.append((None if transfers else device, runnable))
                yield self._timed(
                    partial(_launch, runnable),
                    *(("kernel", step.spec.name) if step.spec else ("transfer", "copy")),
                    *dict.fromkeys([device, *(tensor.device for tensor in touched)]),
                    op=step.origin,
                    op_type=step.op_type,
                    package=step.package,
                    nbytes=touched[0].nbytes if transfers else 0,
                )

    def _delivered(self, for_host: Collection[str]) -> dict[str, Callable[[], Array]]:
        """Return what gives each result that needs no copy out. Results that share their memory are still copied."""
        device, last = self._runnables[-1] if self._runnables else (None, None)
        bases = {name: self._schedule.buffers[index].base for name, index in self._schedule.results.items()}
        counts, found = Counter(bases.values()), {}
        for name, index in self._schedule.results.items():
            tensor = self._tensors[index]
            can = device is tensor.device and counts[bases[name]] == 1 and _is_read(name, tensor, for_host)
            if can and last and (deliver := tensor.device.deliverer(last, tensor)):
                found[name] = deliver
        return found

    def _results(self, for_host: Collection[str], delivered: Collection[str]) -> Iterator[Action]:
        unread: dict[Device, dict[str, Tensor]] = {}
        for name, index in self._schedule.results.items():
            tensor = self._tensors[index]
            if name in delivered:
                continue
            if not _is_read(name, tensor, for_host):
                yield partial(_keep, name, tensor)
            elif tensor.size:
                unread.setdefault(tensor.device, {})[name] = tensor
            else:
                yield partial(_give, name, read_only(tensor.numpy()))
        for device, tensors in unread.items():
            nbytes = sum(tensor.nbytes for tensor in tensors.values())
            read = partial(_read, device, list(tensors), list(tensors.values()))
            yield self._timed(read, "transfer", "copy out", device, nbytes=nbytes)
        for name, source in self._schedule.passed.items():
            if isinstance(source, str):
                yield partial(_pass_on, name, source)
            else:
                yield partial(_give, name, read_only(self._values[source] if isinstance(source, int) else source))

    def host_calls(self, calls: Sequence[HostCall], pool: DevicePool, threads: int | None) -> Iterator[Action]:
        for call in calls:
            about = {"op": call.origin, "op_type": call.op_type, "package": call.package}
            yield self._timed(call.bind(self._values, pool, threads), "kernel", call.spec.name, **about)

    def _timed(self, action: Action, *about: Any, **more: Any) -> Action:
        return self._profiler.timed(action, *about, **more) if self._profiler else action

    def _is_idle(self, step: Step) -> bool:
        for index in step.outputs:
            if 0 not in self._tensors[index].shape:
                return False
        return not (step.spec and step.spec.side_effects)

    def _launch_of(self, step: Step, device: Device, threads: int | None) -> Any:
        earlier = self._earlier
        if (
            earlier
            and step in earlier.launches
            and self._moved.isdisjoint((*step.inputs, *step.outputs, *step.frees))
            and all(self._values[index] is earlier.values[index] for index in step.planned_args.values())
        ):
            launch = earlier.launches[step]
        else:
            launch = self._bind(step, device, threads)
        return self.binding.launches.setdefault(step, launch)

    def _bind(self, step: Step, device: Device, threads: int | None) -> Any:
        inputs: Any = tuple([None if index is None else self._tensors[index] for index in step.inputs])
        outputs = tuple([self._tensors[index] for index in step.outputs])
        if step.kernel is None or step.spec is None:
            return partial(copy_into, outputs[0], inputs[0])
        args = step.args.copy()
        for name, index in step.planned_args.items():
            args[name] = self._values[index]
        try:
            spent = tuple([self._tensors[index] for index in step.frees if index not in step.outputs])
            call = BoundCall(device, step.spec, inputs, outputs, args, step.origin, threads, spent)
            return device.bind_kernel(step.kernel, call)
        except Exception as error:
            raise located(error, step.origin) from error


def _is_read(name: str, tensor: Tensor, for_host: Collection[str]) -> bool:
    return name in for_host or isinstance(tensor.device, HostDevice)


def _deliver(name: str, deliver: Callable[[], Array], variables: object, found: dict[str, Stored]) -> None:
    found[name] = deliver()


def _load(tensor: Tensor, name: str, borrow: Any, variables: Mapping[str, Stored], found: object) -> None:
    if not (borrow and borrow(variables[name])):
        copy_into(tensor, variables[name])


def _launch(runnable: Callable[[], None], variables: object, found: object) -> None:
    runnable()


def _keep(name: str, tensor: Tensor, variables: object, found: dict[str, Stored]) -> None:
    found[name] = own = tensor.device.empty(tensor.shape, tensor.dtype)
    copy_into(own, tensor)


def _read(device: Device, names: list[str], tensors: list[Tensor], variables: object, found: dict[str, Stored]) -> None:
    found.update(zip(names, device.read_all(tensors), strict=True))


def _pass_on(name: str, source: str, variables: Mapping[str, Stored], found: dict[str, Stored]) -> None:
    found[name] = variables[source]


def _give(name: str, array: Stored, variables: object, found: dict[str, Stored]) -> None:
    found[name] = array
