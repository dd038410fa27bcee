"""A device for each renderer. `checked` is the NumPy one."""

import contextlib
import dataclasses

import oarlock
from oarlock import lang
from support import sessions_using

RENDERERS = ["cpu", "opencl", "checked"]


class Checked:
    OARLOCK_API = 1

    @oarlock.hookimpl
    def oarlock_device_types(self):
        info = oarlock.DeviceInfo("NumPy with bounds checks", lang.DTYPES)
        return [oarlock.DeviceType("checked", lambda: [info], lang.CheckedDevice, inherits=lang.PORTABLE)]


def register_checked():
    if "checked" not in oarlock.available_devices():
        oarlock.register(Checked())


_gpu_shaped = []


@contextlib.contextmanager
def device_named(name):
    """Also takes "gpu", for `opencl` in the shape that GPUs get."""
    register_checked()
    if name != "gpu":
        yield name
        return
    if not _gpu_shaped:
        usual = oarlock.open_device("opencl")
        _gpu_shaped.append(type(usual)(usual.place, usual.queue.device))
        _gpu_shaped[0].geometry = dataclasses.replace(usual.geometry, is_gpu=True, most_items=16)
    with sessions_using(_gpu_shaped[0]):
        yield "opencl"
