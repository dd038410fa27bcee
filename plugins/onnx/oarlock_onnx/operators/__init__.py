"""What each of ONNX's operators computes. An op with a function body and no definition here is inlined on loading."""

from __future__ import annotations

from oarlock_onnx.operators import (  # noqa: F401
    attention,
    bodies,
    control,
    elementwise,
    indexing,
    layers,
    microsoft,
    microsoft_attention,
    microsoft_quantized,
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
