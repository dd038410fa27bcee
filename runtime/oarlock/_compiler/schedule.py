"""Arranged calls as steps over numbered buffers of memory, with the transfers between devices put in.

A schedule holds for all input shapes: it refers to shapes and arguments by their index on the tape. It keeps no
`Value`, so that constants that were only a stage in folding are freed.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from oarlock._compiler.placement import Placer
from oarlock_core.device import Place
from oarlock_core.dtypes import Array
from oarlock_core.factory import Kernel
from oarlock_core.sizes import is_static
from oarlock_core.spec import Call, KernelSpec
from oarlock_core.values import Value

#: Where a tensor comes from when no step computes it: a variable's name, an index on the tape, or a constant.
Source = str | int | Array


class Buffer(NamedTuple):
    """One tensor on one device."""

    place: Place
    shape: int
    dtype: str
    #: The buffer that owns its memory: itself, unless it is a view.
    base: int


@dataclass(eq=False)
class Step:
    """A kernel, or with none a transfer."""

    place: Place
    inputs: tuple[int | None, ...]
    outputs: tuple[int, ...]
    kernel: Kernel | None = None
    spec: KernelSpec[Any] | None = None
    origin: str = ""
    op_type: str = ""
    #: The one that the kernel comes from.
    package: str = ""
    args: dict[str, Any] = field(default_factory=dict)
    #: The arguments that depend on sizes.
    planned_args: dict[str, int] = field(default_factory=dict)
    #: The buffers whose memory is free after this step.
    frees: list[int] = field(default_factory=list)
    #: The one of those that the first output takes over, if it has the same size.
    reuses: int | None = None


@dataclass
class Schedule:
    buffers: list[Buffer] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    #: Buffers that stay on their device, outside the arena.
    constants: dict[int, Array] = field(default_factory=dict)
    #: Buffers that each run fills first.
    loads: dict[int, str | int] = field(default_factory=dict)
    #: Results that steps compute, by buffer, and those that need no step.
    results: dict[str, int] = field(default_factory=dict)
    passed: dict[str, Source] = field(default_factory=dict)


class _Scheduler:
    def __init__(self, placer: Placer) -> None:
        self.schedule = Schedule()
        self._placer, self._tape = placer, placer.graph.tape
        self._names = {value: name for name, value in placer.graph.inputs.items()}
        self._buffers: dict[tuple[Value, Place], int] = {}
        self._homes: dict[Value, Place] = {}
        self._viewed: dict[Value, Value] = {}

    def add(self, call: Call) -> None:
        if call.spec.view:
            self._viewed[call.outputs[0]] = call.operands[0]
            if call.operands[0] in self._homes:
                self._homes[call.outputs[0]] = self._homes[call.operands[0]]
            return
        choice = self._placer.choices[call]
        place = choice.target.place
        first_new, label, op_type = len(self.schedule.steps), str(call.origin), call.origin.op_type or ""
        inputs = tuple(None if value is None else self._buffer(value, place) for value in call.inputs)
        for transfer in self.schedule.steps[first_new:]:
            transfer.origin, transfer.op_type = label, op_type
        outputs = tuple(self._new(value, place) for value in call.outputs)
        step = Step(place, inputs, outputs, choice.kernel, call.spec, label, op_type, choice.plugin.package)
        self._homes.update(dict.fromkeys(call.outputs, place))
        for name, arg in call.args.items():
            if is_static(arg):
                step.args[name] = arg
            else:
                step.planned_args[name] = self._tape.lift(arg).index
        self.schedule.steps.append(step)

    def deliver(self, name: str, value: Value) -> None:
        if (source := self._source(value)) is not None:
            self.schedule.passed[name] = source
            return
        target = self._placer.target
        place = self._homes.get(value) or (target if value.dtype in target.info.dtypes else target.backup).place
        self.schedule.results[name] = self._buffer(value, place)

    def _source(self, value: Value) -> Source | None:
        if value.planned is not None:
            return value.planned.index
        return self._names.get(value, value.constant)

    def _new(self, value: Value, place: Place, base: int | None = None) -> int:
        buffers = self.schedule.buffers
        index = self._buffers[value, place] = len(buffers)
        shape = self._tape.lift(value.shape).index
        buffers.append(Buffer(place, shape, value.dtype, index if base is None else buffers[base].base))
        return index

    def _buffer(self, value: Value, place: Place) -> int:
        """Return the buffer of a value on a device, bringing it there if need be."""
        if (value, place) in self._buffers:
            return self._buffers[value, place]
        if value in self._viewed:
            viewed = self._viewed[value]
            while viewed in self._viewed:
                viewed = self._viewed[value] = self._viewed[viewed]
            return self._new(value, place, base=self._buffer(viewed, place))
        index, source = self._new(value, place), self._source(value)
        if source is None:
            self.schedule.steps.append(Step(place, (self._buffers[value, self._homes[value]],), (index,)))
        elif isinstance(source, str | int):
            self.schedule.loads[index] = source
        else:
            self.schedule.constants[index] = source
        return index


def make_schedule(placer: Placer, calls: Sequence[Call], results: Mapping[str, Value]) -> Schedule:
    scheduler = _Scheduler(placer)
    for call in calls:
        scheduler.add(call)
    for name, value in results.items():
        scheduler.deliver(name, value)
    schedule = scheduler.schedule
    kept = {schedule.buffers[index].base for index in schedule.results.values()} | schedule.constants.keys()
    for step in reversed(schedule.steps):
        bases = [None if index is None else schedule.buffers[index].base for index in (*step.inputs, *step.outputs)]
        step.frees = sorted({base for base in bases if base is not None} - kept)
        kept.update(step.frees)
        if step.kernel and (position := step.kernel.overwrites) is not None and position < len(step.inputs):
            step.reuses = (
                bases[position] if bases[position] in step.frees and bases.count(bases[position]) == 1 else None
            )
    return schedule
