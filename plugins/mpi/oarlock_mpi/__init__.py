"""Collectives, data parallelism and a parameter server for Oarlock, on MPI."""

from oarlock_mpi.averaging import data_parallel
from oarlock_mpi.checkpoints import load_checkpoint, save_checkpoint
from oarlock_mpi.ranks import rank, size
from oarlock_mpi.server import ServerJob, parameter_server

__all__ = ["ServerJob", "data_parallel", "load_checkpoint", "parameter_server", "rank", "save_checkpoint", "size"]
