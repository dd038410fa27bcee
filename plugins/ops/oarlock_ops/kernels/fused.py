"""Kernels with an epilogue. A device opts into fusion by registering them; signatures never call them.

`fused_K(a, b, bias, residual, *, epilogue, ...)` is `activation(K(a, b, ...) + bias + residual) * scale + shift`.
The bias has one element per channel, the residual has the result's shape, and either may be None.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from oarlock import FLOATS, KernelSpec, TensorType, Value, kernel_spec, require
from oarlock_ops.kernels import activations, convolution, linalg, movement
from oarlock_ops.kernels.elementwise import Elementwise, multiply
from oarlock_ops.shapes import require_same_dtype, require_shape


@dataclass(frozen=True)
class Epilogue:
    #: Any elementwise spec of one input. A device declines those that it cannot fuse.
    activation: KernelSpec[Value] | None = None
    activation_args: Mapping[str, Any] = field(default_factory=dict)
    scale: float = 1.0
    shift: float = 0.0

    def applied(self, result: Value, axis: int, bias: Value | None, residual: Value | None) -> Value:
        if bias is not None:
            result += movement.along(bias, axis % result.ndim, result.ndim)
        if residual is not None:
            result += residual
        if self.activation is not None:
            result = self.activation(result, **self.activation_args)
        return result * self.scale + self.shift


class Step(NamedTuple):
    spec: KernelSpec[Value]
    #: A float is itself. An integer is a position among the input and the results of the steps.
    operands: tuple[int | float, ...]
    args: tuple[tuple[str, Any], ...] = ()


def _infer_formula(x: Value, *, steps: tuple[Step, ...]) -> TensorType:
    """An activation that the model spells out in elementwise calls. It is the result of the last step."""
    return x.type


formula = Elementwise("formula", _infer_formula, FLOATS)


@formula.decomposition
def _(x: Value, *, steps: tuple[Step, ...]) -> Value:
    values = [x]
    for spec, operands, args in steps:
        values.append(spec(*(values[n] if isinstance(n, int) else n for n in operands), **dict(args)))  # type: ignore[arg-type]
    return values[-1]


formula.sample((3, 43), steps=(Step(multiply, (0, 1.7)), Step(activations.sigmoid, (1,)), Step(multiply, (0, 2))))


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
        return epilogue.applied(base(a, b, **args), channel_axis, bias, residual)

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


def _pointwise(x: Value) -> dict[str, Any]:
    return {"strides": (1, 1), "before": (0, 0), "dilations": (1, 1), "groups": 1, "size": x.shape[2:]}


@kernel_spec(FLOATS)
def joined_conv2d(
    weight: Value, bias: Value | None, residual: Value | None, *parts: Value, epilogue: Epilogue
) -> TensorType:
    """`fused_conv2d` with a 1x1 filter, of images whose channels are those of some parts in turn."""
    require(weight.shape[2:] == (1, 1), f"expected a 1x1 filter, found {weight}")
    x = Value(movement.concat.infer(*parts, axis=1))
    result: TensorType = fused_conv2d.infer(x, weight, bias, residual, epilogue=epilogue, **_pointwise(x))
    return result


@joined_conv2d.decomposition
def _(weight: Value, bias: Value | None, residual: Value | None, *parts: Value, epilogue: Epilogue) -> Value:
    x = movement.concat(*parts, axis=1)
    return fused_conv2d(x, weight, bias, residual, epilogue=epilogue, **_pointwise(x))


joined_conv2d.sample((21, 25, 1, 1), (21,), (2, 21, 3, 5), (2, 19, 3, 5), (2, 6, 3, 5), epilogue=_SAMPLE_EPILOGUES[1])
