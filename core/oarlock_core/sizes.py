"""Sizes that are not known yet.

Signatures and shape rules are ordinary Python over integers, but run only once for all input shapes. A size that
depends on the input is a `Symbol`, which records the arithmetic done with it on a `Tape`. Replaying the tape gives all
sizes for a new shape. Each symbol also has a *hint*: its value for the input at hand or, before there is one, for a
sample. Code that branches on a symbol follows the hint and leaves a *guard* on the tape. A shape that fails a guard is
lowered again, so such code is never wrong, only slower than code that uses `derive` and `require`.
"""

from __future__ import annotations

import enum
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from oarlock_core.errors import OarlockError

T = TypeVar("T")
_STALE = "a size is hidden in a kernel's argument; pass sizes on their own, or in tuples"


@functools.lru_cache(maxsize=256, typed=True)
def _guard_for(convert: Callable[[Any], object], expected: Any) -> Callable[[object], None]:
    def guard(found: object) -> None:
        if convert(found) != expected:
            raise OarlockError("these sizes need another lowering")

    return guard


def _pack(*items: object) -> tuple[object, ...]:
    return items


def picker(indices: Sequence[int]) -> Callable[[list[Any]], Any]:
    """Return the function that picks these from a list, as a sequence."""
    if len(indices) > 1:
        return operator.itemgetter(*indices)
    return operator.itemgetter(slice(indices[0], indices[0] + 1) if indices else slice(0))


class Basis(enum.IntEnum):
    """What a hint rests on. Only a real one can show a fault."""

    #: A size that the model leaves open.
    OPEN = 0
    #: A size that the model declares, and that an input need not have.
    DECLARED = 1
    REAL = 2


_REAL = Basis.REAL  # an enum's members are slow to look up


class _NoHint(NamedTuple):
    """Stands for what a function does not give for a sample. It is called again for the real sizes."""

    error: Exception


def _sampled(function: Callable[..., Any], hints: list[Any]) -> Any:
    try:
        return next((hint for hint in hints if type(hint) is _NoHint), None) or function(*hints)
    except Exception as error:
        return _NoHint(error)


