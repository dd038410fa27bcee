"""Joins elementwise calls into chains, so that the tensors between them are never stored."""

from __future__ import annotations

import oarlock
from oarlock import Call, Rewriter, Value
from oarlock_ops.kernels.chains import Link, chain
from oarlock_ops.kernels.elementwise import Elementwise, cast

# Devices pass each input, with its strides, as arguments of one kernel.
MAX_INPUTS = 10
MAX_LINKS = 32


def _is_link(graph: Rewriter, call: Call) -> bool:
    if not (isinstance(call.spec, Elementwise) or call.spec is cast) or not graph.has_kernel(call, chain):
        return False
    link = Link(call.spec, tuple(range(len(call.inputs))), call.outputs[0].dtype, call.args)
    return oarlock.is_static(tuple(call.args.values())) and graph.accepts(call, chain, *call.inputs, links=(link,))


def _broadcasts(value: Value, result: Value) -> bool:
    """Return whether computing `value` within the chain would plainly repeat the work."""
    ones = [[oarlock.is_static(size) and size == 1 for size in x.shape] for x in (value, result)]
    return ones[0] != ones[1]


def _inputs(calls: list[Call]) -> list[Value]:
    inside = {call.outputs[0] for call in calls}
    return list(dict.fromkeys(value for call in calls for value in call.operands if value not in inside))


def _grow(graph: Rewriter, last: Call, order: dict[Call, int]) -> list[Call]:
    """Return, in order, `last` and the calls whose results are needed for nothing else."""
    members = [last]
    while len(members) < MAX_LINKS:
        for value in _inputs(members):
            call = graph.producer(value)
            joins = call in order and graph.is_read_only_by(value, members) and not _broadcasts(value, last.outputs[0])
            if call and joins and len(_inputs([call, *members])) <= MAX_INPUTS:
                members.append(call)
                break
        else:
            break
    return sorted(members, key=order.__getitem__)


def _join(graph: Rewriter) -> None:
    order = {call: index for index, call in enumerate(graph) if _is_link(graph, call)}
    for last in reversed(list(order)):
        if last not in order or len(calls := _grow(graph, last, order)) == 1:
            continue
        inputs = _inputs(calls)
        positions = {value: index for index, value in enumerate([*inputs, *(call.outputs[0] for call in calls)])}
        links = [Link(c.spec, tuple(positions[x] for x in c.operands), c.outputs[0].dtype, c.args) for c in calls]
        if graph.replace(calls, chain, *inputs, links=tuple(links)):
            for call in calls:
                del order[call]


join_chains = oarlock.Pass("join_chains", _join, order=10)
