"""Paddle's standalone optimizer library, with a Python API and a C ABI."""

from oarlock_optim.config import make_config
from oarlock_optim.optimizer import Optimizer

__all__ = ["Optimizer", "make_config"]
