"""The PIR ops for special functions, statistics, diagonals and their like."""

from __future__ import annotations

from oarlock import Variable
from oarlock_paddle.pir.rules import Held, PendingOp, Row, Rules

_UNARY = """
    acosh asinh atanh digamma erfinv fill_diagonal is_empty kthvalue lgamma logcumsumexp logit mode nanmedian renorm
    rrelu shard_index unique_consecutive
"""

RULES = Rules()
RULES.update({name: Row(name) for name in _UNARY.split()})
RULES.update({name: Row(name, "x") for name in ("cummax", "cummin", "i0", "i0e", "i1", "i1e", "median", "polygamma")})
RULES.update({name: Row(name, "Input") for name in ("diag_embed", "diagonal", "trace")})
RULES.update({name: Row(name, "X Y") for name in ("dist", "equal_all", "fill_diagonal_tensor", "kron")})
RULES.update({name: Row(name, "x y") for name in ("copysign", "gammaincc", "nextafter")})
RULES.update({name: Row(name, "x y") for name in ("bitwise_left_shift", "bitwise_right_shift")})
RULES.update({name: Row(f"elementwise_{name}", "X Y") for name in ("fmax", "fmin", "heaviside")})
RULES.update({name: Row(name, "") for name in ("tril_indices", "triu_indices")})
RULES.update(
    bincount=Row("bincount", "X Weights @minlength"),
    crop=Row("crop_tensor", "X @shape[]|Shape @offsets[]|Offsets"),
    cross=Row("cross", "X Y", {"axis": "dim"}),
    diag=Row("diag_v2"),
    gammaln=Row("lgamma"),
    histogram=Row("histogram", "X Weight"),
    index_add=Row("index_add", "X Index AddValue"),
    index_put=Row("index_put", "x indices value"),
    logspace=Row("logspace", "Start Stop Num Base"),
    multiplex=Row("multiplex", "X Ids"),
    reduce_as=Row("reduce_as", "x target"),
    searchsorted=Row("searchsorted", "SortedSequence Values"),
)


@RULES("allclose", "isclose")
def _close(call: PendingOp) -> list[Held]:
    """Paddle 2 keeps a constant tolerance as text."""
    texts = {}
    for index, name in enumerate(("rtol", "atol"), 2):
        if (numbers := call.constant(index)) and len(numbers) == 1:
            texts[name], call.operands[index] = repr(numbers[0]), None
    return Row(call.node.name, "Input Other Rtol Atol", preset=texts)(call)


@RULES("range_v2")
def _closed_range(call: PendingOp) -> Variable:
    dtype = call.take_dtype()
    start, end, step = (call.writer.converted(bound, dtype) for bound in call.tensors(3))
    return call.writer.op("range_v2", Start=start, End=end, Step=step)
