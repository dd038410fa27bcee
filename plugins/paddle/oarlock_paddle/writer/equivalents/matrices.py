"""Linear algebra and complex numbers, where Paddle 3 gives other results or has other ops."""

from __future__ import annotations

from oarlock import FLOATS, Op
from oarlock_paddle.conventions import V3_0, V3_1, V3_1_1
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.writer.draft import Draft, become, take_version


def matrix_rank(draft: Draft, op: Op) -> None:
    if take_version(op, V3_1):
        draft.finish(op, "Out", "cast", "X", in_dtype=dtype_code("int32"), out_dtype=dtype_code("int64"))


def lu(draft: Draft, op: Op) -> None:
    if len(draft.shape(op.inputs["X"][0])) == 2 and "Infos" in op.outputs and take_version(op, V3_0):
        draft.finish(op, "Infos", "reshape2", "X", shape=[])


def lstsq(draft: Draft, op: Op) -> None:
    if op.attrs["driver"] == "gelsy" and "Residuals" in op.outputs and take_version(op, V3_1_1):
        draft.finish(op, "Residuals", "slice", "Input", axes=[0], starts=[0], ends=[0])
        draft.finish(op, "Residuals", "reshape2", "X", shape=[-1])


def _singular_values(draft: Draft, x: str, hermitian: bool, dtype: str) -> str:
    op_type, slots = ("eigh", ["Eigenvalues", "Eigenvectors"]) if hermitian else ("svd", ["S", "U", "VH"])
    outputs = {slot: [draft.fresh(op_type, dtype=dtype)] for slot in slots}
    draft.before.append(Op(op_type, {"X": [x]}, outputs))
    return draft.apply("abs", outputs[slots[0]][0])


def matrix_rank_atol_rtol(draft: Draft, op: Op) -> None:
    """Paddle 2.6.2 has only `matrix_rank`, with an absolute tolerance and perhaps the default relative one."""
    (x,), (atol,), hermitian, apply = op.inputs["x"], op.inputs["atol"], op.attrs["hermitian"], draft.apply

    def rank(tolerance: str, use_default_tol: bool = False) -> str:
        inputs = {"X": x, "TolTensor": tolerance}
        return draft.compute("matrix_rank", inputs, "int32", hermitian=hermitian, use_default_tol=use_default_tol)

    if "rtol" in op.inputs:
        largest = apply("reduce_max", _singular_values(draft, x, hermitian, draft.dtype(atol)), dim=[-1])
        result = rank(apply("elementwise_max", atol, apply("elementwise_mul", op.inputs["rtol"][0], largest)))
    else:  # the default can only lower the rank, and counts where atol is 0
        is_given = draft.cast(draft.cast(atol, "bool"), "int32")
        result = apply("elementwise_max", rank(atol, True), apply("elementwise_mul", rank(atol), is_given))
    dtype = "int64" if take_version(op, V3_1) else "int32"
    become(op, "cast", {"X": result}, in_dtype=dtype_code("int32"), out_dtype=dtype_code(dtype))
    op.outputs = {"Out": op.outputs["out"]}


def angle(draft: Draft, op: Op) -> None:
    (x,) = op.inputs["X"]
    if draft.dtype(x) in FLOATS and take_version(op, V3_1):
        is_nan = draft.compute("isnan_v2", {"X": x}, "bool")
        become(op, "where", {"Condition": is_nan, "X": x, "Y": draft.apply("angle", x)})
