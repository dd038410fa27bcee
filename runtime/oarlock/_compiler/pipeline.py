"""The steps from a graph of kernel calls to a schedule. Each hands its result to the next."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oarlock._compiler.host_calls import HostCall, runs_on_host
from oarlock._compiler.layouts import Arranger
from oarlock._compiler.partition import SubgraphSpec, partition
from oarlock._compiler.placement import Placer
from oarlock._compiler.schedule import Schedule, make_schedule
from oarlock._compiler.targets import Target
from oarlock._tracing.calls import needed_calls
from oarlock._tracing.graph import Graph
from oarlock_core.sizes import Tape
from oarlock_core.spec import Call
from oarlock_core.values import TensorType, Value


class Compiled(NamedTuple):
    """A graph as it will run, for any input shapes."""

    inputs: dict[str, TensorType]
    tape: Tape
    #: For each input of the tape: the name of an input, and an axis, or None for all its elements.
    tape_sources: list[tuple[str, int | None]]
    schedule: Schedule
    host_calls: list[HostCall]
    #: How many an engine takes.
    subgraphs: int


def compile_calls(
    target: Target,
    graph: Graph,
    calls: Sequence[Call],
    results: Mapping[str, Value],
    threads: int | None = None,
    use_engine: bool = True,
    runnable: bool = True,
) -> Compiled:
    """Each call's origin learns which kernels it uses. No device is opened. Unless `runnable`, nothing is scheduled."""
    placer = Placer(graph, target)
    calls = needed_calls(calls, list(results.values()))
    if use_engine and target.engine:
        calls = partition(placer, target.engine, calls, list(results.values()), threads)
    calls = placer.place(calls, target)
    subgraphs = sum(isinstance(call.spec, SubgraphSpec) for call in calls)

    wanted = {name: placer.resolve(value) for name, value in results.items()}
    last = [call for call in calls if runs_on_host(call, calls)]
    host_calls = [HostCall(call, graph, wanted, placer.choices[call]) for call in last]
    calls = [call for call in calls if call not in last]
    arranger, schedule = Arranger(placer), Schedule()
    if runnable:
        for call in placer.optimize(calls, list(wanted.values()), arranged=False):
            arranger.add(call)
        wanted = {name: arranger.finish(value) for name, value in wanted.items()}
        calls = placer.optimize(needed_calls(arranger.calls, [*wanted.values()]), [*wanted.values()], arranged=True)
        schedule = make_schedule(placer, calls, wanted)
    else:
        arranger.try_out(calls)

    for origin in {call.origin for call in placer.choices}:  # the circle would keep stages of the weights in memory
        origin.uses = [(None, use) for _, use in origin.uses]
    graph.tape.close()
    inputs = {name: value.type for name, value in graph.inputs.items()}
    return Compiled(inputs, graph.tape, graph.folder.sources, schedule, host_calls, subgraphs)
