"""Paddle 3's slices, which are Python's."""

from __future__ import annotations

from collections.abc import Sequence

from oarlock import Op, VarKind
from oarlock_paddle.conventions import V3_0
from oarlock_paddle.writer.attributes import no_equivalent
from oarlock_paddle.writer.draft import Draft, take_version
from oarlock_paddle.writer.equivalents.indexing import from_start
from oarlock_paddle.writer.equivalents.numbers import take_listed_values


def _forwards(draft: Draft, op: Op, steps: str) -> list[int] | None:
    """Make every step positive, by mirroring its axis; return those axes, or None if the steps are not known.

    The versions differ where a step is negative, and x[a:b:-k] is flip(x)[~a:~b:k].
    """
    if any(slot.startswith(steps.title()) for slot in op.inputs):
        return None
    backwards = [step < 0 for step in op.attrs[steps]]
    if not any(backwards):
        return []
    for name in "starts", "ends":
        listed = f"{name.title()}TensorList"
        if whole := op.inputs.pop(f"{name.title()}Tensor", None):
            op.inputs[listed] = [draft.part(whole[0], n, n + 1) for n in range(len(backwards))]
        if listed in op.inputs:
            pairs = zip(op.inputs[listed], backwards, strict=True)
            op.inputs[listed] = [draft.apply("bitwise_not", bound) if back else bound for bound, back in pairs]
        else:
            op.attrs[name] = [~bound if back else bound for bound, back in zip(op.attrs[name], backwards, strict=True)]
    op.attrs[steps] = [abs(step) for step in op.attrs[steps]]
    axes = [axis for axis, back in zip(op.attrs["axes"], backwards, strict=True) if back]
    op.inputs["Input"] = [draft.apply("flip", op.inputs["Input"][0], axis=axes)]
    return axes


def _clamp_at_run_time(draft: Draft, op: Op, x: str) -> None:
    """Make 0 <= start <= end <= size. Paddle 2.6.2 refuses other empty slices, or reads past the end."""
    bounds, count = {}, len(op.attrs["axes"])
    for name in "Starts", "Ends":
        if whole := op.inputs.pop(f"{name}Tensor", None):
            op.inputs[f"{name}TensorList"] = [draft.part(whole[0], n, n + 1) for n in range(count)]
        given = op.inputs.get(f"{name}TensorList") or [draft.number(n, "int64") for n in op.attrs[name.lower()]]
        bounds[name], op.attrs[name.lower()] = given, [-1] * count
    for position, axis in enumerate(op.attrs["axes"]):
        size, least = draft.cast(draft.size(x, axis), "int64"), draft.number(0, "int64")
        for given in bounds.values():
            bound = draft.apply("reshape2", given[position], shape=[1])
            within = draft.apply("elementwise_min", from_start(draft, bound, size), size)
            given[position] = least = draft.apply("elementwise_max", within, least)
    op.inputs.update({f"{name}TensorList": given for name, given in bounds.items()})


def _may_be_empty(draft: Draft, op: Op, x: str, steps: Sequence[int], python: bool) -> bool:
    """Return whether a slice is known to be empty or, if its bounds are Python's, is not known not to be."""
    if any(slot.startswith(("Starts", "Ends", "Steps", "Strides")) for slot in op.inputs):
        return python
    # In Paddle 2.6.2's own bounds, a dropped axis and a negative step have other rules.
    if not python and (op.attrs.get("decrease_axis") or op.attrs.get("decrease_axes") or min(steps, default=1) < 0):
        return False
    shape = draft.shape(x)

    def along(axis: int, start: int, end: int) -> bool:
        if -len(shape) <= axis < len(shape) and shape[axis] >= 0:
            return not range(shape[axis])[start:end]
        return (python and start != 0) or 0 <= end < start or end < start < 0

    return any(map(along, op.attrs["axes"], op.attrs["starts"], op.attrs["ends"]))


def _python_bounds(draft: Draft, op: Op, steps: str) -> list[int]:
    """Restate Python's bounds, and return the axes along which the input has been mirrored."""
    (x,), python = op.inputs["Input"], take_version(op, V3_0)
    mirrored = _forwards(draft, op, steps) if python else []
    if mirrored is None:
        raise no_equivalent("Python's bounds, with steps that come from tensors")
    if _may_be_empty(draft, op, x, op.attrs[steps], python):
        _clamp_at_run_time(draft, op, x)
    return mirrored


def state_flags(draft: Draft, op: Op) -> None:
    """Paddle reads a flag for each axis without checking that there is one. -1 says that a bound is a tensor."""
    op.attrs["infer_flags"] = [-1 if len(op.inputs) > 1 else 1] * len(op.attrs["axes"])


def slice_(draft: Draft, op: Op) -> None:
    (x,) = op.inputs["Input"]
    declared = draft.variable(x)
    if declared and declared.kind is VarKind.TENSOR and _may_be_empty(draft, op, x, (), python=False):
        _clamp_at_run_time(draft, op, x)


def strided_slice(draft: Draft, op: Op) -> None:
    _python_bounds(draft, op, "strides")


def state_values(draft: Draft, op: Op) -> None:
    op.attrs["values"] = take_listed_values(op, draft.dtype(op.inputs["Input"][0]))
    op.attrs["steps"] = op.attrs["steps"] or [1] * len(op.attrs["axes"])


def set_value(draft: Draft, op: Op) -> None:
    state_values(draft, op)
    if mirrored := _python_bounds(draft, op, "steps"):
        draft.finish(op, "Out", "flip", "X", axis=mirrored)
