"""The PIR ops of linear algebra, Fourier transforms and complex numbers."""

from __future__ import annotations

import oarlock
from oarlock import AttrType, OarlockError, Variable
from oarlock_paddle.pir.rules import Held, PendingOp, Row, Rules

_UNARY = """
    angle as_complex as_real cholesky conj eig eigh eigvals fft_c2c fft_c2r fft_r2c frame imag matrix_power matrix_rank
    multi_dot overlap_add qr real svd
"""

RULES = Rules(
    det=Row("determinant", "Input"),
    eigvalsh=Row("eigvalsh", renamed={"uplo": "UPLO"}),
    inverse=Row("inverse", "Input"),
    lstsq=Row("lstsq", "X Y @rcond"),
    lu=Row("lu", renamed={"pivot": "pivots"}),
    lu_unpack=Row("lu_unpack", "X Pivots"),
    matrix_rank_atol_rtol=Row("matrix_rank_atol_rtol", "x atol rtol"),
    matrix_rank_tol=Row("matrix_rank", "X TolTensor"),
    slogdet=Row("slogdeterminant", "Input"),
    stft=Row("stft", "X Window"),
)
RULES.update({name: Row(name) for name in _UNARY.split()})
RULES.update({name: Row(name, "X Y") for name in ("cholesky_solve", "complex", "solve", "triangular_solve")})


def _outputs(call: PendingOp, op_type: str, **inputs: Variable) -> list[Variable]:
    """Append an op, and return all its outputs."""
    writer, like = call.writer, next(iter(inputs.values()))
    outputs = {slot: [writer.variable(op_type, like.dtype, like.shape)] for slot in writer.info(op_type).outputs}
    writer.emit(op_type, {slot: [x] for slot, x in inputs.items()}, outputs, {})
    return [x for (x,) in outputs.values()]


@RULES("svdvals")
def _svdvals(call: PendingOp) -> Variable:
    return _outputs(call, "svd", X=call.tensors(1)[0])[1]


@RULES("slogdet_v2")
def _slogdet(call: PendingOp) -> list[Held]:
    writer, both = call.writer, call.writer.op("slogdeterminant", Input=call.tensors(1))
    sign, log = (writer.op("slice", Input=both, axes=[0], starts=[n], ends=[n + 1], decrease_axis=[0]) for n in (0, 1))
    return [sign, writer.op("real", X=log) if both.dtype in oarlock.COMPLEX else log]


@RULES("lu_solve")
def _lu_solve(call: PendingOp) -> Variable:
    writer, (b, packed, pivots), trans = call.writer, call.tensors(3), call.take("trans", AttrType.STRING)
    if trans not in ("N", "T", "C"):
        raise OarlockError(f"attribute 'trans' must be 'N', 'T' or 'C', found {trans!r}")
    swaps, left, right = _outputs(
        call, "lu_unpack", X=writer.op("conj", X=packed) if trans == "C" else packed, Pivots=pivots
    )
    if trans == "N":
        b = writer.op("triangular_solve", X=left, Y=writer.op("matmul_v2", X=swaps, Y=b, trans_x=True), upper=False)
        return writer.op("triangular_solve", X=right, Y=b)
    b = writer.op("triangular_solve", X=right, Y=b, transpose=True)
    return writer.op("matmul_v2", X=swaps, Y=writer.op("triangular_solve", X=left, Y=b, upper=False, transpose=True))
