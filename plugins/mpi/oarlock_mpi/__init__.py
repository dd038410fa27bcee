"""Collectives, data parallelism and a parameter server for Oarlock, on MPI."""

from typing import TYPE_CHECKING

from oarlock.extend import on_first_use

if TYPE_CHECKING:
    from oarlock_mpi.averaging import data_parallel
    from oarlock_mpi.checkpoints import load_checkpoint, save_checkpoint
    from oarlock_mpi.ranks import rank, size
    from oarlock_mpi.server import ServerJob, parameter_server
else:
    __getattr__ = on_first_use(
        __name__,
        averaging="data_parallel",
        checkpoints="load_checkpoint save_checkpoint",
        ranks="rank size",
        server="ServerJob parameter_server",
    )

__all__ = ["ServerJob", "data_parallel", "load_checkpoint", "parameter_server", "rank", "save_checkpoint", "size"]
