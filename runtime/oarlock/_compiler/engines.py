"""A session's use of a graph engine."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from oarlock_core.errors import FallbackError, FallbackWarning, OarlockError, blame, explain, listing
from oarlock_core.registry import Registry

# A smaller subgraph saves less than handing it over costs.
_MIN_OPS = 3


class NotCompiled(BaseException):
    """The engine failed, before any kernel of the stage ran, so the stage must be lowered again without it."""


class RunDeclined(FallbackError):
    """The engine turned down the values or sizes of one run, and fallback is forbidden."""


class EngineUse:
    """An engine named as "NAME" or "NAME:DEVICE,option=value,...". Raises `OarlockError`."""

    def __init__(self, registry: Registry, text: str, fallback: bool = True, min_ops: int = _MIN_OPS) -> None:
        self.name, _, rest = str(text).partition(":")
        if self.name not in registry.engines:
            installed = f"the installed ones are {listing(registry.engines)}{registry.engines.caveat()}"
            raise OarlockError(f"unknown engine {self.name!r}; {installed}")
        pairs = (item.strip().partition("=") for item in rest.split(",") if item.strip())
        options = dict((key, value) if equals else ("device", key) for key, equals, value in pairs)
        with blame(f"engine {text!r}"):
            least = options.pop("min_ops", "") or os.environ.get("OARLOCK_ENGINE_MIN_OPS") or str(min_ops)
            if not least.isdecimal() or int(least) < 1:
                raise OarlockError(f"min_ops or OARLOCK_ENGINE_MIN_OPS must be a whole number from 1, found {least!r}")
            self.min_ops, self.engine = int(least), registry.engines[self.name].open(options)
        self._fallback, self._warned = fallback, False
        #: The labels of the ops in subgraphs that did not compile.
        self.failed: set[str] = set()

    @contextmanager
    def compiling(self, ops: Collection[str]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            what = f"{self.name} cannot compile the subgraph of {listing(ops, 3)}: {explain(error)}"
            if not self._fallback:
                raise FallbackError(f"fallback is forbidden, and {what}") from error
            warnings.warn(f"{what}; it runs on ordinary kernels", FallbackWarning, stacklevel=2)
            self.failed.update(ops)
            raise NotCompiled from error

    def report_declined(self, reason: str) -> None:
        """Warn of the session's first run that the engine turns down, or forbid every one."""
        what = f"{self.name} cannot compute this run: {reason}"
        if not self._fallback:
            raise RunDeclined(f"fallback is forbidden, and {what}")
        if not self._warned:
            self._warned = True
            warnings.warn(f"{what}; such runs take the slow reference kernels", FallbackWarning, stacklevel=2)
