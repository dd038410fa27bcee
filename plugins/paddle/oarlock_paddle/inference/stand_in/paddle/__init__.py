"""Oarlock's stand-in for Paddle: `paddle.inference`, and the few other names that its clients touch."""

from . import device, inference
from ._missing import import_other_modules, other_names
from .device import get_device, is_compiled_with_cuda, is_compiled_with_rocm, is_compiled_with_xpu

__all__ = [
    "device",
    "get_device",
    "inference",
    "is_compiled_with_cuda",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
]

#: Clients choose calls and file formats by this, so it is the latest Paddle whose models are read.
__version__ = inference.get_version()
__getattr__ = other_names(__name__)
import_other_modules()
