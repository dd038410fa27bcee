"""Activations, normalization and resampling."""

from __future__ import annotations

import numpy as np

import oarlock
from oarlock import Op
from oarlock_paddle.writer.draft import Draft, become

# Where an image's size is not declared, the versions must agree on every size up to this.
_LONGEST_SIDE = 16384


def batch_norm(draft: Draft, op: Op) -> None:
    """Paddle insists on updating the statistics in place."""
    if not op.attrs["is_test"] and "ReserveSpace" not in op.outputs:  # declared optional, but training needs it
        op.outputs["ReserveSpace"] = [draft.fresh("batch_norm.ReserveSpace")]
    if np.float32(op.attrs["epsilon"]) > np.float32(0.001):
        raise oarlock.OarlockError(f"in Paddle 2.6.2 its epsilon is at most 0.001, found {op.attrs['epsilon']}")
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
    if op.attrs.pop("paddle3_inclusive"):
        _replace_where(draft, op, draft.apply("abs", op.inputs["X"][0]), "less_than", 0)


def thresholded_relu(draft: Draft, op: Op) -> None:
    if value := op.attrs.pop("paddle3_value"):
        _replace_where(draft, op, op.inputs["X"][0], "less_equal", value)


def grid_sampler(draft: Draft, op: Op) -> None:
    if op.attrs["mode"] != "nearest":
        op.attrs["paddle3_round_to_even"] = False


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
    """Paddle 3's scaling is dropped where it changes nothing."""
    attrs, sized = op.attrs, "SizeTensor" in op.inputs
    if not attrs["paddle3_scaling"] or ("Scale" in op.inputs and not sized):
        return
    image = slice(1, -1) if attrs["data_layout"].upper().endswith("C") else slice(2, None)
    lengths, sizes = draft.shape(op.inputs["X"][0])[image], draft.shape(op.outputs["Out"][0])[image]
    scales, nearest = () if sized else attrs["scale"], attrs["interp_method"] == "nearest"
    lengths += (-1,) * (len(scales) - len(lengths))
    alike = all(_scales_alike(scale, length, nearest) for scale, length in zip(scales, lengths, strict=False))
    centres = attrs["interp_method"] in ("linear", "trilinear") and not (attrs["align_corners"] or attrs["align_mode"])
    enlarges = min(scales, default=0) >= 1 and "OutSize" not in op.inputs
    if alike and (not centres or enlarges or min(sizes, default=-1) > 1):
        attrs["paddle3_scaling"] = False
