"""Paddle's optimizer ops. Each state slot `S` has an output `SOut`, which normally names the same variable."""

from __future__ import annotations

from typing import Any

import numpy as np

import oarlock
from oarlock import OpMaker, Value, require
from oarlock_ops.kernels.elementwise import as_dtype, sqrt, where
from oarlock_ops.kernels.movement import reshaped

_SHAPE = (2, 3)
_SQUARES = np.linspace(0.1, 2, 6).reshape(_SHAPE)
_STEP = {"Param": _SHAPE, "Grad": _SHAPE, "LearningRate": np.array([0.1])}
_INPUTS = {
    "Param": "The parameter, float32 or float64.",
    "Grad": "Its gradient.",
    "LearningRate": "One number.",
    "Velocity": "The decaying sum of the gradients.",
    "Moment": "The accumulator.",
    "Moment1": "The running mean of the gradients.",
    "Moment2": "The running mean of their squares.",
    "Beta1Pow": "beta1 to the power of the step's number, from 1.",
    "Beta2Pow": "beta2 to the power of the step's number, from 1.",
    "AvgSquaredGrad": "The running mean of the squared gradients.",
    "AvgSquaredUpdate": "The running mean of the squared updates.",
    "MeanSquare": "The running mean of the squared gradients.",
}


def _declare(op: OpMaker, inputs: str, updated: str) -> None:
    for name in inputs.split():
        op.input(name, _INPUTS[name])
    for name in updated.split():
        op.output(f"{name}Out", f"{name} after the step.")


def _declare_precision(op: OpMaker) -> None:
    op.input("MasterParam", "A float32 copy of a float16 parameter. Not implemented.").dispensable()
    op.output("MasterParamOut", "Not implemented.").dispensable().intermediate()
    op.attr("multi_precision", bool, "Has no effect on float32 and float64.").default(False).extra()


def _check(param: Value, master: Value | None, **others: Value | None) -> None:
    require(master is None, "MasterParam (mixed-precision training) is not implemented")
    require(param.dtype in ("float32", "float64"), f"Param must be float32 or float64, found {param}")
    for name, other in others.items():
        if other is not None:
            message = f"{name} must be like Param, {param}, found {other}"
            require(other.dtype == param.dtype and other.ndim == param.ndim, message)
            for size, expected in zip(other.shape, param.shape, strict=True):
                require(size == expected, message)


def _number(name: str, given: Value | float, dtype: str) -> Value:
    if not isinstance(given, Value):
        return oarlock.constant(given, dtype)
    require(given.size == 1, f"{name} must have one element, found {given}")
    return as_dtype(reshaped(given, ()), dtype)


def _running_mean(mean: Value, sample: Value, decay: Value | float) -> Value:
    return mean * decay + sample * (1 - decay)


@oarlock.operator
def sgd(op: OpMaker) -> None:
    """One step of gradient descent: p - rate * g."""
    _declare(op, "Param LearningRate Grad", "Param")
    _declare_precision(op)
    op.example(**_STEP)


@sgd.signature
def _(param: Value, rate: Value, grad: Value, master: Value | None) -> Value:
    _check(param, master, Grad=grad)
    return param - grad * _number("LearningRate", rate, param.dtype)


@oarlock.operator
def momentum(op: OpMaker) -> None:
    """One step with momentum: v = mu * v + g, then p - rate * v."""
    _declare(op, "Param Grad Velocity LearningRate", "Param Velocity")
    _declare_precision(op)
    op.attr("mu", float, "How much of the velocity remains.")
    op.attr("use_nesterov", bool, "Step by g + mu * v instead.").default(False)
    op.attr("regularization_method", str, "`l2_decay` adds a multiple of p to g.").default("").one_of("", "l2_decay")
    op.attr("regularization_coeff", float, "That multiple.").default(0.0)
    op.attr("rescale_grad", float, "A factor for g, which Paddle applies on GPUs alone.").default(1.0).satisfies(
        lambda factor: factor == 1, "1 (Paddle's devices disagree on other values; scale the loss instead)"
    ).extra()
    op.example(**_STEP, Velocity=_SHAPE, mu=0.9)
    op.example(**_STEP, Velocity=_SHAPE, mu=0.9, use_nesterov=True, regularization_method="l2_decay")


