"""Special functions and statistics that Paddle 3.1 defines anew, or that earlier releases get wrong."""

from __future__ import annotations

from oarlock import Op
from oarlock_paddle.conventions import V3_1
from oarlock_paddle.writer.attributes import no_equivalent
from oarlock_paddle.writer.draft import Draft, take_version


def digamma(draft: Draft, op: Op) -> None:
    """Paddle 2.6.2 gives NaN at 0, where -1 / x is the limit."""
    if take_version(op, V3_1):
        (x,) = op.inputs["X"]
        sizes = {"X": draft.apply("abs", x), "Y": draft.number(0, draft.dtype(x))}
        is_zero = draft.compute("less_equal", sizes, "bool")
        # Elsewhere it divides by 1, so that no gradient overflows.
        ones = draft.apply("fill_any_like", x, value=1)
        zeros = draft.compute("where", {"Condition": is_zero, "X": x, "Y": ones}, draft.dtype(x))
        limits = draft.apply("scale", draft.apply("reciprocal", zeros), scale=-1.0)
        draft.finish(op, "Out", "where", "Y").inputs.update(Condition=[is_zero], X=[limits])


def equal_all(draft: Draft, op: Op) -> None:
    """Paddle 2.6.2 allows 1e-8, not 1e-15. So small numbers are compared again, magnified exactly in float64."""
    dtype = draft.dtype(op.inputs["X"][0])
    if not take_version(op, V3_1) or dtype not in ("float32", "float64"):
        return
    if dtype == "float64":
        raise no_equivalent("Paddle 3.1's equality of float64, which is within 1e-15")
    small = {slot: draft.apply("clip", op.inputs[slot][0], min=-1.0, max=1.0) for slot in "XY"}
    magnified = {slot: draft.apply("scale", draft.cast(x, "float64"), scale=1e7) for slot, x in small.items()}
    draft.finish(op, "Out", "logical_and", "X").inputs["Y"] = [draft.compute("equal_all", magnified, "bool")]


def trace(draft: Draft, op: Op) -> None:
    rank, attrs = len(draft.shape(op.inputs["Input"][0])), op.attrs
    if take_version(op, V3_1) and rank and attrs["axis1"] % rank > attrs["axis2"] % rank:
        attrs.update(axis1=attrs["axis2"], axis2=attrs["axis1"], offset=-attrs["offset"])


def heaviside(draft: Draft, op: Op) -> None:
    """Before 3.1, Paddle swaps the operands if Y has more axes."""
    (x,), (y,) = op.inputs["X"], op.inputs["Y"]
    if (missing := len(draft.shape(y)) - len(draft.shape(x))) > 0 and op.attrs["axis"] == -1:
        op.inputs["X"] = [draft.apply("unsqueeze2", x, axes=list(range(missing)))]
