"""The pass that joins elementwise calls, views, and reductions of the last axis, so that nothing between is stored.

A group is a call, its root, and calls whose results are needed for nothing else. Views are followed back from the root
to the group's inputs, which then only have to be read with the right strides.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from typing import Any

import oarlock
from oarlock import Call, Rewriter, Value, is_static, likely
from oarlock_lang.devices import DTYPES
from oarlock_lang.fuser.formulas import SPECS, Formula, Term
from oarlock_lang.fuser.fused import Access, Loop, fused
from oarlock_lang.fuser.loops import REDUCTIONS
from oarlock_lang.fuser.walks import MAX_RANK, traced_rank
from oarlock_ops.shapes import Shape, replaced

# These bound one kernel: its calls, its terms, and the words of its operands' addresses and strides.
MAX_CALLS, _MAX_TERMS, _MAX_WORDS = 32, 200, 100
# A concatenation has a loop for each part. A few parts that read the same tensor share one.
_MAX_PARTS, _MAX_JOINED = 16, 3
# A fused row belongs to one thread or work-group. On its own, a reduction shares a longer one out.
_MAX_ROW = 2**18
_DIVISIONS = "divide", "remainder", "floor_divide"


class _Unfit(Exception):
    """Holds a call that has to stay outside the group."""


def _is_one(size: int) -> bool:
    return is_static(size) and size == 1


def _squeezed(shape: Shape) -> list[int]:
    return [size for size in shape if not _is_one(size)]


def _identity(item: Any) -> Any:
    """Comparing or hashing a size would tie the lowering to its value."""
    return item if is_static(item) else (id(item),)


def _may_join(graph: Rewriter, call: Call) -> bool:
    name, args, tensors = call.spec.name, call.args, (*call.operands, *call.outputs)
    if name == "reshape":
        return [*map(_identity, _squeezed(tensors[0].shape))] == [*map(_identity, _squeezed(tensors[1].shape))]
    if not graph.has_kernel(call, fused) or any(x.dtype not in DTYPES or x.ndim > MAX_RANK for x in tensors):
        return False
    if name in SPECS:  # a division by zero has to name its op
        return is_static(tuple(args.values())) and (name not in _DIVISIONS or call.dtype in oarlock.FLOATS)
    if name in REDUCTIONS:
        return args["axes"] == (tensors[0].ndim - 1,) and likely(tensors[0].shape[-1] <= _MAX_ROW)
    if name == "transpose":  # the others are quicker in blocks of their own
        return tuple(args["order"][-1:]) == (tensors[0].ndim - 1,)
    return name in ("slice", "broadcast_to") or (name == "concat" and len(call.inputs) <= _MAX_PARTS)


class _Builder:
    """Makes one loop of a group, over a box of its result. `part` says which input of a concatenation is in it."""

    def __init__(self, producers: dict[Value, Call], inputs: dict[Value, int], shape: Shape) -> None:
        self.formula, self.shape = Formula(), shape
        self.leaves: list[tuple[int, Access]] = []
        self.lengths: list[int] = []
        self._producers, self._inputs, self._known = producers, inputs, dict[Any, int]()
        self._reduces = any(call.spec.name in REDUCTIONS for call in producers.values())
        self._results, self._writes = list[int](), list[Access]()
        self._part, self._start = 0, 0

    def store(self, result: Value, axis: int, part: int, start: int) -> None:
        self._part, self._start = part, start
        firsts = [start if n == axis else 0 for n in range(len(self.shape))]
        access = tuple((None if _is_one(size) else n, 1, firsts[n]) for n, size in enumerate(self.shape))
        known, terms = self._known.items(), self.formula.terms
        self._known = {key: n for key, n in known if terms[n].op == "leaf" and key[0] not in self._producers}
        self._results.append(self._term(result, access))
        self._writes.append(access)

    def finish(self) -> tuple[Loop, tuple[Any, ...]] | None:
        """Return the loop and its sizes, or None if it is too large."""
        words = (len(self.leaves) + len(self._writes)) * (traced_rank(len(self.shape)) + 4) + len(self.formula.numbers)
        if words > _MAX_WORDS or len(self.formula.terms) > _MAX_TERMS:
            return None
        sources, reads = tuple(source for source, _ in self.leaves), tuple(access for _, access in self.leaves)
        loop = Loop(tuple(self.formula.terms), tuple(self.formula.numbers), tuple(self._results), sources)
        return loop, (self.shape, reads, tuple(self._writes), tuple(self.lengths))

    def _term(self, value: Value, access: Access) -> int:
        access = tuple((None, 1, 0) if _is_one(size) else axis for size, axis in zip(value.shape, access, strict=True))
        key = value, *(_identity(item) for axis in access for item in axis)
        if key not in self._known:
            call = self._producers.get(value)
            self._known[key] = self._follow(call, access) if call else self._leaf(value, access)
        return self._known[key]

    def _leaf(self, value: Value, access: Access) -> int:
        if value.constant is not None and value.size == 1:
            return self.formula.number(value.constant.reshape(())[()])
        self.leaves.append((self._inputs.setdefault(value, len(self._inputs)), access))
        return self.formula.add(Term("leaf", value.dtype, (), len(self.leaves) - 1))

    def _follow(self, call: Call, access: Access) -> int:
        name, args, x, (out,) = call.spec.name, call.args, call.operands[0], call.outputs
        if len(self.formula.terms) > _MAX_TERMS:
            raise _Unfit(call)
        if name == "reshape":
            kept = (axis for size, axis in zip(out.shape, access, strict=True) if not _is_one(size))
            return self._term(x, tuple((None, 1, 0) if _is_one(size) else next(kept) for size in x.shape))
        if name == "transpose":
            return self._term(x, tuple(access[args["order"].index(axis)] for axis in range(x.ndim)))
        if name == "broadcast_to":
            return self._term(x, access)
        if name == "slice":
            # A slice that turns out to have one element may be broadcast.
            steps = (step * (size != 1) for step, size in zip(args["steps"], out.shape, strict=True))
            axes = [
                (n, step * outer, start + (step * first if _identity(first) else 0))
                for (n, outer, first), step, start in zip(access, steps, args["starts"], strict=True)
            ]
            return self._term(x, tuple(axes))
        if name == "concat":
            dimension, step, first = access[args["axis"]]
            is_in_step = _is_one(step) and _identity(first) == _identity(self._start)
            if not is_in_step or dimension != (None if _is_one(self.shape[args["axis"]]) else args["axis"]):
                raise _Unfit(call)
            return self._term(call.operands[self._part], replaced(access, args["axis"], (dimension, 1, 0)))
        inner, used = len(self.shape) - 1, {axis[0] for axis in access}
        repeated = [n for n, size in enumerate(self.shape) if n not in used and not _is_one(size)]
        if repeated not in ([], [inner] * self._reduces) or (name in REDUCTIONS and inner in used):
            raise _Unfit(call)
        if name in REDUCTIONS:
            operand = self._term(x, (*access[:-1], (inner, 1, 0)))
            self.lengths.append(x.shape[-1])
            return self.formula.add(Term(name, out.dtype, (operand,), len(self.lengths) - 1))
        return self.formula.apply(call.spec, [self._term(y, access) for y in call.operands], out.dtype, args)


def _loops(calls: Sequence[Call], inputs: dict[Value, int]) -> list[Any]:
    (result,), producers = calls[-1].outputs, {call.outputs[0]: call for call in calls}
    joins, axis, parts = [call for call in calls if call.spec.name == "concat"], -1, [(result.shape, 0)]
    reductions = [call for call in calls if call.spec.name in REDUCTIONS]
    if joins and (len(joins) > 1 or reductions):
        raise _Unfit(min(joins + reductions, key=calls.index))
    if reductions and not result.ndim:
        raise _Unfit(reductions[-1])
    for join in joins:
        axis, (whole,) = join.args["axis"], join.outputs
        length = whole.shape[axis]
        if whole.ndim != result.ndim or _is_one(length) or not likely(length == result.shape[axis]):
            raise _Unfit(join)
        sizes = [x.shape[axis] for x in join.operands]
        starts = itertools.accumulate(sizes, initial=0)
        parts = [(replaced(result.shape, axis, size), start) for size, start in zip(sizes, starts, strict=False)]

    def built(chosen: Sequence[int]) -> Any:
        builder = _Builder(producers, inputs, parts[chosen[0]][0])
        for part in chosen:
            builder.store(result, axis, part, parts[part][1])
        return builder.finish()

    loops = [built([part]) for part in range(len(parts))]
    if None in loops:
        raise _Unfit(calls[0])
    share = 1 < len(parts) <= _MAX_JOINED and set.intersection(*({*loop.sources} for loop, _ in loops))
    alike = share and all(likely(shape[axis] == parts[0][0][axis]) for shape, _ in parts)
    return [joined] if alike and (joined := built(range(len(parts)))) else loops


def _grow(graph: Rewriter, root: Call, order: dict[Call, int], unfit: Collection[Call]) -> list[Call]:
    """Return, in order, the root and the calls whose results are needed for nothing else."""
    members = [root]
    for member in members:
        for value in member.operands:
            call: Any = graph.producer(value)
            is_new = call in order and call not in members and call not in unfit and len(members) < MAX_CALLS
            if is_new and graph.is_read_only_by(value, members):
                members.append(call)
    return sorted(members, key=order.__getitem__)


def _fuse(graph: Rewriter) -> None:
    order = {call: index for index, call in enumerate(graph) if _may_join(graph, call)}
    for root in reversed([call for call in order if not call.spec.view]):
        unfit: set[Call] = set()
        while root in order and root not in unfit:
            calls, inputs = _grow(graph, root, order, unfit), dict[Value, int]()
            if sum(not call.spec.view for call in calls) < 2:
                break
            try:
                loops, sizes = zip(*_loops(calls, inputs), strict=True)
            except _Unfit as error:
                unfit.add(error.args[0])
                continue
            if not graph.replace(calls, fused, *inputs, loops=loops, sizes=sizes, kind=root.outputs[0].type):
                break
            for call in calls:
                del order[call]


# After layouts are chosen, since they decide which axis is the last.
fuse_loops = oarlock.Pass("fuse_loops", _fuse, arranged=True)
