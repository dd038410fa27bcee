"""The process's device pool, and access to its devices outside a session."""

from __future__ import annotations

import numpy.typing as npt

from oarlock._compiler.targets import Target
from oarlock._stored import copy_into, dtype_of
from oarlock_core.device import Device, Place, Tensor
from oarlock_core.dtypes import to_array
from oarlock_core.errors import OarlockError, blame
from oarlock_core.locks import LOADING
from oarlock_core.pool import DevicePool
from oarlock_core.registry import registry


def _open(place: Place) -> Device:
    with LOADING:
        return Target(registry(), place).type.open(place)


_pool = DevicePool(_open)


def device_pool() -> DevicePool:
    """Return the pool from which new sessions take their devices."""
    return _pool


def open_device(name: str | Place | None = None) -> Device:
    """Return the pool's device of that name, as a session would get it."""
    return _pool.get(Target.find(registry(), name).place)


def copy_to(source: Tensor | npt.ArrayLike, device: str | Place | None = None) -> Tensor:
    """Return a new tensor on a device, with the values of an array or of a tensor on any device.

    >>> oarlock.copy_to(np.ones(2), "reference").numpy().tolist()
    [1.0, 1.0]
    """
    target = Target.find(registry(), device)
    with blame(f"cannot copy to {target.place}"):
        held = source if isinstance(source, Tensor) else to_array(source)
        if dtype_of(held) not in target.info.dtypes:
            raise OarlockError(f"it has no {dtype_of(held)}")
        copy = _pool.get(target.place).empty(held.shape, dtype_of(held))
        copy_into(copy, held)
        copy.device.synchronize()
    return copy


def set_device_pool(pool: DevicePool) -> DevicePool:
    """Make new sessions take their devices from `pool`, and return the previous pool."""
    global _pool
    previous, _pool = _pool, pool
    return previous
