"""A launch: which kernel of which program to run, on what, and how many times. It is plain data."""

from __future__ import annotations

import string
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from oarlock import OarlockError, Tensor
from oarlock_ops.shapes import ceil_div

#: Truth values are bytes of 0 or 1. float16 is only stored: kernels convert it.
C_TYPES = {
    "bool": "uchar",
    "uint8": "uchar",
    "int8": "char",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "float32": "float",
    "float64": "double",
}
FLOATS = frozenset({"float32", "float64"})
NUMBERS = frozenset(C_TYPES) - {"bool"}
HALF_AS_FLOAT = {"float16": "float32"}
#: The size of the device's scratch memory.
SCRATCH_BYTES = 2**24


@cache
def _file(name: str) -> str:
    return (Path(__file__).parent / "cl" / f"{name}.cl").read_text(encoding="utf-8")


def part(name: str, /, **pieces: object) -> str:
    """Return the source in `cl/NAME.cl`, with its `$placeholders` filled in."""
    return string.Template(_file(name)).substitute(pieces)


def source(dtype: str, lanes: int, *parts: str, **defines: object) -> str:
    """Return a program in which `T` is a dtype and `TV` a vector of `LANES` of them."""
    defines = {"T": C_TYPES[dtype], "LANES": lanes, "IS_FLOAT": int(dtype in FLOATS), **defines}
    return "".join([*(f"#define {name} {value}\n" for name, value in defines.items()), _file("common"), *parts])


class Launch(NamedTuple):
    source: str
    kernel: str
    #: Each is bytes, passed by value; or a `Tensor`, an array to upload or None, passed as a buffer and an offset.
    args: Sequence[Any]
    #: Work-groups, and the work-items in each. The size of a group never depends on the size of a tensor.
    groups: int
    group_size: int
    #: If the kernel can fail, the message, with `{}` for the offending number. It then takes `FAULT` after `args`.
    fault: str | None = None
    #: It reads what the launch before it left in the scratch memory, so no other thread's may come between them.
    follows: bool = False


def spread(program: str, kernel: str, args: Sequence[Any], items: int, group_size: int, **more: Any) -> Launch:
    """Return a launch of at least `items` work-items. The kernel takes their number after `args`."""
    return Launch(program, kernel, [*args, ints(items)], ceil_div(items, group_size), group_size, **more)


def ints(*numbers: int | Iterable[int]) -> bytes:
    """Return an `int`, or a struct of them. Kernels compute offsets in 32 bits."""
    flat = [number for item in numbers for number in (item if isinstance(item, Iterable) else [item])]
    return int_table(flat).tobytes()


def int_table(numbers: Any) -> npt.NDArray[np.int32]:
    wide = np.asarray(numbers, np.int64)
    if wide.size and np.abs(wide).max() >= 2**31:
        raise OarlockError("a size, stride or padding is past the OpenCL device's limit of 2**31")
    return wide.astype(np.int32)


def scalars(dtype: str, *numbers: Any) -> bytes:
    with np.errstate(over="ignore"):
        return np.array(numbers, dtype).tobytes()


def bits_dtype(dtype: str) -> str:
    """Return the dtype as which elements are moved, so that dtypes of one size share their programs."""
    return {1: "uint8", 2: "int16", 4: "int32", 8: "int64"}[np.dtype(dtype).itemsize]


def shifted(tensor: Tensor, elements: int) -> Tensor:
    return tensor._replace(offset=tensor.offset + elements * np.dtype(tensor.dtype).itemsize)