class Tape:
    """A straight-line program from input sizes to all other sizes. Equal expressions are recorded once."""

    def __init__(self) -> None:
        #: Whether some code has branched on a hint that is not real.
        self.assumed = False
        self._closed = False
        #: The first is where guards put their result.
        self._hints: list[Any] = [None]
        self._inputs: list[int] = []
        #: In order: for each function and its operands' indices, the index of its result.
        self._steps: dict[tuple[Any, ...], int] = {}
        self._picked: list[tuple[int, Callable[..., Any], Sequence[int], Callable[[list[Any]], Any]]] = []
        self._known: dict[object, Symbol] = {}

    def close(self) -> None:
        """End the lowering. A symbol that is used after that would give a stale hint."""
        self._closed, self._known = True, {}

    def input(self, hint: object, basis: Basis) -> Symbol:
        """Add an input; `replay` takes their values in this order."""
        self._inputs.append(len(self._hints))
        return self._new(hint, basis)

    def apply(self, function: Callable[..., Any], *operands: object, sampled: bool = True) -> Symbol:
        """Record a call. It is made now for real hints and, if `sampled`, for others too."""
        if self._closed:
            raise OarlockError(_STALE)
        step: list[Any] = [function]
        hints, basis = [], _REAL
        for operand in operands:
            item = operand if type(operand) is Symbol else self.lift(operand)
            step.append(item.index)
            hints.append(item.hint)
            if item.basis < basis:
                basis = item.basis
        if (symbol := self._known.get(key := tuple(step))) is None:
            if basis is _REAL:
                hint = function(*hints)
            else:
                hint = _sampled(function, hints) if sampled else _NoHint(OarlockError("it needs the real sizes"))
            symbol = self._known[key] = self._new(hint, basis)
            self._steps[key] = symbol.index
        return symbol

    def lift(self, item: Any) -> Symbol:
        """Return a symbol for a constant, a symbol, or a tuple with symbols at any depth."""
        if type(item) is Symbol:
            return item
        if type(item) is not int and tape_of(item):
            return self.apply(_pack, *item)
        if not isinstance(item, (int, float, str, tuple, type)):
            return self._new(item)
        key = item if type(item) is int else repr(item)  # tells 1 from 1.0 and True
        if key not in self._known:
            self._known[key] = self._new(item)
        return self._known[key]

    def estimate(self, index: int) -> Any:
        """Return a symbol's hint by its index, or None if it has none."""
        return None if type(self._hints[index]) is _NoHint else self._hints[index]

    def guard(self, symbol: Symbol, convert: Callable[[Any], T], expected: T) -> T:
        if self._closed:
            raise OarlockError(_STALE)
        self._steps[_guard_for(convert, expected), symbol.index] = 0
        return expected

    def replay(self, inputs: Sequence[object], earlier: list[Any] | None = None) -> list[Any] | None:
        """Return the value of every symbol by its index, or None if these inputs need another lowering.

        Given an `earlier` answer, it computes only what may differ. The rest are the very same objects.
        """
        values, changed = (earlier or self._hints).copy(), set[int]()

        def note(index: int, value: object) -> None:
            if not (type(value) in (int, bool) and type(value) is type(values[index]) and value == values[index]):
                values[index] = value
                changed.add(index)

        for index, value in zip(self._inputs, inputs, strict=True):
            note(index, value)
        if len(self._picked) < len(self._steps):
            self._picked = [(index, step[0], step[1:], picker(step[1:])) for step, index in self._steps.items()]
        try:
            for index, function, sources, operands in self._picked:
                if earlier is None or not changed.isdisjoint(sources):
                    note(index, function(*operands(values)))
        except Exception:  # lowering with these inputs as hints will raise it again, and name the op
            return None
        return values

    def _new(self, hint: object, basis: Basis = _REAL) -> Symbol:
        self._hints.append(hint)
        return Symbol(self, len(self._hints) - 1, hint, basis)


def _binary(function: Callable[[Any, Any], Any], neutral: int | None = None, swap: bool = False) -> Any:
    def method(self: Symbol, other: Any) -> Any:
        if not hasattr(other, "__float__"):
            return NotImplemented
        other = other.hint if type(other) is Symbol and other.pinned else other
        if self.pinned:
            return function(other, self.hint) if swap else function(self.hint, other)
        if type(other) is int and other == neutral:
            return self
        return self.tape.apply(function, other, self) if swap else self.tape.apply(function, self, other)

    return method


def _unary(function: Any) -> Any:
    return lambda self: self.tape.apply(function, self)


