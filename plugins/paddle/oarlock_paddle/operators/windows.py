"""Paddle's rules for padding and output sizes, which convolution and pooling share."""

from __future__ import annotations

import operator
from typing import NamedTuple

from oarlock import OpMaker, Value, derive, is_static, require
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import Shape, ceil_div
from oarlock_paddle.operators.common import declare_layout, of_length


def declare_steps(op: OpMaker, name: str, rank: int) -> None:
    """Declare "strides" or "dilations"."""
    steps = op.attr(
        name, list[int], f"The distance between {'windows' if name == 'strides' else 'taps'} along each axis."
    )
    of_length(steps.default([1] * rank).greater_than(0), rank)


def declare_window(op: OpMaker, rank: int, layout: str | None = None) -> None:
    declare_steps(op, "strides", rank)
    paddings = op.attr("paddings", list[int], "For each axis one amount, or a pair of before and after.")
    paddings.default([0] * rank).satisfies(
        lambda items: len(items) in (rank, 2 * rank), f"{rank} or {2 * rank} numbers"
    )
    algorithm = op.attr("padding_algorithm", str, "SAME or VALID overrides `paddings`.")
    algorithm.default("EXPLICIT").one_of("EXPLICIT", "SAME", "VALID")
    declare_layout(op, default=layout or ("NCDHW" if rank == 3 else "NCHW"))


class Padding(NamedTuple):
    before: Shape
    after: Shape


def _same_total(length: int, window: int, stride: int) -> int:
    return max((ceil_div(length, stride) - 1) * stride + window - length, 0)


def resolve_padding(image: Shape, window: Shape, strides: Shape, paddings: Shape, algorithm: str) -> Padding:
    if algorithm == "VALID":
        return Padding((0,) * len(image), (0,) * len(image))
    if algorithm == "SAME":
        axes = zip(image, window, strides, strict=True)
        totals = [k - 1 if stride == 1 else derive(_same_total, length, k, stride) for length, k, stride in axes]
        return Padding(tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals))
    return Padding(paddings, paddings) if len(paddings) == len(image) else Padding(paddings[::2], paddings[1::2])


def negative_parts(amounts: Shape) -> Shape:
    """Return how far below 0 each amount of padding is. Kernels take none that is negative."""
    return tuple(max(-amount, 0) if is_static(amount) else 0 for amount in amounts)  # only SAME depends on sizes


def cropped(x: Value, before: Shape, both_ends: bool = False) -> tuple[Value, Shape]:
    """Return an image less what a negative padding before it cuts off, and the padding that remains."""
    cuts = negative_parts(before)
    for axis, cut in enumerate(cuts, 2):
        if cut:
            left = x.shape[axis] - cut * (1 + both_ends)
            require(left > 0, f"paddings {list(before)} leave nothing of {x}")
            x = movement.narrowed(x, axis, cut, left)
    return x, tuple(map(operator.add, before, cuts))


def _count(length: int, slack: int, stride: int) -> int:
    # C++ divides towards zero, so a window that overhangs by less than a stride still gives one output.
    room = length + slack
    return (room // stride if room >= 0 else -(-room // stride)) + 1


def output_size(image: Shape, spans: Shape, strides: Shape, padding: Padding, ceil_mode: bool = False) -> Shape:
    size = []
    for length, span, stride, before, after in zip(image, spans, strides, *padding, strict=True):
        slack = before + after - span + (stride - 1) * ceil_mode
        unchanged = stride == 1 and is_static(slack) and slack == -1
        size.append(length if unchanged else derive(_count, length, slack, stride))
        require(size[-1] > 0, f"an image of shape {list(image)} is too small for a window of {list(spans)}")
    return tuple(size)
