"""Interpolation."""

from typing import Any

import numpy as np

from probes import Table, dynamic, floats, grid, i32, i64, probe

OP = "nearest_interp_v2"
IMAGES = [("nearest", (4, 5)), ("nearest", (2, 3, 2)), ("linear", (5,)), ("bilinear", (4, 5))]
IMAGES += [("trilinear", (2, 3, 2)), ("bicubic", (4, 5))]


def sizes(*size: int) -> dict[str, int]:
    return dict(zip(("out_d", "out_h", "out_w")[-len(size) :], size, strict=True))


def probes() -> Table:
    for part in (methods, other_types, first_version):
        yield from part()


def methods() -> Table:
    for method, image in IMAGES:
        rank = len(image)
        targets: list[dict[str, Any]] = [sizes(*(3, 7, 3)[-rank:]), sizes(*(1, 2, 1)[-rank:]), sizes(*image)]
        targets += [{"scale": scale[-rank:]} for scale in ([1.5, 0.7, 1.7], [1.1, 1.1, 1.1], [2.0, 1.2, 0.6])]
        targets += [{"Scale": np.array([1.3], "float32")}, {"OutSize": i32([3, 3, 4][-rank:]), "scale": [2.0] * rank}]
        x, last = floats(1, 1, *image), dynamic(floats(1, *image, 2))
        for target in targets:
            for attrs in grid(align_corners=[False, True], align_mode=[0, 1]):
                yield probe(OP, X=x, interp_method=method, **target, **attrs)
        common: dict[str, Any] = {"interp_method": method, "align_corners": False, "align_mode": 0, **targets[0]}
        yield probe(OP, X=last, data_layout="NHWC", **common)
        yield probe(OP, X=floats(2, 1, *[1] * rank), **common)
        yield probe(OP, X=floats(1, 1, *image, dtype="float64"), tolerance=2e-5, **common)  # the weights are float32
        # Paddle truncates a weighted sum of integers, so its last bit decides, and it even truncates cubic weights.
        for dtype in ("float16", "int32", "int64", "uint8") if method == "nearest" else ("float16",):
            yield probe(OP, X=floats(1, 1, *image, dtype=dtype), **common)
    for method in ("nearest", "bilinear"):
        for sources in grid(
            SizeTensor=[None, [i32([5]), i32([2])]],
            OutSize=[None, i32([2, 7])],
            Scale=[None, np.array([1.4, 2.2], "float32")],
            scale=[None, [0.7, 1.9]],
        ):
            yield probe(OP, X=floats(1, 1, 3, 4), interp_method=method, align_corners=False, **sizes(4, 3), **sources)
    nearest: dict[str, Any] = {"interp_method": "nearest", "align_corners": False}
    oddities: list[dict[str, Any]] = [
        {"SizeTensor": [i64(5), i32(2)]},
        {"OutSize": i64([5, 2])},
        {"Scale": np.array(2, "float32")},
        {"scale": [2.0], "refused": True},
        {"scale": [2.0, 1.5, 3.0]},
        {"scale": [-1.0, -1.0], **sizes(2, 2), "refused": True},
        {"scale": [0.0, 0.0], **sizes(2, 2), "refused": True},
        {"scale": [0.1, 1.0], "refused": True},
        {"scale": [2.0, 2.0], "align_mode": 2},
        {"refused": True},
    ]
    for source in oddities:
        yield probe(OP, X=floats(1, 1, 3, 4), **nearest, **source)
    # Long rows show whether positions are rounded as Paddle rounds them.
    row = np.arange(90, dtype="float32").reshape(1, 1, 1, 90)
    for attrs in grid(scale=[[1.0, factor] for factor in (0.3, 0.7, 1.1, 4 / 3, 2.3)], align_corners=[False, True]):
        yield probe(OP, X=row, interp_method="nearest", **attrs)
    yield probe(OP, X=floats(0, 1, 2, 2), scale=[2.0, 2.0], **nearest)
    yield probe(OP, X=floats(1, 2, 3), out_w=4, refused=True, **nearest)


def other_types() -> Table:
    for method, image in IMAGES[2:]:
        x = dynamic(floats(1, 2, *image))
        yield probe(f"{method}_interp_v2", X=x, interp_method=method, scale=[1.6] * len(image), align_corners=False)


def first_version() -> Table:
    targets: list[dict[str, Any]] = [sizes(7, 3), sizes(1, 6), {"scale": 1.7}, {"scale": 0.7}, {"scale": 1.1}]
    for method in ("nearest", "bilinear"):
        op, x = f"{method}_interp", floats(1, 1, 4, 5)
        for target in targets:
            for attrs in grid(align_corners=[False, True], align_mode=[0, 1]):
                yield probe(op, X=dynamic(x), interp_method=method, **target, **attrs)
        common: dict[str, Any] = {"interp_method": method, "align_corners": False, **sizes(2, 3)}
        for sources in grid(
            SizeTensor=[None, [i32([5]), i32([2])]],
            OutSize=[None, i32([2, 7])],
            Scale=[None, np.array([1.4], "float32"), np.array([0], "float32")],
            scale=[-1.0, 0.7],
        ):
            until = "2.6.2" if sources["OutSize"] is not None and sources["scale"] > 0 else None
            yield probe(op, X=x, **common, **sources, until=until)
        yield probe(op, X=floats(2, 3, 4, 2), data_layout="NHWC", **common)
        yield probe(op, X=x, Scale=np.array([1.4, 2], "float32"), **common)