class Symbol:
    """A number that a `Tape` can compute. It stands wherever an `int` is annotated."""

    __slots__ = ("basis", "hint", "index", "pinned", "tape")
    __array_ufunc__ = None  # so that NumPy's scalars defer to our operators

    def __init__(self, tape: Tape, index: int, hint: Any, basis: Basis) -> None:
        self.tape, self.index, self.hint, self.basis, self.pinned = tape, index, hint, basis, False

    __add__ = __radd__ = _binary(operator.add, 0)
    __mul__ = __rmul__ = _binary(operator.mul, 1)
    __sub__, __rsub__ = _binary(operator.sub, 0), _binary(operator.sub, swap=True)
    __floordiv__, __rfloordiv__ = _binary(operator.floordiv), _binary(operator.floordiv, swap=True)
    __truediv__, __rtruediv__ = _binary(operator.truediv), _binary(operator.truediv, swap=True)
    __mod__, __rmod__ = _binary(operator.mod), _binary(operator.mod, swap=True)
    __pow__, __rpow__ = _binary(operator.pow), _binary(operator.pow, swap=True)
    __and__ = __rand__ = _binary(operator.and_)
    __or__ = __ror__ = _binary(operator.or_)
    __lt__, __le__, __gt__, __ge__ = map(_binary, (operator.lt, operator.le, operator.gt, operator.ge))
    __neg__, __abs__, __floor__, __ceil__ = map(_unary, (operator.neg, abs, math.floor, math.ceil))
    _equal, _unequal = _binary(operator.eq), _binary(operator.ne)

    def __eq__(self, other: object) -> Any:
        return other is self or self._equal(other)

    def __ne__(self, other: object) -> Any:
        return other is not self and self._unequal(other)

    def __round__(self, *digits: int) -> Any:
        return self.tape.apply(round, self, *digits)

    def __divmod__(self, other: object) -> tuple[Any, Any]:
        return self // other, self % other

    def _settle(self, convert: Callable[[Any], T]) -> T:
        self.tape.assumed |= self.basis is not _REAL
        if type(self.hint) is _NoHint:
            raise self.hint.error
        return self.tape.guard(self, convert, convert(self.hint))

    def __bool__(self) -> bool:
        return self._settle(bool)

    def __int__(self) -> int:
        return self._settle(int)

    __index__ = __int__

    def __float__(self) -> float:
        return self._settle(float)

    def __hash__(self) -> int:
        # A cache may keep a key past the lowering, so from now on this is a plain number.
        if not self.pinned:
            self._settle(float)
            self.pinned = True
        return hash(self.hint)

    def __repr__(self) -> str:
        return "?" if self.basis is Basis.OPEN or type(self.hint) is _NoHint else repr(self.hint)


def tape_of(item: object) -> Tape | None:
    """Return the tape of the first symbol in `item`, looking into tuples and lists."""
    if type(item) is Symbol:
        return item.tape
    if isinstance(item, (tuple, list)):
        for part in item:
            if type(part) is Symbol:
                return part.tape
            if type(part) is not int and (tape := tape_of(part)):
                return tape
    return None


def is_static(item: object) -> bool:
    """Return whether a size, or a tuple of them, is the same for every input."""
    return tape_of(item) is None


def derive(function: Callable[..., T], *sizes: object) -> T:
    """Return `function(*sizes)`, a single number, without tying the lowering to the sizes at hand.

    `function` must be pure. It is called with plain numbers and tuples of them, for each input shape.
    """
    tape = tape_of(sizes)
    return tape.apply(function, *sizes) if tape else function(*sizes)  # type: ignore[return-value]


def likely(condition: object) -> bool:
    """Return the truth of a condition on sizes, supposing that it holds while the real sizes are unknown."""
    if not isinstance(condition, Symbol):
        return bool(condition)
    condition.tape.assumed |= condition.basis is not _REAL
    holds = condition.basis is Basis.OPEN or bool(estimate(condition))
    return condition.tape.guard(condition, bool, holds)


def require(condition: object, message: str) -> None:
    """Raise `OarlockError(message)` unless the condition holds. One on sizes is checked for every input shape.

    Join conditions on sizes with `&` and `|`, since `and` and `or` branch.
    """
    if type(condition) is Symbol and (condition.basis is not _REAL or condition.hint):
        condition.tape.guard(condition, bool, True)
    elif not condition:
        raise OarlockError(message)


def settled(item: Any, exactly: bool) -> Any:
    """Return a size, or a list of them, as it is in the case at hand. With `exactly`, other cases are lowered again."""
    if isinstance(item, tuple | list):
        return tuple(settled(part, exactly) for part in item)
    return item._settle(type(estimate(item))) if exactly and isinstance(item, Symbol) else estimate(item)


def estimate(size: Any) -> Any:
    """Return a size's value in the case at hand. Only for choices that cannot change a result."""
    return size if type(size) is not Symbol else 1 if type(size.hint) is _NoHint else size.hint
