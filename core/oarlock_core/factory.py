"""Kernels, which implement specs on one backend, and the factory that finds one for a call."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from oarlock_core.catalog import Plugin
from oarlock_core.device import Device, HostDevice, Layout, Tensor
from oarlock_core.errors import OarlockError, located
from oarlock_core.spec import Call, KernelSpec, infer_call
from oarlock_core.values import TensorType, Value


class BoundCall(NamedTuple):
    """A call whose tensors have their memory, and whose arguments are plain values."""

    device: Device
    spec: KernelSpec[Any]
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    args: Mapping[str, Any]
    #: Names the op, for messages.
    origin: str
    #: The session's limit, if it has one. An eager kernel gives it to the device's `link`.
    threads: int | None = None
    #: The inputs whose memory nothing needs after this call.
    spent: tuple[Tensor, ...] = ()


@dataclass(frozen=True, eq=False)
class Kernel:
    """One backend's implementation of the spec called `name`.

    `bind(call)` runs at most once a plan, and returns a launch for the device's `link`: by default, a function with
    no arguments. The tensors' contents are not ready until it is launched. Only `overwrites` lets any overlap.
    """

    name: str
    bind: Callable[[BoundCall], Any]
    dtypes: Collection[str]
    #: Its 4-d inputs and outputs arrive with their axes in this order.
    layout: Layout = Layout.ANY
    #: Returns why it cannot run a call, or None. It may look at arguments, ranks, dtypes and constants' shapes only.
    declines: Callable[[Call], str | None] | None = None
    #: Runs once per session, with the inputs in `layout` and the arguments, and returns the inputs that `bind` is to
    #: get. It may call specs, to pack weights; what they compute from constants is computed only once.
    prepare: Callable[..., Sequence[Value | None]] | None = None
    #: Further dtypes, each with the one in `dtypes` that the runtime is to convert it to and from.
    converts: Mapping[str, str] = field(default_factory=dict)
    #: Of the kernels for a call, the highest that does not decline runs. No pass fuses it into a lower one.
    priority: int = 0
    #: Only an eager kernel runs a `data_dependent` spec. Its `bind` gets no outputs, on each run, and returns arrays.
    eager: bool = False
    #: "float16" or "bfloat16" if it gives up precision for speed. Only a session that asks for that takes it.
    precision: str = ""
    #: The position of an input of `bind` whose memory the first output may take, if nothing else needs it.
    overwrites: int | None = None

    @classmethod
    def from_numpy(cls, name: str, function: Callable[..., Any], dtypes: Collection[str], priority: int = 0) -> Kernel:
        """Make a kernel for a `HostDevice` from a function written like a reference kernel."""

        def bind(call: BoundCall) -> Callable[[], None]:
            if not isinstance(call.device, HostDevice):
                raise OarlockError("host access: a NumPy kernel works only on a HostDevice")
            inputs = [None if tensor is None else HostDevice.view(tensor) for tensor in call.inputs]
            for array in inputs:
                if array is not None:
                    array.flags.writeable = False
            outputs = [HostDevice.view(tensor) for tensor in call.outputs]
            expected = [TensorType(tensor.shape, tensor.dtype) for tensor in call.outputs]

            def launch() -> None:
                try:
                    with np.errstate(all="ignore"):
                        results = call.spec.check_results(function(*inputs, **call.args), expected)
                except Exception as error:
                    raise located(error, call.origin) from error
                for output, result in zip(outputs, results, strict=True):
                    np.copyto(output, result)

            return launch

        return cls(name, bind, dtypes, priority=priority)


class Refusal(NamedTuple):
    """Why a call cannot run on a device."""

    #: "no kernel", "dtype", "op list", "deny list" or "declined".
    cause: str
    text: str


class KernelKey(NamedTuple):
    """What a kernel is registered under."""

    backend: str
    layout: Layout
    dtype: str


class KernelFactory:
    """One backend's kernels. One package's kernels of the same key and priority are tried in its own order.

    A kernel's *rank* is its priority, and then whether it was written for this backend and not inherited.
    """

    def __init__(self, backend: str) -> None:
        self.backend = backend
        self.owners: dict[Kernel, Plugin] = {}
        self._kernels: dict[str, dict[str, list[Kernel]]] = {}
        self._inherited: set[Kernel] = set()
        self._ranked = cache(self._candidates)

    def add(self, kernel: Kernel, owner: Plugin, inherited: bool = False) -> None:
        self.owners[kernel] = owner
        self._ranked.cache_clear()
        if inherited:
            self._inherited.add(kernel)
        for dtype in (*kernel.dtypes, *kernel.converts):
            (rivals := self._kernels.setdefault(kernel.name, {}).setdefault(dtype, [])).append(kernel)
            if tie := self._tie(kernel, rivals):
                for plugin in tie:
                    plugin.report(self._conflict(kernel, tie))

    def rank(self, kernel: Kernel) -> tuple[int, bool]:
        return kernel.priority, kernel in self.owners and kernel not in self._inherited

    def highest_rank(self, name: str) -> tuple[int, bool] | None:
        """Return that of the kernels for a spec, or None if there is none."""
        return max((self.rank(x) for group in self._kernels.get(name, {}).values() for x in group), default=None)

    def select(self, call: Call, layout: Layout = Layout.ANY, precision: str = "") -> Kernel | Refusal:
        """Return the kernel for a call, or why there is none. Among equals, one for `layout` beats one for any."""
        name, reason = call.spec.name, None
        for kernel, tie in self._ranked(name, call.dtype, layout, precision):
            if tie:
                raise OarlockError(self._conflict(kernel, tie))
            declined = kernel.declines(call) if kernel.declines else None
            if kernel.eager != call.spec.data_dependent:
                declined = "a kernel must be eager if, and only if, its output shapes depend on the data"
            if declined is None:
                return kernel
            reason = Refusal("declined", f"{name} declines: {declined}")
        if name not in self._kernels:
            return Refusal("no kernel", f"no {name} kernel")
        return reason or Refusal("dtype", f"no {name} kernel for {call.dtype}")

    def _candidates(self, name: str, dtype: str, layout: Layout, precision: str) -> list[tuple[Kernel, list[Plugin]]]:
        found = [x for x in self._kernels.get(name, {}).get(dtype, []) if x.precision in ("", precision)]
        found.sort(key=lambda x: (self.rank(x), -[layout, Layout.ANY, *Layout].index(x.layout)), reverse=True)
        return [(kernel, self._tie(kernel, found)) for kernel in found]

    def run(self, device: Device, spec: KernelSpec[Any], /, *inputs: Tensor, **args: Any) -> list[Tensor]:
        """Select a kernel and launch it once. One that wants its inputs arranged for it needs a session."""
        call, _ = infer_call(
            spec, tuple(Value(TensorType(x.shape, x.dtype)) for x in inputs), {**spec.defaults, **args}
        )
        kernel = self.select(call)
        if isinstance(kernel, Refusal):
            raise OarlockError(f"cannot run on {device.place}: {kernel.text}")
        if kernel.layout is not Layout.ANY or kernel.prepare or kernel.eager or call.dtype in kernel.converts:
            raise OarlockError(f"the {self.backend} kernel {spec.name!r} runs only in a session")
        outputs = tuple(device.empty(x.shape, x.dtype) for x in call.outputs)
        if any(x.size for x in outputs):
            bound = BoundCall(device, spec, inputs, outputs, call.args, spec.name)
            device.link([device.bind_kernel(kernel, bound)], None)()
        return list(outputs)

    def _tie(self, kernel: Kernel, rivals: list[Kernel]) -> list[Plugin]:
        equals = (other for other in rivals if (self.rank(other), other.layout) == (self.rank(kernel), kernel.layout))
        owners = list(dict.fromkeys(self.owners[other] for other in equals))
        return owners if len(owners) > 1 else []

    def _conflict(self, kernel: Kernel, owners: list[Plugin]) -> str:
        claim = f"the {self.backend} kernel {kernel.name!r} is claimed by {' and '.join(sorted(map(str, owners)))}"
        return f"{claim}, at priority {kernel.priority}; give one a higher `priority`, or turn one off"
