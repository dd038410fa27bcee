"""Kernels, which implement specs on one backend, and the factory that finds one for a call."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from oarlock.devices.device import Device, HostDevice, Layout, Tensor
from oarlock.errors import OarlockError, located
from oarlock.kernels.graph import Call
from oarlock.kernels.keys import KernelKey
from oarlock.kernels.spec import KernelSpec
from oarlock.kernels.values import TensorType, Value


class BoundCall(NamedTuple):
    """A call whose tensors have their memory, and whose arguments are plain values."""

    device: Device
    spec: KernelSpec[Any]
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    args: Mapping[str, Any]
    #: Names the op, for messages.
    origin: str


@dataclass(frozen=True, eq=False)
class Kernel:
    """One backend's implementation of the spec called `name`.

    `bind(call)` runs once per plan, and returns a launch for the device's `link`: by default, a function without
    arguments. The tensors' contents are not ready until it is launched. Outputs never overlap inputs.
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

    @classmethod
    def from_numpy(cls, name: str, function: Callable[..., Any], dtypes: Collection[str]) -> Kernel:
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

        return cls(name, bind, dtypes)


class Refusal(NamedTuple):
    """Why a call cannot run on a device."""

    #: "no kernel", "dtype", "op list", "deny list" or "declined".
    cause: str
    text: str


class KernelFactory:
    """One backend's kernels by name and key. Several under one key are tried in the order of their registration."""

    def __init__(self, backend: str) -> None:
        self.backend = backend
        self._kernels: dict[str, dict[KernelKey, list[Kernel]]] = {}
        self.owners: dict[Kernel, str] = {}

    def add(self, kernel: Kernel, owner: str) -> None:
        self.owners[kernel] = owner
        by_key = self._kernels.setdefault(kernel.name, {})
        for dtype in (*kernel.dtypes, *kernel.converts):
            by_key.setdefault(KernelKey(self.backend, kernel.layout, dtype), []).append(kernel)

    def __contains__(self, name: str) -> bool:
        return name in self._kernels

    def select(self, call: Call, key: KernelKey) -> Kernel | Refusal:
        """Return a kernel with exactly this key, else one for any layout, else the reason why there is none."""
        name = call.spec.name
        if name not in self._kernels:
            return Refusal("no kernel", f"no {name} kernel")
        reason = Refusal("dtype", f"no {name} kernel for {key.dtype}")
        for layout in dict.fromkeys([key.layout, Layout.ANY, *Layout]):
            candidates = self._kernels[name].get(key._replace(layout=layout), [])
            if len(owners := sorted({self.owners[kernel] for kernel in candidates})) > 1:
                raise OarlockError(f"the {self.backend} kernel {name!r} is claimed by {' and '.join(owners)}")
            for kernel in candidates:
                declined = kernel.declines(call) if kernel.declines else None
                if declined is None:
                    return kernel
                reason = Refusal("declined", f"{name} declines: {declined}")
        return reason
