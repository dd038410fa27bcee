"""Ops that pass tensors on with their elements unchanged, or only make room for one."""

from __future__ import annotations

import oarlock
from oarlock import AttrType, Op, OpMaker, Value
from oarlock_ops.kernels import movement
from oarlock_ops.shapes import Shape, broadcast_shapes
from oarlock_paddle.dtypes import dtype_code, dtype_from_code
from oarlock_paddle.operators.common import gradient_by, mapping, without_gradient
from oarlock_paddle.operators.elements import declare_dtype

share_data = without_gradient(mapping("share_data", "x, through which no gradient flows back.", lambda x: x))


def _transfer(name: str) -> oarlock.Operator:
    @oarlock.operator(name=name, doc="A copy of a tensor. In Paddle it moves to another device.")
    def defined(op: OpMaker) -> None:
        op.input("X", "A tensor.")
        op.output("Out", "Its copy.")
        op.attr("dst_place_type", int, "Where to keep it; placement decides that instead.").extra()
        op.example(X=(2, 3), dst_place_type=0)

    defined.signature(lambda x: x)
    defined.grad_maker(gradient_by("assign"))
    return defined


memcpy, memcpy_d2h, memcpy_h2d = map(_transfer, ("memcpy", "memcpy_d2h", "memcpy_h2d"))


@oarlock.operator
def print_(op: OpMaker) -> None:
    """A copy of a tensor. Paddle also prints it; Oarlock prints nothing."""
    op.input("In", "A tensor.")
    op.output("Out", "Its copy.")
    idle = "Says what Paddle prints."
    for name in ("name", "type", "shape", "layout", "lod"):
        op.attr(f"print_tensor_{name}", bool, idle).default(True).extra()
    op.attr("is_forward", bool, idle).default(True).extra()
    op.attr("print_phase", str, idle).default("BOTH").extra()
    for name, kind in {"first_n": int, "message": str, "summarize": int}.items():
        op.attr(name, kind, idle).extra()
    op.example(In=(2, 3), first_n=-1, message="", summarize=20)


print_.signature(lambda x: x)
print_.grad_maker(lambda context: [Op("assign", {"X": context.output_grad("Out")}, {"Out": context.input_grad("In")})])


@oarlock.operator
def broadcast_tensors(op: OpMaker) -> None:
    """Some tensors, each repeated to the shape that all broadcast to."""
    op.input("X", "The tensors.").duplicable()
    op.output("Out", "As many tensors.").duplicable()
    op.example(X=[(2, 1), (3,)])


@broadcast_tensors.signature
def _(tensors: list[Value]) -> list[Value]:
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return [movement.expanded(x, shape) for x in tensors]


broadcast_tensors.derive_gradient()


@without_gradient
@oarlock.operator
def empty(op: OpMaker) -> None:
    """A tensor whose elements may be anything. They are zeros."""
    op.input("ShapeTensor", "The shape; overrides all.").dispensable()
    op.input("ShapeTensorList", "The shape, one tensor per axis; overrides `shape`.").duplicable().dispensable()
    op.output("Out", "The tensor.").sets_dtype()
    op.attr("shape", AttrType.LONGS, "The shape.").default(())
    declare_dtype(op).default(dtype_code("float32"))
    op.example(shape=[2, 3], dtype=dtype_code)


@empty.signature
def _(shape_tensor: Value | None, shape_list: list[Value], *, shape: Shape, dtype: int) -> Value:
    return movement.full(oarlock.int_array(shape_tensor, shape_list, shape), 0, dtype_from_code(dtype))
