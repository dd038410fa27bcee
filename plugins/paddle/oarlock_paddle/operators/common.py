"""Declarations and conventions that several families share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import oarlock
from oarlock import Attribute, GradContext, Op, OpMaker, Value
from oarlock_ops.kernels import movement
from oarlock_paddle.operators.releases import declare_version


def unary(name: str, doc: str, **attrs: tuple[Any, str]) -> oarlock.Operator:
    """Declare an elementwise op from X to Out. Each attribute is given as (default, comment)."""

    def declare(op: OpMaker) -> None:
        op.input("X", "A tensor.")
        op.output("Out", "A tensor of the same shape.")
        for attr, (default, comment) in attrs.items():
            op.attr(attr, type(default), comment).default(default)

    return oarlock.operator(declare, name=name, doc=doc)


def mapping(name: str, doc: str, function: Callable[..., Value], **attrs: tuple[Any, str]) -> oarlock.Operator:
    """Define a `unary` op that computes `function(x, **attrs)`."""
    defined = unary(name, doc, **attrs)
    defined.signature(lambda x, **given: function(x, **given))
    return defined


#: What the gradient op reads, for the functions whose slope Paddle works out from their result.
FROM_RESULT = "Out Out@GRAD"


def without_gradient(defined: oarlock.Operator) -> oarlock.Operator:
    """Say that nothing flows back through an op."""
    defined.grad_maker(oarlock.empty_grad_maker)
    return defined


def gradient_by(op_type: str, **attrs: Any) -> Callable[[GradContext], list[Op]]:
    """Return the grad maker that applies an ordinary op from X to Out to the gradient of Out."""
    return lambda context: [Op(op_type, {"X": context.output_grad("Out")}, {"Out": context.input_grad("X")}, {**attrs})]


def at_least_vector(x: Value) -> Value:
    """Ops that work along an axis take a tensor of rank 0 for a vector."""
    return movement.reshaped(x, x.shape or (1,))


def of_length(attribute: Attribute, count: int) -> Attribute:
    return attribute.satisfies(lambda items: len(items) == count, f"{count} numbers")


def declare_force_cpu(op: OpMaker) -> None:
    op.attr("force_cpu", bool, "Keep it in host memory; placement decides that instead.").default(False).extra()


def declare_tie_sharing(op: OpMaker) -> None:
    declare_version(op, "From 3.1, equal winners get equal shares of the gradient.")


def declare_layout(op: OpMaker, name: str = "data_format", default: str = "NCHW") -> None:
    """Declare where the channels are. Early models say "AnyLayout" for channels first."""
    layouts = "NCHW", "NHWC", "NCDHW", "NDHWC", "AnyLayout"
    op.attr(name, str, "Channels first (NCHW) or last (NHWC).").default(default).satisfies(
        lambda layout: layout.upper() in map(str.upper, layouts), f"one of {', '.join(layouts)}"
    )


def is_channels_last(layout: str) -> bool:
    return layout.upper().endswith("C")


def channel_axis(x: Value, layout: str) -> int:
    return x.ndim - 1 if is_channels_last(layout) else 1


def channels_first(x: Value, layout: str) -> Value:
    """Return a tensor in `layout` as kernels take it."""
    return movement.moved_axis(x, x.ndim - 1, 1) if is_channels_last(layout) else x


def in_layout(x: Value, layout: str) -> Value:
    """Undo `channels_first`."""
    return movement.moved_axis(x, 1, -1) if is_channels_last(layout) else x


def declare_xshape(op: OpMaker) -> None:
    op.output("XShape", "No elements; its shape is 0 followed by X's, for the gradient.").intermediate().extra()


def xshape(x: Value) -> Value:
    return movement.full((0, *x.shape), 0, x.dtype)
