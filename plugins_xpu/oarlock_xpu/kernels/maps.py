"""Kernels that make each tile of their output on its own: elementwise functions, copies and random numbers."""

from __future__ import annotations

from oarlock import BoundCall
from oarlock_ops.kernels import activations, elementwise, functions, logic
from oarlock_ops.toolkit.strides import MOVEMENTS, copies, strides_of
from oarlock_xpu.device import kernel
from oarlock_xpu.hardware.instructions import Core
from oarlock_xpu.hardware.regions import Region
from oarlock_xpu.kernels.tiling import boxes, extent, operands

#: The functions of the vector unit.
VECTOR_SPECS = {
    spec.name: spec
    for module in (activations, elementwise, functions, logic)
    for spec in vars(module).values()
    if isinstance(spec, elementwise.Elementwise)
}


def _elementwise(core: Core, call: BoundCall) -> None:
    tensors = operands(call)
    *inputs, out = map(Region.of, tensors)
    for box in boxes(out.shape, core.room(len(tensors), *(x.dtype for x in tensors))):
        with core.frame():
            tiles = [core.load(x.cut(box)) for x in inputs]
            core.store(out.cut(box), core.apply(call.spec, *tiles, **call.args))


def _cast(core: Core, call: BoundCall) -> None:
    x, out = (Region.of(tensor, (tensor.size,)) for tensor in operands(call))
    for box in boxes(out.shape, core.room(2, x.tensor.dtype, out.tensor.dtype)):
        with core.frame():
            core.store(out.cut(box), core.convert(core.load(x.cut(box)), out.tensor.dtype))


def copy(core: Core, target: Region, source: Region) -> None:
    for box in boxes(target.shape, core.room(1, target.tensor.dtype)):
        with core.frame():
            core.store(target.cut(box), core.load(source.cut(box)))


def _movement(core: Core, call: BoundCall) -> None:
    (out,) = call.outputs
    for shape, x, strides, x_start, out_start, value in copies(call):
        target = Region(out, shape, strides_of(out.shape), out_start)
        if x is None:
            with core.frame():
                core.store(target, core.fill((), value, out.dtype))
        else:
            copy(core, target, Region(x, shape, strides, x_start))


def _uniform(core: Core, call: BoundCall) -> None:
    (seed,), out = call.inputs, Region.of(call.outputs[0], (call.outputs[0].size,))
    if seed is not None:
        core.seed(core.load(Region.of(seed)))
    for box in boxes(out.shape, core.room(1, "float32")):
        with core.frame():
            core.store(out.cut(box), core.random(extent(box)))


KERNELS = [
    *(kernel(name, _elementwise, spec.dtypes) for name, spec in VECTOR_SPECS.items()),
    *(kernel(name, _movement) for name in MOVEMENTS),
    kernel("cast", _cast),
    kernel("uniform", _uniform),
]
