"""ONNX's operators and model files. `backend` is ONNX's `Backend`, and `InferenceSession` is ONNX Runtime's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oarlock.extend import on_first_use

if TYPE_CHECKING:
    from oarlock_onnx.runtime import InferenceSession as InferenceSession
else:
    __getattr__ = on_first_use(__name__, backend="backend", runtime="InferenceSession")
