"""Making, reading and checking an `OptimizerConfig`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from oarlock import OarlockError
from oarlock_optim.messages import message_class, parse
from oarlock_optim.rules import RULES, Rule


@dataclass(frozen=True)
class Schedule:
    """A constant learning rate or, with the two decay terms, a linear one."""

    learning_rate: float
    lr_decay_a: float | None = None
    lr_decay_b: float = 0.0

    @property
    def linear(self) -> bool:
        return self.lr_decay_a is not None

    def rate(self, t: int) -> float:
        if self.lr_decay_a is None:
            return self.learning_rate
        return max(self.learning_rate - self.lr_decay_a * t, self.lr_decay_b)


@dataclass(frozen=True)
class Config:
    rule: Rule
    schedule: Schedule
    clip_norm: float
    clip_value: float


def make_config(
    optimizer: Literal["sgd", "adadelta", "adagrad", "adam"],
    *,
    learning_rate: float,
    lr_decay_a: float | None = None,
    lr_decay_b: float | None = None,
    clip_norm: float | None = None,
    clip_value: float | None = None,
    **settings: float,
) -> bytes:
    """Return a serialized `OptimizerConfig`. `settings` are the fields of that optimizer's message, such as `momentum`.

    Either `lr_decay_a` or `lr_decay_b` makes the rate linear. Raises `OarlockError` for an unknown name or a bad value.
    """
    if optimizer not in list(RULES):
        raise OarlockError(f"unknown optimizer {optimizer!r}; expected one of {', '.join(RULES)}")
    config = message_class("OptimizerConfig")(optimizer=RULES[optimizer].__name__)
    if lr_decay_a is None and lr_decay_b is None:
        config.lr_policy = config.Const
        _assign(config.const_lr, learning_rate=learning_rate)
    else:
        config.lr_policy = config.Linear
        _assign(config.linear_lr, learning_rate=learning_rate, lr_decay_a=lr_decay_a, lr_decay_b=lr_decay_b)
    _assign(getattr(config, optimizer), **settings)
    _assign(config, clip_norm=clip_norm, clip_value=clip_value)
    data: bytes = config.SerializeToString()
    read_config(data, np.dtype("float64"))
    return data


def _assign(message: Any, /, **values: float | None) -> None:
    fields = message.DESCRIPTOR.fields_by_name
    for name, value in values.items():
        if name not in fields:
            raise OarlockError(f"{message.DESCRIPTOR.name} has no setting {name!r}; it has {', '.join(fields)}")
        if value is not None:
            try:
                setattr(message, name, value)
            except (TypeError, ValueError, OverflowError) as error:
                kind = "True or False" if fields[name].type == fields[name].TYPE_BOOL else "a number"
                raise OarlockError(f"{name} must be {kind}, found {value!r}") from error


def read_config(data: bytes, dtype: np.dtype[Any]) -> Config:
    """Parse and check the config of an optimizer that will compute in `dtype`."""
    config = parse("OptimizerConfig", data, "config")
    name = config.Optimizer.Name(config.optimizer).lower()
    linear = config.lr_policy == config.Linear
    return Config(
        RULES[name](**_checked(getattr(config, name), dtype, "config")),
        read_schedule(config.linear_lr if linear else config.const_lr, linear, dtype, "config"),
        **_checked(config, dtype, "config", "clip_norm", "clip_value"),
    )


def read_schedule(message: Any, linear: bool, dtype: np.dtype[Any], what: str) -> Schedule:
    return Schedule(**_checked(message, dtype, what, *(() if linear else ["learning_rate"])))


def _checked(message: Any, dtype: np.dtype[Any], what: str, *names: str) -> dict[str, Any]:
    """Return the named settings of a message, or all of them, once each is known to be in its range."""
    values = {name: getattr(message, name) for name in names or message.DESCRIPTOR.fields_by_name}
    smallest, largest = float(np.finfo(dtype).tiny), float(np.finfo(dtype).max)
    for name, value in values.items():
        if math.isnan(value) or abs(value) > largest:
            wanted = f"finite in {dtype}"
        elif name == "epsilon" and value < smallest:
            wanted = f"above 0 in {dtype}"
        elif name in ("beta_1", "beta_2") and value >= 1:
            wanted = "below 1"
        elif name == "rho" and value > 1:
            wanted = "at most 1"
        elif name != "lr_decay_a" and value < 0:
            wanted = "at least 0"
        else:
            continue
        raise OarlockError(f"the {what}'s {name} must be {wanted}, found {value}")
    return values
