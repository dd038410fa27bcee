"""Quantization: floats as the steps of a grid, and products that sum bytes exactly."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import KernelSpec, TensorType, Value, require
from oarlock_ops.kernels import convolution, linalg, movement
from oarlock_ops.kernels.activations import clip
from oarlock_ops.kernels.elementwise import Elementwise, add, as_dtype
from oarlock_ops.kernels.functions import round_half_away, round_half_even
from oarlock_ops.kernels.fused import Epilogue
from oarlock_ops.shapes import require_shape

BYTES = frozenset({"uint8", "int8"})
#: int32 holds any sum of this many products of two bytes, and float32 any of the second number.
MAX_TERMS, FLOAT_TERMS = 2**16, 256


class Grid(NamedTuple):
    """The integers from `low` to `high`, held in a dtype. 0.0 becomes `zero`. Halves go to even steps, or `away`."""

    dtype: str
    zero: int
    low: int
    high: int
    away: bool = False


class Sum(NamedTuple):
    """A quantized addition: `first * a + second * b + shift` for steps `a` and `b`, taken to another grid."""

    first: float
    second: float
    shift: float
    grid: Grid


def _infer_steps(x: Value, *, grid: Grid) -> TensorType:
    """The nearest step of a grid. A floating-point grid keeps a NaN."""
    return TensorType(x.shape, grid.dtype)


to_steps = Elementwise("to_steps", _infer_steps, ["float32"])


@to_steps.decomposition
def _(x: Value, *, grid: Grid) -> Value:
    rounded = (round_half_away if grid.away else round_half_even)(x)
    return as_dtype(clip(rounded + grid.zero if grid.zero else rounded, low=grid.low, high=grid.high), grid.dtype)


def _infer_centred(x: Value, *, zero: int) -> TensorType:
    """x - zero, as float32."""
    return TensorType(x.shape, "float32")


from_steps = Elementwise("from_steps", _infer_centred, BYTES)


@from_steps.decomposition
def _(x: Value, *, zero: int) -> Value:
    return as_dtype(x, "float32") - zero if zero else as_dtype(x, "float32")


for _spec in to_steps, from_steps:
    _spec.permuted(lambda order, **args: args)
for _grid in Grid("uint8", 3, 0, 255), Grid("float32", 0, -127, 127, away=True):
    to_steps.sample(np.array([-300, -2.5, -0.5, 0.49, 1.5, 2.5, 254], "float32"), grid=_grid)
from_steps.sample((3, 43), zero=2)


def exact_product(a: Value, b: Value) -> Value:
    """Multiply bytes, less their zero points. float32 has tuned kernels, and parts this short have exact sums in it."""
    if not oarlock.is_static(depth := b.shape[-2]) or not 0 < depth <= MAX_TERMS:
        return linalg.matmul(as_dtype(a, "int32"), as_dtype(b, "int32"))
    parts = [(start, min(FLOAT_TERMS, depth - start)) for start in range(0, depth, FLOAT_TERMS)]
    a, b = as_dtype(a, "float32"), as_dtype(b, "float32")
    pairs = ((movement.narrowed(a, a.ndim - 1, *part), movement.narrowed(b, b.ndim - 2, *part)) for part in parts)
    return functools.reduce(add, (as_dtype(linalg.matmul(*pair), "int32") for pair in pairs))


def exact_convolution(convolve: Callable[[Value, Value], Value], x: Value, weight: Value) -> Value:
    """The same for a convolution, which takes all of some input channels at a time."""
    dtype = "float32" if weight.size // weight.shape[0] <= FLOAT_TERMS else "float64"
    return as_dtype(convolve(as_dtype(x, dtype), as_dtype(weight, dtype)), "int32")


def _of_bytes(base: KernelSpec[Value], axis: int, exact: Callable[..., Value]) -> KernelSpec[Value]:
    def infer(
        x: Value,
        weight: Value,
        zero: Value,
        *rest: Any,
        epilogue: Epilogue,
        grid: Grid | None,
        then: Sum | None,
        **args: Any,
    ) -> TensorType:
        require(weight.dtype == "int8" and zero.dtype == "int32", "expected int8 weights and an int32 zero point")
        require_shape(zero, "the zero point", ())
        shape = base.infer(Value(TensorType(x.shape, "int8")), weight, **args).shape
        require(base is not linalg.matmul or weight.ndim == 2, f"expected one matrix of weights, found {weight}")
        require(weight.size <= MAX_TERMS * shape[axis], f"its sums have over {MAX_TERMS} terms")
        require(not then or (grid is not None and rest[2] is not None), "a sum needs a grid and a residual")
        for name, tensor, wanted in zip(
            ("factors", "bias", "residual"), rest, [(shape[axis],)] * 2 + [shape], strict=True
        ):
            if tensor is not None:
                dtypes = sorted(BYTES) if then and name == "residual" else ["float32"]
                message = f"the {name} must be {' or '.join(dtypes)}, with factors"
                require(tensor.dtype in dtypes and rest[0] is not None, message)
                require_shape(tensor, f"the {name}", wanted)
        grid = then.grid if then else grid
        return TensorType(shape, "int32" if rest[0] is None else grid.dtype if grid else "float32")

    spec: KernelSpec[Value] = KernelSpec(f"integer_{base.name}", infer, BYTES)
    spec.defaults = {"epilogue": Epilogue(), "grid": None, "then": None}
    spec.doc = f"""`{base.name}` of `x - zero` and int8 weights, summed exactly. `zero` is in the range of x's dtype.

