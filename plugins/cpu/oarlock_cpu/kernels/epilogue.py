"""Epilogues as data, and the registration that a kernel shares with its fused form."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from oarlock import BoundCall, Call, Kernel, Tensor
from oarlock_cpu.tasks import Floats
from oarlock_ops.kernels.fused import Epilogue
from oarlock_ops.toolkit.products import and_fused

FLOAT32 = ("float32",)

IDENTITY, CLIP, RAMP, GATED_RAMP, LEAKY, SIGMOID, SWISH, GELU, GELU_TANH, SQRT, TANH = range(11)


class Activation(NamedTuple):
    """A ramp is `slope * x + offset` clipped to [low, high]; a gated one is then multiplied by x."""

    form: int = IDENTITY
    low: float = 0.0
    high: float = 1.0
    slope: float = 1.0
    offset: float = 0.0


def _clip(low: float, high: float) -> Activation:
    if math.isnan(low) or math.isnan(high):  # the loops' comparisons would pass over such a bound
        return Activation(RAMP, offset=math.nan)
    return Activation(CLIP, float(low), float(high))


#: By the name of the spec, from its arguments.
ACTIVATIONS: Mapping[str, Callable[..., Activation]] = {
    "relu": lambda: Activation(CLIP, high=math.inf),
    "clip": _clip,
    "hard_sigmoid": lambda slope, offset: Activation(RAMP, slope=float(slope), offset=float(offset)),
    "hard_swish": lambda: Activation(GATED_RAMP, slope=1 / 6, offset=0.5),
    "sigmoid": lambda: Activation(SIGMOID),
    "swish": lambda: Activation(SWISH),
    "leaky_relu": lambda alpha: Activation(LEAKY, slope=float(alpha)),
    "gelu": lambda: Activation(GELU),
    "gelu_tanh": lambda: Activation(GELU_TANH),
    "sqrt": lambda: Activation(SQRT),
    "tanh": lambda: Activation(TANH),
}


class EpilogueArgs(NamedTuple):
    bias: Floats = None
    residual: Floats = None
    activation: Activation = Activation()
    is_affine: bool = False
    scale: float = 1.0
    shift: float = 0.0

    @property
    def cycles(self) -> int:
        """Per vector."""
        return 2 if self.activation.form < SIGMOID else 10


def operands(call: BoundCall) -> tuple[Tensor, Tensor, EpilogueArgs]:
    """Return the two inputs of a call, fused or not, and what is to follow."""
    a, b, *extras = call.inputs
    assert a is not None and b is not None
    if not extras:
        return a, b, EpilogueArgs()
    given: Epilogue = call.args["epilogue"]
    activation = ACTIVATIONS[given.activation.name](**given.activation_args) if given.activation else Activation()
    is_affine = (given.scale, given.shift) != (1, 0)
    return a, b, EpilogueArgs(extras[0], extras[1], activation, is_affine, float(given.scale), float(given.shift))


def with_fused(
    name: str, bind: Callable[[BoundCall], Any], declines: Callable[[Call], str | None] | None = None, **options: Any
) -> list[Kernel]:
    """Return a kernel and its fused form."""
    return and_fused(Kernel(name, bind, FLOAT32, declines=declines, **options), lambda name, args: name in ACTIVATIONS)
