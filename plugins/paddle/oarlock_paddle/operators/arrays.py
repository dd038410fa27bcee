"""Tensor arrays. A variable holds one as a `TensorArray`, which like a tensor never changes."""

from __future__ import annotations

from typing import Any

import numpy as np

import oarlock
from oarlock import GradContext, OarlockError, Op, OpMaker, Scope
from oarlock_paddle.operators.block_gradients import PADDLES_PASS
from oarlock_paddle.operators.scopes import TensorArray, array_in, one_element, only, zeros

MAX_LENGTH = 2**20


def _with(array: TensorArray, index: int, tensor: Any) -> TensorArray:
    if not 0 <= index < MAX_LENGTH:
        raise OarlockError(f"index {index} is out of range: the limit is {MAX_LENGTH} tensors")
    return TensorArray((*array[:index], *[None] * (index - len(array)), tensor, *array[index + 1 :]))


@oarlock.operator
def write_to_array(op: OpMaker) -> None:
    """Stores a tensor in an array, which grows as needed."""
    op.input("X", "A tensor.")
    op.input("I", "Its position, one integer.")
    op.output("Out", "The array, which keeps its other tensors.")


@write_to_array.control
def _(scope: Scope) -> None:
    (name,) = scope.outputs("Out")
    scope.set(name, _with(array_in(scope, name), one_element(scope, "I", "iu"), only(scope, "X")))


@write_to_array.grad_maker
def _(context: GradContext) -> list[Op]:
    inputs = {slot: context.slot(slot) for slot in ("X", "I", "Out@GRAD")}
    return [Op("write_to_array_grad", inputs, {"X@GRAD": context.input_grad("X"), "Rest": inputs["Out@GRAD"][:]})]


@oarlock.operator
def write_to_array_grad(op: OpMaker) -> None:
    """The gradient of `write_to_array`."""
    op.input("X", "The tensor that was stored.")
    op.input("I", "Its position.")
    op.input("Out@GRAD", "The gradient of the array.")
    op.output("X@GRAD", "The gradient at that position.").dispensable()
    op.output("Rest", "The gradient of the array as it was before.")


@write_to_array_grad.control
def _(scope: Scope) -> None:
    array, index = array_in(scope, *scope.inputs("Out@GRAD")), one_element(scope, "I", "iu")
    grad = array[index] if 0 <= index < len(array) else None
    for name in scope.outputs("X@GRAD"):
        scope.set(name, zeros(scope, only(scope, "X")) if grad is None else grad)
    scope.set(scope.outputs("Rest")[0], _with(array, index, None))


@oarlock.operator
def read_from_array(op: OpMaker) -> None:
    """One tensor of an array."""
    op.input("X", "The array.")
    op.input("I", "The position, one integer.")
    op.input("X_W", "Must be absent: only Paddle's backward pass gives it.").dispensable()
    op.output("Out", "The tensor.")


@read_from_array.control
def _(scope: Scope) -> None:
    array, index = array_in(scope, *scope.inputs("X")), one_element(scope, "I", "iu")
    if scope.inputs("X_W"):
        raise OarlockError(PADDLES_PASS)
    if not 0 <= index < len(array) or array[index] is None:
        raise OarlockError(f"index {index} is out of range, or unwritten, in an array of {len(array)}")
    scope.set(scope.outputs("Out")[0], array[index])


read_from_array.grad_maker(lambda context: [context.grad_op(["I", "Out@GRAD"], ["X"])])


@oarlock.operator
def read_from_array_grad(op: OpMaker) -> None:
    """The gradient of `read_from_array`."""
    op.input("I", "The position.")
    op.input("Out@GRAD", "The gradient of the tensor.")
    op.output("X@GRAD", "An array with nothing else in it.")


@read_from_array_grad.control
def _(scope: Scope) -> None:
    scope.set(scope.outputs("X@GRAD")[0], _with(TensorArray(), one_element(scope, "I", "iu"), only(scope, "Out@GRAD")))


@oarlock.operator
def lod_array_length(op: OpMaker) -> None:
    """The length of an array."""
    op.input("X", "The array.")
    op.output("Out", "A vector of one int64.")


@lod_array_length.control
def _(scope: Scope) -> None:
    scope.set(scope.outputs("Out")[0], np.array([len(array_in(scope, *scope.inputs("X")))], "int64"))


lod_array_length.grad_maker(oarlock.empty_grad_maker)


def _declare_joining(op: OpMaker) -> None:
    op.attr("axis", int, "The axis to join along.").default(0)
    op.attr("use_stack", bool, "Join along a new axis.").default(False)


@oarlock.operator
def tensor_array_to_tensor(op: OpMaker) -> None:
    """Joins the tensors of an array."""
    op.input("X", "The array.")
    op.output("Out", "The joined tensor.")
    op.output("OutIndex", "The size of each tensor along the axis, as int32.")
    _declare_joining(op)


@tensor_array_to_tensor.control
def _(scope: Scope, *, axis: int, use_stack: bool) -> None:
    array = array_in(scope, *scope.inputs("X"))
    if not array or any(tensor is None for tensor in array):
        raise OarlockError("the array is empty, or has positions that were never written")
    joined = scope.call("stack" if use_stack else "concat", {"X": list(array)}, axis=axis)
    sizes = [tensor.shape[axis] if -len(tensor.shape) <= axis < len(tensor.shape) else 1 for tensor in array]
    scope.set(scope.outputs("Out")[0], joined)
    scope.set(scope.outputs("OutIndex")[0], np.array(sizes, "int32"))


tensor_array_to_tensor.grad_maker(lambda context: [context.grad_op(["X", "Out@GRAD"], ["X"])])


@oarlock.operator
def tensor_array_to_tensor_grad(op: OpMaker) -> None:
    """The gradient of `tensor_array_to_tensor`."""
    op.input("X", "The array.")
    op.input("Out@GRAD", "The gradient of the joined tensor.")
    op.output("X@GRAD", "Its pieces, as an array.")
    _declare_joining(op)


@tensor_array_to_tensor_grad.control
def _(scope: Scope, *, axis: int, use_stack: bool) -> None:
    grad, pieces, start = only(scope, "Out@GRAD"), [], 0
    axis %= len(grad.shape)
    for tensor in array_in(scope, *scope.inputs("X")):
        end = start + (1 if use_stack else abs(tensor.shape[axis]))
        dropped = [axis] if use_stack else []
        piece = scope.call("slice", {"Input": [grad]}, axes=[axis], starts=[start], ends=[end], decrease_axis=dropped)
        pieces.append(tensor if scope.dry else piece)
        start = end
    scope.set(scope.outputs("X@GRAD")[0], TensorArray(pieces))
