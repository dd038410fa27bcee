"""The update formulas, on one block of elements, in place and without allocating.

In each, `p` is the weights, `g` the gradient, `t` the number of this update (from 1) and `x`, `y` scratch space.
The order of the operations decides the last bit, so changing it changes what a stored state resumes to.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oarlock import Array


@dataclass(frozen=True)
class Rule(ABC):
    """A subclass is named as in the config's enum, and its fields are those of its config message."""

    decay: float

    # The state's tensors that sum squares, and so are never negative.
    squares: ClassVar[tuple[str, ...]] = ()

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    @abstractmethod
    def slots(self) -> tuple[str, ...]:
        """The accumulators, named as in the state message."""

    @abstractmethod
    def apply(self, p: Array, g: Array, slots: Sequence[Array], rate: float, t: int, x: Array, y: Array) -> None: ...

    def _scale(self, direction: Array, p: Array, rate: float, out: Array, scratch: Array) -> None:
        """out = rate * (direction + decay * p)"""
        if self.decay:
            direction = np.add(direction, np.multiply(p, self.decay, out=scratch), out=out)
        np.multiply(direction, rate, out=out)


def _blend(average: Array, keep: float, value: Array, scratch: Array) -> None:
    """average = keep * average + (1 - keep) * value"""
    average *= keep
    average += np.multiply(value, 1 - keep, out=scratch)


def _root(value: Array, epsilon: float, out: Array) -> Array:
    np.add(value, epsilon, out=out)
    np.sqrt(out, out=out)
    return out


@dataclass(frozen=True)
class SGD(Rule):
    momentum: float
    nesterov: bool

    @property
    def slots(self) -> tuple[str, ...]:
        return ("momentums",) if self.momentum else ()

    def apply(self, p: Array, g: Array, slots: Sequence[Array], rate: float, t: int, x: Array, y: Array) -> None:
        self._scale(g, p, rate, x, y)
        if not self.momentum:
            p -= x
            return
        (velocity,) = slots
        velocity *= self.momentum
        velocity -= x
        p += np.subtract(np.multiply(velocity, self.momentum, out=y), x, out=y) if self.nesterov else velocity


@dataclass(frozen=True)
class Adadelta(Rule):
    epsilon: float
    rho: float

    slots = ("accum_gradient", "accum_delta", "update_delta")
    squares = ("accum_gradient", "accum_delta")

    def apply(self, p: Array, g: Array, slots: Sequence[Array], rate: float, t: int, x: Array, y: Array) -> None:
        gradients, deltas, delta = slots
        _blend(gradients, self.rho, np.square(g, out=x), x)
        np.multiply(g, _root(deltas, self.epsilon, x), out=delta)
        delta /= _root(gradients, self.epsilon, x)
        _blend(deltas, self.rho, np.square(delta, out=x), x)
        self._scale(delta, p, rate, x, y)
        p -= x


@dataclass(frozen=True)
class Adagrad(Rule):
    epsilon: float

    slots = squares = ("accum_gradient",)

    def apply(self, p: Array, g: Array, slots: Sequence[Array], rate: float, t: int, x: Array, y: Array) -> None:
        (gradients,) = slots
        gradients += np.square(g, out=x)
        self._scale(np.divide(g, _root(gradients, self.epsilon, x), out=x), p, rate, x, y)
        p -= x


@dataclass(frozen=True)
class Adam(Rule):
    beta_1: float
    beta_2: float
    epsilon: float

    slots = ("momentums", "velocitys")
    squares = ("velocitys",)

    def apply(self, p: Array, g: Array, slots: Sequence[Array], rate: float, t: int, x: Array, y: Array) -> None:
        mean, square = slots
        _blend(mean, self.beta_1, g, x)
        _blend(square, self.beta_2, np.square(g, out=x), x)
        rate *= math.sqrt(1 - self.beta_2**t) / (1 - self.beta_1**t)
        self._scale(np.divide(mean, _root(square, self.epsilon, x), out=x), p, rate, x, y)
        p -= x


# By the name of the config's field that holds each one's settings.
RULES: dict[str, type[Rule]] = {"sgd": SGD, "adadelta": Adadelta, "adagrad": Adagrad, "adam": Adam}
