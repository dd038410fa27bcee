"""The by-products of linear algebra, which Paddle 3 gives in other shapes and dtypes."""

from __future__ import annotations

from oarlock import Op
from oarlock_paddle.conventions import V3_0, V3_1
from oarlock_paddle.dtypes import dtype_code
from oarlock_paddle.operators.releases import V3_1_1
from oarlock_paddle.writer.draft import Draft, take_version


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
