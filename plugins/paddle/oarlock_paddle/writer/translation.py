"""Turns a program into one that Paddle 2.6.2 accepts, and runs with the same results."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

import oarlock
from oarlock import EMPTY_NAME, AttrType, OarlockError, Op, TypedAttr, Variable, attr_variables
from oarlock_paddle import declarations, kinds, messages, providers
from oarlock_paddle.conventions import NEWEST, V2_6_2, V3_0, WRITTEN_BY
from oarlock_paddle.writer import attributes, gradients
from oarlock_paddle.writer.draft import Draft
from oarlock_paddle.writer.equivalents import EQUIVALENTS, SPELLINGS

# For the ops that run a block: the slots that list what it reads and writes, and the one for its scopes.
_BLOCK_SLOTS = {"while": ("X", "Out", "StepScopes"), "conditional_block": ("Input", "Out", "Scope")}


def serialize(program: oarlock.Program) -> bytes:
    """Return the content of a `.pdmodel` file. Raises `OarlockError` for an op that it cannot hold."""
    try:
        return _serialize(program, V2_6_2)
    except attributes.NeedsPaddle3 as error:
        if (release := min(program.metadata.get(WRITTEN_BY, 0), NEWEST)) < V3_0:
            raise
        content = _serialize(program, release)
        message = f"the saved model is for Paddle 3, as the one that was loaded, and not for Paddle 2: {error}"
        warnings.warn(message, oarlock.OarlockWarning, stacklevel=4)
        return content


def _serialize(program: oarlock.Program, release: int) -> bytes:
    draft, infos = Draft(program, release), oarlock.op_info_map()
    # Inner blocks first, since an op lists what its block uses.
    for draft.block, block in reversed(list(enumerate(program.blocks))):
        for index, op in enumerate(block.ops):
            try:
                _translate(draft, op, infos)
            except OarlockError as error:
                where = f"op {index} ({op.type})" + (f" of block {draft.block}" if draft.block else "")
                raise type(error)(f"{where}: {error}") from error
    gradients.pass_forward_outputs(draft.program)
    _add_feed_and_fetch(draft, program.inputs or [], program.outputs)

    desc = messages.to_desc(draft.program, lambda op: op.attrs)
    types = {op.type for block in draft.program.blocks for op in block.ops}
    if foreign := sorted(op_type for op_type in types if not declarations.is_known(op_type)):
        message = f"Paddle 2.6.2 lacks the ops {foreign}, so the saved model needs the plugins that provide them"
        warnings.warn(message, oarlock.OarlockWarning, stacklevel=5)
    desc.version.version = release
    for op_type, version in declarations.op_versions().items():
        desc.op_version_map.pair.add(op_name=op_type, op_version={"version": version})
    providers.write(desc, program.providers)
    return bytes(desc.SerializeToString(deterministic=True))


def _translate(draft: Draft, original: Op, infos: Mapping[str, oarlock.OpInfo]) -> None:
    op = Op(original.type, _in_use(original.inputs), _in_use(original.outputs), dict(original.attrs))
    if op.type in ("unbind", "unstack") and not op.outputs:  # an empty axis has no parts, but Paddle requires one
        return
    draft.before, draft.after = [], []
    for table in [SPELLINGS] if draft.release >= V3_0 else [EQUIVALENTS, SPELLINGS]:
        if op.type in table:
            info = infos[op.type]
            checked = info.check_attrs(op.attrs)
            op.attrs.update({name: checked[name] for name, attr in info.explicit_attrs.items() if not attr.is_extra})
            table[op.type](draft, op)
    for item in (*draft.before, op, *draft.after):
        _conform(draft, item, infos[item.type])
        draft.program.blocks[draft.block].ops.append(item)


def _in_use(slots: Mapping[str, list[str]]) -> dict[str, list[str]]:
    return {slot: list(names) for slot, names in slots.items() if set(names) - {EMPTY_NAME}}


def _conform(draft: Draft, op: Op, info: oarlock.OpInfo) -> None:
    """Give an op the slots and the attribute types of Paddle's declaration."""
    for name in op.output_names:
        if draft.variable(name) is None:
            draft.declare(Variable(name))
    declared = declarations.declaration(op.type)
    if declared is None:
        if declarations.is_known(op.type):
            gradients.refuse_other_slopes(op, draft.release)
        op.attrs = info.typed_attrs(op.attrs)
        return

    first = draft.variable(next(iter(op.input_names or op.output_names), ""))
    op.attrs = attributes.stored(
        op, info, declared, draft.release, exact=first is not None and first.dtype in oarlock.INTEGERS
    )
    if op.type in _BLOCK_SLOTS:
        _list_block_variables(draft, op)
    for slot in op.inputs:
        if slot not in declared.inputs and not info.inputs[slot].is_auxiliary and draft.release < V3_0:
            raise attributes.NeedsPaddle3(f"in Paddle 2.6.2 it has no input {slot!r}")
    for slot, required in declared.inputs.items():
        if required and slot not in op.inputs:
            raise OarlockError(f"Paddle 2.6.2 requires the input {slot!r}")
    for slot in op.outputs:
        if slot not in declared.outputs and slot in info.outputs and info.outputs[slot].is_result:
            raise OarlockError(f"in Paddle 2.6.2 it has no output {slot!r}")
    for slot, required in declared.outputs.items():
        if required or slot in op.outputs:
            names = op.outputs.get(slot, [EMPTY_NAME])
            op.outputs[slot] = [draft.fresh(f"{op.type}.{slot}") if name == EMPTY_NAME else name for name in names]
    later = [slot for slot in op.inputs if not info.inputs[slot].is_auxiliary]
    op.inputs = {slot: op.inputs[slot] for slot in (*declared.inputs, *later) if slot in op.inputs}
    op.outputs = {slot: op.outputs[slot] for slot in declared.outputs if slot in op.outputs}


