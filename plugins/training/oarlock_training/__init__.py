"""Training: gradients, optimizers, learning-rate schedules, clipping, programs cut by role, and checkpoints."""

from typing import TYPE_CHECKING

from oarlock.extend import on_first_use

if TYPE_CHECKING:
    from oarlock_training import clipping, schedules
    from oarlock_training.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
    from oarlock_training.optimizers import SGD, Adadelta, Adagrad, Adam, AdamW, Momentum, Optimizer, RMSProp, Update
    from oarlock_training.roles import Parts, for_inference, split
else:
    __getattr__ = on_first_use(
        __name__,
        clipping="clipping",
        schedules="schedules",
        checkpoints="Checkpoint load_checkpoint save_checkpoint",
        optimizers="SGD Adadelta Adagrad Adam AdamW Momentum Optimizer RMSProp Update",
        roles="Parts for_inference split",
    )

__all__ = [
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Checkpoint",
    "Momentum",
    "Optimizer",
    "Parts",
    "RMSProp",
    "Update",
    "clipping",
    "for_inference",
    "load_checkpoint",
    "save_checkpoint",
    "schedules",
    "split",
]
