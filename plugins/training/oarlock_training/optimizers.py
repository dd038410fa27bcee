"""Optimizers: settings that know how to add their update ops to a program."""

from __future__ import annotations

import abc
import dataclasses
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import Builder, OarlockError, OpRole, Program, Traced, ops
from oarlock_training import schedules
from oarlock_training.clipping import Clip
from oarlock_training.common import as_dtype, check_range, extending, name_of
from oarlock_training.dataflow import role_of


class Update(NamedTuple):
    """The names of what an optimizer added to a program."""

    #: Each parameter with its gradient, as it is before clipping and decay.
    gradients: list[tuple[str, str]]
    #: The rate that a run uses. It can be fetched.
    learning_rate: str
    #: The persistable count of the steps done.
    step: str


class _Rule(NamedTuple):
    op_type: str
    #: The first value of each state slot: a number fills the parameter's shape, and a list stands for itself.
    state: Mapping[str, float | list[float]]
    attrs: Mapping[str, Any]


@contextmanager
def _role(builder: Builder, role: OpRole, *role_var: str) -> Iterator[None]:
    added = builder.program.blocks[0].ops
    start = len(added)
    yield
    for op in added[start:]:
        op.attrs.update(op_role=int(role), op_role_var=list(role_var))


def _unused(builder: Builder, stem: str) -> str:
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(1)))
    return next(name for name in names if name not in builder.program.blocks[0].variables)


@dataclass(frozen=True)
class Optimizer(abc.ABC):
    """The settings that all optimizers have. An optimizer holds no state: that is in the program's persistables.

    `weight_decay` adds that multiple of each parameter to its gradient, after `clip`; `no_decay` names exceptions.
    """

    learning_rate: float | schedules.Schedule
    _: KW_ONLY
    weight_decay: float = 0.0
    no_decay: Collection[str | Traced] = ()
    clip: Clip | None = None

    def __post_init__(self) -> None:
        settings = vars(self)
        positive = {"weight_decay", "momentum", "epsilon", "initial_accumulator"} & settings.keys()
        check_range(0, **{name: settings[name] for name in sorted(positive)})
        check_range(0, 1, **{name: settings[name] for name in ("beta1", "beta2", "rho") if name in settings})
        if not callable(self.learning_rate):
            check_range(0, learning_rate=self.learning_rate)
        if not (self.clip is None or callable(self.clip)):
            raise OarlockError(f"clip must be a function such as clipping.by_global_norm(1.0), found {self.clip!r}")
        if isinstance(self.no_decay, str):
            raise OarlockError(f"no_decay takes a list of names: write no_decay=[{self.no_decay!r}]")

    def minimize(
        self,
        program: Program,
        loss: str | Traced,
        parameters: Sequence[str | Traced] | None = None,
        no_grad_set: Collection[str | Traced] = (),
    ) -> Update:
        """`oarlock.append_backward`, then `apply_gradients`: each run of the program is then a training step."""
        with extending(program) as draft:
            return self._append(draft, oarlock.append_backward(draft, loss, parameters, no_grad_set))

    def apply_gradients(self, program: Program, gradients: Sequence[tuple[str | Traced, str | Traced]]) -> Update:
        """Append the schedule, clipping, decay and updates for (parameter, gradient) pairs, and their first state.

        Raises `OarlockError`, and then leaves the program as it was.
        """
        with extending(program) as draft:
            return self._append(draft, [(name_of(param), name_of(grad)) for param, grad in gradients])

    @abc.abstractmethod
    def _rule(self) -> _Rule: ...

    def _decay(self, param: Traced, grad: Traced, amount: float) -> tuple[Traced, Mapping[str, Any]]:
        """Return the gradient to apply and further attributes of the update op, so that the parameter decays."""
        return ops.sum([grad, ops.scale(param, scale=amount)]), {}

    def _append(self, program: Program, pairs: list[tuple[str, str]]) -> Update:
        with Builder(program) as builder:
            params, grads = ([builder.variable(pair[side]) for pair in pairs] for side in (0, 1))
            exempt = {builder.variable(name_of(name)).name for name in self.no_decay}
            _check_parameters(program, params)
            with _role(builder, OpRole.LR_SCHED):
                rate, step = self._append_schedule(builder)
            with _role(builder, OpRole.OPTIMIZE_LR_SCHED):
                rates = {dtype: as_dtype(rate, dtype) for dtype in sorted({param.dtype for param in params})}
            if self.clip is not None:
                grads = _append_clipping(builder, self.clip, pairs, grads)
            for param, grad in zip(params, grads, strict=True):
                attrs: Mapping[str, Any] = {}
                if self.weight_decay and param.name not in exempt:
                    with _role(builder, OpRole.OPTIMIZE, param.name, grad.name):
                        grad, attrs = self._decay(param, grad, self.weight_decay)
                with _role(builder, OpRole.OPTIMIZE, param.name, grad.name):
                    self._append_update(builder, param, Grad=grad, LearningRate=rates[param.dtype], **attrs)
        return Update(pairs, rate.name, step.name)

    def _append_schedule(self, builder: Builder) -> tuple[Traced, Traced]:
        schedule = self.learning_rate if callable(self.learning_rate) else schedules.constant(self.learning_rate)
        step = builder.parameter(_unused(builder, "learning_rate.step"), np.zeros(1, np.int64), stop_gradient=True)
        rate = builder.append(
            "assign", {"Out": _unused(builder, "learning_rate")}, X=schedule(as_dtype(step, "float32"))
        )
        builder.append("increment", {"Out": step}, X=step)
        return rate, step

    def _append_update(self, builder: Builder, param: Traced, **arguments: Any) -> None:
        rule, updated = self._rule(), {"Param": param}
        for slot, first in rule.state.items():
            value = np.full(np.shape(first) or param.shape, first, param.dtype)
            updated[slot] = builder.parameter(_unused(builder, f"{param.name}.{slot}"), value, stop_gradient=True)
        outputs = {f"{slot}Out": variable for slot, variable in updated.items()}
        builder.append(rule.op_type, outputs, **updated, **rule.attrs, **arguments)


