"""The kernel specs that only ONNX's operators need. Most have results whose sizes depend on the data."""

from __future__ import annotations

from typing import Any

import numpy as np

from oarlock import FLOATS, Array, TensorType, Value, kernel_spec, require
from oarlock_ops.shapes import replaced


@kernel_spec(data_dependent=True)
def nonzero_columns(x: Value) -> TensorType:
    """The coordinates of the elements that are not zero, one column each."""
    return TensorType((x.ndim, -1), "int64")


@nonzero_columns.reference
def _(x: Array) -> Array:
    return np.argwhere(x).T.astype(np.int64)


nonzero_columns.sample(np.array([[0, 2, 0], [1, 0, 3]], "float32"))


@kernel_spec(data_dependent=True)
def compress(x: Value, condition: Value, *, axis: int) -> TensorType:
    """The positions along an axis at which a vector holds. It may be shorter than the axis."""
    require(condition.ndim == 1 and condition.dtype == "bool", f"expected a bool vector, found {condition}")
    return TensorType(replaced(x.shape, axis, -1), x.dtype)


@compress.reference
def _(x: Array, condition: Array, *, axis: int) -> Array:
    return np.compress(condition, x, axis)


compress.sample((2, 3), np.array([False, True]), axis=1)


@kernel_spec()
def reinterpret(x: Value, *, dtype: str) -> TensorType:
    """The same bits as another dtype of the same width."""
    require(np.dtype(dtype).itemsize == np.dtype(x.dtype).itemsize, f"{dtype} is not as wide as {x.dtype}")
    return TensorType(x.shape, dtype)


@reinterpret.reference
def _(x: Array, *, dtype: str) -> Array:
    return x.view(np.uint8) != 0 if dtype == "bool" else x.view(dtype)


reinterpret.sample((2, 3), dtype=lambda dtype: dtype)


@kernel_spec(FLOATS, data_dependent=True)
def suppress_each_class(boxes: Value, scores: Value, *, most: int, overlap: float, least: Any) -> TensorType:
    """Greedy NMS on two opposite corners, as rows of (image, class, box). A score must be above `least`, if given."""
    require(boxes.ndim == scores.ndim == 3, f"expected boxes and scores of rank 3, found {boxes} and {scores}")
    fits = (boxes.shape[0] == scores.shape[0]) & (boxes.shape[1] == scores.shape[2]) & (boxes.shape[2] == 4)
    require(fits, f"the boxes {boxes} do not fit the scores {scores}")
    return TensorType((-1, 3), "int64")


@suppress_each_class.reference
def _(boxes: Array, scores: Array, *, most: int, overlap: float, least: Any) -> Array:
    lows, highs = np.minimum(boxes[..., :2], boxes[..., 2:]), np.maximum(boxes[..., :2], boxes[..., 2:])
    kept: list[tuple[int, int, int]] = []
    for image, label in np.ndindex(scores.shape[:2]):
        row, low, high, end = scores[image, label], lows[image], highs[image], len(kept) + most
        waiting = np.arange(len(row)) if least is None else np.flatnonzero(row > least)
        waiting, areas = waiting[np.argsort(-row[waiting], kind="stable")], (high - low).prod(-1)
        while waiting.size and len(kept) < end:
            best, waiting = waiting[0], waiting[1:]
            kept.append((image, label, best))
            shared = (np.minimum(high[best], high[waiting]) - np.maximum(low[best], low[waiting])).clip(0).prod(-1)
            waiting = waiting[~(shared / (areas[best] + areas[waiting] - shared) > overlap)]
    return np.array(kept, np.int64).reshape(-1, 3)


suppress_each_class.sample((1, 5, 4), (1, 2, 5), most=3, overlap=0.3, least=None)
