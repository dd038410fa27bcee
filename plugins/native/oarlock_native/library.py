"""Opens libraries, each once, and refuses those that are not for this version of the header."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import oarlock
from oarlock import OarlockError
from oarlock_native import abi
from oarlock_native.operators import NativeOp

MAX_OPS = 1024
_CALLS = "PD_InitDevicesPool", "PD_GetOpInfoMap", "PD_GetGradOpDescStrs"


class LoadedLibrary:
    """An open library and its ops."""

    def __init__(self, path: Path, digest: bytes) -> None:
        self.digest = digest
        #: Whether a plugin has been given its ops, so that it must stay open.
        self.in_use = False
        self.ops: list[NativeOp] = []
        self._infos = abi.ffi.new("PD_OpInfo[]", MAX_OPS + 1)
        self._memory: list[oarlock.Array] = []
        try:
            self._handle = abi.ffi.dlopen(str(path))
        except OSError as error:
            raise OarlockError(f"it is not a shared library that this machine can load ({error})") from error
        try:
            self._check_exports()
            self._read_ops()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Unload it, so that a corrected build can be loaded from the same path."""
        abi.ffi.dlclose(self._handle)

    def _check_exports(self) -> None:
        if not hasattr(self._handle, "PD_OarlockAbiVersion"):
            raise OarlockError(
                "it lacks the symbol PD_OarlockAbiVersion: build it with PD_LIBRARY from oarlock_op.h "
                "(binaries built for Paddle do not load)"
            )
        if (found := self._handle.PD_OarlockAbiVersion()) != (expected := self._handle.PD_ABI_VERSION):
            raise OarlockError(f"it was built for version {found} of oarlock_op.h, and this is version {expected}")
        if missing := [name for name in _CALLS if not hasattr(self._handle, name)]:
            raise OarlockError(f"it lacks the symbol {' and '.join(missing)}")

    def _read_ops(self) -> None:
        self._handle.PD_InitDevicesPool(abi.POOL)
        with abi.invoke(self._handle.PD_GetOpInfoMap, kept=self._memory, ops=self._infos, op_capacity=MAX_OPS) as call:
            infos = abi.read_items(self._infos, 0, call.op_count, "ops")
        if not infos:
            raise OarlockError("it declares no op")
        for info in infos:
            op = NativeOp(info, self.ops, self._handle.PD_GetGradOpDescStrs)
            if any(other.operator.type == op.operator.type for other in self.ops):
                raise OarlockError(f"it declares the op {op.operator.type!r} twice")
            self.ops.append(op)


_lock = threading.RLock()
_libraries: dict[Path, LoadedLibrary] = {}
_trials: list[LoadedLibrary] = []


def _open(path: Path, check_file: bool) -> LoadedLibrary:
    with _lock, oarlock.blame(f"cannot load the op library {str(path)!r}"):
        if check_file or path not in _libraries:
            if not path.is_file():
                raise OarlockError("no such file")
            digest = hashlib.sha256(path.read_bytes()).digest()
            if path not in _libraries:
                _libraries[path] = LoadedLibrary(path, digest)
            elif _libraries[path].digest != digest:  # the system's loader would hand back the old code
                raise OarlockError("it has changed since this process loaded it; start a new process")
        return _libraries[path]


def open_library(path: Path) -> LoadedLibrary:
    """Return the library at a resolved path, for a plugin's hooks."""
    library = _open(path, check_file=False)
    library.in_use |= library not in _trials
    return library


@contextmanager
def on_trial(path: Path) -> Iterator[LoadedLibrary]:
    """Open a library, and unload it if the body refuses it and nothing else uses it."""
    oarlock.op_info_map()  # an installed package may carry this very library, which is then in use
    with _lock:
        library = _open(path, check_file=True)
        _trials.append(library)
    try:
        yield library
        library.in_use = True
    finally:
        with _lock:
            _trials.remove(library)
            if not library.in_use and library not in _trials:
                _libraries.pop(path).close()
