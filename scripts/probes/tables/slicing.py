"""Ops that read or write a slice. Those of `slice` with plain bounds are among the shapes."""

from typing import Any

import numpy as np

from oarlock import dtype_code
from probes import Table, dynamic, floats, grid, i32, i64, probe

INT_MIN, INT_MAX = -(2**31), 2**31 - 1
DTYPES = ["bool", "int32", "int64", "float32", "float64", "complex64"]


def probes() -> Table:
    for part in (strided_slice, tensor_indices, set_value_bounds, set_value_shapes):
        yield from part()


def strided_slice() -> Table:
    op, x = "strided_slice", np.arange(8, dtype="float32").reshape(2, 4)
    for bounds in grid(starts=[[-9], [-3], [1]], ends=[[-1], [2], [INT_MAX]], strides=[[1], [2], [9]]):
        yield probe(op, Input=x, axes=[1], infer_flags=[1], **bounds)
    ends = [[INT_MIN], [-5], [-4], [-3], [-1], [0], [1]]
    for bounds in grid(starts=[[-9], [-1], [0], [2], [4], [INT_MAX]], ends=ends, strides=[[-1], [-2]]):
        yield probe(op, Input=dynamic(x), axes=[1], infer_flags=[1], **bounds)
    plain: dict[str, Any] = {"axes": [1], "starts": [0], "ends": [4], "strides": [1], "infer_flags": [-1]}
    for name in ("Starts", "Ends", "Strides"):
        choices: dict[str, list[Any]] = {f"{name}Tensor": [None, i32([2])], f"{name}TensorList": [None, [i64([3])]]}
        for sources in grid(**choices):
            yield probe(op, Input=x, **plain, **sources)
    for dtype in DTYPES:
        yield probe(op, Input=floats(2, 4, dtype=dtype), **plain | {"strides": [3]})
    for attrs in grid(strides=[[1, -2], [2, -1]], decrease_axis=[[], [0]]):
        yield probe(op, Input=x, axes=[0, 1], starts=[1, 3], ends=[2, 0], infer_flags=[1, 1], **attrs)
    both: dict[str, Any] = {"axes": [0, 1], "strides": [1, 1], "infer_flags": [1, 1], "decrease_axis": [0, 1]}
    yield probe(op, Input=x, starts=[1, 2], ends=[2, 3], **both)
    yield probe(op, Input=x, **plain | {"starts": [3], "ends": [-1], "strides": [-9], "decrease_axis": [1]})
    yield probe(op, Input=x, **plain | {"strides": [0]}, refused=True)
    yield probe(op, Input=x, **plain | {"strides": [1, 1]}, refused=True)


def tensor_indices() -> Table:
    x = dynamic(floats(3, 4, 2))
    for op, extra in (("slice", {}), ("strided_slice", {"strides": [1]})):
        common: dict[str, Any] = {"Input": x, "axes": [1], "decrease_axis": [1], "infer_flags": [-1], **extra}
        for start, end in [(0, 1), (3, 4), (-4, -3), (-1, 0), (-1, 9), (-9, 1), (3, 9)]:
            until = "2.6.2" if extra and (start, end) == (-1, 0) else None
            yield probe(op, StartsTensorList=[i32([start])], EndsTensorList=[i32([end])], until=until, **common)
            yield probe(op, StartsTensor=i64([start]), ends=[end], until=until, **common)
    for decreased in ([0], [1], [0, 1]):
        bounds = {"StartsTensor": i64([2, -2]), "EndsTensor": i64([3, -1])}
        yield probe("slice", Input=x, axes=[0, 1], decrease_axis=decreased, infer_flags=[-1, -1], **bounds)


def _set_value(x: Any, **arguments: Any) -> Any:
    dtype = dtype_code(getattr(x, "array", x).dtype)
    return probe("set_value", Input=x, dtype=dtype, inplace={"Out": "Input"}, **arguments)


def set_value_bounds() -> Table:
    x, one = np.arange(4, dtype="float32"), np.array([9], "float32")
    for bounds in grid(starts=[[-9], [-3], [1], [4]], ends=[[-1], [1], [INT_MAX]], steps=[[1], [2]]):
        yield _set_value(x, ValueTensor=one, axes=[0], **bounds)
    for bounds in grid(starts=[[-9], [-1], [2], [9]], ends=[[INT_MIN], [-5], [-4], [-1], [0], [2]], steps=[[-1], [-2]]):
        yield _set_value(dynamic(x), ValueTensor=one, axes=[0], **bounds)
    for start, end in [(0, 1), (3, 4), (4, 5), (-2, -1), (-1, INT_MAX), (-5, -4), (1, 3), (-3, 9), (2, 2)]:
        tensors = {"StartsTensorList": [i64([start])], "EndsTensorList": [i64([end])]}
        count = len(range(4)[start:end])
        for value, decreased in [(floats(2), [1]), (floats(2, 1), []), (floats(count), [])]:
            attrs: dict[str, Any] = {"ValueTensor": dynamic(value), "axes": [1], "steps": [1]}
            attrs["refused"] = bool(decreased) and count > 1
            yield _set_value(floats(2, 4), decrease_axes=decreased, **attrs, **tensors)
            yield _set_value(floats(2, 4), decrease_axes=decreased, starts=[start], ends=[end], **attrs)
    whole: dict[str, Any] = {"axes": [0], "starts": [0], "ends": [4]}
    yield _set_value(x, ValueTensor=floats(2), StepsTensorList=[i32([3])], steps=[1], **whole)
    yield _set_value(x, ValueTensor=floats(3), EndsTensorList=[i32([2])], steps=[1], **whole, refused=True)
    yield _set_value(x, ValueTensor=one, steps=[0], **whole, refused=True)


def set_value_shapes() -> Table:
    x = floats(3, 4, 2)
    block: dict[str, Any] = {"axes": [0, 1], "starts": [2, 1], "ends": [0, 4], "steps": [-1, 2]}
    for shape in [(), (1,), (2,), (2, 1), (2, 2), (2, 1, 2), (2, 2, 2), (1, 1, 2, 2, 2)]:
        yield _set_value(x, ValueTensor=floats(*shape), **block)
    for shape in [(3,), (3, 2), (2, 2, 2, 2), (0,)]:
        yield _set_value(x, ValueTensor=floats(*shape), **block, refused=True)
    row: dict[str, Any] = {"axes": [1], "starts": [2], "ends": [3], "steps": [1], "decrease_axes": [1]}
    for none_axes, shape in [
        ([], (3, 1)),
        ([0], (1, 3, 2)),
        ([1], (3, 1, 2)),
        ([2], (3, 1, 1)),
        ([1, 3], (3, 1, 2, 1)),
    ]:
        yield _set_value(x, ValueTensor=floats(*shape), none_axes=none_axes, **row)
    for dtype in DTYPES:
        yield _set_value(floats(2, 4, dtype=dtype), ValueTensor=floats(2, dtype=dtype), **row)
    for dtype, values in {
        "float32": [1.5, -2.0],
        "int64": [2**40 + 1, 3],
        "int32": [4, 5],
        "bool": [True, False],
    }.items():
        yield _set_value(floats(2, 4, dtype=dtype), values=values, shape=[2], **row)
    for target in (floats(), floats(2, 3)):
        yield _set_value(target, ValueTensor=floats(), axes=[])
