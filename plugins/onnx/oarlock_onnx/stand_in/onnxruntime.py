"""`oarlock_onnx.runtime` under ONNX Runtime's name."""

from __future__ import annotations

from oarlock_onnx.runtime import *  # noqa: F403

#: Clients choose calls by this, so it is a release whose calls these follow.
__version__ = "1.32.0"
