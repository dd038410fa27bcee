"""A chip for dense layers, with memory of its own. A kernel is an instruction, and the device runs lists of them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import oarlock


class Instruction(NamedTuple):
    unit: Callable
    inputs: list[np.ndarray]
    out: np.ndarray


def _view(tensor):
    if not tensor.size:
        return np.empty(tensor.shape, tensor.dtype)
    return np.ndarray(tensor.shape, tensor.dtype, tensor.memory, tensor.offset)


class Chip(oarlock.Device):
    def allocate(self, nbytes):
        return bytearray(nbytes)

    def write(self, target, source):
        _view(target)[...] = source

    def read(self, source):
        return _view(source).copy()

    def link(self, launches, threads):
        def run():
            with np.errstate(all="ignore"):
                for unit, inputs, out in launches:
                    unit(*inputs, out=out)

        return run


def _bind(unit, call):
    return Instruction(unit, [_view(x) for x in call.inputs], _view(call.outputs[0]))


def _bind_reduction(unit, call):
    return _bind(partial(unit.reduce, axis=call.args["axes"], keepdims=True), call)


def _declines_batches(call):
    return "the second operand must be one matrix" if call.inputs[1].ndim > 2 else None


KERNELS = [
    *(
        oarlock.Kernel(name, partial(_bind, getattr(np, name)), ["float32"])
        for name in ("add", "multiply", "divide", "maximum", "exp")
    ),
    oarlock.Kernel("reduce_sum", partial(_bind_reduction, np.add), ["float32"]),
    oarlock.Kernel("reduce_max", partial(_bind_reduction, np.maximum), ["float32"]),
    oarlock.Kernel("matmul", partial(_bind, np.matmul), ["float32"], declines=_declines_batches),
]
