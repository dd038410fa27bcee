"""Custom ops. A file gives their operands and results by position, in the order of their declaration."""

from __future__ import annotations

import oarlock
from oarlock import OarlockError, Variable
from oarlock_paddle.pir import document
from oarlock_paddle.pir.rules import Held, PendingOp
from oarlock_paddle.pir.writer import as_list

PREFIX = "custom_op."


def rule(call: PendingOp) -> list[Held]:
    """An op that is not installed gets numbered slots. Checking the program then names all such ops at once."""
    op_type, results, writer = call.node.name.removeprefix(PREFIX), call.node.results, call.writer
    if op_type.endswith("_") and (len(call.operands), len(results)) != (1, 1):
        raise OarlockError("it works in place, and the file does not say on which operand; export it without that")
    op_type = op_type.removesuffix("_")
    inputs, outputs = [f"X{n}" for n in range(len(call.operands))], [f"Out{n}" for n in range(len(results))]
    if writer.has(op_type):
        if oarlock.provider(op_type) == "oarlock":
            raise OarlockError("a built-in op has its name, and may compute something else; rename the custom op")
        info = writer.info(op_type)
        inputs, outputs = [name for name, slot in info.inputs.items() if not slot.is_auxiliary], list(info.outputs)
        if len(call.operands) > len(inputs) or len(results) > len(outputs):
            found, declared = f"{len(call.operands)} and {len(results)}", f"{len(inputs)} and {len(outputs)}"
            raise OarlockError(f"its inputs and outputs number {found}, but the installed op declares {declared}")
    held: list[Variable | list[Variable]] = [
        list(map(call.declare, x.type.items)) if x.type.kind == document.LIST else call.declare(x.type) for x in results
    ]
    # An absent operand keeps its empty slot, from which a scaffold learns the positions of the others.
    read = {slot: [] if item is None else as_list(item) for slot, item in zip(inputs, call.operands, strict=False)}
    writer.emit(op_type, read, dict(zip(outputs, map(as_list, held), strict=False)), call.attrs)
    call.attrs = {}
    return list(held)
