"""Numbers that Paddle 2.6.2's attributes are too narrow for, and arithmetic that Paddle 3 defines otherwise."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

import oarlock
from oarlock import Op, attr_variables
from oarlock_paddle.conventions import V3_0, V3_1, VALUE_LISTS
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.writer.attributes import NeedsPaddle3, fits_float32, no_equivalent
from oarlock_paddle.writer.draft import Draft, become, take_version


def take_listed_values(op: Op, dtype: str) -> Any:
    """Remove an op's lists of elements, and return the one that counts."""
    lists = {name: op.attrs.pop(name) for name in list(op.attrs) if name.endswith("values")}
    return lists["values"] or lists.get("fp16_values" if dtype == "float16" else VALUE_LISTS.get(dtype, ""), ())


def assign_value(draft: Draft, op: Op) -> None:
    dtype = dtype_from_code(op.attrs["dtype"])
    elements = np.array(take_listed_values(op, dtype))
    if elements.dtype.kind == "c":
        raise oarlock.OarlockError("in Paddle 2.6.2 its `values` cannot be complex")
    listed = dtype if dtype in VALUE_LISTS else "int64" if dtype in oarlock.INTEGERS else "float64"
    with np.errstate(all="ignore"):
        elements = elements.astype(listed).astype("int32" if listed == "bool" else listed)
    op.attrs.update({"dtype": dtype_code(listed), VALUE_LISTS[listed]: elements.tolist()})
    if listed != dtype:
        draft.finish(op, "Out", "cast", "X", in_dtype=op.attrs["dtype"], out_dtype=dtype_code(dtype))


def fill_constant(draft: Draft, op: Op) -> None:
    value, dtype = op.attrs["value"], dtype_from_code(op.attrs["dtype"])
    if op.attrs["str_value"] or "ValueTensor" in op.inputs:
        op.attrs["value"] = value if fits_float32(value) else 0.0
    elif not fits_float32(value) and not isinstance(value, complex):
        op.attrs["value"] = 0.0
        if dtype == "int64" and abs(value) > 2**53:
            op.inputs["ValueTensor"] = [draft.number(max(min(value, 2**63 - 1), -(2**63)), dtype)]
        else:
            op.attrs["str_value"] = repr(float(value))


def fill_any_like(draft: Draft, op: Op) -> None:
    (x,), value, code = op.inputs["X"], op.attrs["value"], op.attrs["dtype"]
    dtype = draft.dtype(x) if code < 0 else dtype_from_code(code)
    if dtype != "float32" and attr_variables(value) is None and not fits_float32(value):
        code = dtype_code(dtype)
        become(op, "fill_constant", {"ShapeTensor": draft.sizes(x)}, dtype=code, value=value, str_value="")
        fill_constant(draft, op)


def scale(draft: Draft, op: Op) -> None:
    (x,), factor, bias = op.inputs["X"], op.attrs["scale"], op.attrs["bias"]
    dtype = draft.dtype(x)
    if dtype not in ("float64", "int64", "int32") or isinstance(bias, complex) or "BiasTensor" in op.inputs:
        return
    if not fits_float32(factor) or not fits_float32(bias):
        if "ScaleTensor" in op.inputs:
            multiplier = draft.apply("reshape2", draft.cast(op.inputs["ScaleTensor"][0], dtype), shape=[])
        else:
            multiplier = draft.number(factor, dtype)
        steps = [("elementwise_mul", multiplier), ("elementwise_add", draft.number(bias, dtype))]
        (first, first_operand), (second, second_operand) = steps if op.attrs["bias_after_scale"] else steps[::-1]
        become(op, second, {"X": draft.apply(first, x, first_operand), "Y": second_operand})


def _all_declared(draft: Draft, op: Op, dtypes: Collection[str]) -> bool:
    """A declared dtype is only a hint, so an op is replaced only where its operands and its result agree."""
    names = (*op.inputs["X"], *op.inputs.get("Y", ()), *op.outputs["Out"])
    return all(draft.dtype(name) in dtypes for name in names)


def floor_or_ceil(draft: Draft, op: Op) -> None:
    if _all_declared(draft, op, oarlock.INTEGERS):
        become(op, "assign", {"X": op.inputs["X"]})


