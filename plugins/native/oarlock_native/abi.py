"""The boundary with C: the header's types, the host's memory pool, and checked reads of what C leaves behind."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import cffi

import oarlock
from oarlock import OarlockError
from oarlock_native.header import include_dir

MAX_MESSAGE_BYTES = 2**24

_header = (include_dir() / "oarlock_op.h").read_text(encoding="utf-8")
ffi: Any = cffi.FFI()
ffi.cdef(_header[_header.index("/* BEGIN ABI") : _header.index("/* END ABI")].replace("PD_EXPORT ", ""))

_HOST = oarlock.Place("reference")
#: The blocks of each running call, by its address, and how to get more.
_scratch: dict[int, tuple[list[oarlock.Array], Callable[[int], oarlock.Array]]] = {}
#: The blocks that libraries hold until they release them, by address.
_held: dict[int, oarlock.Array] = {}


def _address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def _from_pool(nbytes: int) -> oarlock.Array:
    return oarlock.device_pool().get(_HOST).allocate(nbytes)


def _allocate(owner: Any, nbytes: int) -> Any:
    try:
        blocks, allocate = _scratch[_address(owner)] if owner else ([], _from_pool)
        block = allocate(max(1, nbytes))
        pointer = ffi.cast("void *", ffi.from_buffer(block))
    except Exception:  # nothing can be raised through C, which reports the NULL
        return ffi.NULL
    blocks.append(block)
    if not owner:
        _held[_address(pointer)] = block
    return pointer


def _release(pointer: Any) -> None:
    _held.pop(_address(pointer), None)


_callbacks = ffi.callback("void *(PD_Call *, size_t)", _allocate), ffi.callback("void(void *)", _release)
POOL = ffi.new("PD_DevicePool *", _callbacks)


@contextmanager
def invoke(
    function: Any, *, kept: list[oarlock.Array] | None = None, pooled: bool = False, **fields: Any
) -> Iterator[Any]:
    """Call a C function with a `PD_Call` of these fields, and yield that while its scratch memory lasts.

    The memory lasts longer if it is `kept` in a list. Only kernels are `pooled`, so that listing ops opens no device.
    """
    call = ffi.new("PD_Call *", fields)
    call.grad_to_var.call = call
    key = _address(call)
    _scratch[key] = [] if kept is None else kept, _from_pool if pooled else oarlock.HostDevice(_HOST).allocate
    try:
        function(call)
        if call.failed:
            raise OarlockError(ffi.string(call.error).decode(errors="replace") or "it failed with no message")
        yield call
    finally:
        del _scratch[key]


def as_buffer(data: bytes) -> dict[str, Any]:
    """Return the fields of a `PD_Buffer` that points into `data`."""
    return {"data": ffi.from_buffer("uint8_t[]", data), "size": len(data)}


def read_buffer(buffer: Any, what: str) -> bytes:
    if buffer.size > MAX_MESSAGE_BYTES:
        raise OarlockError(f"{what} has {buffer.size} bytes; the limit is {MAX_MESSAGE_BYTES}")
    if buffer.size and not buffer.data:
        raise OarlockError(f"{what} is a null pointer")
    return bytes(ffi.buffer(buffer.data, buffer.size)) if buffer.size else b""


def read_text(pointer: Any, what: str) -> str:
    if not pointer:
        raise OarlockError(f"{what} is a null pointer")
    with oarlock.blame(what):
        return str(ffi.string(pointer).decode())


def read_pairs(buffer: Any, what: str) -> dict[str, str]:
    data = read_buffer(buffer, what)
    with oarlock.blame(what):
        *words, rest = data.decode().split("\0")
    if rest or len(words) % 2:
        raise OarlockError(f"{what} must be C strings in pairs")
    return dict(zip(words[::2], words[1::2], strict=True))


def read_items(array: Any, start: int, count: int, what: str) -> list[Any]:
    """Return the items that C has filled in, of an array whose last item is the spare one."""
    if not start <= count < len(array):
        raise OarlockError(f"the count of {what} must be from {start} to {len(array) - 1}, found {count}")
    return [array + index for index in range(start, count)]
