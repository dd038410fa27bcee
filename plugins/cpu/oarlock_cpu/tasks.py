"""A task: a compiled loop, its arguments, and a count of independent work items."""

from __future__ import annotations

import struct
from typing import Annotated, Any, NamedTuple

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


def address(pointer: Tensor | Array | None) -> int:
    if isinstance(pointer, Tensor):
        return address(pointer.memory) + pointer.offset
    return 0 if pointer is None else int(pointer.ctypes.data)


def shifted(tensor: Tensor | None, floats: int) -> Tensor | None:
    """Return a pointer some way into a tensor."""
    return None if tensor is None else tensor._replace(offset=tensor.offset + 4 * floats)


def ints(*columns: Any) -> Array:
    """Return a table of integers with these columns."""
    return np.array(columns, np.int64).T.copy()


def pack(args: tuple[Any, ...], words: list[int], addresses: dict[int, int]) -> None:
    """Append one 64-bit word per field. `addresses` remembers those of memory blocks, which are slow to ask for."""
    for field in args:
        if isinstance(field, int):
            words.append(field)
        elif isinstance(field, Tensor):
            if id(field.memory) not in addresses:
                addresses[id(field.memory)] = address(field.memory)
            words.append(addresses[id(field.memory)] + field.offset)
        elif isinstance(field, float):
            words += struct.unpack("q", struct.pack("d", field))
        elif isinstance(field, tuple):
            pack(field, words, addresses)
        elif isinstance(field, np.generic):
            pack((field.item(),), words, addresses)
        else:
            words.append(address(field))
