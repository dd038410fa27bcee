"""A tensor as it is kept between stages."""

from __future__ import annotations

import numpy as np

from oarlock._tracing.limits import placeholder
from oarlock_core.device import Tensor
from oarlock_core.dtypes import Array, name_of
from oarlock_core.values import TensorType

#: It never changes. An array that the caller must not be given is read-only. A survey has only the `TensorType`.
Stored = Array | Tensor | TensorType


def dtype_of(stored: Stored) -> str:
    return name_of(stored.dtype) if isinstance(stored, np.ndarray) else stored.dtype


def read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


def to_host(stored: Stored) -> Array:
    if isinstance(stored, Tensor):
        return stored.numpy()
    return placeholder(*stored) if isinstance(stored, TensorType) else stored


def copy_into(target: Tensor, source: Stored) -> None:
    if 0 in target.shape:
        return
    if isinstance(source, Tensor) and source.device is target.device:
        target.device.copy(target, source)
    else:
        target.device.write(target, to_host(source))
