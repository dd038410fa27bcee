"""The tensors that signatures, shape rules, decompositions and passes work with."""

from __future__ import annotations

import abc
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, TypeVar

from oarlock_core.dtypes import Array
from oarlock_core.errors import OarlockError
from oarlock_core.names import lent
from oarlock_core.sizes import Symbol

Self = TypeVar("Self", bound="Arithmetic")


class TensorType(NamedTuple):
    shape: tuple[int, ...]
    dtype: str

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class Arithmetic(abc.ABC):
    """Python's operators, each by the name under which a plugin lends it."""

    __slots__ = ()
    __array_ufunc__ = None  # so that an array on the left defers to us

    @abc.abstractmethod
    def _arithmetic(self: Self, name: str, left: object, right: object) -> Self: ...

    def __add__(self: Self, other: object) -> Self:
        return self._arithmetic("add", self, other)

    def __radd__(self: Self, other: object) -> Self:
        return self._arithmetic("add", other, self)

    def __sub__(self: Self, other: object) -> Self:
        return self._arithmetic("sub", self, other)

    def __rsub__(self: Self, other: object) -> Self:
        return self._arithmetic("sub", other, self)

    def __mul__(self: Self, other: object) -> Self:
        return self._arithmetic("mul", self, other)

    def __rmul__(self: Self, other: object) -> Self:
        return self._arithmetic("mul", other, self)

    def __truediv__(self: Self, other: object) -> Self:
        return self._arithmetic("truediv", self, other)

    def __rtruediv__(self: Self, other: object) -> Self:
        return self._arithmetic("truediv", other, self)

    def __matmul__(self: Self, other: object) -> Self:
        return self._arithmetic("matmul", self, other)

    def __rmatmul__(self: Self, other: object) -> Self:
        return self._arithmetic("matmul", other, self)

    def __neg__(self: Self) -> Self:
        return self._arithmetic("mul", self, -1)


class Value(Arithmetic):
    """A tensor that is being lowered. Its rank and dtype are known; its sizes may not be (see `derive`)."""

    __slots__ = ("constant", "dtype", "planned", "shape")

    def __init__(self, kind: TensorType, constant: Array | None = None, planned: Symbol | None = None) -> None:
        self.shape, self.dtype = kind
        #: Its elements, if they are the same on every run.
        self.constant = constant
        #: Its elements as an array on the tape, if they follow from the input shapes.
        self.planned = planned

    @property
    def type(self) -> TensorType:
        return TensorType(self.shape, self.dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def known(self) -> bool:
        """Whether its elements follow from constants and input shapes."""
        return self.constant is not None or self.planned is not None

    def numbers(self) -> tuple[Any, ...]:
        """Return its elements, flattened, for use as sizes or kernel arguments.

        Unless they are `known`, each new set of values needs a new plan.
        """
        return current_tracer().numbers(self)

    def _arithmetic(self, name: str, left: object, right: object) -> Value:
        result: Value = lent("Value", name)(left, right)
        return result

    def __bool__(self) -> bool:
        raise TypeError("a Value has no truth value; test an optional input with `is None`")

    def __repr__(self) -> str:
        return str(self.type)


class Tracer(Protocol):
    """Whatever is recording kernel calls. One may stand in front of another, to watch or change what it is given."""

    def emit(self, spec: Any, inputs: tuple[Value | None, ...], args: dict[str, Any]) -> Any: ...

    def constant(self, data: object, dtype: str | None) -> Value: ...

    def table(self, function: Callable[..., Array], kind: TensorType, sizes: tuple[Any, ...]) -> Value: ...

    def numbers(self, value: Value) -> tuple[Any, ...]: ...


TRACER: ContextVar[Tracer | None] = ContextVar("oarlock_tracer", default=None)


def current_tracer() -> Tracer:
    tracer = TRACER.get()
    if tracer is None:
        raise OarlockError("kernel specs and Values work only inside a signature, a decomposition or a pass")
    return tracer


@contextmanager
def tracing(tracer: Tracer | None) -> Iterator[None]:
    """Send the body's kernel calls to a tracer. With None, op functions run at once."""
    token = TRACER.set(tracer)
    try:
        yield
    finally:
        TRACER.reset(token)


def as_values(results: Value | Sequence[Value]) -> tuple[Value, ...]:
    """Return what a spec or a decomposition gave, as a tuple."""
    return (results,) if isinstance(results, Value) else tuple(results)


def constant(data: object, dtype: str | None = None) -> Value:
    """Return a `Value` that holds an array, a number, or nested tuples of numbers and sizes."""
    return current_tracer().constant(data, dtype)


def table(function: Callable[..., Array], kind: TensorType, *sizes: object) -> Value:
    """Return a `Value` that holds `function(*sizes)`, an array of that type: `derive` for tensors.

    Each plan keeps its own, so it suits indices and weights along one axis, not whole images.
    """
    return current_tracer().table(function, kind, sizes)
