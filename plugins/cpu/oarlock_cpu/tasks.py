"""A task: a compiled loop, its arguments, and a count of independent work items."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, NamedTuple, get_origin, get_type_hints

import numpy as np

from oarlock import Array, Tensor

# The fields of a loop's arguments, a NamedTuple, are int, float, another such tuple, or one of these pointers.
# Python gives a pointer as a Tensor, an array or None.
Floats = Annotated[Any, "float32"]
Ints = Annotated[Any, "int64"]

#: The module in `oarlock_cpu.loops`, its build function, and that function's arguments.
Loop = tuple[Any, ...]


class Task(NamedTuple):
    loop: Loop
    args: tuple[Any, ...]
    items: int
    #: Roughly the processor cycles that one item takes. It decides how finely threads share the task.
    cycles: float
    #: The loops that the kernel would take for other sizes. They are compiled with this one, so that none is later.
    siblings: tuple[Loop, ...] = ()


class Memory(np.ndarray[Any, Any]):
    """Bytes that know their address, for which NumPy takes a microsecond."""

    address: int

    @classmethod
    def of(cls, block: Array) -> Memory:
        memory = block.view(cls)
        memory.address = block.ctypes.data
        return memory


def address(pointer: Tensor | Array | None) -> int:
    if isinstance(pointer, Tensor):
        return pointer.memory.address + pointer.offset  # type: ignore[no-any-return]
    return 0 if pointer is None else pointer.__array_interface__["data"][0]


def shifted(tensor: Tensor | None, floats: int) -> Tensor | None:
    """Return a pointer some way into a tensor."""
    if tensor is None or not floats:
        return tensor
    return Tensor(tensor.device, tensor.memory, tensor.offset + 4 * floats, tensor.shape, tensor.dtype)


def ints(*columns: Any) -> Array:
    """Return a table of integers with these columns."""
    return np.array(columns, np.int64).T.copy()


@cache
def packer(kind: type) -> Callable[[Any], bytes]:
    """Return the function that makes one 64-bit word of each field of a loop's arguments.

    It is written out for the type, since every new input shape packs every task.
    """

    def words(path: str, annotation: Any) -> list[tuple[str, str]]:
        if get_origin(annotation) is Annotated:
            return [("q", f"address({path})")]
        if annotation in (int, bool, float):
            return [("d" if annotation is float else "q", f"bool({path})" if annotation is bool else path)]
        fields = get_type_hints(annotation, include_extras=True).values()
        return [word for index, field in enumerate(fields) for word in words(f"{path}[{index}]", field)]

    codes, sources = zip(*words("args", kind), strict=True)
    scope = {"pack": struct.Struct("".join(codes)).pack, "address": address}
    return eval(f"lambda args: pack({', '.join(sources)})", scope)  # type: ignore[no-any-return]