def _reads(op: Op) -> list[str]:
    return op.input_names + [name for value in op.attrs.values() for name in attr_variables(value) or ()]


def _list_block_variables(draft: Draft, op: Op) -> None:
    """Paddle orders ops and frees variables by these lists, where Oarlock looks into the block."""
    reading, writing, scopes = _BLOCK_SLOTS[op.type]
    inner = draft.program.blocks[op.attrs["sub_block"].value]
    reads = [name for item in inner.ops for name in _reads(item)]
    writes = [name for item in inner.ops for name in item.output_names]
    if op.type == "conditional_block" and not op.attrs["is_scalar_condition"].value:
        reads = []  # the list is then the condition
        op.inputs.setdefault("Cond", [])
    for slots, slot, used in (op.inputs, reading, reads), (op.outputs, writing, writes):
        outer = [name for name in used if name not in inner.variables]
        slots[slot] = list(dict.fromkeys([*slots.get(slot, ()), *outer]))
    held = draft.variable(op.outputs.get(scopes, [""])[0])
    if held is None or held.kind != kinds.STEP_SCOPES:
        op.outputs[scopes] = [draft.fresh(f"{op.type}.{scopes}", kind=kinds.STEP_SCOPES)]


def _add_feed_and_fetch(draft: Draft, inputs: list[str], outputs: list[str]) -> None:
    for name, kind in ("feed", kinds.FEED_MINIBATCH), ("fetch", kinds.FETCH_LIST):
        if draft.variable(name) is not None:
            raise OarlockError(f"Paddle reserves the variable name {name!r}; rename that variable")
        draft.declare(Variable(name, persistable=True, kind=kind))

    def op(op_type: str, source: str, target: str, column: int) -> Op:
        return Op(op_type, {"X": [source]}, {"Out": [target]}, {"col": TypedAttr(AttrType.INT, column)})

    ops = draft.program.blocks[0].ops
    ops[:0] = [op("feed", "feed", name, column) for column, name in enumerate(inputs)]
    ops += [op("fetch", name, "fetch", column) for column, name in enumerate(outputs)]
