"""Paddle 3's negative indices, and sizes that Paddle 2.6.2 wants stated."""

from __future__ import annotations

from oarlock import INTEGERS, Op, attr_variables
from oarlock_paddle.conventions import V3_0, V3_1, V3_3
from oarlock_paddle.writer.attributes import NeedsPaddle3, no_equivalent
from oarlock_paddle.writer.draft import Draft, become, take_version


def _negatives(draft: Draft, index: str) -> str:
    """Return 1 where an int64 index is negative, else 0."""
    zeros = draft.apply("fill_any_like", index, value=0)
    return draft.cast(draft.compute("less_than", {"X": index, "Y": zeros}, "bool"), "int64")


def from_start(draft: Draft, index: str, size: str) -> str:
    """Return indices with a size added to the negative ones. Nothing broadcasts, so that there may be none."""
    index = draft.cast(index, "int64")
    offsets = draft.compute("scale", {"X": _negatives(draft, index), "ScaleTensor": size}, "int64")
    return draft.apply("elementwise_add", index, offsets)


def along_an_axis(draft: Draft, op: Op) -> None:
    (x,), slot = op.inputs["X"], "Ids" if op.type == "scatter" else "Index"
    if op.type == "gather" and op.attrs["axis"] < 0:
        op.attrs["axis"] += len(draft.shape(x))
    if not take_version(op, V3_0):
        return
    if "Axis" in op.inputs:
        sizes = draft.sizes(x)
        op.inputs["Axis"] = [from_start(draft, op.inputs["Axis"][0], draft.sizes(sizes))]
        size = draft.compute("gather", {"X": sizes, "Index": op.inputs["Axis"]}, "int32")
    else:
        size = draft.size(x, op.attrs.get("axis", op.attrs.get("dim", 0)))
    op.inputs[slot] = [from_start(draft, op.inputs[slot][0], size)]


def by_coordinates(draft: Draft, op: Op) -> None:
    (x,), (index,) = op.inputs["X"], op.inputs["Index"]
    if take_version(op, V3_0) and 0 not in draft.shape(index):
        inputs = {"Input": draft.sizes(x), "EndsTensor": draft.size(index, -1)}
        sizes = draft.compute("slice", inputs, "int32", axes=[0], starts=[0], ends=[-1], infer_flags=[-1])
        index = draft.cast(index, "int64")
        offsets = draft.apply("elementwise_mul", _negatives(draft, index), draft.cast(sizes, "int64"))
        op.inputs["Index"] = [draft.apply("elementwise_add", index, offsets)]


def line_by_line(draft: Draft, op: Op) -> None:
    """Paddle 2.6.2 pairs lines by their flat order, so the tensors are first cut to the index's shape."""
    (x,), (index,) = op.inputs["Input"], op.inputs["Index"]
    rank, by_coordinates = len(draft.shape(x)), op.attrs["op_version"] >= V3_3
    if not rank or not take_version(op, V3_0):
        return
    if by_coordinates and op.attrs.get("Reduce") == "mean" and draft.dtype(x) in INTEGERS:
        raise no_equivalent("a mean of integers that rounds down")
    axis = op.attrs["Axis"] = op.attrs["Axis"] % rank
    others = [other for other in range(rank) if other != axis]

    def corner(axes: list[int]) -> dict[str, list[int]]:
        return {"axes": axes, "starts": [0] * len(axes), "ends": [-1] * len(axes)}

    def cut(name: str, axes: list[int]) -> str:
        inputs: dict[str, str | list[str]] = {"Input": name, "EndsTensorList": [draft.size(index, n) for n in axes]}
        return draft.compute("slice", inputs, draft.dtype(name), **corner(axes), infer_flags=[-1] * len(axes))

    op.inputs["Index"] = [from_start(draft, index, draft.size(x, axis))]
    if not by_coordinates:
        return
    if "Value" in op.inputs:
        op.inputs["Value"] = [cut(op.inputs["Value"][0], list(range(rank)))]
    if others:
        op.inputs["Input"] = [cut(x, others)]
        if "Value" in op.inputs:
            last = draft.finish(op, "Result", "set_value", "ValueTensor", **corner(others), steps=[1] * len(others))
            last.inputs.update(Input=[x], EndsTensorList=[draft.size(index, n) for n in others])


def unstack(draft: Draft, op: Op) -> None:
    op.attrs["num"] = len(op.outputs["Y"])


def split(draft: Draft, op: Op) -> None:
    """Paddle heeds the list of tensors only if the attribute is as long."""
    if tensors := op.inputs.get("SectionsTensorList"):
        op.attrs.update(sections=[-1] * len(tensors), num=0)


def expand(draft: Draft, op: Op) -> None:
    if len(op.inputs) == 1 and attr_variables(shape := op.attrs["shape"]) is None and 0 in shape:
        raise NeedsPaddle3(f"Paddle 2.6.2 cannot expand to an empty tensor: the shape is {list(shape)}")


def expand_as(draft: Draft, op: Op) -> None:
    if (take_version(op, V3_1) or not op.attrs["target_shape"]) and "Y" in op.inputs:
        become(op, "expand_v2", {"X": op.inputs["X"], "Shape": draft.sizes(op.inputs["Y"][0])})


def reshape(draft: Draft, op: Op) -> None:
    if op.attrs["op_version"] >= V3_0 and 0 in draft.shape(op.inputs["X"][0]) and 0 in op.attrs["shape"]:
        old, asked = draft.shape(op.inputs["X"][0]), op.attrs["shape"]
        if -1 in asked or any(size == 0 and old[axis : axis + 1] != (0,) for axis, size in enumerate(asked)):
            raise no_equivalent(f"reshaping an empty tensor to {list(asked)}")
