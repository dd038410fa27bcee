"""Built programs: from this process, from the disk cache, or from source."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import oarlock
from oarlock_opencl import pocl
from oarlock_opencl.driver import cl

_OPTIONS = ["-cl-std=CL1.2", "-w"]  # PoCL prints its warnings on the terminal


def cache_folder(device: Any) -> Path:
    """Return the folder for what is specific to one kind of device and its driver."""
    identity = device.name, device.vendor, device.version, device.driver_version, device.platform.version
    return oarlock.cache_dir() / "opencl" / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]


class Programs:
    def __init__(self, context: Any) -> None:
        self._context, (self._device,) = context, context.devices
        self._options = list(_OPTIONS)
        # Otherwise a quotient may be 2.5 ulp off, and 6 / 3 floor to 1.
        if self._device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            self._options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        self._programs: dict[str, Any] = {}
        self._kernels: dict[tuple[str, str], Any] = {}
        self._limits: dict[tuple[str, str], int] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._programs)

    def kernel(self, source: str, name: str, args: Sequence[Any] = ()) -> Any:
        """Return the one kernel object for a name in a program, ready for arguments like these.

        Making one takes a hundred times as long as setting its arguments, and would stall each new input shape.
        """
        if (source, name) not in self._kernels:
            kernel = self._new_kernel(source, name)
            dtypes = [np.dtype(f"V{len(arg)}") if isinstance(arg, bytes) else None for arg in args]
            with self._quietly():
                kernel.set_scalar_arg_dtypes(dtypes)
            self._kernels.setdefault((source, name), kernel)
        return self._kernels[source, name]

    def build(self, source: str, name: str) -> None:
        """Have a program ready. Messages call it `name`."""
        if source not in self._programs:
            with self._quietly():
                if source not in self._programs:
                    self._programs[source] = self._load(source, name)

    def group_limit(self, source: str, name: str) -> int:
        """Return the most work-items that a group of this kernel may have."""
        if (source, name) not in self._limits:
            question = cl.kernel_work_group_info.WORK_GROUP_SIZE
            self._limits[source, name] = self._new_kernel(source, name).get_work_group_info(question, self._device)
        return self._limits[source, name]

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        with self._lock, warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)  # some drivers remark on every build
            warnings.filterwarnings("ignore", "Overwriting existing generated code")  # as pyopencl 2025.1 does
            yield

    def _new_kernel(self, source: str, name: str) -> Any:
        self.build(source, name)
        with self._quietly():
            return cl.Kernel(self._programs[source], name)

    def _load(self, source: str, name: str) -> Any:
        # pyopencl adds these, and a binary built with fast maths must not serve a process that did not ask for it.
        added = os.environ.get("PYOPENCL_BUILD_OPTIONS", "").split()
        key = hashlib.sha256(repr((source, self._options + added)).encode())
        path = cache_folder(self._device) / f"{key.hexdigest()[:32]}.bin"

        def checksum(binary: bytes) -> bytes:
            return hashlib.sha256(key.digest() + binary).digest()

        stored = oarlock.read_cached(path) or b""
        if checksum(stored[32:]) == stored[:32]:  # a driver may crash on a damaged binary
            pocl.check_ready(self._device, links=False)
            with contextlib.suppress(cl.Error):
                return cl.Program(self._context, [self._device], [stored[32:]]).build(self._options)
        pocl.check_ready(self._device, links=True)
        if sys.stderr and sys.stderr.isatty():
            print(f"oarlock-opencl: building {name}, to be cached", file=sys.stderr)
        try:
            program = cl.Program(self._context, source).build(self._options)
        except cl.Error as error:
            log = " ".join(str(error).split())[:2000]
            raise oarlock.OarlockError(f"{self._device.name} failed to build the kernel {name}: {log}") from error
        with contextlib.suppress(oarlock.OarlockError, cl.Error):  # without a cache we are only slower to start
            binary = bytes(program.binaries[0])
            oarlock.write_cached(path, checksum(binary) + binary)
        return program