def _check_parameters(program: Program, params: Sequence[Traced]) -> None:
    if not params:
        raise OarlockError("there is nothing to train: no parameter has a gradient")
    block = program.blocks[0]
    taken = {name for op in block.ops if role_of(op) == OpRole.OPTIMIZE for name in op.outputs.get("ParamOut", ())}
    for param in params:
        if not block.variables[param.name].persistable or min(param.shape, default=0) < 0:
            raise OarlockError(f"{param.name!r} cannot be trained: it must be persistable, with a known shape")
        if param.name in taken:
            raise OarlockError(f"the parameter {param.name!r} would be updated twice in each step")
        taken.add(param.name)


def _append_clipping(builder: Builder, clip: Clip, pairs: list[tuple[str, str]], grads: list[Traced]) -> list[Traced]:
    added = builder.program.blocks[0].ops
    start = len(added)
    with _role(builder, OpRole.OPTIMIZE):
        clipped = list(clip(grads))
    if len(clipped) != len(grads):
        raise OarlockError(f"clip returned {len(clipped)} gradients, expected {len(grads)}")
    for op in added[start:]:
        reads = set(op.input_names)
        op.attrs["op_role_var"] = [name for pair in pairs if pair[1] in reads for name in pair]
    return clipped


@dataclass(frozen=True)
class SGD(Optimizer):
    """Plain gradient descent."""

    def _rule(self) -> _Rule:
        return _Rule("sgd", {}, {})


@dataclass(frozen=True)
class Momentum(Optimizer):
    """Gradient descent with momentum, which may be Nesterov's."""

    momentum: float = 0.9
    nesterov: bool = False

    def _rule(self) -> _Rule:
        return _Rule("momentum", {"Velocity": 0.0}, {"mu": self.momentum, "use_nesterov": self.nesterov})

    def _decay(self, param: Traced, grad: Traced, amount: float) -> tuple[Traced, Mapping[str, Any]]:
        return grad, {"regularization_method": "l2_decay", "regularization_coeff": amount}


@dataclass(frozen=True)
class Adam(Optimizer):
    """Adam, with bias correction."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def _rule(self) -> _Rule:
        return _Rule(
            "adam",
            {"Moment1": 0.0, "Moment2": 0.0, "Beta1Pow": [self.beta1], "Beta2Pow": [self.beta2]},
            {"beta1": self.beta1, "beta2": self.beta2, "epsilon": self.epsilon},
        )


@dataclass(frozen=True)
class AdamW(Adam):
    """Adam whose `weight_decay` shrinks the parameters directly, and not through the gradients."""

    weight_decay: float = dataclasses.field(default=0.01, kw_only=True)

    def _rule(self) -> _Rule:
        return super()._rule()._replace(op_type="adamw")

    def _decay(self, param: Traced, grad: Traced, amount: float) -> tuple[Traced, Mapping[str, Any]]:
        return grad, {"with_decay": True, "coeff": amount}


@dataclass(frozen=True)
class Adagrad(Optimizer):
    """Steps divided by the root of the sum of all squared gradients."""

    epsilon: float = 1e-6
    initial_accumulator: float = 0.0

    def _rule(self) -> _Rule:
        return _Rule("adagrad", {"Moment": self.initial_accumulator}, {"epsilon": self.epsilon})


@dataclass(frozen=True)
class Adadelta(Optimizer):
    """Adadelta. Its usual learning rate is 1."""

    rho: float = 0.95
    epsilon: float = 1e-6

    def _rule(self) -> _Rule:
        state = {"AvgSquaredGrad": 0.0, "AvgSquaredUpdate": 0.0}
        return _Rule("adadelta", state, {"rho": self.rho, "epsilon": self.epsilon})


@dataclass(frozen=True)
class RMSProp(Optimizer):
    """Steps divided by the root of the running mean of the squared gradients or, if `centered`, of their variance."""

    rho: float = 0.95
    epsilon: float = 1e-6
    momentum: float = 0.0
    centered: bool = False

    def _rule(self) -> _Rule:
        state = dict.fromkeys(["MeanSquare", "Moment", *["MeanGrad"] * self.centered], 0.0)
        attrs = {"decay": self.rho, "epsilon": self.epsilon, "momentum": self.momentum, "centered": self.centered}
        return _Rule("rmsprop", state, attrs)
