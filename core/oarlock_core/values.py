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


def _operator(name: str) -> Callable[[Self, object], Self]:
    return lambda self, other: self._apply(name, self, other)


def _operators(name: str) -> tuple[Callable[[Self, object], Self], Callable[[Self, object], Self]]:
    return _operator(name), lambda self, other: self._apply(name, other, self)


def _method(name: str) -> Callable[..., Any]:
    return lambda self, *args, **named: getattr(lent("Value", "methods"), name)(self, *args, **named)


class Arithmetic(abc.ABC):
    """Python's operators, each by its function's name in the array API standard. A plugin lends their meaning."""

    __slots__ = ()
    __array_ufunc__ = None  # so that an array on the left defers to us

    @abc.abstractmethod
    def _apply(self: Self, name: str, *operands: object) -> Self: ...

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __matmul__, __rmatmul__ = _operators("matmul")

    def __neg__(self: Self) -> Self:
        return self._apply("multiply", self, -1)


class Value(Arithmetic):
    """A tensor that is being lowered. Its rank and dtype are known; its sizes may not be (see `derive`).

    It follows the array API standard: see docs/arrays.md.
    """

    __slots__ = ("constant", "dtype", "ndim", "planned", "shape")

    def __init__(self, kind: TensorType, constant: Array | None = None, planned: Symbol | None = None) -> None:
        self.shape, self.ndim, self.dtype = tuple(kind[0]), len(kind[0]), kind[1]
        #: Its elements, if they are the same on every run.
        self.constant = constant
        #: Its elements as an array on the tape, if they follow from the input shapes.
        self.planned = planned

    @property
    def type(self) -> TensorType:
        return TensorType(self.shape, self.dtype)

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

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return lent("Value", "methods").namespace(api_version)

    def _apply(self, name: str, *operands: object) -> Value:
        result: Value = getattr(lent("Value", "namespace"), name)(*operands)
        return result

    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("pow")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __getitem__, __abs__, __invert__, __pos__ = map(_method, ("index", "abs", "bitwise_invert", "positive"))
    astype, reshape, transpose = map(_method, ("astype", "reshape", "transpose"))
    __neg__: Callable[[Value], Value] = _method("negative")
    sum, mean, prod, max, min, var, std, all, any = map(_method, "sum mean prod max min var std all any".split())  # noqa: SIM905
    argmax, argmin, clip, squeeze, swapaxes = map(_method, ("argmax", "argmin", "clip", "squeeze", "swapaxes"))
    T, mT = property(transpose), property(_method("matrix_transpose"))
    __hash__, __iter__, device = object.__hash__, None, None

    def __eq__(self, other: object) -> Any:
        return self._apply("equal", self, other) if _compares_elements(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self._apply("not_equal", self, other) if _compares_elements(other) else NotImplemented

    def __bool__(self) -> bool:
        raise TypeError("a Value has no truth value; test an optional input with `is None`, and choose with `where`")

    def __repr__(self) -> str:
        return str(self.type)


class Tracer(Protocol):
    """Whatever is recording kernel calls. One may stand in front of another, to watch or change what it is given."""

    def emit(self, spec: Any, inputs: tuple[Value | None, ...], args: dict[str, Any]) -> Any: ...

    def constant(self, data: object, dtype: str | None) -> Value: ...

    def table(self, function: Callable[..., Array], kind: TensorType, sizes: tuple[Any, ...]) -> Value: ...

    def numbers(self, value: Value) -> tuple[Any, ...]: ...


TRACER: ContextVar[Tracer | None] = ContextVar("oarlock_tracer", default=None)


def _compares_elements(other: object) -> bool:
    """A pass, or a kernel that looks at a call, asks with `==` whether two values are the same one."""
    return other is not None and TRACER.get() is not None and not getattr(TRACER.get(), "rewriting", False)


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
