"""`Resize` and `Upsample`. Each axis is resized apart, by tables of inputs and weights."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

import oarlock
from oarlock import FLOATS, Array, TensorType, Value, derive, int_array, require
from oarlock_onnx.schemas import defines
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import movement, resampling
from oarlock_ops.shapes import axis_of

_MAX_TAPS = 4096
_ROUNDINGS: dict[str, Any] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
}


class Method(NamedTuple):
    mode: str = "nearest"
    coordinate_transformation_mode: str = "asymmetric"
    nearest_mode: str = "floor"
    cubic_coeff_a: float = -0.75
    exclude_outside: int = 0
    antialias: int = 0


def _positions(method: Method, length: int, size: int, exact: float, start: float, end: float) -> Array:
    """Return where each output lies in the input. `exact` is the output's size before it was rounded.

    A scale is a float32, so 1.7 is a little more. In float64, "nearest" would take the input before 17 / 1.7.
    """
    real: Any = np.float32 if method.mode == "nearest" else np.float64
    how, steps, scale = method.coordinate_transformation_mode, np.arange(size, dtype=real), real(exact / length)
    centred, start, end = (steps + 0.5) / scale - 0.5, real(start), real(end)
    spread = steps * (length - 1) / (size - 1) if size > 1 else None
    found = {
        "half_pixel": centred,
        "half_pixel_symmetric": centred + length / 2 * (1 - size / (scale * length)),
        "pytorch_half_pixel": centred if size > 1 else steps * 0,
        "tf_half_pixel_for_nn": (steps + 0.5) / scale,
        "asymmetric": steps / scale,
        "align_corners": steps * 0 if spread is None else spread,
        "tf_crop_and_resize": start * (length - 1)
        + (end - start) * (steps * 0 + (length - 1) / 2 if spread is None else spread),
    }
    require(how in found, f"the coordinate_transformation_mode {how!r} is not known")
    return found[how].astype(np.float64)


def cubic(distance: Any, a: float, where: Any = np.where) -> Any:
    """Return the weight of an input at a distance of up to 2."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return where(distance <= 1, near, ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a)


def _tap_count(fields: tuple[Any, ...], length: int, exact: float) -> int:
    method = Method(*fields)
    reach = {"linear": 1, "cubic": 2}[method.mode] / (min(exact / length, 1) if method.antialias else 1)
    require(reach <= _MAX_TAPS, f"antialiasing over {reach:.0f} elements passes the limit of {_MAX_TAPS}")
    return 2 * math.ceil(reach)


def _table(part: str, fields: tuple[Any, ...], length: int, size: int, exact: float, *crop: float) -> Array:
    """Return [size, taps] of "inputs" or of "weights", or [size] of whether an output is "inside"."""
    method = Method(*fields)
    at = _positions(method, length, size, exact, *crop)[:, None]
    if part == "inside":
        return ((at >= 0) & (at <= length - 1))[:, 0]
    if method.mode == "nearest":
        return _ROUNDINGS[method.nearest_mode](at).clip(0, length - 1)
    taps = _tap_count(fields, length, exact)
    inputs = np.floor(at) + np.arange(taps) + 1 - taps // 2
    distances = abs(inputs - at) * (min(exact / length, 1) if method.antialias else 1)
    weights = (1 - distances).clip(0) if method.mode == "linear" else cubic(distances.clip(0, 2), method.cubic_coeff_a)
    weights = weights * ((inputs >= 0) & (inputs < length)) if method.exclude_outside else weights
    return inputs.clip(0, length - 1) if part == "inputs" else weights / weights.sum(1, keepdims=True).clip(1e-30)


def _along(x: Value, axis: int, method: Method, *sizes: Any) -> Value:
    length, size, exact, *_ = sizes
    taps = 1 if method.mode == "nearest" else derive(_tap_count, tuple(method), length, exact)
    inputs = oarlock.table(_table, TensorType((size, taps), "int32"), "inputs", tuple(method), *sizes)
    met = xp.reshape(
        movement.take(x, inputs.reshape(size * taps), axis=axis), (*x.shape[:axis], size, taps, *x.shape[axis + 1 :])
    )
    if method.mode == "nearest":
        return xp.squeeze(met, axis + 1)
    weights = oarlock.table(_table, TensorType((size, taps), x.dtype), "weights", tuple(method), *sizes)
    return xp.sum(met * movement.along(weights, axis, met.ndim), axis + 1)


def _by_kernel(x: Value, method: Method, sizes: dict[int, tuple[int, float]]) -> Value | None:
    """Use the `resize` spec, for which devices have tuned kernels, where it means the same."""
    if x.ndim != 4 or x.dtype not in FLOATS or sizes.keys() - {2, 3} or method.antialias:
        return None
    size, exact = zip(*(sizes.get(axis, (x.shape[axis],) * 2) for axis in (2, 3)), strict=True)
    ratios, how = (
        tuple(length / n for length, n in zip(x.shape[2:], exact, strict=True)),
        method.coordinate_transformation_mode,
    )
    if method[:3] == ("nearest", "asymmetric", "floor") and all(derive(_is_power_of_two, ratio) for ratio in ratios):
        return resampling.resize(x, method="nearest", size=size, ratios=ratios, centred=False)
    if method.mode == "linear" and how in ("half_pixel", "asymmetric"):
        return resampling.resize(x, method="linear", size=size, ratios=ratios, centred=how == "half_pixel")
    if method.mode == "linear" and how in ("align_corners", "pytorch_half_pixel"):
        if not oarlock.likely((size[0] > 1) & (size[1] > 1) & (size[0] == exact[0]) & (size[1] == exact[1])):
            return None
        if how == "align_corners":
            ratios = tuple((length - 1) / (n - 1) for length, n in zip(x.shape[2:], size, strict=True))
        return resampling.resize(x, method="linear", size=size, ratios=ratios, centred=how != "align_corners")
    return None


