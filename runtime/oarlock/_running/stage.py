"""A stage: a graph made ready to run, with a plan for each input shape that it has met."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

from oarlock._collector import collector_paused
from oarlock._compiler.pipeline import Compiled
from oarlock._compiler.targets import Target
from oarlock._running.binding import Action, Binder
from oarlock._running.memory import Arena, trim_heap
from oarlock._running.planning import Plan, make_plan
from oarlock._stored import Stored, dtype_of, read_only, to_host
from oarlock_core.device import Tensor
from oarlock_core.dtypes import Array
from oarlock_core.errors import OarlockError, blame
from oarlock_core.locks import Locked
from oarlock_core.pool import DevicePool
from oarlock_core.sizes import is_static
from oarlock_core.stopping import check_stop

MAX_PLANS, _LARGE_BYTES = 64, 2**22


class Resources(NamedTuple):
    """What a stage needs from its session."""

    target: Target
    pool: DevicePool
    threads: int | None = None


class Stage(Locked):
    """Runs what has been compiled. The results named in `for_host` are wanted as arrays."""

    def __init__(self, resources: Resources, compiled: Compiled, for_host: Collection[str] = ()) -> None:
        super().__init__()
        self.compiled, self.schedule, self.inputs = compiled, compiled.schedule, compiled.inputs
        self.for_host = {*for_host, *(name for call in compiled.host_calls for name in call.reads)}
        self._resources = resources
        self.keyed_by_value = [name for name, axis in compiled.tape_sources if axis is None]
        self._plans: OrderedDict[object, Plan | None] = OrderedDict()
        self._latest: Plan | None = None
        self._constants: dict[int, Tensor] = {}

    def plan(self, variables: Mapping[str, Any]) -> Plan | None:
        """Return the plan for some variables, or None if their ranks, dtypes or sizes need another lowering."""
        try:
            key = [(variables[name].shape, dtype_of(variables[name])) for name in self.inputs]
        except (KeyError, AttributeError):
            return None
        elements = {name: to_host(variables[name]) for name in self.keyed_by_value}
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
        sources = self.compiled.tape_sources
        inputs = [elements[x].copy() if axis is None else variables[x].shape[axis] for x, axis in sources]
        return self.compiled.tape.replay(inputs, self._latest.values if self._latest else None)

    @collector_paused()
    def _lay_out(self, values: list[Any]) -> Plan:
        schedule, pool = self.schedule, self._resources.pool
        while schedule.constants:  # the first plan uploads them, and the host's copies can go
            index, array = next(iter(schedule.constants.items()))
            place = schedule.buffers[index].place
            with blame(f"cannot put the weights on {place}"):
                self._constants[index] = pool.get(place).upload(read_only(array))
            del schedule.constants[index]
            if array.nbytes > _LARGE_BYTES:
                trim_heap()
        devices = {place: pool.get(place) for place in {buffer.place for buffer in schedule.buffers}}
        self._latest = make_plan(schedule, devices, values, self._latest)
        return self._latest

    def run(self, plan: Plan, arena: Arena, variables: Mapping[str, Stored]) -> dict[str, Stored]:
        steps = arena.bound.get(plan)
        if steps is None:
            with arena.profiler.span("build", "bind kernels") if arena.profiler else nullcontext():
                arena.reserve(plan.offsets.sizes)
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

    @collector_paused()
    def _bind(self, plan: Plan, arena: Arena) -> list[Action]:
        devices, starts = {device.place: device for device in plan.offsets.sizes}, plan.offsets.starts
        tensors = []
        for place, shape, dtype, base in self.schedule.buffers:
            if base in self._constants:
                constant = self._constants[base]
                tensors.append(Tensor(constant.device, constant.memory, constant.offset, plan.values[shape], dtype))
            else:
                block, offset = divmod(starts[base], (device := devices[place]).largest_bytes)
                tensors.append(Tensor(device, arena.memory[device][block], offset, plan.values[shape], dtype))
        binder = Binder(self.schedule, plan.values, tensors, arena.profiler, arena.latest.get(self))
        _, pool, threads = self._resources
        actions = binder.actions(pool, threads, self.for_host)
        arena.latest[self] = binder.binding
        return [*actions, *binder.host_calls(self.compiled.host_calls, pool, threads)]
