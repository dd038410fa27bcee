"""Gives each kernel its tensors in the layout and dtype that it wants, transforming them only where neighbours differ.

A tensor is *held* in some order of its axes. A transposition merely changes that order, a reshape keeps what it can
of it, and a kernel that can work in any layout takes the order of its largest input, so data moves only when some
kernel insists. It moves by the specs `transpose`, `reshape` and `cast`, which some plugin must provide.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from oarlock._compiler.placement import Choice, Placer
from oarlock_core.device import Layout
from oarlock_core.dtypes import ITEM_SIZE
from oarlock_core.errors import located
from oarlock_core.sizes import estimate, is_static, likely
from oarlock_core.spec import Call
from oarlock_core.values import TensorType, Value

Order = tuple[int, ...]


class _Held(NamedTuple):
    """Axis `i` of `stored` is axis `order[i]` of the tensor that it stands for. Its dtype may be narrower."""

    stored: Value
    order: Order
    #: The call that left it so.
    source: Call | None = None


def _plain(value: Value) -> Order:
    return tuple(range(value.ndim))


def _is_one(size: int) -> bool:
    return is_static(size) and size == 1


def _groups(old: Sequence[int], new: Sequence[int]) -> list[tuple[range, range]]:
    """Return the runs of axes, before and after a reshape, that hold the same elements at the sizes at hand."""
    before, after = ([*itertools.accumulate(map(estimate, shape), operator.mul)] for shape in (old, new))
    cuts = [(0, 0)]
    for axis, product in enumerate(before[:-1]):
        matches = [other for other, found in enumerate(after[:-1]) if found == product and other >= cuts[-1][1]]
        if matches and not _is_one(old[axis]):
            cuts.append((axis + 1, matches[0] + 1))
    return [(range(a, c), range(b, d)) for (a, b), (c, d) in itertools.pairwise([*cuts, (len(old), len(new))])]


class Arranger:
    """Turns placed calls into `calls` on tensors as they are stored."""

    def __init__(self, placer: Placer) -> None:
        self.calls: list[Call] = []
        self._placer = placer
        specs = placer.target.registry.specs
        self._transpose, self._reshape, self._convert = specs["transpose"], specs["reshape"], specs["cast"]
        self._held: dict[Value, _Held] = {}
        self._transposed: dict[tuple[Value, Order], Value] = {}

    def add(self, call: Call, lazy: bool = True) -> None:
        choice = self._placer.choices.get(call)
        if lazy and call.spec is self._transpose and choice and not choice.fallback:
            held = self._holding(call.operands[0])
            self._held[call.outputs[0]] = _Held(held.stored, tuple(map(call.args["order"].index, held.order)), call)
            return
        if lazy and call.spec is self._reshape and self._reshape_as_held(call):
            return
        order, args = self._choose_order(call, choice) if choice else (None, call.args)

        def order_of(value: Value) -> Order:
            return order if order is not None and len(order) == value.ndim else _plain(value)

        wanted = choice.kernel.converts.get(call.dtype, call.dtype) if choice else call.dtype
        dtypes = {call.dtype: self._holding(call.operands[0]).stored.dtype if call.spec.view else wanted}
        inputs: Sequence[Any] = [
            None if x is None else self._cast(self._stored(x, order_of(x), call), dtypes.get(x.dtype, x.dtype), call)
            for x in call.inputs
        ]
        outputs = [
            Value(TensorType(tuple(x.shape[axis] for axis in order_of(x)), dtypes.get(x.dtype, x.dtype)))
            for x in call.outputs
        ]
        if choice and choice.kernel.prepare:
            inputs = self._trace(partial(choice.kernel.prepare, *inputs, **args), call)
        pairs = zip(call.outputs, outputs, strict=True)
        call.inputs, call.args, call.outputs = tuple(inputs), dict(args), tuple(outputs)
        self.calls.append(call)
        for logical, output in pairs:
            if ITEM_SIZE[output.dtype] >= ITEM_SIZE[logical.dtype]:  # widening changes no value, so it can wait
                output = self._cast(output, logical.dtype, call)
            self._held[logical] = _Held(output, order_of(logical), call)

    def try_out(self, calls: Sequence[Call]) -> None:
        """Only place the further calls that these kernels' layouts, dtypes and `prepare` ask for."""
        for call in filter(self._placer.choices.__contains__, calls):
            kernel, outputs = self._placer.choices[call].kernel, call.outputs
            if kernel.layout is not Layout.ANY or kernel.prepare or call.dtype in kernel.converts:
                self.add(call)
                for value in outputs:
                    self.finish(value)

    def finish(self, value: Value) -> Value:
        """Return a result in its proper order and dtype."""
        if (source := self._holding(value).source) is None:
            return value
        return self._cast(self._stored(value, _plain(value), source), value.dtype, source)

    def _reshape_as_held(self, call: Call) -> bool:
        """Split and merge axes where they lie, if that spares bringing the tensor into its proper order."""
        x, out = call.operands[0], call.outputs[0]
        held = self._holding(x)
        if held.order == _plain(x):
            return False
        groups = _groups(x.shape, out.shape)
        moved = sorted(
            groups,
            key=lambda group: max((held.order.index(a) for a in group[0] if not _is_one(x.shape[a])), default=x.ndim),
        )
        sizes = (
            [math.prod(y.shape[axis] for axis in axes) for y, axes in zip((x, out), group, strict=True)]
            for group in groups
        )
        if moved == groups or not all(likely(old == new) for old, new in sizes):
            return False
        before, after = (tuple(axis for group in moved for axis in group[side]) for side in (0, 1))
        stored, shape = self._stored(x, before, call), tuple(out.shape[axis] for axis in after)
        self._held[out] = _Held(self._trace(lambda: [self._reshape(stored, shape=shape)], call)[0], after, call)
        return True

    def _holding(self, value: Value) -> _Held:
        return self._held.get(value) or _Held(value, _plain(value))

    def _choose_order(self, call: Call, choice: Choice) -> tuple[Order | None, Any]:
        if choice.kernel.layout.value is not None:
            return choice.kernel.layout.value, call.args
        varying = [value for value in call.operands if not value.known]
        if call.spec.permute is None or not varying or len({x.ndim for x in (*call.operands, *call.outputs)}) > 1:
            return None, call.args
        largest = max(varying, key=lambda x: (math.prod(map(estimate, x.shape)), self._holding(x).order != _plain(x)))
        order = self._holding(largest).order
        args = None if order == _plain(largest) else call.spec.permute(order, **call.args)
        if args is None:
            return None, call.args
        permuted = Call(call.spec, call.inputs, dict(args), call.outputs)
        return (None, call.args) if choice.kernel.declines and choice.kernel.declines(permuted) else (order, args)

    def _stored(self, value: Value, order: Order, user: Call) -> Value:
        held = self._holding(value)
        if held.order == order:
            return held.stored
        x, moves = held.stored, tuple(map(held.order.index, order))
        if (x, moves) not in self._transposed:
            moved = [axis for axis in moves if not _is_one(x.shape[axis])]
            if moved == sorted(moved):
                transform = partial(self._reshape, x, shape=tuple(x.shape[axis] for axis in moves))
            else:
                transform = partial(self._transpose, x, order=moves)
            (result,) = self._trace(lambda: [transform()], user)
            if result.constant is not None:  # remembering it would keep weights in memory once they are packed
                return result  # type: ignore[no-any-return]
            self._transposed[x, moves] = result
        return self._transposed[x, moves]

    def _cast(self, value: Value, dtype: str, user: Call) -> Value:
        if value.dtype == dtype:
            return value
        result: Value = self._trace(lambda: [self._convert(value, dtype=dtype)], user)[0]
        return result

    def _trace(self, function: Callable[[], Sequence[Value | None]], user: Call) -> list[Any]:
        """Add the calls that `function` makes, on the device of the call that needs them, and return its results."""
        placer = self._placer
        try:
            with placer.graph.recording(user.origin) as calls:
                results = function()
        except Exception as error:
            raise located(error, str(user.origin)) from error
        choice = placer.choices.get(user)
        target, reason = (choice.target, choice.fallback) if choice else (placer.target, None)
        for call in placer.place(calls, target, reason):
            self.add(call, lazy=False)
        return [None if value is None else self.finish(placer.resolve(value)) for value in results]