def _is_power_of_two(ratio: float) -> bool:
    return math.frexp(ratio)[0] == 0.5


def _resized(
    x: Value, method: Method, sizes: dict[int, tuple[int, float]], crops: dict[int, Any], outside: float
) -> Value:
    """`sizes` has each axis's new size, and that before it was rounded."""
    require(method.mode in ("nearest", "linear", "cubic"), f"the mode {method.mode!r} is not known")
    require(method.nearest_mode in _ROUNDINGS, f"the nearest_mode {method.nearest_mode!r} is not known")
    sizes = {
        axis: pair for axis, pair in sizes.items() if crops or axis > 1 or not oarlock.likely(pair[1] == x.shape[axis])
    }
    for axis, (size, _) in sizes.items():
        require((size > 0) & (x.shape[axis] > 0), f"cannot resize axis {axis} of {x} to {size}")
    if (found := _by_kernel(x, method, sizes)) is not None:
        return found
    result, inside = x if x.dtype in FLOATS or method.mode == "nearest" else x.astype("float32"), []
    for axis, (size, exact) in sizes.items():
        about = x.shape[axis], size, exact, *crops.get(axis, (0, 1))
        result = _along(result, axis, method, *about)
        if crops:
            inside.append(
                movement.along(
                    oarlock.table(_table, TensorType((size,), "bool"), "inside", tuple(method), *about), axis, x.ndim
                )
            )
    if inside:
        result = xp.where(functools.reduce(xp.logical_and, inside), result, xp.asarray(outside, dtype=result.dtype))
    if result.dtype != x.dtype:
        result = xp.clip(xp.round(result), float(np.iinfo(x.dtype).min), float(np.iinfo(x.dtype).max))
    return xp.astype(result, x.dtype)


def _scaled_size(length: int, scale: float) -> int:
    return int(np.float32(length) * np.float32(scale))


def _scaled(x: Value, axes: list[int], scales: tuple[float, ...]) -> dict[int, tuple[int, float]]:
    require(len(scales) == len(axes), f"expected {len(axes)} scales, found {list(scales)}")
    return {
        axis: (derive(_scaled_size, x.shape[axis], scale), x.shape[axis] * scale)
        for axis, scale in zip(axes, scales, strict=True)
    }


@defines("Upsample", (1, 2, 3, 4), np.array([1, 1, 2, 2], "float32"))
def _upsample(x: Value, given: Value | None = None, *, mode: str, scales: Any = None) -> Value:
    sizes = _scaled(x, [*range(x.ndim)], scales if given is None else given.numbers())
    return _resized(x, Method(mode), sizes, {}, 0)


@defines("Resize", (1, 2, 3, 4), None, None, np.array([1, 2, 6, 5], "int64"), mode="linear")
def _(
    x: Value,
    *given: Any,
    op_version: int,
    axes: Any = None,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
    **attrs: Any,
) -> Value:
    if op_version == 10:  # opset 10 takes the next input, not the one before, where it shrinks
        scales = given[0].numbers()
        require(attrs["mode"] != "nearest" or all(scale >= 1 for scale in scales), "opset 10 does not define shrinking")
        return _upsample(x, given[0], **attrs)
    roi, scales, wanted = (None if item is None or not item.size else item for item in given)
    require((scales is None) != (wanted is None), "it needs scales or sizes, and not both")
    method, axes = Method(**attrs), [axis_of(axis, x.ndim) for axis in axes or range(x.ndim)]
    crops = {}
    if method.coordinate_transformation_mode == "tf_crop_and_resize":
        require(roi is not None and wanted is not None, "tf_crop_and_resize is supported only with roi and sizes")
        require(len(ends := roi.numbers()) == 2 * len(axes), f"expected a start and an end for each axis, found {roi}")  # type: ignore[union-attr]
        crops = {axis: (ends[at], ends[at + len(axes)]) for at, axis in enumerate(axes)}
    if scales is not None:
        return _resized(x, method, _scaled(x, axes, scales.numbers()), crops, extrapolation_value)
    require(len(counts := int_array(wanted)) == len(axes), f"expected {len(axes)} sizes, found {wanted}")
    sizes: dict[int, tuple[int, float]] = {axis: (count, count) for axis, count in zip(axes, counts, strict=True)}
    if keep_aspect_ratio_policy != "stretch":
        choose = {"not_larger": min, "not_smaller": max}.get(keep_aspect_ratio_policy)
        require(choose is not None, f"the keep_aspect_ratio_policy {keep_aspect_ratio_policy!r} is not known")
        scale = derive(choose or min, tuple(count / x.shape[axis] for axis, (count, _) in sizes.items()))
        sizes = {axis: (derive(int, x.shape[axis] * scale + 0.5), x.shape[axis] * scale) for axis in axes}
    return _resized(x, method, sizes, crops, extrapolation_value)
