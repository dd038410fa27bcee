"""Keeps what a device supports on disk, under everything that the answer could depend on."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import oarlock
from oarlock.examples import Trial
from oarlock.extend import IMPORTED_AT, entry_points

_MAX_ENTRIES = 64
# A plugin may read any variable, so all count but those that a shell keeps for itself.
_SHELL_VARIABLES = {
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "COLUMNS",
    "LINES",
    "WINDOWID",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
}

Stamps = dict[str, list[int]]


def _stamps(paths: Iterable[str]) -> Stamps:
    """Return each file's size and times. The last changes even if an edit puts the modification time back."""
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            found[path] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return found


def _plugin_files() -> Iterator[str]:
    """Yield every file of every plugin's package, data too: an editable install changes under one version."""
    for package in sorted({entry.module.partition(".")[0] for entry in entry_points().select(group="oarlock")}):
        module = sys.modules.get(package)
        yield getattr(module, "__file__", None) or ""
        for root in getattr(module, "__path__", ()):
            for folder, inner, names in os.walk(root):
                inner[:] = sorted(set(inner) - {"__pycache__"})
                yield from (os.path.join(folder, name) for name in sorted(names))


def _loaded_files() -> list[str]:
    """Return the modules that the derivation may have used, but for the standard library."""
    files = (vars(module).get("__file__") or "" for module in list(sys.modules.values()) if hasattr(module, "__dict__"))
    standard = sysconfig.get_path("stdlib")
    return [file for file in files if not file.startswith(standard) or "-packages" in file]


def _distributions() -> list[str]:
    """Return what is installed, with its versions: a plugin may begin to work when another package arrives."""
    return [str(found) for folder in sys.path if folder for found in sorted(Path(folder).glob("*.dist-info"))]


def _is_as_imported(stamps: Stamps) -> bool:
    return all(changed < IMPORTED_AT for *_, changed in stamps.values())


class Memory:
    """One device's entry. There is none if this process may differ from its files, as after `oarlock.register`."""

    def __init__(self, trial: Trial, question: object) -> None:
        stamps, self._path = _stamps(_plugin_files()), None
        environment = sorted(item for item in os.environ.items() if item[0] not in _SHELL_VARIABLES)
        if trial.fingerprint and _is_as_imported(stamps):
            key = ascii((trial.fingerprint, question, stamps, environment, _distributions(), sys.version))
            self._path = oarlock.cache_dir() / "support" / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.json"

    def recall(self) -> Any:
        stored = (self._path and oarlock.read_cached(self._path)) or b""
        digest, _, content = stored.partition(b"\n")
        if digest != hashlib.sha256(content).hexdigest().encode():
            return None
        modules, answer = json.loads(content)
        return answer if _stamps(modules) == modules and _is_as_imported(modules) else None

    def keep(self, answer: Any) -> None:
        modules = _stamps(_loaded_files())
        if self._path and _is_as_imported(modules | _stamps(_plugin_files())):
            content = json.dumps([modules, answer]).encode()
            with contextlib.suppress(oarlock.OarlockError, OSError):  # without a cache we are only slower
                oarlock.write_cached(self._path, hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
                for old in sorted(self._path.parent.glob("*.json"), key=os.path.getmtime)[:-_MAX_ENTRIES]:
                    old.unlink()
