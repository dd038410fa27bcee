"""Machine code for loops: from this process, from the disk cache, or newly compiled.

The cache holds plain object files, so a process that finds all it needs there never imports Numba.
"""

from __future__ import annotations

import hashlib
import queue
import sys
import threading
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm

import oarlock
from oarlock_cpu import host
from oarlock_cpu.tasks import Loop
from oarlock_ops.kernels.recurrent import GATES
from oarlock_ops.toolkit.products import Axis
from oarlock_ops.toolkit.winograd import FAR, MAX_CONTRAST, NEAR

ENTRY = "oarlock_entry"

_addresses: dict[Loop, int] = {}
_engines: list[Any] = []  # each owns the memory of its code
_building = oarlock.fork_lock()  # a child must not inherit a compilation that is half done


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(host.TRIPLE)
    return target.create_target_machine(host.CPU, host.FEATURES, opt=3, codemodel="jitdefault", jit=True)


@cache
def _fingerprint() -> str:
    """Return a hash of everything that the machine code depends on."""
    versions = [metadata.version(name) for name in ("numba", "llvmlite")]
    digest = hashlib.sha256(repr((versions, host.TRIPLE, host.CPU, host.FEATURES, host.LANES, host.TILES)).encode())
    digest.update(repr((Axis._fields, GATES, NEAR, FAR, MAX_CONTRAST)).encode())  # from another distribution
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _name(loop: Loop) -> str:
    return "-".join(map(str, loop))


def _path(loop: Loop) -> Path:
    return oarlock.cache_dir() / "cpu" / _fingerprint() / f"{_name(loop)}.bin"


def _seal(loop: Loop, code: bytes) -> bytes:
    """Return what an entry starts with. It tells damaged code, and code for another loop or processor."""
    return hashlib.sha256(f"{_fingerprint()} {_name(loop)} ".encode() + code).digest()


def _read(loop: Loop) -> bytes | None:
    stored = oarlock.read_cached(_path(loop)) or b""
    return stored[32:] if _seal(loop, stored[32:]) == stored[:32] else None


def _store(loop: Loop, code: bytes) -> None:
    try:
        oarlock.write_cached(_path(loop), _seal(loop, code) + code)
    except oarlock.OarlockError as error:  # without a cache we are only slower to start
        print(f"oarlock-cpu: not cached ({error}); set OARLOCK_CACHE_DIR to a folder of your own", file=sys.stderr)


def _load(loop: Loop, code: bytes) -> None:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append((engine, code))
    _addresses[loop] = engine.get_function_address(ENTRY)


def _compile(loop: Loop, progress: str) -> None:
    with _building:
        if loop not in _addresses:  # another thread may have been first
            print(f"oarlock-cpu: compiling {_name(loop)} ({progress}), to be cached", file=sys.stderr)
            from oarlock_cpu.loops import compiler

            code = compiler.compile_loop(loop, ENTRY, target_machine())
            _store(loop, code)
            _load(loop, code)


def _shielded(work: Callable[[], None]) -> None:
    """Do some work on another thread, so that Ctrl-C ends only the wait. A half-imported Numba never recovers."""
    outcome: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def run() -> None:
        try:
            work()
        except BaseException as error:
            outcome.put(error)
        else:
            outcome.put(None)

    thread = threading.Thread(target=run, name="oarlock-cpu-compiler", daemon=False)
    try:
        thread.start()
    except RuntimeError:  # the system has no more threads to give
        work()
        return
    error = outcome.get()
    thread.join()
    if error:
        raise error


def addresses(loops: Iterable[Loop]) -> dict[Loop, int]:
    """Return where the code of each loop starts."""
    wanted = dict.fromkeys(loops)
    if not wanted.keys() <= _addresses.keys():
        with _building:
            for loop in wanted:
                if loop not in _addresses and (code := _read(loop)):
                    _load(loop, code)
        missing = [loop for loop in wanted if loop not in _addresses]
        for number, loop in enumerate(missing, 1):
            _shielded(partial(_compile, loop, f"{number}/{len(missing)}"))
    return {loop: _addresses[loop] for loop in wanted}
