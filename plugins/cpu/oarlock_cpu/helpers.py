"""Compiles on other cores while this process traces. llvmlite works on one thread at a time, hence processes."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import oarlock
from oarlock_cpu import host
from oarlock_lang import Source

# A helper takes as long to start as a kernel or two to compile.
_KERNELS_A_HELPER, _MAX_HELPERS = 4, 6
_START = "import runpy, sys; _, script, *sys.path = sys.argv; runpy.run_path(script, run_name='__main__')"
_starting = oarlock.fork_lock()


def _start() -> Any:
    command = [
        sys.executable,
        "-I",
        "-S",
        "-c",
        _START,
        str(Path(__file__).with_name("compiler.py")),
        *map(str, sys.path),
    ]
    with _starting:
        from subprocess import DEVNULL, PIPE, Popen

        return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True)


def _serve(waiting: queue.SimpleQueue[Source | None], codes: dict[str, bytes], given_up: threading.Event) -> None:
    if sys.platform != "win32":  # a helper's death must not end a program that lets this signal kill it
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
    with contextlib.suppress(OSError, ValueError), _start() as helper:
        try:
            while (source := waiting.get()) and not given_up.is_set():
                print(json.dumps([source.text, host.TRIPLE, host.CPU]), file=helper.stdin, flush=True)
                codes[source.name] = bytes.fromhex(json.loads(helper.stdout.readline()))
        finally:
            helper.kill()  # closing its input would not end it, if a forked child has that open too


def _most_helpers() -> int:
    # In a frozen or an embedding program, `sys.executable` is that program.
    is_python, cores = os.path.basename(sys.executable or "").lower().startswith("python"), oarlock.usable_cores()
    return min(cores, _MAX_HELPERS) if is_python and cores > 1 else 0


def compile_some(sources: Iterable[Source]) -> dict[str, bytes]:
    """Return machine code by name. If the sources are few, or a helper fails, the caller is left to do the rest."""
    waiting: queue.SimpleQueue[Source | None] = queue.SimpleQueue()
    codes, threads, given_up = dict[str, bytes](), list[threading.Thread](), threading.Event()
    try:
        for count, source in enumerate(sources, 1):
            waiting.put(source)
            if count % _KERNELS_A_HELPER == 0 and len(threads) < _most_helpers():
                threads.append(threading.Thread(target=_serve, args=(waiting, codes, given_up), daemon=True))
                with contextlib.suppress(RuntimeError):  # the system has no more threads to give
                    threads[-1].start()
        for _ in threads:
            waiting.put(None)
        for thread in threads:
            while thread.is_alive():
                oarlock.check_stop()
                thread.join(0.02)
    finally:
        given_up.set()
        for _ in threads:
            waiting.put(None)
    return codes
