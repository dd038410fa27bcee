"""A stage: a graph made ready to run, with a plan for each input shape that it has met."""

from __future__ import annotations

import itertools
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oarlock.devices.device import Device, HostDevice, Tensor
from oarlock.devices.pool import DevicePool
from oarlock.dtypes import ITEM_SIZE
from oarlock.errors import OarlockError, blame, located
from oarlock.kernels.factory import BoundCall
from oarlock.kernels.graph import Call, Graph, needed_calls
from oarlock.kernels.sizes import is_static
from oarlock.kernels.values import Value
from oarlock.runtime.host_calls import HostCall, runs_on_host
from oarlock.runtime.layouts import Arranger
from oarlock.runtime.memory import Arena, OffsetAllocator, Stored, copy_into, dtype_of, read_only, to_host
from oarlock.runtime.partition import SubgraphSpec, partition
from oarlock.runtime.placement import Placer
from oarlock.runtime.profile import Recorder, run_within
from oarlock.runtime.report import Transfer
from oarlock.runtime.schedule import Step, make_schedule
from oarlock.runtime.targets import Target

MAX_PLANS = 64


class Resources(NamedTuple):
    """What a stage needs from its session."""

    target: Target
    pool: DevicePool
    threads: int | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """Sizes and offsets for one input shape. It holds no memory, so threads share it."""

    #: The value of everything on the tape.
    values: list[Any]
    offsets: dict[int, int]
    sizes: dict[Device, int]


class _Bound(NamedTuple):
    tensors: list[Tensor]
    runnables: list[Callable[[], None]]
    host_calls: list[Callable[[dict[str, Stored]], None]]


