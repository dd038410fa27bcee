"""Grad op makers that ask `PD_GetGradOpDescStrs`, and check its answer."""

from __future__ import annotations

from typing import Any

import oarlock
from oarlock import GRAD, OarlockError
from oarlock_native import abi

MAX_GRAD_OPS = 256


def make_grad_ops(get_descs: Any, entry: Any, context: oarlock.GradContext) -> list[oarlock.Op]:
    forward = oarlock.serialize_op(context.op)
    names = [abi.ffi.new("char[]", name.encode()) for name in context.no_grad_set]
    unwanted = abi.ffi.new("char *[]", [*names, abi.ffi.NULL])
    descs = abi.ffi.new("PD_Buffer[]", MAX_GRAD_OPS + 1)
    fields = {"no_grad_set": unwanted, "grad_descs": descs, "grad_capacity": MAX_GRAD_OPS}
    with abi.invoke(get_descs, op=entry, desc=abi.as_buffer(forward), **fields) as call:
        found = abi.read_items(descs, 0, call.grad_count, "gradient ops")
        ops = [oarlock.parse_op(abi.read_buffer(desc, "a gradient OpDesc")) for desc in found]
        grad_to_var = abi.read_pairs(call.grad_to_var, "grad_to_var")
    if not ops:
        raise OarlockError("it gave no op; set `stops_gradient` if nothing is meant to flow back")

    variables = {*context.op.input_names, *context.op.output_names}
    for grad, name in grad_to_var.items():
        if name not in variables or grad != name + GRAD:
            raise OarlockError(f"grad_to_var maps {grad!r} to {name!r}, which is not the op's variable of that name")
    readable, infos = variables | {name + GRAD for name in context.op.output_names}, oarlock.op_info_map()
    for op in ops:
        with oarlock.blame(f"gradient op {op.type!r}"):
            if op.type not in infos:
                raise OarlockError("no such op is installed")
            _fit(op, infos[op.type])
            if unknown := set(op.input_names) - readable:
                raise OarlockError(f"it reads {min(unknown)!r}, which nothing has written")
            if barred := set(op.output_names) & {*variables, *context.no_grad_set}:
                raise OarlockError(f"it writes {min(barred)!r}, which is a forward variable or in no_grad_set")
        readable |= set(op.output_names)
    context.grad_to_var.update(grad_to_var)
    return ops


def _fit(op: oarlock.Op, info: oarlock.OpInfo) -> None:
    """Give attributes their declared types. Undeclared names are refused, since a program would ignore them."""
    for kind, unknown in (
        ("input", op.inputs.keys() - info.inputs.keys()),
        ("output", op.outputs.keys() - info.outputs.keys()),
        ("attribute", op.attrs.keys() - info.attrs.keys()),
    ):
        if unknown:
            raise OarlockError(f"it has no {kind} {min(unknown)!r}")
    op.inputs = {slot: names for slot, names in op.inputs.items() if names}
    op.attrs = {name: info.attrs[name].check(value) for name, value in op.attrs.items()}
