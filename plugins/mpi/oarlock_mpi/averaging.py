"""Data parallelism: every rank has the whole model, and all apply the mean of their gradients."""

from __future__ import annotations

import math

import numpy as np

from oarlock import Op, OpRole, Program
from oarlock_mpi.programs import add_start, check_count, find_gradients
from oarlock_mpi.ranks import world


def data_parallel(program: Program, *, bucket_bytes: int = 4 << 20) -> None:
    """Make a training program average its gradients over the ranks, and start from rank 0's persistables.

    Gradients travel in buckets of up to `bucket_bytes`, or alone if they are larger. Raises `OarlockError`, and then
    leaves the program as it was.
    """
    world()  # from here on, a rank that fails ends the job
    check_count("bucket_bytes", bucket_bytes)
    gradients, end = find_gradients(program)
    block, buckets, filled, dtype = program.blocks[0], list[list[str]](), 0, None
    for parameter in sorted((block.variables[name] for name in gradients), key=lambda item: item.dtype):
        size = abs(math.prod(parameter.shape)) * np.dtype(parameter.dtype).itemsize
        if parameter.dtype != dtype or filled + size > bucket_bytes:
            buckets.append([])
            filled, dtype = 0, parameter.dtype
        buckets[-1].append(gradients[parameter.name])
        filled += size
    block.ops[end:end] = [
        Op("mpi_average", {"X": names}, {"Out": list(names)}, {"op_role": int(OpRole.BACKWARD)}) for names in buckets
    ]
    add_start(program)