The inputs are x, the weights, zero, factors, bias and residual. Without factors the result is the int32 sums. With them
it is `sums * factors`, finished as in `fused_{base.name}` and then, if there is a grid, taken to its steps. With
`then`, the residual is bytes, and is added only to those steps."""

    @spec.decomposition
    def _(
        x: Value,
        weight: Value,
        zero: Value,
        *rest: Any,
        epilogue: Epilogue,
        grid: Grid | None,
        then: Sum | None,
        **args: Any,
    ) -> Value:
        factors, bias, residual = rest
        sums = exact(as_dtype(x, "float32") - as_dtype(zero, "float32"), weight, **args)
        if factors is None:
            return sums
        scaled = as_dtype(sums, "float32") * movement.along(factors, axis % sums.ndim, sums.ndim)
        result = epilogue.applied(scaled, axis, bias, None if then else residual)
        result = to_steps(result, grid=grid) if grid else result
        if then is None:
            return result
        total = as_dtype(result, "float32") * then.first + (as_dtype(residual, "float32") * then.second + then.shift)
        return to_steps(total, grid=then.grid)

    return spec


integer_matmul = _of_bytes(linalg.matmul, -1, exact_product)
integer_conv2d = _of_bytes(
    convolution.conv2d, 1, lambda x, w, **args: exact_convolution(functools.partial(convolution.conv2d, **args), x, w)
)
#: By the spec on floats.
OF_BYTES = {linalg.matmul: integer_matmul, convolution.conv2d: integer_conv2d}


def _bytes(*shape: int) -> Callable[[str], Any]:
    """Every value of a byte, with runs of the largest, whose products a saturating instruction would cut short."""
    pattern = np.concatenate([np.arange(256) * 37 % 256, [255] * 8, [127] * 8, [128] * 9]).astype("uint8")
    return lambda dtype: np.resize(pattern, shape).view(dtype if dtype in BYTES else "uint8")


def _scaling(channels: int) -> tuple[Any, ...]:
    """Powers of two and odd quarters, with which every device rounds alike."""
    return np.float32(2.0 ** -(9 + np.arange(channels) % 3)), np.float32(np.arange(channels) % 5 - 1.75), None


_ZERO, _NONE, _PLAIN = np.array(7, "int32"), (None,) * 3, {"strides": (1, 1), "dilations": (1, 1), "groups": 1}
integer_matmul.sample(_bytes(2, 7, 301), _bytes(301, 37)("int8"), _ZERO, *_NONE)
integer_matmul.sample(_bytes(1, 9), _bytes(9, 70)("int8"), _ZERO, *_scaling(70), grid=Grid("int8", -3, -128, 127))
for _grid in Grid("int8", -3, -128, 127), Grid("uint8", 9, 9, 255, away=True):
    _given = _bytes(7, 9), _bytes(9, 70)("int8"), _ZERO, *_scaling(70)[:2], _bytes(7, 70)
    integer_matmul.sample(*_given, grid=_grid, then=Sum(0.75, 0.625, -40.25, _grid))
_HALVES = np.ones((1, 3), "int8"), _ZERO, np.array([0.5, -0.5, 1.5], "float32"), None, None
for _away in False, True:
    integer_matmul.sample(_bytes(9, 1), *_HALVES, grid=Grid("int8", 0, -128, 127, _away))
_sample = functools.partial(integer_conv2d.sample, **_PLAIN, before=(1, 1), size=(4, 7))
_sample(
    _bytes(2, 3, 7, 13),
    _bytes(19, 3, 3, 3)("int8"),
    _ZERO,
    *_scaling(19),
    strides=(2, 2),
    grid=Grid("uint8", 9, 0, 255),
)
_sample(_bytes(1, 70, 5, 8), _bytes(5, 70, 2, 3)("int8"), _ZERO, *_NONE, dilations=(2, 2))
_sample(_bytes(1, 19, 4, 7), _bytes(19, 1, 3, 3)("int8"), _ZERO, *_scaling(19), groups=19)
