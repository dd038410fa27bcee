"""Mathematical functions, and rounding."""

from __future__ import annotations

from collections.abc import Callable

import oarlock
from oarlock import COMPLEX, INTEGERS, OpMaker, Value
from oarlock_ops.kernels import elementwise, functions, logic, movement
from oarlock_ops.kernels.elementwise import as_dtype, less, where
from oarlock_ops.shapes import require_floats, require_same_dtype
from oarlock_paddle.operators.common import FROM_RESULT, gradient_by, mapping
from oarlock_paddle.operators.releases import V3_1, version_attr


def _analytic(
    name: str, doc: str, function: Callable[[Value], Value], gradient: Callable[[Value, Value], Value] | None = None
) -> oarlock.Operator:
    """Define a function whose result for integers is float32. Its gradient is `gradient(out, grad)`, or derived."""

    def lower(x: Value) -> Value:
        x = as_dtype(x, "float32") if x.dtype in INTEGERS else x
        require_floats(x, complex_too=True)
        return function(x)

    defined = mapping(name, doc, lower)
    if gradient is None:
        return defined.derive_gradient()
    defined.gradient(gradient, reads=FROM_RESULT)
    return defined


exp = _analytic("exp", "e ** x.", elementwise.exp, elementwise.exp_gradient)
expm1 = _analytic(
    "expm1",
    "exp(x) - 1, accurate for small x.",
    lambda x: functions.tanh(x * 0.5) * (elementwise.exp(x) + 1),
    lambda out, grad: grad * (out + 1),
)
log = _analytic("log", "The natural logarithm.", functions.log)
log2 = _analytic("log2", "The logarithm to base 2.", functions.log2)
log10 = _analytic("log10", "The logarithm to base 10.", functions.log10)
log1p = _analytic("log1p", "log(1 + x), accurate for small x.", functions.log1p)
sqrt = _analytic("sqrt", "The square root.", elementwise.sqrt, elementwise.sqrt_gradient)
rsqrt = _analytic(
    "rsqrt", "1 / sqrt(x).", lambda x: 1 / elementwise.sqrt(x), lambda out, grad: grad * -0.5 * out * out * out
)
reciprocal = _analytic("reciprocal", "1 / x.", lambda x: elementwise.divide(1, x), lambda out, grad: -grad * out * out)
sin = _analytic("sin", "The sine.", functions.sin)
cos = _analytic("cos", "The cosine.", functions.cos)
tan = _analytic("tan", "The tangent.", functions.tan)
asin = _analytic("asin", "The inverse sine.", functions.asin)
acos = _analytic("acos", "The inverse cosine.", functions.acos)
atan = _analytic("atan", "The inverse tangent.", functions.atan)
sinh = _analytic("sinh", "The hyperbolic sine.", functions.sinh)
cosh = _analytic("cosh", "The hyperbolic cosine.", functions.cosh)
tanh = _analytic("tanh", "The hyperbolic tangent.", functions.tanh, functions.tanh_gradient)
erf = _analytic("erf", "The error function.", functions.erf)


def _sign(x: Value) -> Value:
    if x.dtype in COMPLEX:
        return where(x, x / functions.magnitude(x), logic.equal(x, 0))
    signs = where(1, x, less(0, x))
    return signs if x.dtype == "uint8" else where(-1, signs, less(x, 0))


abs_ = mapping("abs", "|x|, which is real even if x is complex.", functions.magnitude).derive_gradient()
sign = mapping("sign", "-1, 0 or 1, as x is negative, 0 or positive.", _sign)
square = mapping("square", "x * x.", lambda x: x * x).derive_gradient()


sign.grad_maker(gradient_by("scale", scale=0.0))


def _rounding(name: str, doc: str, function: Callable[..., Value], **attrs: tuple[object, str]) -> oarlock.Operator:
    defined = mapping(name, doc, lambda x, **given: x if x.dtype in INTEGERS else function(x, **given), **attrs)
    defined.gradient(movement.zeros_like, reads="Out@GRAD")
    return defined


def _round(x: Value, *, op_version: int, decimals: int) -> Value:
    nearest = functions.round_half_even if op_version >= V3_1 else functions.round_half_away
    if decimals == 0:
        return nearest(x)
    oarlock.require(abs(decimals) <= 308, f"decimals is out of range: {decimals}")
    factor = 10.0 ** abs(decimals)
    return nearest(x * factor) / factor if decimals > 0 else nearest(x / factor) * factor


floor = _rounding("floor", "The largest whole number that is not above x.", functions.floor)
ceil = _rounding("ceil", "The smallest whole number that is not below x.", lambda x: -functions.floor(-x))
trunc = _rounding(
    "trunc", "x rounded towards 0.", lambda x: where(-functions.floor(-x), functions.floor(x), less(x, 0))
)
round_ = _rounding(
    "round",
    "The nearest whole number. Halves go away from 0.",
    _round,
    op_version=version_attr("From 3.1, halves go to the even neighbour."),
    decimals=(0, "How many decimal places to keep; if negative, how many to clear before the point."),
)


@oarlock.operator
def atan2(op: OpMaker) -> None:
    """The angle of the point (x2, x1). For integers it is float64."""
    op.input("X1", "The second coordinates.")
    op.input("X2", "The first coordinates, of the same dtype.")
    op.output("Out", "The angles, from -pi to pi.")


@atan2.signature
def _(y: Value, x: Value) -> Value:
    require_same_dtype(y, x)
    dtype = "float64" if x.dtype in INTEGERS else x.dtype
    return functions.atan2(as_dtype(y, dtype), as_dtype(x, dtype))


atan2.derive_gradient()


@oarlock.operator
def lerp(op: OpMaker) -> None:
    """x + weight * (y - x). The three broadcast."""
    op.input("X", "The result at weight 0.")
    op.input("Y", "The result at weight 1.")
    op.input("Weight", "How far to go from X to Y.")
    op.output("Out", "The result.")
    op.example(X=(2, 3), Y=(3,), Weight=(2, 1))


@lerp.signature
def _(x: Value, y: Value, weight: Value) -> Value:
    require_floats(x)
    require_same_dtype(x, y)
    require_same_dtype(x, weight)
    return x + weight * (y - x)


lerp.derive_gradient()
