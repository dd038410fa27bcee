"""Calls of an op's shape function and kernels, on plain shapes and arrays."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import OarlockError
from oarlock_native import abi

MAX_OUTPUTS = 256
_REMEMBERED_SHAPES = 1024


class Port(NamedTuple):
    """One tensor of a call, without its elements."""

    slot: str
    dtype: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.slot} {self.dtype}{list(self.shape)}"


class Functions:
    """The C functions of one op. A `desc` is a serialized `OpDesc` that holds the attributes."""

    def __init__(self, entry: Any, info: oarlock.OpInfo) -> None:
        self._entry, self._info = entry, info
        self._names = {name: abi.ffi.new("char[]", name.encode()) for name in (*info.inputs, *info.outputs)}
        self.kernels = {oarlock.dtype_from_code(code): kernel for code, kernel in enumerate(entry.kernels) if kernel}
        self._codes = {name: oarlock.dtype_code(name) for name in oarlock.ALL_DTYPES}
        self.infer = functools.lru_cache(_REMEMBERED_SHAPES)(self._infer)

    def _infer(self, inputs: tuple[Port, ...], desc: bytes) -> tuple[Port, ...]:
        """Return the outputs, in the order of their slots."""
        tensors = self._tensors(inputs, room=MAX_OUTPUTS)
        with abi.invoke(self._entry.infer, **self._fields(tensors, len(inputs), desc)) as call:
            found = abi.read_items(tensors, len(inputs), call.tensor_count, "tensors")
            with oarlock.blame("its shape function"):
                outputs = list(map(self._read, found))
        for name, slot in self._info.outputs.items():
            count = sum(port.slot == name for port in outputs)
            if (count > 1 and not slot.is_list) or (count == 0 and "dispensable" not in slot.flags):
                raise OarlockError(f"its shape function gave {count} tensors for output {name!r}")
        order = list(self._info.outputs)
        return tuple(sorted(outputs, key=lambda port: order.index(port.slot)))

    def _read(self, tensor: Any) -> Port:
        slot = abi.read_text(tensor.slot, "the name of an output")
        if slot not in self._info.outputs:
            raise OarlockError(f"{slot!r} is not an output")
        with oarlock.blame(f"output {slot!r}"):
            if not 0 <= tensor.rank <= len(tensor.dims):
                raise OarlockError(f"the rank must be from 0 to {len(tensor.dims)}, found {tensor.rank}")
            shape = tuple(tensor.dims[0 : tensor.rank])
            if min(shape, default=0) < 0:
                raise OarlockError(f"the shape {list(shape)} has a negative size")
            return Port(slot, oarlock.dtype_from_code(tensor.dtype), shape)

    def run(
        self, inputs: Sequence[Port], arrays: Sequence[oarlock.Array], outputs: Sequence[Port], desc: bytes
    ) -> list[oarlock.Array]:
        """Run the kernel. All that it touches belongs to this call, so any number of threads may be here."""
        ports = *inputs, *outputs
        results = [np.zeros(port.shape, port.dtype) for port in outputs]
        if any(result.size for result in results):  # as in a session
            memory = [abi.ffi.from_buffer(np.require(array, requirements=("C", "A"))) for array in (*arrays, *results)]
            tensors = self._tensors(ports, room=0)
            for index, data in enumerate(memory):
                tensors[index].data = data
            with abi.invoke(self.kernels[ports[0].dtype], pooled=True, **self._fields(tensors, len(ports), desc)):
                pass
        return results

    def _tensors(self, ports: Sequence[Port], room: int) -> Any:
        tensors = abi.ffi.new("PD_Tensor[]", len(ports) + room + 1)
        for index, (slot, dtype, shape) in enumerate(ports):
            tensors[index] = self._names[slot], abi.ffi.NULL, self._codes[dtype], len(shape), math.prod(shape), shape
        return tensors

    def _fields(self, tensors: Any, count: int, desc: bytes) -> dict[str, Any]:
        sizes = {"tensor_count": count, "tensor_capacity": len(tensors) - 1}
        return {"op": self._entry, "desc": abi.as_buffer(desc), "tensors": tensors, **sizes}
