"""Oarlock's kernel language: write a kernel once, in Python, and have it compiled for every device.

It is also `oarlock.lang`. The names here are its public part, with `epilogues` and the helpers in `kernels` for
devices that tune their own. docs/kernels.md explains them.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oarlock_lang._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:  # every process that uses Oarlock imports this package
        if name.startswith("_") and name != "__all__":
            raise AttributeError(name)
        return globals().setdefault(name, getattr(importlib.import_module("oarlock_lang._public"), name))
