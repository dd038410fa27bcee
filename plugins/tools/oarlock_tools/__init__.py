"""Tools for people who bring up devices and write ops. Each command of that name is a function here."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oarlock_tools.describing import describe
    from oarlock_tools.diffing.search import Difference, diff
    from oarlock_tools.matrix import OpMatrix, ops
    from oarlock_tools.page import html_page
    from oarlock_tools.placement import Report, check
    from oarlock_tools.profiling import Profile, profile
    from oarlock_tools.testing import conform

__all__ = [
    "Difference",
    "OpMatrix",
    "Profile",
    "Report",
    "check",
    "conform",
    "describe",
    "diff",
    "html_page",
    "ops",
    "profile",
]

# Every process that uses Oarlock imports this package, so a tool is loaded when it is asked for.
_HOMES = {
    "oarlock_tools.testing": ["conform"],
    "oarlock_tools.describing": ["describe"],
    "oarlock_tools.diffing.search": ["Difference", "diff"],
    "oarlock_tools.matrix": ["OpMatrix", "ops"],
    "oarlock_tools.page": ["html_page"],
    "oarlock_tools.placement": ["Report", "check"],
    "oarlock_tools.profiling": ["Profile", "profile"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(module), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
