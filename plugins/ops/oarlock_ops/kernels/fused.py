"""Kernels with an epilogue. A device opts into fusion by registering them; signatures never call them.

`fused_K(a, b, bias, residual, *, epilogue, ...)` is `activation(K(a, b, ...) + bias + residual) * scale + shift`.
The bias has one element per channel, the residual has the result's shape, and either may be None.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from oarlock import FLOATS, KernelSpec, TensorType, Value
from oarlock_ops.kernels import activations, convolution, linalg, movement
from oarlock_ops.shapes import require_same_dtype, require_shape


@dataclass(frozen=True)
class Epilogue:
    #: Any elementwise spec of one input. A device declines those that it cannot fuse.
    activation: KernelSpec[Value] | None = None
    activation_args: Mapping[str, Any] = field(default_factory=dict)
    scale: float = 1.0
    shift: float = 0.0


class Fusion(NamedTuple):
    spec: KernelSpec[Value]
    #: The result's axis of channels.
    channel_axis: int


#: By the spec that has no epilogue.
FUSIONS: dict[KernelSpec[Any], Fusion] = {}

_SAMPLE_EPILOGUES = (
    Epilogue(activations.hard_swish, scale=0.7, shift=-0.2),
    Epilogue(activations.relu),
    Epilogue(activations.swish),
    Epilogue(activations.hard_sigmoid, {"slope": 0.2, "offset": 0.5}),
    Epilogue(activations.sigmoid, scale=2),
    Epilogue(shift=1),
)


def _fused(base: KernelSpec[Value], channel_axis: int) -> KernelSpec[Value]:
    def infer(
        a: Value, b: Value, bias: Value | None, residual: Value | None, *, epilogue: Epilogue, **args: Any
    ) -> Any:
        result: TensorType = base.infer(a, b, **args)
        require_same_dtype(a, bias, residual)
        if bias is not None:
            require_shape(bias, "the bias", (result.shape[channel_axis],))
        if residual is not None:
            require_shape(residual, "the residual", result.shape)
        return result

    spec: KernelSpec[Value] = KernelSpec(f"fused_{base.name}", infer, FLOATS)
    spec.doc, spec.permute = f"`{base.name}` with an epilogue.", base.permute

    @spec.decomposition
    def _(a: Value, b: Value, bias: Value | None, residual: Value | None, *, epilogue: Epilogue, **args: Any) -> Value:
        result = base(a, b, **args)
        if bias is not None:
            result += movement.along(bias, channel_axis % result.ndim, result.ndim)
        if residual is not None:
            result += residual
        if epilogue.activation is not None:
            result = epilogue.activation(result, **epilogue.activation_args)
        return result * epilogue.scale + epilogue.shift

    for index, (shapes, args) in enumerate(base.samples):
        shape = base.infer(*(Value(TensorType(shape, "float32")) for shape in shapes), **args).shape
        bias = None if index % 4 == 3 else (shape[channel_axis],)
        epilogue = _SAMPLE_EPILOGUES[index % len(_SAMPLE_EPILOGUES)]
        spec.sample(*shapes, bias, shape if index % 3 < 2 else None, epilogue=epilogue, **args)
    FUSIONS[base] = Fusion(spec, channel_axis)
    return spec


fused_conv2d = _fused(convolution.conv2d, 1)
fused_conv2d_transpose = _fused(convolution.conv2d_transpose, 1)
fused_matmul = _fused(linalg.matmul, -1)
