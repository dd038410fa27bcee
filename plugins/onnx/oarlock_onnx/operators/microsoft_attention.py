"""The attention ops of `com.microsoft`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from oarlock import Value, require
from oarlock_onnx.operators.microsoft import defines, plus, scaled_product
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.normalization import softmax

_ROWS, _SCALE = (2, 3, 4), np.array(0.1, "float32")
_SHARED = {"num_heads": 1, "unidirectional": 0, "scale": 0.0, "mask_filter_value": -10000.0}


def _visible(mask: Value, batch: int, steps: int) -> Any:
    """Return which keys each query may see, from a length for each sequence or from ones and zeros."""
    require(mask.ndim in (1, 2, 3), f"a mask of rank {mask.ndim} is not supported")
    require(mask.shape[0] == batch, f"expected a mask for each of {batch} sequences, found {mask}")
    if mask.ndim == 1:
        return xp.arange(steps, dtype=mask.dtype) < mask[:, None, None, None]
    return (mask[:, None, None] if mask.ndim == 2 else mask[:, None]) > 0


def _heads(x: Value, num_heads: int) -> Value:
    require(x.ndim == 3 and num_heads > 0, f"cannot split {x} into {num_heads} heads")
    return xp.swapaxes(x.reshape(*x.shape[:2], num_heads, x.shape[2] // num_heads), 1, 2)


def _attended(q: Value, k: Value, v: Value, mask: Any, extra: Any, attrs: dict[str, Any], past: int = 0) -> Any:
    """Each tensor is [batch, heads, steps, width]. The first `past` keys come before the first query."""
    (batch, heads, queries, width), keys = q.shape, k.shape[2]
    scores = plus((q @ k.mT) * (attrs["scale"] or 1 / math.sqrt(width)), extra)
    if mask is not None:
        hidden = xp.asarray(attrs["mask_filter_value"], dtype=q.dtype)
        scores = scores + xp.where(_visible(mask, batch, keys), 0, hidden)
    if attrs["unidirectional"]:
        require(keys == past + queries, "unidirectional attention needs a key for each query")
        scores = xp.where(xp.arange(keys) <= xp.arange(past, past + queries)[:, None], scores, xp.finfo(q.dtype).min)
    return (softmax(scores) @ v).swapaxes(1, 2).reshape(batch, queries, heads * v.shape[3])


@defines(
    "Attention",
    "input weights bias? mask_index? past? attention_bias?",
    "output",
    (_ROWS, (4, 12), (12,)),
    qkv_hidden_sizes=(),
    **_SHARED,
)
def _(x: Value, weights: Value, bias: Any, mask: Any, past: Any, extra: Any, *, num_heads: int, **attrs: Any) -> Any:
    require(past is None, "a key-value cache is not supported in this op")
    require(weights.ndim == 2, f"expected a matrix of weights, found {weights}")
    widths = attrs["qkv_hidden_sizes"] or (weights.shape[1] // 3,) * 3
    require(len(widths) == 3 and sum(widths) == weights.shape[1], f"the widths {widths} do not fit {weights}")
    ends = np.cumsum([0, *map(int, widths)]).tolist()
    q, k, v = (
        _heads(plus(x @ weights[:, part], None if bias is None else bias[part]), num_heads)
        for part in map(slice, ends, ends[1:])
    )
    return _attended(q, k, v, mask, extra, attrs)


@defines(
    "QAttention",
    "input weight bias input_scale weight_scale mask_index? input_zero_point? weight_zero_point?",
    "output",
    (np.arange(6, dtype="uint8").reshape(1, 3, 2), np.arange(12, dtype="uint8").reshape(2, 6), (6,), _SCALE, _SCALE),
    **_SHARED,
)
def _(x: Value, weight: Value, bias: Value, *rest: Any, num_heads: int, **attrs: Any) -> Any:
    scale, weight_scale, mask, zero, weight_zero = rest
    projected = scaled_product(x, weight, scale, weight_scale, zero, weight_zero, bias)
    require(projected.ndim == 3 and projected.shape[2] % 3 == 0, f"the weight {weight} does not fit {x}")
    q, k, v = (_heads(part, num_heads) for part in movement.pieces(projected, 2, [projected.shape[2] // 3] * 3))
    return _attended(q, k, v, mask, None, attrs)


@defines(
    "MultiHeadAttention",
    "query key value bias? key_padding_mask? attention_bias? past_key? past_value?",
    "output present_key? present_value?",
    (_ROWS,) * 3,
    **_SHARED,
)
def _(q: Value, k: Value, v: Value, bias: Any, mask: Any, extra: Any, *past: Any, num_heads: int, **attrs: Any) -> Any:
    if k.ndim == v.ndim == 4:  # an encoder's, which are in heads and have their bias
        q = _heads(q if bias is None else q + bias[: q.shape[-1]], num_heads)
    else:
        biases = [None] * 3 if bias is None else movement.pieces(bias, 0, [x.shape[-1] for x in (q, k, v)])
        q, k, v = (_heads(plus(*pair), num_heads) for pair in zip((q, k, v), biases, strict=True))
    require((past[0] is None) == (past[1] is None), "past_key and past_value come together")
    if past[0] is not None:
        k, v = (xp.concat(pair, axis=2) for pair in zip(past, (k, v), strict=True))
    return _attended(q, k, v, mask, extra, attrs, 0 if past[0] is None else past[0].shape[2]), k, v
