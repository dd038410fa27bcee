"""Elementwise and movement kernels that the fuser has left on their own."""

from __future__ import annotations

from typing import Any

import numpy as np

from oarlock import BoundCall, Kernel
from oarlock_lang.devices import DTYPES, renderer_of
from oarlock_lang.fuser.formulas import SPECS, of_call
from oarlock_lang.fuser.loops import over_elements
from oarlock_lang.fuser.walks import Operand, copying
from oarlock_lang.kernels.common import declines_tensors
from oarlock_lang.routines import Launch
from oarlock_ops.toolkit.strides import MOVEMENTS, copies, strides_of


def whole(tensor: Any) -> Operand:
    return Operand(tensor, 0, strides_of(tensor.shape))


def _bind_elementwise(call: BoundCall) -> list[Launch]:
    (out,), leaves = call.outputs, list(map(whole, call.inputs))
    terms, numbers = of_call(call.spec, tuple([x.memory.dtype for x in leaves]), out.dtype, call.args)
    formula = {"terms": terms, "results": (len(terms) - 1,)}
    return [over_elements(renderer_of(call), out.shape, [whole(out)], leaves, numbers, **formula)]


def _bind_movement(call: BoundCall) -> list[Launch]:
    (out,), launches = call.outputs, []
    for shape, x, strides, x_start, out_start, value in copies(call):
        source = Operand(x or np.full(1, value, out.dtype), x_start, strides)
        launches.append(copying(renderer_of(call), shape, Operand(out, out_start, strides_of(out.shape)), source))
        launches[-1].is_apart = call.spec.name == "concat"  # a padding fills the whole output first
    return launches


KERNELS = [
    *(Kernel(name, _bind_elementwise, spec.dtypes & DTYPES, declines=declines_tensors) for name, spec in SPECS.items()),
    *(Kernel(name, _bind_movement, DTYPES, declines=declines_tensors) for name in MOVEMENTS),
]
