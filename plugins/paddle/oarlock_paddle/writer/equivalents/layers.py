"""Activations, normalization and resampling."""

from __future__ import annotations

import numpy as np

import oarlock
from oarlock import Op
from oarlock_paddle.conventions import V3_0, V3_1_1, V3_2, V3_3
from oarlock_paddle.writer.attributes import NeedsPaddle3, fits_float32, no_equivalent
from oarlock_paddle.writer.draft import Draft, become, take_version

# Where an image's size is not declared, the versions must agree on every size up to this.
_LONGEST_SIDE = 16384


def limit_epsilon(draft: Draft, op: Op) -> None:
    if np.float32(op.attrs["epsilon"]) > np.float32(0.001):
        raise NeedsPaddle3(f"in Paddle 2.6.2 its epsilon is at most 0.001, found {op.attrs['epsilon']}")


def batch_norm(draft: Draft, op: Op) -> None:
    """Paddle insists on updating the statistics in place."""
    if not op.attrs["is_test"] and "ReserveSpace" not in op.outputs:  # declared optional, but training needs it
        op.outputs["ReserveSpace"] = [draft.fresh("batch_norm.ReserveSpace")]
    outputs = oarlock.op_info_map()[op.type].outputs
    for slot in "Mean", "Variance":
        target, written = op.outputs.get(f"{slot}Out"), outputs[f"{slot}Out"].condition
        if target == op.inputs[slot]:
            continue
        if written is None or written(op.attrs):
            op.inputs[slot] = [draft.apply("assign", op.inputs[slot][0])]
            if target:
                draft.after.append(Op("assign", {"X": op.inputs[slot]}, {"Out": target}))
        op.outputs[f"{slot}Out"] = op.inputs[slot]


def _replace_where(draft: Draft, op: Op, tested: str, comparison: str, value: float) -> None:
    """Make the op give `value` where `tested` compares so with its threshold, and X elsewhere."""
    (x,), dtype = op.inputs["X"], draft.dtype(tested)
    condition = draft.compute(comparison, {"X": tested, "Y": draft.number(op.attrs["threshold"], dtype)}, "bool")
    filled = draft.apply("elementwise_add", draft.apply("fill_any_like", x, value=0), draft.number(value, dtype))
    become(op, "where", {"Condition": condition, "X": filled, "Y": x})


def hard_shrink(draft: Draft, op: Op) -> None:
    if take_version(op, V3_1_1):
        _replace_where(draft, op, draft.apply("abs", op.inputs["X"][0]), "less_than", 0)


def thresholded_relu(draft: Draft, op: Op) -> None:
    if value := op.attrs.pop("value"):
        _replace_where(draft, op, op.inputs["X"][0], "less_equal", value)


def grid_sampler(draft: Draft, op: Op) -> None:
    if op.attrs["mode"] == "nearest" and op.attrs["op_version"] >= V3_2:
        raise no_equivalent("mode='nearest' that takes the even one of two pixels")


def matmul(draft: Draft, op: Op) -> None:
    if take_version(op, V3_0):
        if (alpha := op.attrs["alpha"]) != 1:
            draft.finish(op, "Out", "scale", "X", scale=alpha)
        become(op, "matmul_v2", op.inputs, trans_x=op.attrs["transpose_X"], trans_y=op.attrs["transpose_Y"])


def logistic_loss(draft: Draft, op: Op) -> None:
    if take_version(op, V3_0) and "pos_weight" in op.inputs:
        raise no_equivalent("Paddle 3's pos_weight")


def swiglu(draft: Draft, op: Op) -> None:
    halves = op.inputs["x"] + op.inputs.get("y", [])
    if len(halves) == 1:
        last = len(draft.shape(halves[0])) - 1  # Paddle 2.6.2 fails on a negative axis
        halves = [draft.fresh("split", dtype=draft.dtype(halves[0])) for _ in range(2)]
        draft.before.append(Op("split", {"X": op.inputs["x"]}, {"Out": halves}, {"num": 2, "axis": last}))
    op.outputs = {"Out": op.outputs["out"]}
    become(op, "elementwise_mul", {"X": draft.apply("silu", halves[0]), "Y": halves[1]})


def divergence(draft: Draft, op: Op) -> None:
    if op.attrs.pop("log_target"):
        op.inputs["Target"] = [draft.apply("exp", op.inputs["Target"][0])]


def grid_in_bits(draft: Draft, op: Op) -> None:
    if (top := op.attrs["qmax"]) & (top + 1) == 0 and 0 < top < 2**15:
        op.attrs.update(qmax=0, bit_length=top.bit_length() + 1)
    op.attrs.pop("qmin", None)


def state_grid(draft: Draft, op: Op) -> None:
    """Paddle 3 does not look at `bit_length`."""
    if draft.release >= V3_0 and not op.attrs["qmax"]:
        op.attrs["qmax"] = 2 ** (op.attrs["bit_length"] - 1) - 1


def stored_scales(draft: Draft, op: Op) -> None:
    """Paddle reads them from the variable that it would otherwise write."""
    if (scales := op.inputs.pop("InScale", None)) and op.attrs["is_test"]:
        op.outputs["OutScale"] = scales


def _scales_alike(scale: float, length: int, nearest: bool) -> bool:
    """Return whether scaling in float32 gives the same size, and the same nearest pixels, as in float64."""
    lengths = np.arange(_LONGEST_SIDE + 1) if length < 0 else np.array([length])
    with np.errstate(all="ignore"):
        sizes = np.floor(lengths * scale)
        if not np.array_equal(sizes, np.floor(lengths.astype("float32") * np.float32(scale))):
            return False
        pixels = np.arange(min(sizes[-1], 16 * _LONGEST_SIDE) if nearest else 0, dtype="float32")
        ratios = np.float32(1 / np.array([scale, np.float32(scale)]))
        return bool(np.array_equal(*np.floor(np.multiply.outer(ratios, pixels))))


def interpolation(draft: Draft, op: Op) -> None:
    attrs, sized = op.attrs, "SizeTensor" in op.inputs
    if not op.type.endswith("_v2") and attrs["op_version"] >= V3_0:  # Paddle 3 runs the first version as the second
        op.type, attrs["scale"] = f"{op.type}_v2", (attrs["scale"],) * 2 if attrs["scale"] > 0 else ()
    if attrs["op_version"] < V3_3:
        return
    if "Scale" in op.inputs and not sized:
        raise no_equivalent("scaling in float64, by a tensor")
    image = slice(1, -1) if attrs["data_layout"].upper().endswith("C") else slice(2, None)
    lengths, sizes = draft.shape(op.inputs["X"][0])[image], draft.shape(op.outputs["Out"][0])[image]
    scales, nearest = () if sized else attrs["scale"], attrs["interp_method"] == "nearest"
    lengths += (-1,) * (len(scales) - len(lengths))
    alike = all(_scales_alike(scale, length, nearest) for scale, length in zip(scales, lengths, strict=False))
    centres = attrs["interp_method"] in ("linear", "trilinear") and not (attrs["align_corners"] or attrs["align_mode"])
    enlarges = min(scales, default=0) >= 1 and "OutSize" not in op.inputs
    if not alike:
        raise no_equivalent(f"scaling by {list(scales)} in float64")
    if centres and not enlarges and min(sizes, default=-1) <= 1:
        raise no_equivalent("an output of size 1 that lies at the centre")
    if not all(map(fits_float32, scales)):  # once they are rounded, only Paddle 2's arithmetic gives these sizes
        attrs["op_version"] = 0