class Stage:
    """Computes `results` from a graph's inputs. Those named in `for_host` are wanted as arrays.

    Making one opens no device.
    """

    def __init__(
        self,
        resources: Resources,
        graph: Graph,
        calls: Sequence[Call],
        results: Mapping[str, Value],
        for_host: Collection[str] = (),
        use_engine: bool = True,
    ) -> None:
        self._resources = resources
        placer = Placer(graph, resources.target)
        calls = needed_calls(calls, list(results.values()))
        if use_engine and resources.target.engine:
            calls = partition(placer, resources.target.engine, calls, list(results.values()), resources.threads)
        calls = placer.place(calls, resources.target)
        self.subgraphs = sum(isinstance(call.spec, SubgraphSpec) for call in calls)
        wanted = {name: placer.resolve(value) for name, value in results.items()}
        last = [call for call in calls if runs_on_host(call, calls)]
        self._host_calls = [HostCall(call, graph, wanted) for call in last]
        calls = [call for call in calls if call not in last]
        arranger = Arranger(placer)
        for call in placer.optimize(calls, list(wanted.values())):
            arranger.add(call)
        wanted = {name: arranger.finish(value) for name, value in wanted.items()}
        self.schedule = make_schedule(placer, needed_calls(arranger.calls, list(wanted.values())), wanted)

        self.inputs = {name: (value.ndim, value.dtype) for name, value in graph.inputs.items()}
        self._fixed = [
            (name, axis, size)
            for name, x in graph.inputs.items()
            for axis, size in enumerate(x.shape)
            if is_static(size)
        ]
        self._for_host = {*for_host, *(name for call in self._host_calls for name in call.reads)}
        self._tape, self._tape_sources = graph.tape, graph.tape_sources
        self._tape.closed = True
        self._keyed_by_value = [name for name, axis in graph.tape_sources if axis is None]
        self._plans: OrderedDict[object, Plan | None] = OrderedDict()
        self._constants: dict[int, Tensor] = {}
        self._lock = threading.Lock()

    def fits(self, variables: Mapping[str, Any]) -> bool:
        """Return whether the variables have the ranks and dtypes that the stage was lowered for."""
        for name, expected in self.inputs.items():
            held = variables.get(name)
            if not isinstance(held, np.ndarray | Tensor) or (len(held.shape), dtype_of(held)) != expected:
                return False
        return True

    def plan(self, variables: Mapping[str, Stored]) -> Plan | None:
        """Return the plan for variables that fit, or None if their sizes need another lowering."""
        elements = {name: to_host(variables[name]) for name in self._keyed_by_value}
        key = (*[variables[name].shape for name in self.inputs], *[array.tobytes() for array in elements.values()])
        with self._lock:
            if key in self._plans:
                self._plans.move_to_end(key)
            else:
                sources = self._tape_sources
                inputs = [
                    elements[name].copy() if axis is None else variables[name].shape[axis] for name, axis in sources
                ]
                fits = all(variables[name].shape[axis] == size for name, axis, size in self._fixed)
                values = self._tape.replay(inputs) if fits else None
                self._plans[key] = None if values is None else self._lay_out(values)
                if len(self._plans) > MAX_PLANS:
                    self._plans.popitem(last=False)
            return self._plans[key]

    def _lay_out(self, values: list[Any]) -> Plan:
        schedule, pool = self.schedule, self._resources.pool
        while schedule.constants:  # the first plan uploads them, and the host's copies can go
            index, array = next(iter(schedule.constants.items()))
            place = schedule.slots[index].place
            with blame(f"cannot put the weights on {place}"):
                self._constants[index] = pool.get(place).upload(array)
            del schedule.constants[index]
        allocators = {place: OffsetAllocator(pool.get(place).alignment) for place in {s.place for s in schedule.slots}}
        blocks = {}
        for births, deaths in [(schedule.loads, []), *((step.outputs, step.frees) for step in schedule.steps)]:
            for index in births:
                place, shape, dtype, _ = schedule.slots[index]
                blocks[index] = allocators[place].allocate(math.prod(values[shape]) * ITEM_SIZE[dtype])
            for index in deaths:
                allocators[schedule.slots[index].place].free(*blocks[index])
        sizes = {pool.get(place): allocator.size for place, allocator in allocators.items()}
        return Plan(values, {index: start for index, (start, _) in blocks.items()}, sizes)

    def run(self, plan: Plan, arena: Arena, variables: Mapping[str, Stored]) -> dict[str, Stored]:
        bound: _Bound | None = arena.bound.get(plan)
        if bound is None:
            with arena.span("build", "bind kernels"):
                arena.reserve(plan.sizes)
                bound = arena.bound[plan] = self._bind(plan, arena)
        for index, source in self.schedule.loads.items():
            tensor = bound.tensors[index]
            with arena.span("transfer", "copy in", tensor.device, nbytes=tensor.nbytes):
                copy_into(tensor, variables[source] if isinstance(source, str) else plan.values[source])
        for runnable in bound.runnables:
            runnable()

        found: dict[str, Stored] = {}
        unread: dict[Device, dict[str, Tensor]] = {}
        for name, index in self.schedule.results.items():
            tensor = bound.tensors[index]
            if name in self._for_host or isinstance(tensor.device, HostDevice):
                if 0 in tensor.shape:
                    found[name] = to_host(tensor)
                else:
                    unread.setdefault(tensor.device, {})[name] = tensor
            else:
                found[name] = own = tensor.device.empty(tensor.shape, tensor.dtype)
                copy_into(own, tensor)
        for device, tensors in unread.items():
            with arena.span("transfer", "copy out", device, nbytes=sum(x.nbytes for x in tensors.values())):
                found.update(zip(tensors, device.read_all(list(tensors.values())), strict=True))
        for name, passed in self.schedule.passed.items():
            if isinstance(passed, str):
                found[name] = variables[passed]
            else:
                found[name] = read_only(plan.values[passed] if isinstance(passed, int) else passed)
        for host_call in bound.host_calls:
            host_call(found)
        return found

    def run_once(self, arena: Arena, variables: Mapping[str, Stored]) -> dict[str, Stored]:
        """Run on the very inputs that the graph was lowered for."""
        plan = self.plan(variables)
        if plan is None:
            raise OarlockError("some shape rule gives different answers for the same input")
        return self.run(plan, arena, variables)

    def _bind(self, plan: Plan, arena: Arena) -> _Bound:
        devices = {device.place: device for device in plan.sizes}
        tensors = []
        for place, shape, dtype, base in self.schedule.slots:
            if base in self._constants:
                tensors.append(self._constants[base]._replace(shape=plan.values[shape]))
            else:
                device = devices[place]
                tensors.append(Tensor(device, arena.memory[device], plan.offsets[base], plan.values[shape], dtype))

        def is_idle(step: Step) -> bool:
            return all(0 in tensors[index].shape for index in step.outputs) and not (
                step.spec and step.spec.side_effects
            )

        runnables: list[Callable[[], None]] = []
        busy = itertools.filterfalse(is_idle, self.schedule.steps)
        for (place, transfers), steps in itertools.groupby(busy, lambda step: (step.place, step.kernel is None)):
            device = self._resources.pool.get(place)
            for group in [[step] for step in steps] if transfers or arena.recorder else [list(steps)]:
                launches = [_bind_step(step, plan, device, tensors) for step in group]
                runnable = launches[0] if transfers else device.link(launches, self._resources.threads)
                runnables.append(_recorded(arena.recorder, group[0], tensors, runnable) if arena.recorder else runnable)
        return _Bound(tensors, runnables, [call.bind(plan.values, arena.recorder) for call in self._host_calls])

    def transfers(self, homes: MutableMapping[str, str]) -> list[Transfer]:
        """Return the copies of a run at the sizes at hand. `homes` says where variables are, and is updated."""
        schedule, registry = self.schedule, self._resources.target.registry
        where = ["host" if registry.device_types[s.place.type].host_memory else str(s.place) for s in schedule.slots]
        sizes = [abs(math.prod(self._tape.hint(slot.shape))) * ITEM_SIZE[slot.dtype] for slot in schedule.slots]
        found, readers = [], {name: call.origin for call in self._host_calls for name in call.reads}
        for index, source in schedule.loads.items():
            name = source if isinstance(source, str) else "a table of sizes"
            found.append(Transfer(homes.get(name, "host"), where[index], sizes[index], name))
        for step in schedule.steps:
            if step.kernel is None and (origin := step.inputs[0]) is not None:
                found.append(Transfer(where[origin], where[step.outputs[0]], sizes[origin], step.origin))
        for name, index in schedule.results.items():
            homes[name] = "host" if name in self._for_host else where[index]
            found.append(Transfer(where[index], homes[name], sizes[index], readers.get(name, name)))
        return [transfer for transfer in found if transfer.source != transfer.target and transfer.nbytes]


def _recorded(
    recorder: Recorder, step: Step, tensors: list[Tensor], runnable: Callable[[], None]
) -> Callable[[], None]:
    touched = [tensors[index] for index in (*step.outputs, *step.inputs) if index is not None]
    kind, name, nbytes = ("kernel", step.spec.name, 0) if step.spec else ("transfer", "copy", touched[0].nbytes)
    devices = dict.fromkeys(tensor.device for tensor in touched)
    span = partial(recorder.span, kind, name, *devices, op=step.origin, op_type=step.op_type, nbytes=nbytes)
    return partial(run_within, span, runnable)


def _bind_step(step: Step, plan: Plan, device: Device, tensors: list[Tensor]) -> Any:
    inputs: Any = tuple(None if index is None else tensors[index] for index in step.inputs)
    outputs = tuple(tensors[index] for index in step.outputs)
    if step.kernel is None or step.spec is None:
        return partial(copy_into, outputs[0], inputs[0])
    args = {**step.args, **{name: plan.values[index] for name, index in step.planned_args.items()}}
    try:
        return device.bind_kernel(step.kernel, BoundCall(device, step.spec, inputs, outputs, args, step.origin))
    except Exception as error:
        raise located(error, step.origin) from error