def round_(draft: Draft, op: Op) -> None:
    (x,), apply, decimals = op.inputs["X"], draft.apply, op.attrs["decimals"]
    dtype, to_even = draft.dtype(x), take_version(op, V3_1)
    if decimals and (dtype not in oarlock.FLOATS or abs(decimals) > 308):
        raise no_equivalent(f"decimals={decimals} for {dtype}")
    if decimals:
        factor = draft.number(10.0 ** abs(decimals), dtype)
        there, back = ("elementwise_mul", "elementwise_div")[:: 1 if decimals > 0 else -1]
        x = apply(there, x, factor)
        draft.finish(op, "Out", back, "X").inputs["Y"] = [factor]
    if dtype in oarlock.INTEGERS:
        become(op, "assign", {"X": x})
    elif to_even:
        # Where x is halfway, the even neighbour is twice the nearest integer to x / 2.
        away, halved = apply("round", x), apply("round", apply("scale", x, scale=0.5))
        halfway = apply("floor", apply("scale", apply("abs", apply("elementwise_sub", away, x)), scale=2.0))
        even = apply("elementwise_add", halved, halved)
        become(op, "where", {"Condition": draft.cast(halfway, "bool"), "X": even, "Y": away})
    else:
        become(op, "round", {"X": x})


def equality(draft: Draft, op: Op) -> None:
    """Paddle 2.6.2 takes floats within 1e-8 for equal, where Paddle 3.1 wants 1e-15. Both order them exactly."""
    if take_version(op, V3_1) and (dtype := draft.dtype(op.inputs["X"][0])) in ("float32", "float64"):
        if op.type == "not_equal":
            draft.finish(op, "Out", "logical_not", "X")
        below, above = (
            draft.compute(f"{side}_equal", op.inputs, "bool", axis=op.attrs["axis"]) for side in ("less", "greater")
        )
        gap = draft.apply("abs", draft.compute("elementwise_sub", op.inputs, dtype, axis=op.attrs["axis"]))
        close = draft.compute("less_than", {"X": gap, "Y": draft.number(1e-15, dtype)}, "bool")
        become(op, "logical_or", {"X": draft.apply("logical_and", below, above), "Y": close})


def range_(draft: Draft, op: Op) -> None:
    if take_version(op, V3_0):
        dtype = draft.dtype(op.inputs["Start"][0])
        slots = "Start", "End", "Step"
        start, end, step = (draft.apply("reshape2", draft.cast(op.inputs[s][0], dtype), shape=[1]) for s in slots)
        # An end that lies behind the start moves up to it.
        rising = draft.compute("greater_than", {"X": step, "Y": draft.number(0, dtype)}, "bool")
        upper, lower = (draft.apply(f"elementwise_{kind}", end, start) for kind in ("max", "min"))
        end = draft.compute("where", {"Condition": rising, "X": upper, "Y": lower}, dtype)
        op.inputs = {"Start": [start], "End": [end], "Step": [step]}


def refuse_empty(draft: Draft, op: Op) -> None:
    """Paddle 2.6.2 can neither reduce nor broadcast a tensor without elements."""
    shapes = {draft.shape(name) for slot in "XY" for name in op.inputs.get(slot, ())}
    if any(0 in shape for shape in shapes) and (len(shapes) > 1 or "Y" not in op.inputs):
        raise NeedsPaddle3(f"Paddle 2.6.2 cannot run it on an empty tensor: the shapes are {sorted(shapes)}")


def amax_or_amin(draft: Draft, op: Op) -> None:
    """Paddle 2.6.2 ignores `reduce_all` in these."""
    if op.attrs["reduce_all"]:
        op.attrs["dim"] = []


def add(draft: Draft, op: Op) -> None:
    refuse_empty(draft, op)
    if _all_declared(draft, op, ("bool",)) and op.attrs["axis"] == -1:
        become(op, "logical_or", op.inputs)


def cumprod(draft: Draft, op: Op) -> None:
    if op.attrs.pop("reverse"):
        op.inputs["X"] = [draft.apply("flip", op.inputs["X"][0], axis=[op.attrs["dim"]])]
        draft.finish(op, "Out", "flip", "X", axis=[op.attrs["dim"]])
