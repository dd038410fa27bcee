"""A device that renders kernels as C, and builds them with the host's compiler."""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import oarlock
from oarlock import lang


class CDevice(lang.CompilingDevice, oarlock.HostDevice):
    renderer = lang.CRenderer(dialect="c")

    def __init__(self, place: oarlock.Place, compiler: str) -> None:
        super().__init__(place)
        self._command = [compiler, "-O2", "-ffp-contract=off", "-fno-strict-aliasing", "-shared", "-fPIC", "-xc", "-"]

    def compile(self, source: lang.Source) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            library, key = Path(folder, f"{source.name}.so"), f"{self._command} {source.name}"
            if code := self.cache.read(key):
                library.write_bytes(code)
            else:
                command = [*self._command, "-o", str(library), "-lm"]
                if (done := subprocess.run(command, input=source.text, capture_output=True, text=True)).returncode:
                    raise oarlock.OarlockError(f"cannot compile {source.name}: {done.stderr}")
                self.cache.write(key, library.read_bytes())
            return ctypes.CDLL(str(library))[source.name]

    def launch(self, program: Any, items: int, buffers: Sequence[oarlock.Tensor], words: Sequence[int]) -> None:
        addresses = (ctypes.c_void_p * len(buffers))(*(x.memory.ctypes.data + x.offset for x in buffers))
        program(addresses, (ctypes.c_int64 * len(words))(*words), ctypes.c_int64(0), ctypes.c_int64(items))
