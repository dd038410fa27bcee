"""The Python half of the C library.

Libraries that users built earlier run whichever version of this module is installed, so `attach` and the signatures in
`DECLARATIONS` must keep working.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from oarlock import Array, OarlockError
from oarlock_optim.messages import ELEMENT_TYPES
from oarlock_optim.optimizer import Optimizer

DECLARATIONS = """
extern "Python" {
    uintptr_t py_create(const void *, int, int, void *, int, const void *, int);
    int py_update(uintptr_t, int, const void *, int);
    int py_get_weights(uintptr_t, void **);
    int py_get_state(uintptr_t, const char **);
    int py_release(uintptr_t);
}
void report(const char *);
void *malloc(size_t);
"""

# A handle is a number that is never used again, not an address, so a stale one cannot reach a newer optimizer.
_handles = itertools.count(16, 16)
_optimizers: dict[int, Optimizer] = {}


def attach(ffi: Any, lib: Any) -> None:
    """Define the functions that `library.c` calls."""
    calls = _Calls(ffi, lib)
    ffi.def_extern("py_create", error=0, onerror=calls.report)(calls.create)
    for name in ("update", "get_weights", "get_state", "release"):
        ffi.def_extern(f"py_{name}", error=-1, onerror=calls.report)(getattr(calls, name))


def _found(handle: int, optimizer: Optimizer | None) -> Optimizer:
    if optimizer is None:
        raise OarlockError("the handle was released, or never created" if handle else "the handle is null")
    return optimizer


class _Calls:
    def __init__(self, ffi: Any, lib: Any) -> None:
        self.ffi, self.lib = ffi, lib

    def report(self, kind: type[BaseException], error: object, traceback: object) -> None:
        message = str(error) if issubclass(kind, OarlockError) else f"{kind.__name__}: {error}"
        self.lib.report(" ".join(message.split()).encode(errors="replace"))

    def create(
        self, config: Any, config_bytes: int, code: int, weights: Any, weights_bytes: int, state: Any, state_bytes: int
    ) -> int:
        optimizer = Optimizer(
            self._buffer(config, config_bytes, "config")[:],
            self._array(weights, weights_bytes, code, "parameter buffer"),
            self._buffer(state, state_bytes, "state")[:] if state or state_bytes else None,
        )
        handle = next(_handles)
        _optimizers[handle] = optimizer
        return handle

    def update(self, handle: int, code: int, gradient: Any, gradient_bytes: int) -> int:
        _found(handle, _optimizers.get(handle)).update(self._array(gradient, gradient_bytes, code, "gradient"))
        return 0

    def get_weights(self, handle: int, out: Any) -> int:
        weights = _found(handle, _optimizers.get(handle)).weights
        if not out:
            raise OarlockError("the pointer that should receive the weights is null")
        out[0] = self.ffi.from_buffer(weights)
        return weights.size

    def get_state(self, handle: int, out: Any) -> int:
        optimizer = _found(handle, _optimizers.get(handle))
        if not out:
            raise OarlockError("the pointer that should receive the state is null")
        state = optimizer.get_state()
        block = self.lib.malloc(len(state))
        if not block:
            raise OarlockError(f"no memory for a state of {len(state)} bytes")
        self.ffi.memmove(block, state, len(state))
        out[0] = block
        return len(state)

    def release(self, handle: int) -> int:
        _found(handle, _optimizers.pop(handle, None)).release()
        return 0

    def _buffer(self, pointer: Any, size: int, what: str) -> Any:
        if not pointer:
            raise OarlockError(f"the {what} is null")
        if size < 0:
            raise OarlockError(f"the {what} has a negative size, {size}")
        return self.ffi.buffer(pointer, size)

    def _array(self, pointer: Any, size: int, code: int, what: str) -> Array:
        buffer, dtype = self._buffer(pointer, size, what), ELEMENT_TYPES.get(code)
        if dtype is None:
            raise OarlockError(f"the {what} has an unknown element type, {code}")
        if size % dtype.itemsize:
            raise OarlockError(f"the {what} has {size} bytes, which is not a whole number of {dtype} elements")
        return np.frombuffer(buffer, dtype)
