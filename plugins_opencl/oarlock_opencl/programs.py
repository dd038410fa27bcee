"""Built kernels, from the cache or from source. Many go into one program, since each costs much to start."""

from __future__ import annotations

import contextlib
import hashlib
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock_lang import KernelCache, Source
from oarlock_opencl import pocl
from oarlock_opencl.driver import cl

_OPTIONS = ["-cl-std=CL1.2", "-w"]  # PoCL prints its warnings on the terminal
# Another process takes as long to start as this many kernels take to build.
_WORTH_A_PROCESS = 4


def _joined(sources: Sequence[Source]) -> str:
    return "".join(source.text for source in sources)


def cache_folder(device: Any) -> Path:
    """Return the folder for what is specific to one kind of device and its driver."""
    identity = device.name, device.vendor, device.version, device.driver_version, device.platform.version
    return oarlock.cache_dir() / "opencl" / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]


class Built(NamedTuple):
    """Plans share one kernel object, since making one takes a hundred times as long as setting its arguments."""

    kernel: Any
    #: The most work-items that a group may have.
    group_limit: int


class Builder:
    def __init__(self, context: Any, cache: KernelCache) -> None:
        self._context, (self._device,), self._cache = context, context.devices, cache
        self._options = list(_OPTIONS)
        # Otherwise a quotient may be 2.5 ulp off, and 6 / 3 floor to 1.
        if self._device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            self._options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        self._loaded: dict[bytes, Any] = {}
        self._lock = threading.Lock()

    def _key(self, name: object) -> str:
        # pyopencl adds these, and a binary built with fast maths must not serve a process that did not ask for it.
        return repr((name, cache_folder(self._device).name, self._options, os.environ.get("PYOPENCL_BUILD_OPTIONS")))

    def load(self, source: Source) -> Built | None:
        """A kernel's entry holds the name of its program's."""
        if (name := self._cache.read(self._key(source.name))) is None:
            return None
        if name not in self._loaded and (binary := self._cache.read(self._key(name))):
            pocl.check_ready(self._device, links=False)
            with self._quietly(), contextlib.suppress(cl.Error):
                self._loaded[name] = cl.Program(self._context, [self._device], [binary]).build(self._options)
        return self._kernel(self._loaded[name], source) if name in self._loaded else None

    def build(self, sources: Sequence[Source]) -> list[Built]:
        pocl.check_ready(self._device, links=True)
        shares = min(oarlock.usable_cores(), len(sources) // _WORTH_A_PROCESS) if pocl.is_pocl(self._device) else 1
        ordered = sorted(sources, key=lambda source: -len(source.text))
        own, *others = (ordered[n :: shares or 1] for n in range(shares or 1))
        with ThreadPoolExecutor() as pool:
            version = self._device.platform.version
            binaries = [pool.submit(pocl.build_apart, version, _joined(share), self._options) for share in others]
            found = self._build(own, None)
            for share, binary in zip(others, binaries, strict=True):
                found |= self._build(share, binary.result())
        return [found[source.name] for source in sources]

    def _build(self, sources: Sequence[Source], binary: bytes | None) -> dict[str, Built]:
        text = _joined(sources)
        try:
            with self._quietly():
                given = ([self._device], [binary]) if binary else (text,)
                program = cl.Program(self._context, *given).build(self._options)
        except cl.Error as error:
            log, names = " ".join(str(error).split())[:2000], ", ".join(source.name for source in sources[:3])
            raise oarlock.OarlockError(f"{self._device.name} failed to build the kernel {names}: {log}") from error
        with contextlib.suppress(cl.Error):  # without a cache we are only slower to start
            name = hashlib.sha256(text.encode()).digest()
            self._cache.write(self._key(name), binary or bytes(program.binaries[0]))
            for source in sources:
                self._cache.write(self._key(source.name), name)
        return {source.name: self._kernel(program, source) for source in sources}

    def _kernel(self, program: Any, source: Source) -> Built:
        with self._quietly():
            kernel = cl.Kernel(program, source.name)
            kernel.set_scalar_arg_dtypes([*[None] * (kernel.num_args - 1), np.dtype("V8")])
        return Built(kernel, kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device))

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        with self._lock, warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)  # some drivers remark on every build
            warnings.filterwarnings("ignore", "Overwriting existing generated code")  # as pyopencl 2025.1 does
            yield
