"""How much arithmetic a model's products take, and how fast the machine does arithmetic at best."""

import os
import subprocess
import sys
from unittest.mock import patch

import numpy as np
from cases import Case

import oarlock

_SIDE = 1536
_TIMING = f"""
import numpy, timeit
square = numpy.ones(({_SIDE}, {_SIDE}), "float32")
print(min(timeit.repeat(lambda: square @ square, number=1, repeat=30)))
"""
#: By kernel spec: the multiplications of a call, from its inputs and its first output.
_MULTIPLICATIONS = {
    "matmul": lambda out, x, *_: out.size * x.shape[-1],
    "conv2d": lambda out, x, weight: out.size * weight.size // weight.shape[0],
    "conv2d_transpose": lambda out, x, weight: x.size * weight.size // weight.shape[0],
    "recurrence": lambda out, x, weight, *_: x.size * weight.shape[0],
}


def peak_gflops(threads: int) -> float:
    """The rate of NumPy's large float32 matrix product."""
    settings = os.environ | {"OPENBLAS_NUM_THREADS": str(threads)}
    return 2 * _SIDE**3 / float(subprocess.check_output([sys.executable, "-c", _TIMING], env=settings)) / 1e9


def gigaflop(case: Case) -> float:
    """What one run's products and convolutions take by the textbook method, as the reference device runs them."""
    device, counts = oarlock.open_device("reference"), []
    bind = device.bind_kernel

    def counting(kernel: oarlock.Kernel, call: oarlock.BoundCall) -> object:
        if count := _MULTIPLICATIONS.get(kernel.name):
            counts.append(count(call.outputs[0], *call.inputs))
        return bind(kernel, call)

    with patch.object(device, "bind_kernel", counting), oarlock.Session(oarlock.load(case.model), "reference") as run:
        run.run(dict(np.load(case.inputs)))
    return 2 * sum(counts) / 1e9
