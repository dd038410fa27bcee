"""`Attention`. Its function body hides the products from the fused kernel, so the usual forms are written out."""

from __future__ import annotations

import math
from typing import Any

from oarlock import Value, likely, require
from oarlock_onnx.operators.bodies import expanded
from oarlock_onnx.schemas import defines
from oarlock_ops import array_api as xp
from oarlock_ops.kernels.normalization import softmax

_HEADS = (1, 2, 3, 4)
#: What these attributes are in the usual forms.
_USUAL = {"softcap": 0, "softmax_precision": None, "left_window_size": -1, "right_window_size": -1}


def _bias(mask: Value | None, is_causal: int, queries: int, keys: int) -> Any:
    """Return what is added to the scores, if anything."""
    zero = xp.zeros((), dtype="float32")
    bias = xp.where(mask, zero, -math.inf) if mask is not None and mask.dtype == "bool" else mask
    if not is_causal:
        return bias
    return xp.where(xp.arange(keys) <= xp.arange(queries)[:, None], zero if bias is None else bias, -math.inf)


@defines("Attention", _HEADS, _HEADS, _HEADS, num_results=1)
def _(
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None,
    *cache: Value | None,
    op_version: int,
    num_results: int,
    **attrs: Any,
) -> Any:
    usual = all(attrs.get(name, value) == value for name, value in _USUAL.items()) and all(x is None for x in cache)
    usual = usual and all(x.ndim == 4 and x.dtype == "float32" for x in (q, k, v)) and likely(k.shape[2] > 0)
    if usual and mask is not None:  # a shorter one is padded, not broadcast
        usual = mask.ndim > 0 and mask.dtype in ("bool", "float32") and likely(mask.shape[-1] == k.shape[2])
    if not usual or num_results > 1:
        return expanded("Attention", q, k, v, mask, *cache, op_version=op_version, num_results=num_results, **attrs)
    if not likely(q.shape[1] == k.shape[1]):
        require(q.shape[1] % k.shape[1] == 0, f"the heads of {k} do not divide those of {q}")
        k, v = (xp.repeat(x, q.shape[1] // k.shape[1], axis=1) for x in (k, v))
    scores = (q @ k.mT) * (1 / math.sqrt(q.shape[3]) if attrs["scale"] is None else attrs["scale"])
    bias = _bias(mask, attrs["is_causal"], q.shape[2], k.shape[2])
    result = softmax(scores if bias is None else scores + bias) @ v
    return result if mask is None else xp.where(xp.max(bias, -1, keepdims=True) == -math.inf, 0, result)
