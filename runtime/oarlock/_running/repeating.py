"""A shortcut for a run that is like the one before. Python is slow once the kernels have emptied the caches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock._running.binding import Action
from oarlock._running.memory import Arena
from oarlock._running.planning import Plan
from oarlock._running.stage import Stage
from oarlock_core.device import Device, HostDevice
from oarlock_core.dtypes import Array
from oarlock_core.stopping import check_stop


class Repeat(NamedTuple):
    """All that a run of one stage did."""

    #: The shape and dtype of each input.
    inputs: dict[str, tuple[tuple[int, ...], np.dtype[Any]]]
    actions: Sequence[Action]
    devices: list[Device]
    outputs: list[str]

    @classmethod
    def of(
        cls, stage: Stage, plan: Plan, arena: Arena, feed: Mapping[str, Array], outputs: Mapping[str, Array]
    ) -> Repeat | None:
        """Return None unless shapes alone decide the plan, and kernels in host memory give each output."""
        compiled, devices = stage.compiled, [*plan.offsets.sizes]
        if compiled.subgraphs or compiled.host_calls or stage.keyed_by_value:
            return None
        if not all(isinstance(device, HostDevice) for device in devices):  # others copy a read-only feed more quickly
            return None
        if not all(name in stage.schedule.results and array.size for name, array in outputs.items()):
            return None
        return cls({name: (x.shape, x.dtype) for name, x in feed.items()}, arena.bound[plan], devices, [*outputs])

    def takes(self, feed: Mapping[str, Any]) -> bool:
        for name, array in feed.items():
            if type(array) is not np.ndarray or self.inputs.get(name) != (array.shape, array.dtype):
                return False
        return len(feed) == len(self.inputs)

    def run(self, feed: Mapping[str, Array]) -> list[Array]:
        found: dict[str, Any] = {}
        for action in self.actions:
            check_stop()
            action(feed, found)
        for device in self.devices:
            device.synchronize()
        return [found[name] for name in self.outputs]
