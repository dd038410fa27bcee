"""What clients of Paddle 1 touch on their way to a predictor."""

from __future__ import annotations

from oarlock_paddle.inference.errors import UnknownNameError, not_provided

from .._missing import other_names
from ..device import is_compiled_with_cuda as is_compiled_with_cuda
from . import core as core
from .core import CPUPlace as CPUPlace


class Executor:
    """Clients make one beside their predictor, in case they are asked to train. It can do nothing."""

    def __init__(self, place: object = None) -> None:
        self.place = place

    def __getattr__(self, name: str) -> object:
        raise UnknownNameError(not_provided(f"paddle.fluid.Executor.{name}"))


__getattr__ = other_names(__name__)
