"""Data types. Each is its name, as `Value.dtype` is."""

from __future__ import annotations

import builtins
import functools
from typing import Any

import ml_dtypes
import numpy as np

from oarlock import COMPLEX, FLOATS, INTEGERS, OarlockError, Value, dtype_name
from oarlock_ops.array_api.operands import Operand, common_dtype, tensor, tensors
from oarlock_ops.kernels.elementwise import as_dtype

__all__ = ["astype", "bool", "can_cast", "complex64", "complex128", "finfo", "float16", "float32", "float64", "iinfo"]
__all__ += ["int8", "int16", "int32", "int64", "isdtype", "result_type", "uint8", "uint16", "uint32", "uint64"]

bool, float16, float32, float64 = "bool", "float16", "float32", "float64"
complex64, complex128 = "complex64", "complex128"
int8, int16, int32, int64 = "int8", "int16", "int32", "int64"
uint8, uint16, uint32, uint64 = "uint8", "uint16", "uint32", "uint64"

_UNSIGNED = frozenset(name for name in INTEGERS if name.startswith("u"))
_KINDS = {
    "signed integer": INTEGERS - _UNSIGNED,
    "unsigned integer": _UNSIGNED,
    "integral": INTEGERS,
    "real floating": FLOATS,
    "complex floating": COMPLEX,
    "numeric": INTEGERS | FLOATS | COMPLEX,
}


def _name(item: Any) -> str:
    return dtype_name(item.dtype if isinstance(item, Value | np.ndarray | np.generic) else item)


def astype(x: Operand, dtype: Any, /, *, copy: builtins.bool = True, device: None = None) -> Value:
    return as_dtype(tensor(x), dtype_name(dtype))


def result_type(*arrays_and_dtypes: Any) -> str:
    numbers = [x for x in arrays_and_dtypes if type(x) in (builtins.bool, int, float, complex)]
    names = [_name(x) for x in arrays_and_dtypes if not any(x is number for number in numbers)]
    dtype = functools.reduce(common_dtype, names)
    return tensors(np.zeros((), dtype), *numbers)[0].dtype if numbers else dtype


def can_cast(source: Any, target: Any, /) -> builtins.bool:
    try:
        return result_type(source, target) == _name(target)
    except OarlockError:
        return False


def isdtype(dtype: Any, kind: Any) -> builtins.bool:
    kinds = kind if isinstance(kind, tuple) else (kind,)
    return any(_name(dtype) in (_KINDS.get(each) or {_name(each)}) for each in kinds)


def finfo(item: Any, /) -> Any:
    return ml_dtypes.finfo(_name(item))


def iinfo(item: Any, /) -> Any:
    return np.iinfo(_name(item))
