"""A stage: a graph made ready to run, with a plan for each input shape that it has met."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Collection, Mapping, MutableMapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

from oarlock.compiler.layouts import Arranger
from oarlock.compiler.partition import SubgraphSpec, partition
from oarlock.compiler.placement import Placer
from oarlock.compiler.report import Transfer
from oarlock.compiler.schedule import make_schedule
from oarlock.compiler.targets import Target
from oarlock.devices.device import Device, Tensor
from oarlock.devices.pool import DevicePool
from oarlock.dtypes import ITEM_SIZE, Array
from oarlock.errors import OarlockError, blame
from oarlock.kernels.graph import Call, Graph, needed_calls
from oarlock.kernels.sizes import is_static
from oarlock.kernels.stored import Stored, dtype_of, to_host
from oarlock.kernels.values import Value
from oarlock.locks import Locked
from oarlock.runtime.binding import Action, Binder
from oarlock.runtime.host_calls import HostCall, runs_on_host
from oarlock.runtime.memory import Arena, OffsetAllocator
from oarlock.stopping import check_stop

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


class Stage(Locked):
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
        super().__init__()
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

        self.inputs = {name: value.type for name, value in graph.inputs.items()}
        self._for_host = {*for_host, *(name for call in self._host_calls for name in call.reads)}
        self._tape, self._tape_sources = graph.tape, graph.tape_sources
        self._tape.closed = True
        self._keyed_by_value = [name for name, axis in graph.tape_sources if axis is None]
        self._plans: OrderedDict[object, Plan | None] = OrderedDict()
        self._constants: dict[int, Tensor] = {}

    def plan(self, variables: Mapping[str, Any]) -> Plan | None:
        """Return the plan for some variables, or None if their ranks, dtypes or sizes need another lowering."""
        try:
            key = [(variables[name].shape, dtype_of(variables[name])) for name in self.inputs]
        except (KeyError, AttributeError):
            return None
        elements = {name: to_host(variables[name]) for name in self._keyed_by_value}
        whole = (*key, *[array.tobytes() for array in elements.values()])
        with self._lock:
            if whole not in self._plans:
                values = self._replay(variables, elements)
                self._plans[whole] = None if values is None else self._lay_out(values)
                if len(self._plans) > MAX_PLANS:
                    self._plans.popitem(last=False)
            self._plans.move_to_end(whole)
            return self._plans[whole]

    def _replay(self, variables: Mapping[str, Stored], elements: Mapping[str, Array]) -> list[Any] | None:
        for name, (shape, dtype) in self.inputs.items():
            held = variables[name]
            if (len(held.shape), dtype_of(held)) != (len(shape), dtype):
                return None
            if any(is_static(size) and size != found for size, found in zip(shape, held.shape, strict=True)):
                return None
        sources = self._tape_sources
        return self._tape.replay(
            [elements[x].copy() if axis is None else variables[x].shape[axis] for x, axis in sources]
        )

    def _lay_out(self, values: list[Any]) -> Plan:
        schedule, pool = self.schedule, self._resources.pool
        while schedule.constants:  # the first plan uploads them, and the host's copies can go
            index, array = next(iter(schedule.constants.items()))
            place = schedule.slots[index].place
            with blame(f"cannot put the weights on {place}"):
                self._constants[index] = pool.get(place).upload(array)
            del schedule.constants[index]
        devices = {place: pool.get(place) for place in {slot.place for slot in schedule.slots}}
        allocators = {place: OffsetAllocator(x.alignment, x.roomy_bytes) for place, x in devices.items()}
        blocks = {}
        for births, deaths in [(schedule.loads, []), *((step.outputs, step.frees) for step in schedule.steps)]:
            for index in births:
                place, shape, dtype, _ = schedule.slots[index]
                blocks[index] = allocators[place].allocate(math.prod(values[shape]) * ITEM_SIZE[dtype])
            for index in deaths:
                allocators[schedule.slots[index].place].free(*blocks[index])
        sizes = {devices[place]: allocator.size for place, allocator in allocators.items()}
        return Plan(values, {index: start for index, (start, _) in blocks.items()}, sizes)

    def run(self, plan: Plan, arena: Arena, variables: Mapping[str, Stored]) -> dict[str, Stored]:
        steps = arena.bound.get(plan)
        if steps is None:
            with arena.recorder.span("build", "bind kernels") if arena.recorder else nullcontext():
                arena.reserve(plan.sizes)
                steps = arena.bound[plan] = self._bind(plan, arena)
        found: dict[str, Stored] = {}
        for step in steps:
            check_stop()
            step(variables, found)
        return found

    def run_once(self, arena: Arena, variables: Mapping[str, Stored]) -> dict[str, Stored]:
        """Run on the very inputs that the graph was lowered for."""
        plan = self.plan(variables)
        if plan is None:
            raise OarlockError("some shape rule gives different answers for the same input")
        return self.run(plan, arena, variables)

    def _bind(self, plan: Plan, arena: Arena) -> list[Action]:
        devices = {device.place: device for device in plan.sizes}
        tensors = []
        for place, shape, dtype, base in self.schedule.slots:
            if base in self._constants:
                constant = self._constants[base]
                tensors.append(Tensor(constant.device, constant.memory, constant.offset, plan.values[shape], dtype))
            else:
                device = devices[place]
                tensors.append(Tensor(device, arena.memory[device], plan.offsets[base], plan.values[shape], dtype))
        binder = Binder(self.schedule, plan.values, tensors, arena.recorder)
        return [
            *binder.loads(),
            *binder.steps(self._resources.pool, self._resources.threads),
            *binder.results(self._for_host),
            *(call.bind(plan.values, arena.recorder) for call in self._host_calls),
        ]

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
