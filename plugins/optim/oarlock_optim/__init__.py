"""Paddle's standalone optimizer library, with a Python API and a C ABI."""

from typing import TYPE_CHECKING

from oarlock.extend import on_first_use

if TYPE_CHECKING:
    from oarlock_optim.config import make_config
    from oarlock_optim.optimizer import Optimizer
else:
    __getattr__ = on_first_use(__name__, config="make_config", optimizer="Optimizer")

__all__ = ["Optimizer", "make_config"]
