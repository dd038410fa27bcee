"""`KernelSpec`: the contract between operators and devices."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, overload

import numpy as np

from oarlock_core.dtypes import ALL_DTYPES, FLOATS, Array, name_of
from oarlock_core.errors import OarlockError
from oarlock_core.values import TensorType, Value, current_tracer

Result = TypeVar("Result")
F = TypeVar("F", bound=Callable[..., Any])
# NumPy 1 makes float64 of a 0-d array and a Python number.
_WIDENS_SCALARS = np.__version__.startswith("1.")


class ResultError(OarlockError):
    """A kernel returned something else than its shape rule promised."""


class Sample(NamedTuple):
    inputs: tuple[Any, ...]
    args: Mapping[str, Any]


class KernelSpec(Generic[Result]):
    """What a kernel computes, whatever the device. Calling a spec on `Value`s records a call of the kernel.

    `infer` takes the tensors by position and plain arguments by keyword, checks them with `require`, and returns the
    `TensorType` of the output, or a tuple of them. Devices rely on it: it must refuse whatever a kernel could not
    safely run. The dtype of the first input (without one, of the first output) selects the kernel.

    - `view`: the output is the first input with another shape, so no kernel runs.
    - `data_dependent`: `infer` gives -1 for sizes that only running can tell. The outputs must be the op's own.
    - `side_effects`: calls are never folded, dropped or reordered. Random numbers count.
    - `unrolls`: its decomposition grows with the sizes, so a reference kernel always goes before it.
    """

    def __init__(
        self,
        name: str,
        infer: Callable[..., Any],
        dtypes: Collection[str] = ALL_DTYPES,
        *,
        view: bool = False,
        data_dependent: bool = False,
        side_effects: bool = False,
        unrolls: bool = False,
    ) -> None:
        self.name = name
        self.infer = infer
        self.doc = inspect.getdoc(infer) or ""
        self.dtypes = frozenset(dtypes)
        self.view, self.data_dependent, self.side_effects, self.unrolls = view, data_dependent, side_effects, unrolls
        self.defaults: Mapping[str, Any] = getattr(infer, "__kwdefaults__", None) or {}
        self.reference_kernel: Callable[..., Any] | None = None
        self.decompose: Callable[..., Any] | None = None
        self.differentiate: Callable[..., Any] | None = None
        self.permute: Callable[..., Mapping[str, Any] | None] | None = None
        self.samples: list[Sample] = []
        #: The `Operator` that it is derived from, if any.
        self.operator: Any = None

    def __call__(self, *inputs: Value | None, **args: Any) -> Result:
        return current_tracer().emit(self, inputs, {**self.defaults, **args})  # type: ignore[no-any-return]

    def reference(self, function: F) -> F:
        """Give the NumPy kernel: `infer`'s parameters with arrays for tensors. It must not change its inputs."""
        self.reference_kernel = function
        return function

    def decomposition(self, function: F) -> F:
        """Give the kernel in terms of other specs, for devices that lack it. It takes `infer`'s parameters."""
        self.decompose = function
        return function

    def gradient(self, function: F) -> F:
        """Give the gradient in terms of other specs. Without one, the decomposition is differentiated.

        `function(grad, out, *inputs, **args)` returns the first input's gradient, or a tuple with one for each; None
        is zero. With several outputs, `grad` and `out` are tuples, and `grad` may hold None.
        """
        self.differentiate = function
        return function

    def permuted(self, function: F) -> F:
        """Let the kernel work on tensors in any layout, so that none is transposed for its sake.

        `function(order, **args)` returns the arguments that do the same job when axis `i` of every input and output
        is what was axis `order[i]`, or None if there are none.
        """
        self.permute = function
        return function

    def sample(self, *inputs: Any, **args: Any) -> None:
        """Give a call for the conformance suite.

        A tuple stands for a tensor of that shape in the dtype under test, with small random values that are not zero.
        An array stands for itself, a floating-point one cast to the dtype under test if that is one too. A callable,
        for an input or an argument, is called with the name of that dtype.
        """
        self.samples.append(Sample(inputs, args))

    def check_results(self, results: Any, expected: Sequence[TensorType]) -> list[Array]:
        """Return what a NumPy kernel returned as a list of arrays, or raise if it is not what `infer` promised."""
        arrays = [np.asarray(result) for result in (results if isinstance(results, tuple | list) else [results])]
        if len(arrays) != len(expected):
            raise ResultError(f"kernel {self.name!r} returned {len(arrays)} outputs, expected {len(expected)}")
        for index, (array, (shape, dtype)) in enumerate(zip(arrays, expected, strict=True)):
            if _WIDENS_SCALARS and not array.ndim and array.dtype == np.float64 and dtype in FLOATS:
                array = arrays[index] = array.astype(dtype)
            if self.data_dependent and array.ndim == len(shape):
                shape = tuple(found if size < 0 else size for size, found in zip(shape, array.shape, strict=True))
            if array.shape != shape or name_of(array.dtype) != dtype:
                found = TensorType(array.shape, array.dtype.name)
                raise ResultError(f"kernel {self.name!r} returned {found}, expected {TensorType(shape, dtype)}")
        return arrays

    def __repr__(self) -> str:
        return f"<KernelSpec {self.name}>"


class _SpecDecorator(Protocol):
    @overload
    def __call__(self, infer: Callable[..., TensorType], /) -> KernelSpec[Value]: ...

    @overload
    def __call__(self, infer: Callable[..., Sequence[TensorType]], /) -> KernelSpec[tuple[Value, ...]]: ...


def kernel_spec(dtypes: Collection[str] = ALL_DTYPES, **flags: bool) -> _SpecDecorator:
    """Make a `KernelSpec` from its `infer` function, named after it less any trailing underscore."""

    def decorate(infer: Callable[..., Any], /) -> KernelSpec[Any]:
        return KernelSpec(infer.__name__.removesuffix("_"), infer, dtypes, **flags)

    return decorate


@dataclass(eq=False, slots=True)
class Call:
    """One call of a kernel. Arguments are plain values, or sizes that a plan will resolve."""

    spec: KernelSpec[Any]
    inputs: tuple[Value | None, ...]
    args: dict[str, Any]
    outputs: tuple[Value, ...]
    #: The op that it came from; its `str` names that op in messages.
    origin: Any = None

    @property
    def operands(self) -> list[Value]:
        return [value for value in self.inputs if value is not None]

    @property
    def dtype(self) -> str:
        """The dtype that selects the kernel."""
        first = self.inputs[0] if self.inputs else None
        return (first if first is not None else (self.operands or self.outputs)[0]).dtype


def infer_call(spec: KernelSpec[Any], inputs: tuple[Value | None, ...], args: dict[str, Any]) -> tuple[Call, bool]:
    """Return a call with the outputs that the spec's shape rule gives it, and whether that gave a single one."""
    inferred = spec.infer(*inputs, **args)
    single = isinstance(inferred, TensorType)
    outputs = (Value(inferred),) if single else tuple(map(Value, inferred))
    call = Call(spec, inputs, args, outputs)
    if (outputs or call.operands) and call.dtype not in spec.dtypes:
        raise OarlockError(f"dtype {call.dtype} is not supported; {spec.name} takes {', '.join(sorted(spec.dtypes))}")
    return call, single
