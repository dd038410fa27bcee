"""What each of ONNX's operators computes. An op with a function body and no definition here is expanded on loading."""

from __future__ import annotations

from oarlock_onnx.operators import (  # noqa: F401
    control,
    elementwise,
    indexing,
    layers,
    microsoft,
    quantization,
    recurrent,
    reductions,
    resizing,
    sampling,
    shapes,
    signals,
    windows,
)
from oarlock_onnx.schemas import declared

OPERATORS = [*declared(), *microsoft.OPERATORS]
