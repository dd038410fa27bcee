"""The runtimes' interpreters, and the worker processes that run in them."""

import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cases import CACHE, Case

DISTRIBUTIONS = {"oarlock": "oarlock", "paddle": "paddlepaddle", "openvino": "openvino", "onnxruntime": "onnxruntime"}
REQUIREMENTS = {
    "paddle": ["paddlepaddle==3.3.1", "setuptools"],
    "openvino": ["openvino==2026.5.1"],
    "onnxruntime": ["onnxruntime==1.32.0"],
}


def peer_python(peer: str) -> str:
    """The interpreter of the peer's own environment, which is made on first use."""
    folder = CACHE / f"venv-{peer}"
    python = str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    receipt, wanted = folder / "installed.txt", " ".join(REQUIREMENTS[peer])
    if not receipt.exists() or receipt.read_text() != wanted:
        print(f"Installing {wanted} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=os.name != "nt")  # Without pip: Debian may lack ensurepip.
        pip = [sys.executable, "-m", "pip", "--python", python]
        subprocess.run([*pip, "install", "--quiet", *REQUIREMENTS[peer]], check=True)
        receipt.write_text(wanted)
    return python


def version(runtime: str, python: str) -> str:
    code = f"import importlib.metadata as m; print(m.version({DISTRIBUTIONS[runtime]!r}))"
    return subprocess.check_output([python, "-c", code], text=True).strip()


class WorkerError(Exception):
    """A runtime could not load or run a model."""


@dataclass(frozen=True)
class Turn:
    times: list[float]
    peak_megabytes: float | None
    outputs: list[np.ndarray]


class Worker:
    """A process with one model loaded in one runtime. Entering starts it and waits for its first result."""

    def __init__(
        self, python: str, runtime: str, variant: str, case: Case, threads: int, env: dict[str, str] | None = None
    ) -> None:
        self.name = f"{runtime} ({variant}) on {case.name}"
        self._scratch = tempfile.TemporaryDirectory()
        self._log, self._outputs = Path(self._scratch.name, "log"), Path(self._scratch.name, "outputs.npz")
        script = Path(__file__).with_name("worker.py")
        self._command = [python, script, runtime, variant, case.model, case.inputs, self._outputs, str(threads)]
        limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], str(threads))
        self._env = os.environ | limits | (env or {})

    def __enter__(self) -> "Worker":
        start = time.perf_counter()
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=self._env, text=True
            )
        try:
            self._reply()
        except BaseException:
            self.__exit__()
            raise
        self.seconds_to_first_result = time.perf_counter() - start
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.communicate()
        self._scratch.cleanup()

    def take_turn(self, seconds: float) -> Turn:
        """Runs the model repeatedly for `seconds`, and a few times at least."""
        with suppress(BrokenPipeError):  # The missing reply tells why.
            print(seconds, file=self._process.stdin, flush=True)
        reply = self._reply()
        with np.load(self._outputs) as outputs:
            return Turn(reply["times"], reply["peak"], list(outputs.values()))

    def _reply(self) -> Any:
        if line := self._process.stdout.readline():
            return json.loads(line)
        status = self._process.wait()
        ending = "\n".join(self._log.read_text(errors="replace").splitlines()[-12:])
        raise WorkerError(f"{self.name} ended with status {status}:\n{ending}")
