"""Run the OpenCL kernels' conformance samples under Oclgrind, in both shapes, and fail if it reports anything.

    python scripts/check_oclgrind.py [--all]

By default it takes every kernel that has code of its own, in float32 and int64; with --all, every kernel and dtype.
Each tensor gets a buffer of exactly its size, so that one step outside it is reported.
"""

from __future__ import annotations

import dataclasses
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import oarlock
from oarlock import lang, testing
from oarlock_lang import plugin as portable
from oarlock_lang.fuser.formulas import SPECS
from oarlock_opencl import plugin

OARLOCK_API = 1
# The other elementwise kernels differ from these only in a formula.
SAMPLED_MAPS = {"add", "divide", "less", "where", "cast", "hard_swish"}


@dataclasses.dataclass
class Exact:
    buffer: Any


def open_strict(place: oarlock.Place) -> oarlock.Device:
    from oarlock_opencl.device import OpenCLDevice
    from oarlock_opencl.discovery import devices
    from oarlock_opencl.driver import cl

    class Strict(OpenCLDevice):
        def allocate(self, nbytes: int) -> Any:
            return Exact(cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, nbytes))

        def bind_kernel(self, kernel: oarlock.Kernel, call: oarlock.BoundCall) -> Any:
            return bind_apart(partial(super().bind_kernel, kernel), call)

    return Strict(place, next(device for device in devices() if "Oclgrind" in device.name))


def bind_apart(bind: Callable[[oarlock.BoundCall], Any], call: oarlock.BoundCall) -> Callable[[], None]:
    device = call.device
    inputs, outputs = (tuple(x and device.empty(x.shape, x.dtype) for x in xs) for xs in (call.inputs, call.outputs))
    run = device.link([bind(call._replace(inputs=inputs, outputs=outputs))], None)

    def copy(targets: Sequence[Any], sources: Sequence[Any]) -> None:
        for target, source in zip(targets, sources, strict=True):
            if source and source.size:
                device.copy(target, source)

    return lambda: (copy(inputs, call.inputs), run(), copy(call.outputs, outputs))


@oarlock.hookimpl
def oarlock_device_types() -> list[oarlock.DeviceType]:
    return [dataclasses.replace(*plugin.oarlock_device_types(), name="strict", open=open_strict)]


@oarlock.hookimpl
def oarlock_kernels(backend: str) -> list[oarlock.Kernel]:
    return plugin.oarlock_kernels("opencl") if backend == "strict" else []


def run_samples(everything: bool) -> int:
    names = {kernel.name for kernel in [*plugin.oarlock_kernels("opencl"), *portable.oarlock_kernels("portable")]}
    names -= set() if everything else SPECS.keys() - SAMPLED_MAPS
    results = list(testing.conform("strict", names, oarlock.ALL_DTYPES if everything else ["float32", "int64"]))
    failed = [result for result in results if result.status == "failed"]
    print(*failed, f"{len(results) - len(failed)} of {len(results)} samples are right", sep="\n")
    return int(bool(failed))


@lang.Routine
def planted(k: lang.Tracer, x: lang.Buffer) -> None:
    for item in k.items():
        x[item >> 1] = item


def run_planted() -> int:
    device = oarlock.open_device("strict")
    tensor = device.empty((1,), "int32")
    device.link([[planted(4, 1, tensor)]], None)()
    device.read(tensor)
    return 0


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        runs = {}
        for name in ("planted", "gpu", "cpu"):
            env = {**os.environ, "OARLOCK_CACHE_DIR": scratch, "OARLOCK_OPENCL_SHAPE": name.replace("planted", "gpu")}
            env["OARLOCK_OPENCL_UNITS"] = "80" if "--all" in sys.argv else "4"  # the more, the more work is split
            command = ["oclgrind", "--data-races", "--log", f"{scratch}/{name}.log", sys.executable, __file__]
            runs[name] = subprocess.Popen([*command, "--inside", name, *sys.argv[1:]], env=env)
        statuses = [run.wait() for run in runs.values()]
        planted, *reports = (Path(scratch, f"{name}.log").read_text() for name in runs)
    if "data race" not in planted or "Invalid write" not in planted:
        print("Oclgrind missed a planted race or stray write")
        return 1
    print("".join(reports)[:10_000] or "Oclgrind reports nothing")
    return int(any(statuses) or any(reports))


if __name__ == "__main__":
    if "--inside" not in sys.argv:
        sys.exit(main())
    oarlock.register(sys.modules[__name__], "strict")
    sys.exit(run_planted() if "planted" in sys.argv else run_samples("--all" in sys.argv))