@momentum.signature
def _(
    param: Value,
    grad: Value,
    velocity: Value,
    rate: Value,
    master: Value | None,
    *,
    mu: float,
    use_nesterov: bool,
    regularization_method: str,
    regularization_coeff: float,
) -> tuple[Value, Value]:
    _check(param, master, Grad=grad, Velocity=velocity)
    if regularization_method:
        grad = grad + param * regularization_coeff
    velocity = velocity * mu + grad
    step = grad + velocity * mu if use_nesterov else velocity
    return param - step * _number("LearningRate", rate, param.dtype), velocity


def _declare_adam(op: OpMaker, **attrs: Any) -> None:
    _declare(op, "Param Grad LearningRate Moment1 Moment2 Beta1Pow Beta2Pow", "Param Moment1 Moment2")
    for name in "Beta1Pow", "Beta2Pow":
        power = op.output(f"{name}Out", f"{name} after the step.").dispensable()
        power.written_when(lambda attrs: not attrs["use_global_beta_pow"])
    _declare_precision(op)
    op.input("SkipUpdate", "One bool: if true, nothing changes.").dispensable()
    for name in "beta1", "beta2", "epsilon":
        op.input(f"{name.title()}Tensor", f"One number, which overrides `{name}`.").dispensable()
    op.attr("beta1", float, "The decay of Moment1.").default(0.9)
    op.attr("beta2", float, "The decay of Moment2.").default(0.999)
    op.attr("epsilon", float, "Added to the root of the corrected Moment2.").default(1e-8)
    op.attr("lazy_mode", bool, "Update only the rows of a sparse gradient.").default(False).satisfies(
        lambda lazy: not lazy, "false (sparse gradients are not implemented)"
    ).extra()
    op.attr("min_row_size_to_use_multithread", oarlock.AttrType.LONG, "Has no effect.").default(1000).extra()
    op.attr("use_global_beta_pow", bool, "Leave the powers for other ops to advance.").default(False)
    state = {"Moment1": _SHAPE, "Moment2": _SQUARES, "Beta1Pow": np.array([0.81]), "Beta2Pow": np.array([0.9])}
    op.example(**_STEP, **state, **attrs)
    op.example(**_STEP, **state, **attrs, SkipUpdate=np.array([False]), Beta1Tensor=np.array([0.8]))


def _adam(
    param: Value,
    grad: Value,
    rate: Value,
    moment1: Value,
    moment2: Value,
    power1: Value,
    power2: Value,
    master: Value | None,
    skip: Value | None,
    *overrides: Value | None,
    use_global_beta_pow: bool,
    with_decay: bool = False,
    coeff: float = 0.0,
    lr_ratio: float = 1.0,
    **attrs: float,
) -> tuple[Value, ...]:
    _check(param, master, Grad=grad, Moment1=moment1, Moment2=moment2)
    beta1, beta2, epsilon = (
        _number(f"{name.title()}Tensor", attrs[name] if tensor is None else tensor, param.dtype)
        for name, tensor in zip(("beta1", "beta2", "epsilon"), overrides, strict=True)
    )
    rate = _number("LearningRate", rate, param.dtype)
    if lr_ratio != 1:
        rate = rate * lr_ratio
    mean, square = _running_mean(moment1, grad, beta1), _running_mean(moment2, grad * grad, beta2)
    # Both bias corrections go into the scalars, which saves two passes over the parameter.
    root = sqrt(1 - _number("Beta2Pow", power2, param.dtype))
    corrected_rate = rate * root / (1 - _number("Beta1Pow", power1, param.dtype))
    decayed = param * (1 - rate * coeff) if with_decay else param
    changes = [
        (param, decayed - mean / (sqrt(square) + epsilon * root) * corrected_rate),
        (moment1, mean),
        (moment2, square),
    ]
    if not use_global_beta_pow:
        changes += [(power, power * as_dtype(beta, power.dtype)) for power, beta in [(power1, beta1), (power2, beta2)]]
    if skip is None:
        return tuple(new for _, new in changes)
    return tuple(where(old, new, _number("SkipUpdate", skip, "bool")) for old, new in changes)


@oarlock.operator
def adam(op: OpMaker) -> None:
    """One step of Adam."""
    _declare_adam(op)


@oarlock.operator
def adamw(op: OpMaker) -> None:
    """One step of Adam, after weight decay that bypasses the moments."""
    _declare_adam(op, with_decay=True)
    op.attr("lr_ratio", float, "A factor for the rate, in the decay and the step, as on Paddle's GPUs.").default(1.0)
    op.attr("coeff", float, "The decay: p is first multiplied by 1 - rate * coeff.").default(0.01)
    op.attr("with_decay", bool, "Apply the decay.").default(False)


