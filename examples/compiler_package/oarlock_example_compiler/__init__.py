"""The entry point."""

from __future__ import annotations

import os
import shutil

import oarlock

OARLOCK_API = 1
COMPILER = os.environ.get("CC", "cc")


def discover() -> list[oarlock.DeviceInfo]:
    if shutil.which(COMPILER) is None:
        raise oarlock.OarlockError(f"there is no C compiler called {COMPILER!r}; set CC")
    return [oarlock.DeviceInfo(f"C, compiled by {COMPILER}", oarlock.lang.DTYPES)]


def open_device(place: oarlock.Place) -> oarlock.Device:
    from oarlock_example_compiler.device import CDevice

    return CDevice(place, COMPILER)


@oarlock.hookimpl
def oarlock_device_types() -> list[oarlock.DeviceType]:
    return [oarlock.DeviceType("cc", discover, open_device, inherits="portable")]
