"""The ops that Paddle's `use_multi_tensor` writes: one optimizer op for many parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import oarlock
from oarlock import OpMaker, Value, ops, require

_STEP = {"Param": [(2, 3), (4,)], "Grad": [(2, 3), (4,)], "LearningRate": [np.array([0.1])]}


def _declare(op: OpMaker, inputs: str, updated: str) -> None:
    for name in inputs.split():
        op.input(name, "One for each parameter" + (", or one for all." if name == "LearningRate" else ".")).duplicable()
    op.input("MasterParam", "Not implemented.").duplicable().dispensable()
    for name in updated.split():
        op.output(f"{name}Out", f"{name} after the step.").duplicable()
    op.output("MasterParamOut", "Not implemented.").duplicable().dispensable().intermediate()
    op.attr("multi_precision", bool, "Has no effect on float32 and float64.").default(False).extra()


def _each(op_type: str, masters: list[Value], lists: dict[str, Sequence[Any]], **attrs: Any) -> tuple[list[Value], ...]:
    """Call the single op for each parameter, with its element of each list."""
    require(not masters, "MasterParam (mixed-precision training) is not implemented")
    count = len(lists["Param"])
    if len(lists["LearningRate"]) == 1:
        lists["LearningRate"] = [*lists["LearningRate"]] * count
    for name, items in lists.items():
        require(len(items) == count, f"{name} needs one item for each of the {count} parameters, found {len(items)}")
    single = getattr(ops, op_type)
    results = [single(**{name: items[index] for name, items in lists.items()}, **attrs) for index in range(count)]
    return tuple(map(list, zip(*results, strict=True)))


@oarlock.operator
def merged_momentum(op: OpMaker) -> None:
    """`momentum` for several parameters."""
    _declare(op, "Param Grad Velocity LearningRate", "Param Velocity")
    op.attr("mu", float, "How much of the velocity remains.")
    op.attr("use_nesterov", bool, "As for `momentum`.").default(False)
    op.attr("regularization_method", list[str], "One for each parameter, or none.").default(())
    op.attr("regularization_coeff", list[float], "One for each method.").default(())
    op.attr("rescale_grad", float, "As for `momentum`.").default(1.0)
    op.example(**_STEP, Velocity=[(2, 3), (4,)], mu=0.9)


@merged_momentum.signature
def _(*inputs: list[Value], regularization_method: Any, regularization_coeff: Any, **attrs: Any) -> Any:
    lists: dict[str, Any] = dict(zip(("Param", "Grad", "Velocity", "LearningRate"), inputs, strict=False))
    if regularization_method:
        lists.update(regularization_method=regularization_method, regularization_coeff=regularization_coeff)
    return _each("momentum", inputs[-1], lists, **attrs)


_ADAM_INPUTS = "Param Grad LearningRate Moment1 Moment2 Beta1Pow Beta2Pow"


@oarlock.operator
def merged_adam(op: OpMaker) -> None:
    """`adam` for several parameters."""
    _declare(op, _ADAM_INPUTS, "Param Moment1 Moment2 Beta1Pow Beta2Pow")
    for name, default in ("beta1", 0.9), ("beta2", 0.999), ("epsilon", 1e-8):
        op.attr(name, float, "As for `adam`.").default(default).support_tensor()
    op.attr("use_global_beta_pow", bool, "Leave the powers as they are.").default(False)
    powers = dict.fromkeys(("Beta1Pow", "Beta2Pow"), [np.array([0.8])] * 2)
    op.example(**_STEP, **powers, Moment1=[(2, 3), (4,)], Moment2=[np.full((2, 3), 0.5), np.full(4, 2.0)])


@merged_adam.signature
def _(*inputs: list[Value], **attrs: Any) -> Any:
    lists: dict[str, Any] = dict(zip(_ADAM_INPUTS.split(), inputs, strict=False))
    given = {f"{name.title()}Tensor" if isinstance(value, Value) else name: value for name, value in attrs.items()}
    results = _each("adam", inputs[-1], lists, **given)
    return (*results[:3], lists["Beta1Pow"], lists["Beta2Pow"]) if attrs["use_global_beta_pow"] else results


for _operator in merged_momentum, merged_adam:
    _operator.grad_maker(oarlock.empty_grad_maker)
