"""The entry point."""

import oarlock

OARLOCK_API = 1

_FLOAT32 = frozenset({"float32"})
_FIRST_GENERATION = ["matmul_v2", "elementwise_add", "relu"]
_OP_LISTS = [_FIRST_GENERATION, [*_FIRST_GENERATION, "sigmoid", "softmax"]]


def _discover():
    return [oarlock.DeviceInfo(f"Dense-layer chip, generation {number}", _FLOAT32) for number in (1, 2)]


def _open(place):
    from oarlock_example_device.chip import Chip

    return Chip(place)


@oarlock.hookimpl
def oarlock_device_types():
    return [oarlock.DeviceType("dense", _discover, _open)]


@oarlock.hookimpl
def oarlock_kernels(backend):
    if backend != "dense":
        return None
    from oarlock_example_device.chip import KERNELS

    return KERNELS


@oarlock.hookimpl
def oarlock_op_list(place):
    return dict.fromkeys(_OP_LISTS[place.id], _FLOAT32) if place.type == "dense" else None
