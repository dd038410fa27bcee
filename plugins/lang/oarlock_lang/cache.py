"""Rendered and compiled kernels on disk. An entry is written whole and sealed, so a damaged one is just missing."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import oarlock
from oarlock_lang.language.trace import Renderer
from oarlock_lang.routines import Routine, Source, Variant

_LIMIT_VARIABLE = "OARLOCK_CACHE_MB"


@cache
def _digest(package: str) -> bytes:
    found = find_spec(package)
    if not (found and found.origin):
        raise oarlock.OarlockError(f"`routines_of` finds no source for the package {package!r}")
    origin = Path(found.origin)
    files = sorted(origin.parent.rglob("*.py")) if origin.stem == "__init__" else [origin]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def routines_of(*packages: str, settings: object = None) -> Callable[[Callable[..., None]], Routine]:
    """Return a decorator for routines whose traces depend only on their arguments, these packages and the settings."""
    digests = map(_digest, ("oarlock_lang", "oarlock_ops", *packages))
    return partial(Routine, version=hashlib.sha256(b"".join(digests) + repr(settings).encode()).hexdigest())


class KernelCache:
    """One device's entries, by any key. All devices' together keep to a limit."""

    def __init__(self, name: str) -> None:
        self.folder = oarlock.cache_dir() / "kernels" / name
        #: The bytes written since the last trim, and how many may be before the next.
        self._written = self._slack = 0
        #: Why an entry could not be written, if one could not.
        self.failure = ""
        megabytes = os.environ.get(_LIMIT_VARIABLE) or "512"
        if not megabytes.isdecimal():
            raise oarlock.OarlockError(f"{_LIMIT_VARIABLE} must be a whole number, found {megabytes!r}")
        self._limit = int(megabytes) << 20

    def _path(self, key: str) -> Path:
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.bin"

    def read(self, key: str) -> bytes | None:
        stored = oarlock.read_cached(self._path(key)) or b""
        return stored[32:] if hashlib.sha256(key.encode() + stored[32:]).digest() == stored[:32] else None

    def write(self, key: str, content: bytes) -> None:
        try:
            oarlock.write_cached(self._path(key), hashlib.sha256(key.encode() + content).digest() + content)
            self._written += len(content) + 32
        except oarlock.OarlockError as error:  # without a cache we are only slower to start
            if not self.failure:
                advice = "set OARLOCK_CACHE_DIR to a folder of your own"
                print(f"oarlock: kernels are not cached ({error}); {advice}", file=sys.stderr)
            self.failure = str(error)

    def source(self, variant: Variant, renderer: Renderer) -> Source:
        if not variant.routine.version or renderer.checks:  # checked sources name their authors' files
            return variant.routine.render(variant, renderer)
        key = repr((variant, renderer))
        if stored := self.read(key):
            name, text, team, messages = json.loads(stored)
            return Source(name, text, team, tuple(messages))
        source = variant.routine.render(variant, renderer)
        self.write(key, json.dumps(source).encode())
        return source

    def trim(self) -> None:
        """If entries have been added, remove those that were used longest ago until the rest fit.

        That takes a look at every entry, so it waits until this process may have filled the room that was left.
        """
        if self._written <= self._slack:
            return
        entries, room = [], self._limit
        for path in self.folder.parent.glob("*/*.bin"):
            with contextlib.suppress(OSError):  # another process has removed it
                status = path.stat()
                entries.append((max(status.st_atime, status.st_mtime), status.st_size, path))
        for _, size, path in sorted(entries, reverse=True):
            if (room := room - size) < 0:
                with contextlib.suppress(OSError):
                    path.unlink()
        self._written, self._slack = 0, min(max(room, 0), self._limit // 16)


#: The decorator of this package's own routines.
routine = routines_of()
