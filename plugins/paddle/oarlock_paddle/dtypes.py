"""The numbers by which Paddle's files, and its ops' `dtype` attributes, name dtypes."""

from __future__ import annotations

import numpy.typing as npt

from oarlock import OarlockError, dtype_name

_NAMES = {
    **dict(enumerate(["bool", "int16", "int32", "int64", "float16", "float32", "float64"])),
    **dict(enumerate(["uint8", "int8", "bfloat16", "complex64", "complex128"], 20)),
    **dict(enumerate(["uint16", "uint32", "uint64"], 36)),
}
_CODES = {name: code for code, name in _NAMES.items()}
#: Those that `framework.proto` of Paddle 2 lacks.
NOT_STORABLE = frozenset({"uint16", "uint32", "uint64"})


def dtype_from_code(code: int) -> str:
    """Return the dtype that Paddle's files mean by `code`. Raises `OarlockError` if Oarlock lacks it.

    >>> oarlock.dtype_from_code(5)
    'float32'
    """
    if code not in _NAMES:
        raise OarlockError(f"dtype number {code} is not supported")
    return _NAMES[code]


def dtype_code(dtype: npt.DTypeLike) -> int:
    """Return the number by which Paddle's files, and `dtype` attributes, name a dtype.

    >>> oarlock.dtype_code("float32")
    5
    """
    return _CODES[dtype_name(dtype)]
