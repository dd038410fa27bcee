"""Special functions."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import oarlock
from oarlock import INTEGERS, OpMaker, Value
from oarlock_ops.kernels import gamma, hyperbolic, special
from oarlock_ops.kernels.elementwise import as_dtype, exp, less, maximum, minimum, where
from oarlock_ops.kernels.functions import abs_, log
from oarlock_ops.kernels.logic import bitwise_or, equal
from oarlock_ops.shapes import require_floats
from oarlock_paddle.operators.common import FROM_RESULT, mapping, unary
from oarlock_paddle.operators.releases import V3_1, version_attr


def _as_floats(x: Value) -> Value:
    x = as_dtype(x, "float32") if x.dtype in INTEGERS else x
    require_floats(x)
    return x


def _mapping(name: str, doc: str, function: Callable[[Value], Value]) -> oarlock.Operator:
    return mapping(name, doc, lambda x: function(_as_floats(x)))


asinh = _mapping("asinh", "The inverse hyperbolic sine.", hyperbolic.asinh).derive_gradient()
atanh = _mapping("atanh", "The inverse hyperbolic tangent.", hyperbolic.atanh).derive_gradient()
lgamma = _mapping("lgamma", "log |gamma(x)|.", gamma.lgamma).derive_gradient()
erfinv = _mapping(
    "erfinv",
    "The inverse of the error function. As in Paddle, it is infinite outside (-1, 1).",
    lambda x: special.erfinv(minimum(maximum(x, -1), 1)),
)
erfinv.gradient(special.erfinv_gradient, reads=FROM_RESULT)


@oarlock.operator
def acosh(op: OpMaker) -> None:
    """The inverse hyperbolic cosine."""
    op.input("X", "A tensor.")
    op.output("Out", "A tensor of the same shape.")
    op.example(X=lambda dtype: np.array([2, 3, 40], dtype))


acosh.signature(lambda x: hyperbolic.acosh(_as_floats(x)))
acosh.derive_gradient()

digamma = unary(
    "digamma", "The slope of log |gamma(x)|.", op_version=version_attr("From 3.1, it is infinite at 0, not NaN.")
)


@digamma.signature
def _(x: Value, *, op_version: int) -> Value:
    x = _as_floats(x)
    slopes = gamma.polygamma(x, order=0)
    return slopes if op_version >= V3_1 else where(np.nan, slopes, equal(x, 0))


digamma.derive_gradient()

logit = unary("logit", "log(x / (1 - x)).", eps=(1e-6, "Unless it is 0, x is first clipped to [eps, 1 - eps]."))


@logit.signature
def _(x: Value, *, eps: float) -> Value:
    x = _as_floats(x)
    x = maximum(minimum(x, 1 - eps), eps) if eps else x
    return log(x / (1 - x))


@logit.gradient(reads="X Out@GRAD")
def _(x: Value, grad: Value, *, eps: float) -> Value:
    is_outside = bitwise_or(less(x, eps), less(1 - eps, x))
    return where(0 if eps else np.nan, grad / (x * (1 - x)), is_outside)


def _declare_unary(op: OpMaker) -> None:
    op.input("x", "A tensor.")
    op.output("out", "A tensor of the same shape.")


def _function(name: str, doc: str, function: Callable[[Value], Value]) -> oarlock.Operator:
    defined = oarlock.operator(_declare_unary, name=name, doc=doc)
    defined.signature(lambda x: function(_as_floats(x)))
    return defined


gammaln = _function("gammaln", "log |gamma(x)|.", gamma.lgamma).derive_gradient()
i0e = _function("i0e", "exp(-|x|) * i0(x).", special.i0e).derive_gradient()
i1e = _function("i1e", "exp(-|x|) * i1(x).", special.i1e).derive_gradient()
i0 = _function("i0", "The modified Bessel function of order 0.", lambda x: special.i0e(x) * exp(abs_(x)))
i1 = _function("i1", "The modified Bessel function of order 1.", lambda x: special.i1e(x) * exp(abs_(x)))

# Derived, these would be differences of nearly equal terms.
i0.gradient(lambda x, grad: grad * special.i1e(x) * exp(abs_(x)), reads="x out@GRAD")
i1.gradient(lambda x, grad: grad * special.scaled_i1_slope(x) * exp(abs_(x)), reads="x out@GRAD")


@oarlock.operator
def polygamma(op: OpMaker) -> None:
    """A derivative of the digamma function."""
    _declare_unary(op)
    op.attr("n", int, "Which derivative. Its factorial must fit in float64.").at_least(1).at_most(170)
    op.example(x=np.array([-1.25, 0.5, 3.0]), n=2)


polygamma.signature(lambda x, *, n: gamma.polygamma(_as_floats(x), order=n))
polygamma.derive_gradient()


@oarlock.operator
def gammaincc(op: OpMaker) -> None:
    """The upper incomplete gamma function, as a share of gamma(x). It is 1 unless both inputs are positive."""
    op.input("x", "The shape parameter. As in Paddle, it gets no gradient.")
    op.input("y", "Where the integral starts. The two broadcast.")
    op.output("out", "The shares.")
    op.example(x=np.array([0.5, 1.0, 7.0]), y=np.array([2.5, 0.25, 6.0]))


@gammaincc.signature
def _(x: Value, y: Value) -> Value:
    require_floats(x, "x")
    return gamma.gammaincc(x, y)


gammaincc.derive_gradient(wrt="y")
