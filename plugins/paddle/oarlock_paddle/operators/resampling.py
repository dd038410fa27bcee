"""Interpolation. As in Paddle, `interp_method` and not the op's type decides the method."""

from __future__ import annotations

from typing import Any

import numpy as np

import oarlock
from oarlock import OpMaker, Value, derive, require
from oarlock_ops.kernels import resampling
from oarlock_ops.shapes import Shape, require_rank
from oarlock_paddle.operators.common import channels_first, declare_layout, in_layout
from oarlock_paddle.operators.releases import V3_0, V3_3, declare_version

# For each `interp_method`: the kernel's method, and the ranks that it takes.
_METHODS = {
    "nearest": ("nearest", (4, 5)),
    "linear": ("linear", (3,)),
    "bilinear": ("linear", (4,)),
    "trilinear": ("linear", (5,)),
    "bicubic": ("cubic", (4,)),
}


def _scaled(length: int, scale: float, double: bool) -> int:
    return int(length * scale if double else np.float32(length) * np.float32(scale))


def _ratio(
    length: int, size: int, scale: float, align_corners: bool, unchanged: bool, double: bool, centres_one: bool
) -> float:
    if unchanged:
        return 1.0
    if size < 1 or (size == 1 and (align_corners or not centres_one)):
        return 0.0
    if align_corners:
        return float(np.float32(length - 1) / np.float32(size - 1))
    return float(
        np.float32(1 / (scale if double else float(np.float32(scale))))
        if scale > 0
        else np.float32(length) / np.float32(size)
    )


def _equal(a: Shape, b: Shape) -> bool:
    return a == b


def _interpolate(
    x: Value,
    out_size: Value | None,
    size_list: list[Value],
    scale_tensor: Value | None,
    *,
    data_layout: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: Any,
    interp_method: str,
    align_corners: bool,
    align_mode: int,
    first_version: bool,
    op_version: int,
) -> Value:
    method, ranks = _METHODS[interp_method]
    require_rank(x, f"for interp_method {interp_method!r}, X", *ranks)
    x = channels_first(x, data_layout)
    image = x.shape[2:]
    sizes_decide, double = first_version and op_version < V3_0, op_version >= V3_3
    if sizes_decide and scale_tensor is not None and not size_list:
        scale, scale_tensor = next(iter(scale_tensor.numbers()), 0), None
    if first_version:
        scale = (scale,) * len(image) if scale > 0 else ()
    scales = () if size_list else scale if scale_tensor is None else scale_tensor.numbers()
    if scale_tensor is not None and len(scales) == 1:
        scales *= len(image)
    require(not scales or len(scales) >= len(image), f"scale must be {len(image)} numbers, found {list(scales)}")
    scales = scales[: len(image)]
    for factor in scales:
        require((factor > 2**-31) & (factor < 2**31), f"scale must be between 2**-31 and 2**31, found {list(scales)}")
    scaled = [derive(_scaled, length, factor, double) for length, factor in zip(image, scales, strict=False)]
    size = oarlock.int_array(size_list, out_size, scaled, (out_d, out_h, out_w)[-len(image) :])
    require(len(size) == len(image), f"the output size must be {len(image)} numbers, found {list(size)}")

    unchanged = derive(_equal, image, size)  # Paddle then copies, whatever the scale
    axes = zip(image, size, scales if scales and not sizes_decide else [0] * len(image), strict=True)
    centres_one = double and interp_method in ("linear", "trilinear")
    ratios = tuple(derive(_ratio, *axis, align_corners, unchanged, double, centres_one) for axis in axes)
    centred = align_corners if method == "nearest" else not align_corners and (method == "cubic" or align_mode == 0)
    return in_layout(resampling.resize(x, method=method, size=size, ratios=ratios, centred=centred), data_layout)


def interpolation(method: str, first_version: bool = False) -> oarlock.Operator:
    """The first version has one scale for all axes, which before Paddle 3 has no bearing on where pixels lie."""
    name = f"{method}_interp" if first_version else f"{method}_interp_v2"

    @oarlock.operator(name=name, doc=f"Resizes images, normally by {method} interpolation.")
    def defined(op: OpMaker) -> None:
        op.input("X", "A batch of images.")
        op.input("OutSize", "The output's size; overrides scales and attributes.").dispensable()
        op.input("SizeTensor", "The output's size, one tensor per axis; overrides all.").duplicable().dispensable()
        op.input("Scale", "One factor, or one per axis; overrides `scale`.").dispensable()
        op.output("Out", "A batch of images, in the same layout.")
        declare_layout(op, "data_layout")
        for name, axis in {"out_d": "depth", "out_h": "height", "out_w": "width"}.items():
            op.attr(name, int, f"The output's {axis}.").default(0)
        if first_version:
            op.attr("scale", float, "If positive, the factor for every axis; overrides the sizes.").default(0.0)
        else:
            op.attr("scale", list[float], "One factor per axis; overrides the sizes.").default(())
        op.attr("interp_method", str, "How to interpolate.").default("bilinear").one_of(*_METHODS)
        op.attr("align_corners", bool, "Keep the corner pixels in place.").default(True)
        op.attr("align_mode", int, "For the linear methods, 0 measures between pixel centres.").default(1)
        declare_version(op, "From 3.3, scales are float64, and a linear or trilinear output of size 1 is centred.")
        rank = _METHODS[method][1][0]
        scale = 2.0 if first_version else [2.0] * (rank - 2)
        op.example(X=(1, 2, *[3] * (rank - 2)), scale=scale, interp_method=method, align_corners=False)

    @defined.signature
    def _(x: Value, out_size: Value | None, sizes: list[Value], scale: Value | None, /, **attrs: Any) -> Value:
        return _interpolate(x, out_size, sizes, scale, first_version=first_version, **attrs)

    return defined.derive_gradient(wrt="X")


nearest_interp = interpolation("nearest", first_version=True)
bilinear_interp = interpolation("bilinear", first_version=True)
nearest_interp_v2 = interpolation("nearest")
linear_interp_v2 = interpolation("linear")
bilinear_interp_v2 = interpolation("bilinear")
trilinear_interp_v2 = interpolation("trilinear")
bicubic_interp_v2 = interpolation("bicubic")
