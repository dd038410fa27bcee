"""Programs in the protobuf format of Paddle 1 and 2: `.pdmodel` and `__model__` files."""

from __future__ import annotations

from google.protobuf.message import DecodeError

import oarlock
from oarlock_paddle import kinds, messages, proto, providers, releases
from oarlock_paddle.backward import rederive_backward
from oarlock_paddle.lod.reading import make_explicit

# The variables in which Paddle's executor passes a run's inputs and outputs.
_HOLDERS = (kinds.FEED_MINIBATCH, kinds.FEED_LIST, kinds.FETCH_LIST)


def parse(data: bytes) -> oarlock.Program:
    """Return the program in a serialized `ProgramDesc`, with inputs and outputs in place of feed and fetch ops."""
    try:
        desc = proto.ProgramDesc.FromString(data)
    except (DecodeError, UnicodeDecodeError) as error:
        raise oarlock.OarlockError("the program is truncated or damaged; download or export it again") from error
    program = messages.read_program(desc)
    program.providers = providers.read(desc)
    block = program.blocks[0]
    program.inputs = _by_column(block, "feed") or None
    program.outputs = _by_column(block, "fetch")
    block.ops = [op for op in block.ops if op.type not in ("feed", "fetch")]
    block.variables = {name: variable for name, variable in block.variables.items() if variable.kind not in _HOLDERS}
    releases.adopt(program, desc.version.version)
    _check_inputs(program)
    _check_loops(program)
    make_explicit(program)
    rederive_backward(program)
    return program


def _by_column(block: oarlock.Block, op_type: str) -> list[str]:
    """Return the variables that are fed, or fetched, in the order of `col`. The ops' own order means nothing."""
    columns: dict[int, str] = {}
    for index, op in enumerate(block.ops):
        if op.type != op_type:
            continue
        where = f"the program is damaged: op {index} ({op_type})"
        names = op.outputs.get("Out", []) if op_type == "feed" else op.inputs.get("X", [])
        if len(names) != 1:
            raise oarlock.OarlockError(f"{where} must name one variable, found {len(names)}")
        kind, col = op.attrs.get("col", (None, None))
        if kind not in (oarlock.AttrType.INT, oarlock.AttrType.LONG) or col < 0:
            raise oarlock.OarlockError(f"{where} needs an attribute 'col' that is an integer from 0 up")
        if columns.setdefault(col, names[0]) != names[0]:
            raise oarlock.OarlockError(f"{where} gives col {col} to {names[0]!r}, but {columns[col]!r} has it")
    return [columns[col] for col in sorted(columns)]


def _check_inputs(program: oarlock.Program) -> None:
    if program.inputs and len(set(program.inputs)) < len(program.inputs):
        raise oarlock.OarlockError("the program is damaged: it feeds one variable from two columns")


def _check_loops(program: oarlock.Program) -> None:
    """Refuse a loop that could never end, since nothing in it writes its condition."""
    blocks = program.blocks
    written = [{name for op in block.ops for name in op.output_names} for block in blocks]
    for index, block in reversed(list(enumerate(blocks))):
        if 0 <= block.parent < index:
            written[block.parent] |= written[index] - block.variables.keys()
    for op in (op for block in blocks for op in block.ops if op.type == "while"):
        (kind, body), names = op.attrs.get("sub_block", (None, None)), op.inputs.get("Condition", [])
        if kind is oarlock.AttrType.BLOCK and 0 < body < len(blocks) and names and names[0] not in written[body]:
            raise oarlock.OarlockError(
                f"the program is damaged: a while loop would never end, since its sub_block {body} does not write "
                f"the condition {names[0]!r}"
            )
