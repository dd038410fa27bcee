"""For devices that tune their own products: what the `fused_*` specs do to the sums, from the activation's own spec."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock import BoundCall, Call, Kernel, Tensor
from oarlock_lang.fuser.formulas import Terms, cost, evaluate, is_known, of_call
from oarlock_lang.kernels.common import HALF_AS_FLOAT
from oarlock_lang.language.buffers import Count, lanes_of
from oarlock_lang.language.functions import fma
from oarlock_lang.language.halves import computed_as
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import FLOATS, Expr
from oarlock_lang.routines import flat
from oarlock_ops.kernels import fused
from oarlock_ops.toolkit.products import and_fused

__all__ = ["Epilogue", "Terms", "cost", "declines_epilogue", "epilogue_of", "operands", "with_fused"]


class Epilogue(NamedTuple):
    """The run-time part, so that only the activation's form makes a new kernel. An absent tensor has a stand-in.

    A flag that is None is known to be off.
    """

    bias: Any
    has_bias: Any
    residual: Any
    has_residual: Any
    numbers: tuple[Any, ...]
    is_affine: Any
    scale: Any
    shift: Any

    def begin(self, k: Tracer, column: Any, counts: Sequence[Count]) -> list[Expr]:
        """Return the vectors that the sums of neighbouring columns start from."""
        found = [k.var(k.zeros(self.bias.dtype, lanes_of(count))) for count in counts]
        with k.when(self.has_bias != 0):
            for n, count in enumerate(counts):
                found[n].set(self.bias.load(column + n * lanes_of(count), count, None))
        return [variable.get() for variable in found]

    def add_residual(self, k: Tracer, sums: Sequence[Any], offsets: Sequence[Any], counts: Sequence[Count]) -> None:
        """`sums` are variables, each for the output at an offset."""
        if self.has_residual is None:
            return
        with k.when(self.has_residual != 0):
            for total, offset, count in zip(sums, offsets, counts, strict=True):
                total += self.residual.load(offset, count, None)

    def activate(self, k: Tracer, activation: Terms, sums: Sequence[Any]) -> None:
        for total in sums if activation else ():
            total.set(*evaluate(activation, [len(activation) - 1], [total.get()].__getitem__, self.numbers))
        if sums[0].dtype in FLOATS and self.is_affine is not None:
            with k.when(self.is_affine != 0):
                for total in sums:
                    total.set(fma(total, self.scale, self.shift))


def operands(call: BoundCall) -> tuple[Any, Any, Epilogue, Terms]:
    """Return the two inputs of a call, fused or not, its epilogue, and the activation to trace in."""
    inputs: Any = (*call.inputs, None, None)
    a, b, bias, residual = inputs[:4]
    return a, b, *epilogue_of(call, a, bias, residual)


def epilogue_of(call: BoundCall, a: Tensor, bias: Tensor | None, residual: Tensor | None) -> tuple[Epilogue, Terms]:
    """`a` gives the dtype, and stands in for a bias or a residual that is absent."""
    given, dtype = call.args.get("epilogue") or fused.Epilogue(), computed_as(a.dtype)
    spec, args, number = given.activation, given.activation_args, np.dtype(dtype).type
    terms, numbers = of_call(spec, (dtype,), dtype, args) if spec else ((), ())
    tensors = flat(bias or a), int(bias is not None), flat(residual or a), int(residual is not None)
    affine = int((given.scale, given.shift) != (1, 0)), number(given.scale), number(given.shift)
    return Epilogue(*tensors, numbers, *affine), terms


def declines_epilogue(call: Call) -> str | None:
    given = call.args["epilogue"]
    return (
        None
        if given.activation is None or is_known(given.activation.name, given.activation_args)
        else "its activation cannot be fused"
    )


def with_fused(name: str, bind: Callable[[BoundCall], Any], dtypes: Collection[str], **options: Any) -> list[Kernel]:
    """Return a kernel and its fused form. Unless `dtypes` has float16, they take that as float32."""
    kernel = Kernel(name, bind, dtypes, converts={} if "float16" in dtypes else HALF_AS_FLOAT, **options)
    return and_fused(kernel, is_known)
