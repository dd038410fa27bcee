"""Oarlock's OpenCL device. The public names are for writing kernels of your own.

Only `driver` imports pyopencl.
"""

from typing import TYPE_CHECKING

from oarlock.extend import on_first_use

__all__ = ["elementwise_kernel", "source_kernel"]

if TYPE_CHECKING:
    from oarlock_opencl.custom import elementwise_kernel, source_kernel
else:
    __getattr__ = on_first_use(__name__, custom=" ".join(__all__))
