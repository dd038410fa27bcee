"""`k`, through which a kernel's function makes loops, branches and variables."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from oarlock import OarlockError
from oarlock_lang.language import functions
from oarlock_lang.language.buffers import Buffer, Count, Part, lanes_of, pointer_to
from oarlock_lang.language.halves import computed_as
from oarlock_lang.language.teams import Sharing
from oarlock_lang.language.trace import Trace, checked_lanes, here
from oarlock_lang.language.values import (
    FLOATS,
    WHOLE,
    Expr,
    Number,
    Var,
    cast,
    compute,
    emit,
    lift,
    splat,
    truth,
    where,
)

#: A fault takes this many int64: whether it has happened, and the numbers for its message.
FAULT_WORDS = 6
# Local memory is on a thread's stack.
_MAX_LOCAL = 2**15

COMBINE: dict[str, Callable[[Number, Number], Expr]] = {
    "sum": lambda a, b: a + b,
    "prod": lambda a, b: a * b,
    "max": functions.maximum,
    "min": functions.minimum,
}


def neutral(kind: str, dtype: str) -> Expr:
    """Return the number that a reduction starts from."""
    dtype = computed_as(dtype)
    if kind in ("sum", "prod") or dtype == "bool":
        return cast(kind in ("prod", "min"), dtype)
    limits = None if dtype in FLOATS else np.iinfo("int32" if dtype == "index" else dtype)
    low, high = (limits.min, limits.max) if limits else (-math.inf, math.inf)
    return cast(low if kind == "max" else high, dtype)


def _counter(x: Number) -> Expr:
    if lift(x).dtype not in WHOLE:
        raise OarlockError(f"a loop counts in integers, found {lift(x).dtype}")
    return splat(cast(x, "index"), 0)


class Tracer:
    def __init__(self, trace: Trace) -> None:
        self._trace, self.renderer, trace.tracer = trace, trace.renderer, self
        #: How many float32 a vector has.
        self.lanes = trace.renderer.lanes
        #: The buffers that must not be written.
        self.inputs: list[Buffer] = []
        #: Within `vectors`, the lanes that count if not all do.
        self.active: Part | None = None
        self.sharing = Sharing()
        #: Where a Python loop over a traced one was left early.
        self.abandoned = ""
        #: Where branches and loops were made that no `with` has entered.
        self.unentered: list[str] = []
        self._member: Any = 0
        self._leads = False
        # How many loops are open, now and just inside `vectors`; and where the last `when` ended.
        self._loops, self._sweep_loops, self._last_branch = 0, -1, -1
        # The first statement of the `vectors` loop that is open.
        self._sweep: int | None = None

    def span(self) -> tuple[Expr, Expr]:
        """Return the first of the items that this thread is to do now, and the end of them."""
        return compute("start", "index", 0), compute("stop", "index", 0)

    def items(self) -> Iterator[Number]:
        """Loop over those items."""
        start, stop = self.span()
        return iter([start]) if self.renderer.is_gpu else self.range(start, stop)

    def range(self, *bounds: Number) -> Iterator[Number]:
        """Loop at run time, with the arguments of Python's `range`. A step that is not a constant must be positive."""
        start, stop, step = map(_counter, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3])
        if step.value == 0:
            raise OarlockError("a loop's step must not be 0")
        counter = Expr("index", 0, len(self._trace.statements))
        with self._body("for", counter, start, stop, step):
            counter.block = self._trace.blocks[-1]
            yield counter

    def loop(self) -> AbstractContextManager[None]:
        """Repeat the body of a `with` until it calls `stop`."""
        return self._body("loop", None)

    def stop(self, condition: Number = True) -> None:
        """Leave the innermost loop, if the condition holds."""
        if not self._loops or (self._sweep is not None and self._loops == self._sweep_loops):
            raise OarlockError("`k.stop` leaves a `k.range` or a `k.loop`, and is in neither")
        with self.when(condition):
            self._trace.add("break", None)
        self._last_branch = -1

    def leave(self) -> None:
        """Leave the kernel, and the rest of this thread's items."""
        self._trace.add("return", None)

    def when(self, condition: Number) -> AbstractContextManager[None]:
        """Run the body of a `with` only if the condition holds. For a vector of conditions, use `lang.where`."""
        return self._body("if", None, splat(truth(condition), 0))

    def otherwise(self) -> AbstractContextManager[None]:
        """Run the body of a `with` only if that of the `when` just before it did not run."""
        if self._last_branch != len(self._trace.statements):
            raise OarlockError("`k.otherwise` must follow `k.when` at once")
        self._trace.statements.pop()
        return self._body("else", None)

    def _body(self, op: str, *parts: Any) -> AbstractContextManager[None]:
        self._trace.add(op, *parts)
        self.unentered.append(here())
        return self._entered(op)

    @contextmanager
    def _entered(self, op: str) -> Iterator[None]:
        self.unentered.pop()
        block, is_loop = self._trace.open(), op in ("for", "loop")
        self._loops += is_loop
        try:
            yield
        except GeneratorExit:
            self.abandoned = self.abandoned or here()
            raise
        self._loops -= is_loop
        self._trace.close(block)
        self._last_branch = len(self._trace.statements) if op == "if" else -1

    def vectors(self, length: Number, lanes: int = 0, whole: Number = True) -> Iterator[tuple[Expr, Count]]:
        """Loop over `length` elements a vector at a time, giving the first one's position and their count.

        The body is traced twice: for whole vectors, and for the rest. If `whole` is false, all count as the rest.
        Lanes past the count change no variable and fail no `require`.
        """
        if self._sweep is not None:
            raise OarlockError("`k.vectors` cannot be inside another; use `k.range` for the outer loop")
        lanes, length = checked_lanes(lanes or self.lanes), _counter(length)
        self._sweep, self._sweep_loops = len(self._trace.statements), self._loops + 1
        self.sharing.has_sweep = True
        first, step, middle = self._member * lanes, max(self._trace.team, 1) * lanes, length & -lanes
        middle = where(length > 0, middle, 0) if whole is True else where(whole & (length > 0), middle, 0)
        for position in self.range(first, middle, step):
            yield position, lanes
        if lanes > 1 or whole is not True:
            rest = middle + (first - middle & step - 1) if self._trace.team else middle  # each keeps to its own places
            for position in self.range(rest, length, step):
                self.active = Part(length - position, lanes)
                yield position, self.active
        self.active = self._sweep = None

    def positions(self, first: Number, count: Count) -> Expr:
        """Return `first`, `first + 1` and so on, one for each lane."""
        return cast(compute("ramp", "int32", lanes_of(count)), "index") + _counter(first)

    def zeros(self, dtype: str = "float32", lanes: int = 0) -> Expr:
        """Return a vector of zeros."""
        return splat(cast(0, computed_as(dtype)), lanes or self.lanes)

    def var(self, initial: Number) -> Any:
        """Return a `Var` with the dtype and the lanes of its first value."""
        value = lift(initial)
        variable = Var(value.dtype, value.lanes, len(self._trace.statements), self._trace.blocks[-1])
        self._trace.add("var", variable, value)
        self.sharing.firsts[variable.key].add(value.value)
        return variable

    def local(self, dtype: str, size: int, space: str = "private") -> Buffer:
        """Return memory for `size` elements, with no values yet. With the space "local", a team shares it."""
        if not 0 < size <= _MAX_LOCAL:
            raise OarlockError(f"local memory holds from 1 to {_MAX_LOCAL} elements, found {size}")
        cast(0, computed_as(dtype))  # refuses a dtype that kernels lack
        return Buffer(emit("local", pointer_to(dtype, space), 0, size), dtype, (size,))

    def team(self, size: int = 0, leads: bool = False) -> Any:
        """On a GPU, have several work-items do each item, and return this one's number. Elsewhere, return 0.

        They share out `vectors`, and join in `reduce`. With `leads`, only the first does stores outside `vectors`.
        """
        if self.renderer.is_gpu:
            self._trace.team, self._leads = size or self.renderer.team, leads
            self._member = compute("member", "index", 0)
        return self._member

    def barrier(self) -> None:
        """Wait for the whole team, and see what it has written."""
        if self._trace.team:
            self._trace.add("barrier", None)

    def reduce(self, kind: str, x: Expr) -> Expr:
        """Return the "sum", "prod", "max" or "min" of a vector's lanes; in a team, of all its members'."""
        if kind not in COMBINE:
            raise OarlockError(f"a reduction is one of {', '.join(COMBINE)}, found {kind!r}")
        combine, key, first, x = COMBINE[kind], x.key, len(self._trace.statements), x.get()
        self.sharing.is_ruled_out |= self._sweep is not None or not x.lanes
        if self.active and x.lanes:
            x = where(self.active.mask, x, neutral(kind, x.dtype))
        while x.lanes:
            half = x.lanes // 2
            x = combine(x.part(0, half), x.part(half, half)) if half else x.part(0)
        self.sharing.reductions.append((kind, key, range(first, len(self._trace.statements))))
        if not (size := self._trace.team):
            return x
        shared, me = self.local(x.dtype, size, "local"), self._member
        shared[me] = x
        self.barrier()
        for level in self.range(1, size.bit_length()):
            with self.when(me < size >> level):
                shared[me] = combine(shared[me], shared[me + (size >> level)])
            self.barrier()
        x = shared[0]
        self.barrier()
        return x

    def sum(self, x: Expr) -> Expr:
        return self.reduce("sum", x)

    def max(self, x: Expr) -> Expr:
        return self.reduce("max", x)

    def require(self, condition: Number, message: str, *numbers: Number) -> None:
        """Unless the condition holds, end the run with an error that names the op. Integers fill the message's `{}`."""
        trace, failed = self._trace, ~truth(condition)
        if len(numbers) >= FAULT_WORDS or any(lift(number).lanes for number in numbers):
            raise OarlockError(f"a message takes at most {FAULT_WORDS - 1} numbers, and no vector")
        if message not in trace.messages:
            trace.messages.append(message)
        self.sharing.is_ruled_out |= self._sweep is not None
        with self.when(functions.any_(failed)):
            faults = compute("buffer", pointer_to("int64"), 0, trace.buffers)
            for position, number in enumerate((1, *numbers), trace.messages.index(message) * FAULT_WORDS):
                trace.add("store", None, Buffer(faults, "int64").at(position).pointer, cast(number, "int64"))
            self.leave()
        self._last_branch = -1

    def prefetch(self, memory: Buffer) -> None:
        """Hint that some memory will be read before long. It need not exist."""
        self._trace.add("prefetch", None, memory.pointer)

    def native(self, template: str, dtype: str | None, *operands: Number, lanes: int = 0) -> Any:
        """Add an instruction or expression in the renderer's own language. `{0}` stands for the first operand."""
        given = [x.pointer if isinstance(x, Buffer) else lift(x) for x in operands]
        return emit("native", dtype or "", lanes, template, *given)

    def guarded(self, variable: Var, value: Expr) -> Expr:
        """Return what a variable is to be set to, given that only the active lanes may change."""
        if self._sweep is None or variable.key >= self._sweep:
            self.sharing.firsts[variable.key].add(value.value)
            return value
        self.sharing.partial.add(variable.key)
        self.sharing.is_ruled_out |= not variable.lanes
        return where(self.active.mask, value, variable) if self.active and variable.lanes else value

    def note(self, memory: Buffer, writes: bool, is_vector: bool = True) -> None:
        """Keep track of whether members of a team could meet in memory."""
        if self._sweep is not None and memory.pointer.key >= self._sweep:  # made for this turn of the loop
            return
        if writes:
            self.sharing.writers[memory].add(self._sweep)
            self.sharing.is_ruled_out |= self._sweep is not None and not is_vector
        else:
            self.sharing.read.add(memory)

    def once(self, is_global: bool) -> AbstractContextManager[None]:
        """Guard a store that every member of a team would make."""
        return self.when(self._member == 0) if self._leads and is_global and self._sweep is None else nullcontext()