for _operator in adam, adamw:
    _operator.signature(lambda *inputs, **attrs: _adam(*inputs, **attrs))


@oarlock.operator
def adagrad(op: OpMaker) -> None:
    """One step of Adagrad: a = a + g * g, then p - rate * g / (sqrt(a) + epsilon)."""
    _declare(op, "Param Grad Moment LearningRate", "Param Moment")
    _declare_precision(op)
    op.attr("epsilon", float, "Added to the root.").default(1e-6)
    op.example(**_STEP, Moment=_SQUARES)


@adagrad.signature
def _(param: Value, grad: Value, total: Value, rate: Value, master: Value | None, *, epsilon: float) -> Any:
    _check(param, master, Grad=grad, Moment=total)
    total = total + grad * grad
    return param - grad * _number("LearningRate", rate, param.dtype) / (sqrt(total) + epsilon), total


@oarlock.operator
def adadelta(op: OpMaker) -> None:
    """One step of Adadelta."""
    _declare(op, "Param Grad AvgSquaredGrad AvgSquaredUpdate LearningRate", "Param AvgSquaredGrad AvgSquaredUpdate")
    _declare_precision(op)
    op.attr("rho", float, "The decay of both means.").default(0.95)
    op.attr("epsilon", float, "Added to both means, under the root.").default(1e-6)
    op.example(**_STEP, AvgSquaredGrad=_SQUARES, AvgSquaredUpdate=_SQUARES / 2)


@adadelta.signature
def _(
    param: Value,
    grad: Value,
    grads: Value,
    updates: Value,
    rate: Value,
    master: Value | None,
    *,
    rho: float,
    epsilon: float,
) -> tuple[Value, Value, Value]:
    _check(param, master, Grad=grad, AvgSquaredGrad=grads, AvgSquaredUpdate=updates)
    grads = _running_mean(grads, grad * grad, rho)
    update = sqrt((updates + epsilon) / (grads + epsilon)) * grad
    stepped = param - update * _number("LearningRate", rate, param.dtype)
    return stepped, grads, _running_mean(updates, update * update, rho)


@oarlock.operator
def rmsprop(op: OpMaker) -> None:
    """One step of RMSProp: m = momentum * m + rate * g / sqrt(MeanSquare + epsilon), then p - m."""
    _declare(op, "Param MeanSquare Grad Moment LearningRate", "Param Moment MeanSquare")
    op.input("MeanGrad", "The running mean of the gradients, if `centered`.").dispensable()
    op.output("MeanGradOut", "MeanGrad after the step.").dispensable().written_when(lambda attrs: attrs["centered"])
    _declare_precision(op)
    op.attr("epsilon", float, "Added under the root.").default(1e-10)
    op.attr("decay", float, "The decay of the means.").default(0.9)
    op.attr("momentum", float, "How much of the last step remains.").default(0.0)
    op.attr("centered", bool, "Take the square of MeanGrad from MeanSquare.").default(False)
    op.example(**_STEP, MeanSquare=_SQUARES, Moment=_SHAPE)
    op.example(**_STEP, MeanSquare=_SQUARES, Moment=_SHAPE, MeanGrad=_SQUARES / 4, centered=True, momentum=0.5)


@rmsprop.signature
def _(
    param: Value,
    square: Value,
    grad: Value,
    moment: Value,
    rate: Value,
    mean: Value | None,
    master: Value | None,
    *,
    epsilon: float,
    decay: float,
    momentum: float,
    centered: bool,
) -> tuple[Value, Value, Value, Value | None]:
    _check(param, master, Grad=grad, MeanSquare=square, Moment=moment, MeanGrad=mean if centered else None)
    require(mean is not None or not centered, "`centered` needs the input MeanGrad")
    square = _running_mean(square, grad * grad, decay)
    mean = _running_mean(mean, grad, decay) if centered and mean is not None else None
    spread = square if mean is None else square - mean * mean
    moment = moment * momentum + grad * _number("LearningRate", rate, param.dtype) / sqrt(spread + epsilon)
    return param - moment, moment, square, mean


for _operator in sgd, momentum, adam, adamw, adagrad, adadelta, rmsprop:
    _operator.grad_maker(oarlock.empty_grad_maker)
