"""PIR's branches, loops, lists and tensor arrays.

A region yields values, where a block of Paddle 2 writes outer variables. So each block ends by assigning to the
variables that stand for its op's results.
"""

from __future__ import annotations

from collections.abc import Sequence

from oarlock import AttrType, OarlockError, Variable, VarKind
from oarlock_paddle import kinds
from oarlock_paddle.pir.document import Region
from oarlock_paddle.pir.rules import Held, PendingOp, Row, Rules
from oarlock_paddle.pir.writer import Writer

# A pop is written out, with a few ops for each item that it passes.
_DEEPEST_POP = 16

RULES = Rules(
    array_length=Row("lod_array_length"),
    array_read=Row("read_from_array", "X I"),
    array_to_tensor=Row("tensor_array_to_tensor"),
)


def _regions(call: PendingOp, count: int) -> list[Region]:
    if len(call.node.regions) != count:
        raise OarlockError(f"it must have {count} region(s), found {len(call.node.regions)}")
    return call.node.regions


def _assign_all(writer: Writer, sources: Sequence[Variable], targets: Sequence[Variable]) -> None:
    """Assign all at once: a loop may swap two of its values."""
    if len(sources) != len(targets):
        raise OarlockError(f"a region yields {len(sources)} values, expected {len(targets)}")
    overwritten = {target.name for target in targets}
    pairs = [(source, target) for source, target in zip(sources, targets, strict=True) if source is not target]
    saved = [(writer.copy(source) if source.name in overwritten else source, target) for source, target in pairs]
    for source, target in saved:
        writer.assign(source, target)


@RULES("if")
def _if(call: PendingOp) -> list[Variable]:
    writer, (condition,) = call.writer, call.tensors(1)
    results = [call.declare(result.type) for result in call.node.results]
    otherwise = writer.op("logical_not", X=condition)
    for region, holds in zip(_regions(call, 2), (condition, otherwise), strict=True):
        with writer.block() as body:
            _assign_all(writer, call.write_region(region, []), results)
        scope = writer.variable("scope", "float32", kind=kinds.STEP_SCOPES)
        writer.emit(
            "conditional_block",
            {"Cond": [holds], "Input": list(body.reads.values())},
            {"Out": list(body.writes.values()), "Scope": [scope]},
            {"sub_block": body.index, "is_scalar_condition": True},
        )
    return results


@RULES("while")
def _while(call: PendingOp) -> list[Variable]:
    writer, (region,) = call.writer, _regions(call, 1)
    condition, *values = carried = list(map(writer.copy, call.tensors(len(region.arguments) + 1)))
    with writer.block() as body:
        _assign_all(writer, call.write_region(region, values), carried)
    scopes = writer.variable("scope", "float32", kind=kinds.STEP_SCOPES)
    writer.emit(
        "while",
        {"X": list((body.reads | body.writes).values()), "Condition": [condition]},
        {"Out": list(body.writes.values()), "StepScopes": [scopes]},
        {"sub_block": body.index},
    )
    return values


@RULES("builtin.combine")
def _combine(call: PendingOp) -> list[Held]:
    return [call.tensors(len(call.operands))]


@RULES("builtin.split")
def _split(call: PendingOp) -> list[Variable]:
    return call.items(0)


@RULES("builtin.slice")
def _pick(call: PendingOp) -> Variable:
    items, index = call.items(0), call.take("index", AttrType.INT)
    if not 0 <= index < len(items):
        raise OarlockError(f"index {index} is out of range for a list of {len(items)}")
    return items[int(index)]


@RULES("builtin.shadow_output")
def _name(call: PendingOp) -> list[Held]:
    call.ignore("output_name")
    return []


@RULES("create_array")
def _create_array(call: PendingOp) -> Variable:
    return call.writer.variable("array", call.take_dtype("float32"), kind=VarKind.TENSOR_ARRAY)


@RULES("array_write_")
def _array_write(call: PendingOp) -> Variable:
    array, x, position = call.tensors(3)
    _write(call.writer, array, position, x)
    return array


def _write(writer: Writer, array: Variable, position: Variable, x: Variable) -> None:
    writer.emit("write_to_array", {"X": [x], "I": [position]}, {"Out": [array]}, {})


def _read(writer: Writer, array: Variable, position: Variable) -> Variable:
    return writer.op("read_from_array", X=array, I=position)


def _from_start(writer: Writer, array: Variable, index: Variable) -> Variable:
    """Return a position in an array, given one that counts from the end if it is negative."""
    index = writer.reshape(writer.converted(index, "int64"), 1)
    negative = writer.op("less_than", "bool", X=index, Y=writer.full([1], 0, "int64"))
    wrapped = writer.op("elementwise_add", X=index, Y=writer.op("lod_array_length", "int64", X=array))
    return writer.op("where", "int64", Condition=negative, X=wrapped, Y=index)


def _part(writer: Writer, array: Variable, start: Variable, end: Variable) -> Variable:
    part = writer.variable("array", array.dtype, array.shape, VarKind.TENSOR_ARRAY)
    inputs = {"Input": [array], "StartsTensor": [start], "EndsTensor": [end]}
    writer.emit("slice", inputs, {"Out": [part]}, {"axes": [0], "infer_flags": [-1]})
    return part


@RULES("slice_array_dense")
def _array_item(call: PendingOp) -> Variable:
    return _read(call.writer, call.tensor(0), _from_start(call.writer, call.tensor(0), call.vector(1)))


@RULES("slice_array")
def _array_part(call: PendingOp) -> Variable:
    return _part(call.writer, call.tensor(0), call.vector(1), call.vector(2))


@RULES("array_pop")
def _array_pop(call: PendingOp) -> list[Variable]:
    """Cut off the end that the index counts from, and then put back the items that lay between the two."""
    writer, (array,), index = call.writer, call.tensors(1), call.take("index", AttrType.INT)
    if abs(index) > _DEEPEST_POP:
        raise OarlockError(f"attribute 'index' must be from -{_DEEPEST_POP} to {_DEEPEST_POP}, found {index}")

    def number(value: int) -> Variable:
        return writer.full([1], value, "int64")

    item = _read(writer, array, _from_start(writer, array, number(index)))
    rest = _part(writer, array, *map(number, (1, 2**31 - 1) if index >= 0 else (0, -1)))
    for position in range(index) if index >= 0 else range(index + 1, 0):
        kept = _read(writer, array, _from_start(writer, array, number(position)))
        _write(writer, rest, _from_start(writer, rest, number(position)), kept)
    writer.assign(rest, array)
    return [array, item]
