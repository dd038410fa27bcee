"""The spec that stands for a group of calls, and its kernel. Signatures never call it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from oarlock import BoundCall, Kernel, TensorType, Value, kernel_spec
from oarlock_lang.devices import DTYPES, renderer_of
from oarlock_lang.fuser.formulas import Terms
from oarlock_lang.fuser.loops import over_elements, over_rows
from oarlock_lang.fuser.walks import Operand, copying
from oarlock_lang.routines import Launch
from oarlock_ops.shapes import Shape
from oarlock_ops.toolkit.strides import strides_of

#: For each axis of a tensor: the loop's dimension that moves along it or None, the step, and the first position.
Access = tuple[tuple[int | None, int, int], ...]


@dataclass(frozen=True, eq=False)
class Loop:
    """What of one loop holds for all sizes."""

    terms: Terms
    numbers: tuple[Any, ...]
    #: The terms that it stores, and the input that each leaf reads.
    results: tuple[int, ...]
    sources: tuple[int, ...]


@kernel_spec(DTYPES)
def fused(*inputs: Value, loops: tuple[Loop, ...], sizes: tuple[Any, ...], kind: TensorType) -> TensorType:
    """Calls that the fuser has joined. Each loop fills a part of the result.

    Its `sizes` are its shape, the `Access` of each leaf and of each store, and the lengths of its reductions.
    """
    return kind


def _operand(tensor: Any, access: Access, rank: int) -> Operand:
    start, strides = 0, [0] * rank
    for (dimension, step, first), stride in zip(access, strides_of(tensor.shape), strict=True):
        start += first * stride
        if dimension is not None:
            strides[dimension] += step * stride
    return Operand(tensor, start, tuple(strides))


def _launch(call: BoundCall, loop: Loop, shape: Shape, reads: Any, writes: Any, lengths: Shape) -> Launch:
    renderer, rank, terms = renderer_of(call), len(shape), loop.terms
    leaves = [_operand(call.inputs[source], access, rank) for source, access in zip(loop.sources, reads, strict=True)]
    outs = [_operand(call.outputs[0], access, rank) for access in writes]
    if lengths:
        along = tuple(any(axis[0] == rank - 1 for axis in access) for access in (*reads, *writes))
        return over_rows(renderer, shape, lengths, outs[0], leaves, loop.numbers, terms=terms, along=along)
    if len(terms) == len(leaves) == len(outs) == 1:
        return copying(renderer, shape, outs[0], leaves[0])
    return over_elements(renderer, shape, outs, leaves, loop.numbers, terms=terms, results=loop.results)


def _bind(call: BoundCall) -> list[Launch]:
    found = [_launch(call, loop, *sizes) for loop, sizes in zip(call.args["loops"], call.args["sizes"], strict=True)]
    for launch in found:
        launch.is_apart = True
    return found


KERNELS = [Kernel(fused.name, _bind, DTYPES)]
