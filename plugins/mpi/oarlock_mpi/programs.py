"""What both rewrites need to know of a training program."""

from __future__ import annotations

from typing import Any

import oarlock
from oarlock import OarlockError, Op, OpRole, Program, Variable, VarKind
from oarlock_mpi.ranks import digest

BACKWARD_ROLES = OpRole.BACKWARD, OpRole.LOSS_BACKWARD


def attrs_of(op: Op) -> dict[str, Any]:
    if (info := oarlock.op_info_map().get(op.type)) is None:
        raise OarlockError(f"no installed plugin has the op {op.type!r}")
    attrs = info.check_attrs(op.attrs)
    return {name: value.value if isinstance(value, oarlock.TypedAttr) else value for name, value in attrs.items()}


def persistables(program: Program) -> dict[str, Variable]:
    declared = (variable for block in program.blocks for variable in block.variables.values())
    found = {item.name: item for item in declared if item.persistable and item.kind is VarKind.TENSOR}
    return dict(sorted(found.items()))


def check_count(name: str, value: object) -> None:
    if not isinstance(value, int) or value < 1:
        raise OarlockError(f"{name} must be a whole number of at least 1, found {value!r}")


def find_gradients(program: Program) -> tuple[dict[str, str], int]:
    """Return each parameter's gradient, and the position in block 0 at which all are complete."""
    if not isinstance(program, Program):
        raise OarlockError(f"expected a Program, found a {type(program).__name__}")
    ops, gradients, end = program.blocks[0].ops, dict[str, str](), 0
    if any(op.type in ("mpi_average", "mpi_send_recv") for op in ops):
        raise OarlockError("the program is distributed already, by data_parallel or parameter_server")
    for position, op in enumerate(ops):
        attrs = attrs_of(op)
        if attrs["op_role"] in BACKWARD_ROLES:
            names = list(attrs["op_role_var"])
            if len(names) % 2 or not set(names) <= program.blocks[0].variables.keys():
                raise OarlockError(f"op {position} ({op.type}): op_role_var must name pairs of variables: {names}")
            gradients.update(zip(names[::2], names[1::2], strict=True))
            if names or not set(gradients.values()).isdisjoint(op.output_names):
                end = position + 1
    if not gradients:
        raise OarlockError("the program has no gradients: call minimize or append_backward first")
    for position, op in enumerate(ops):
        read = set(gradients.values()).intersection(op.input_names)
        if read and op.type == "c_allreduce_sum":
            raise OarlockError(f"the program is distributed already: op {position} ({op.type}) reads {min(read)!r}")
        if read and position < end and attrs_of(op)["op_role"] not in BACKWARD_ROLES:
            raise OarlockError(f"op {position} ({op.type}) reads {min(read)!r} before the backward pass has ended")
        for name in op.outputs.get("ParamOut", ()):
            if name not in gradients:
                raise OarlockError(f"{op.type} updates {name!r}, but no backward op's op_role_var names its gradient")
    return gradients, end


def fingerprint(program: Program, *settings: object) -> str:
    """Digest what a program computes. Weights, outputs, declared batch sizes and notes on ops may differ by rank."""
    infos = oarlock.op_info_map()

    def meaning(op: Op) -> object:
        attrs = sorted(item for item in attrs_of(op).items() if item[0] in infos[op.type].explicit_attrs)
        return op.type, sorted(op.inputs.items()), sorted(op.outputs.items()), attrs

    ops = [list(map(meaning, ops)) for ops in (program.startup, *(block.ops for block in program.blocks))]
    return digest([ops, [(item.name, item.dtype, item.shape) for item in persistables(program).values()], settings])


def add_start(program: Program) -> None:
    names = list(persistables(program))
    attrs = {"fingerprint": fingerprint(program), "op_role": int(OpRole.RPC)}
    program.startup.append(Op("mpi_start", {"X": names}, {"Out": list(names)}, attrs))
