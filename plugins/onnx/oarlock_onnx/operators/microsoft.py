"""The ops of the domain `com.microsoft` that ONNX Runtime's optimizer leaves in transformers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import oarlock
from oarlock import Operator, OpMaker, Value, require
from oarlock_onnx.operators.layers import rms_normalised
from oarlock_onnx.operators.quantization import dynamically_quantized, integer_product
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import activations
from oarlock_ops.kernels.normalization import layer_norm

OPERATORS: list[Operator] = []
_ROWS, _WEIGHT, _IDS = (2, 3, 4), np.arange(8, dtype="uint8").reshape(4, 2), np.array([[1, 0, 2]], "int32")
_SCALE = np.array(0.1, "float32")


def defines(name: str, inputs: str, outputs: str, example: tuple[Any, ...], **defaults: Any) -> Callable[[Any], Any]:
    """`inputs` and `outputs` have a word for each slot, which ends in "?" if that is optional, or "*" for a list."""

    def declare(op: OpMaker) -> None:
        for add, words in (op.input, inputs), (op.output, outputs):
            for word in words.split():
                slot = add(word.rstrip("?*"), f"ONNX Runtime's {word.rstrip('?*')}.")
                if word.endswith("?"):
                    slot.dispensable()
                if word.endswith("*"):
                    slot.duplicable()
        for attr, value in defaults.items():
            op.attr(attr, list[int] if value == () else type(value), f"ONNX Runtime's {attr}.").default(value)
        op.example(**{word.rstrip("?*"): x for word, x in zip(inputs.split(), example, strict=False) if x is not None})

    def decorate(function: Any) -> Any:
        OPERATORS.append(oarlock.operator(declare, name=f"com.microsoft.{name}", doc=f"ONNX Runtime's {name}."))
        return OPERATORS[-1].signature(function)

    return decorate


def plus(x: Value, *others: Value | None) -> Value:
    return sum((other for other in others if other is not None), x)


defines("Gelu", "X", "Y", (_ROWS,))(lambda x: activations.gelu(x))
defines("BiasGelu", "A B", "C", (_ROWS, (4,)))(lambda x, bias: activations.gelu(x + bias))
defines("FastGelu", "X bias?", "Y", (_ROWS,))(lambda x, bias: activations.gelu_tanh(plus(x, bias)))
defines("QuickGelu", "X", "Y", (_ROWS,), alpha=1.702)(lambda x, *, alpha: x * activations.sigmoid(x * alpha))


@defines("FusedMatMul", "A B", "Y", (_ROWS, (4, 2)), alpha=1.0, transA=0, transB=0, transBatchA=0, transBatchB=0)
def _(a: Value, b: Value, *, alpha: float, transA: int, transB: int, transBatchA: int, transBatchB: int) -> Value:
    a, b = (xp.moveaxis(x, 0, -2) if moved else x for x, moved in ((a, transBatchA), (b, transBatchB)))
    a, b = (x.mT if turned and x.ndim > 1 else x for x, turned in ((a, transA), (b, transB)))
    return a @ b if alpha == 1 else (a @ b) * alpha


_SKIP_OUTPUTS = "output mean? inv_std_var? input_skip_bias_sum?"


@defines("SkipLayerNormalization", "input skip gamma beta? bias?", _SKIP_OUTPUTS, (_ROWS, _ROWS, (4,)), epsilon=1e-12)
def _(x: Value, skip: Value, gamma: Value, beta: Any, bias: Any, *, epsilon: float) -> Any:
    total = plus(x, bias, skip)
    return layer_norm(total, gamma, xp.zeros_like(gamma) if beta is None else beta, epsilon=epsilon), None, None, total


@defines(
    "SkipSimplifiedLayerNormalization", "input skip gamma bias?", _SKIP_OUTPUTS, (_ROWS, _ROWS, (4,)), epsilon=1e-12
)
def _(x: Value, skip: Value, gamma: Value, bias: Any, *, epsilon: float) -> Any:
    total = plus(x, bias, skip)
    return rms_normalised(total, gamma, axis=-1, epsilon=epsilon, stash_type=1), None, None, total


@defines(
    "EmbedLayerNormalization",
    "input_ids segment_ids? words positions segments? gamma beta mask? position_ids?",
    "output mask_index? embedding_sum?",
    (_IDS, None, (3, 4), (5, 4), None, (4,), (4,)),
    epsilon=1e-12,
    mask_index_type=1,
)
def _(
    ids: Value, segment_ids: Any, words: Value, positions: Value, *rest: Any, epsilon: float, mask_index_type: int
) -> Any:
    segments, gamma, beta, mask, position_ids = rest
    require(
        ids.ndim == 2 and (segments is None) == (segment_ids is None),
        "expected a matrix of ids, and segments with theirs",
    )
    places = positions[xp.arange(ids.shape[1]) if position_ids is None else position_ids]
    total = plus(words[ids], places, None if segments is None else segments[segment_ids])
    lengths = xp.zeros(ids.shape[0], dtype="int32") if mask is None else xp.sum(mask == 1, 1, dtype="int32")
    return layer_norm(total, gamma, beta, epsilon=epsilon), lengths, total


@defines(
    "MatMulIntegerToFloat",
    "A B a_scale b_scale a_zero_point? b_zero_point? bias?",
    "Y",
    (_WEIGHT.T, _WEIGHT, _SCALE, _SCALE),
)
def scaled_product(a: Value, b: Value, a_scale: Value, b_scale: Value, a_zero: Any, b_zero: Any, bias: Any) -> Value:
    return plus(integer_product(a, b, a_zero, b_zero).astype(b_scale.dtype) * (a_scale * b_scale), bias)


@defines("DynamicQuantizeMatMul", "A B b_scale b_zero_point? bias?", "Y", (_ROWS, _WEIGHT, _SCALE))
def _(a: Value, b: Value, b_scale: Value, b_zero: Any, bias: Any) -> Any:
    steps, scale, zero = dynamically_quantized(a)
    return scaled_product(steps, b, scale, b_scale, zero, b_zero, bias)
