"""Folds constant scales and shifts (batch norm among them) into weights, and attaches what follows as an epilogue."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

import oarlock
from oarlock import FLOATS, Array, Call, Rewriter, Value
from oarlock_ops.kernels import convolution
from oarlock_ops.kernels.elementwise import Elementwise, add, divide, multiply
from oarlock_ops.kernels.fused import FUSIONS, Epilogue, formula
from oarlock_ops.kernels.quantization import to_steps
from oarlock_ops.passes.patterns import same_shape, scaling, spelled_out


@dataclass(frozen=True)
class Chain:
    """A call and some that follow it, as `epilogue(call * factors + bias + residual)`."""

    calls: tuple[Call, ...]
    factors: Array | None = None
    bias: Array | None = None
    residual: Value | None = None
    epilogue: Epilogue = Epilogue()  # noqa: RUF009, frozen

    def extended(self, graph: Rewriter, call: Call) -> Chain | None:
        """Return the chain with one more call, which reads its result, or None if that does not fit the form."""
        result, longer = self.calls[-1].outputs[0], replace(self, calls=(*self.calls, call))
        plain = self.epilogue == Epilogue()
        if isinstance(call.spec, Elementwise) and len(call.inputs) == 1:
            is_activation = call.spec is not to_steps and call.outputs[0].dtype == result.dtype
            fits = plain and is_activation and oarlock.is_static(tuple(call.args.values()))
            return replace(longer, epilogue=Epilogue(call.spec, call.args)) if fits else None
        # Only a quantizer's division becomes a product. Another may have to be exact, as before a `floor`.
        after = graph.only_reader(call.outputs[0])
        if call.spec is divide and after and after.spec is to_steps and (scaled := scaling(call)):
            call = Call(multiply, (result, oarlock.constant(np.full((1,) * result.ndim, scaled[1]))), {}, call.outputs)
        if call.spec not in (add, multiply):
            return None
        other = next(value for value in call.operands if value is not result)
        if plain and (folded := longer._folding(call, result, other)):
            return folded
        if other.constant is not None and other.size == 1:
            number, (scale, shift) = float(other.constant.item()), (self.epilogue.scale, self.epilogue.shift)
            scale, shift = (scale, shift + number) if call.spec is add else (scale * number, shift * number)
            fits = _are_moderate(np.array([number, scale, shift]), result.dtype)
            return replace(longer, epilogue=replace(self.epilogue, scale=scale, shift=shift)) if fits else None
        if plain and call.spec is add and self.residual is None and same_shape(other, result):
            return replace(longer, residual=other)
        return None

    def _folding(self, call: Call, result: Value, other: Value) -> Chain | None:
        """Take a constant with one element, or one per channel, into the weights or the bias."""
        head = self.calls[0]
        axis = FUSIONS[head.spec].channel_axis
        if other.constant is None or not oarlock.is_static(result.shape[axis]):
            return None
        if other.size != other.shape[axis] or other.size not in (1, result.shape[axis]):
            return None
        vector = np.broadcast_to(other.constant.ravel().astype(np.float64), result.shape[axis])
        if call.spec is add:
            return replace(self, bias=vector if self.bias is None else self.bias + vector)
        factors = vector if self.factors is None else self.factors * vector
        if head.operands[1].constant is None or self.residual is not None or not _are_moderate(factors, result.dtype):
            return None
        return replace(self, factors=factors, bias=None if self.bias is None else self.bias * vector)


def _are_moderate(factors: Array, dtype: str) -> bool:
    """Return whether factors can be applied in another order without making an infinity or a NaN."""
    return bool((np.abs(factors) < np.sqrt(np.finfo(dtype).max)).all())


def _scaled_weight(head: Call, factors: Array) -> Value:
    weight = np.asarray(head.operands[1].constant)
    if head.spec is convolution.conv2d:
        factors = factors[:, None, None, None]
    elif head.spec is convolution.conv2d_transpose:
        groups = head.args["groups"]
        factors = np.repeat(factors.reshape(groups, -1), len(weight) // groups, 0)[:, :, None, None]
    return oarlock.constant(weight * factors.astype(weight.dtype))


def chains_from(graph: Rewriter, head: Call) -> list[Chain]:
    """Return the chains that start at a product, shortest first."""
    chains = [chain := Chain((head,))]
    while True:
        result = chain.calls[-1].outputs[0]
        if (reader := graph.only_reader(result)) and (longer := chain.extended(graph, reader)):
            chains.append(chain := longer)
        elif not reader and chain.epilogue == Epilogue() and (spelled := spelled_out(graph, result)):
            calls, epilogue = (*chain.calls, *spelled[0]), Epilogue(formula, {"steps": spelled[1]})
            chains.append(chain := replace(chain, calls=calls, epilogue=epilogue))
        else:
            return chains


def _fuse(graph: Rewriter) -> None:
    for head in graph:
        if head.spec not in FUSIONS or head.dtype not in FLOATS or not graph.has_kernel(head, FUSIONS[head.spec].spec):
            continue
        for chain in reversed(chains_from(graph, head)[1:]):  # the longest that the device accepts
            x, weight = head.inputs
            weight = weight if chain.factors is None else _scaled_weight(head, chain.factors)
            bias = None if chain.bias is None else oarlock.constant(chain.bias, head.dtype)
            inputs = x, weight, bias, chain.residual
            if graph.replace(chain.calls, FUSIONS[head.spec].spec, *inputs, epilogue=chain.epilogue, **head.args):
                break


fuse_epilogues = oarlock.Pass("fuse_epilogues", _fuse)
