"""One lazily opened device per place."""

from __future__ import annotations

from collections.abc import Callable

from oarlock_core.device import Device, Place
from oarlock_core.errors import blame
from oarlock_core.locks import Locked


class DevicePool(Locked):
    """Opens each device when it is first needed, and keeps it.

    An application that owns its devices passes an `opener` of its own, or overrides `get`, and installs the pool with
    `oarlock.set_device_pool`.
    """

    def __init__(self, opener: Callable[[Place], Device]) -> None:
        super().__init__()
        self._opener = opener
        self._devices: dict[Place, Device] = {}

    def get(self, place: Place) -> Device:
        if place not in self._devices:
            with self._lock, blame(f"cannot open device {str(place)!r}"):
                if place not in self._devices:
                    self._devices[place] = self._opener(place)
        return self._devices[place]

    @property
    def opened(self) -> list[Place]:
        return list(self._devices)
