"""The declaration of an op that a model uses and no plugin has. What the model says stays inside string literals."""

from __future__ import annotations

import keyword
import re
from typing import Any

import oarlock
from oarlock import AttrType, OarlockError, Op, Program, TypedAttr, suggest
from oarlock.extend import read_program

_ANY_SIZE = 2
_TYPES = {"BOOLEAN": "bool", "INT": "int", "FLOAT": "float", "STRING": "str"}
_TYPES |= {f"{name}S": f"list[{kind}]" for name, kind in _TYPES.items()}


def _kind_and_value(stored: Any) -> tuple[str, Any]:
    if isinstance(stored, TypedAttr):
        if stored.type in (AttrType.VAR, AttrType.VARS):
            raise OarlockError("it is read from a variable; declare this op by hand")
        value = list(stored.value) if isinstance(stored.value, tuple) else stored.value
        return _TYPES.get(stored.type.name, f"oarlock.AttrType.{stored.type.name}"), value
    listed = isinstance(stored, list)
    kind = type(stored[0] if stored else 0) if listed else type(stored)
    if kind not in (bool, int, float, str):
        raise OarlockError(f"its value is a {kind.__name__}; declare this op by hand")
    return f"list[{kind.__name__}]" if listed else kind.__name__, stored


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return f'float("{value}")' if isinstance(value, float) and value - value != 0 else ascii(value)


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def _tensor(variable: oarlock.Variable) -> str:
    shape = tuple(_ANY_SIZE if size < 0 else size for size in variable.shape)
    return str(shape) if variable.dtype in oarlock.FLOATS else f"np.zeros({shape}, {variable.dtype!r})"


def _slots(uses: list[Op], side: str) -> dict[str, str]:
    """Return each slot with the calls that flag it."""
    counts = {slot: [len(getattr(op, side).get(slot, ())) for op in uses] for op in uses for slot in getattr(op, side)}
    order = (
        sorted(counts, key=lambda slot: (len(slot), slot))
        if all(re.fullmatch(r"(X|Out)\d+", x) for x in counts)
        else counts
    )
    return {slot: ".duplicable()" * (max(counts[slot]) > 1) + ".dispensable()" * (0 in counts[slot]) for slot in order}


def declaration(model: str, op_type: str) -> dict[str, str]:
    """Return the words for the template: the body of the declaration, and the signature's parameters."""
    program: Program = read_program(model)
    ops = [op for block in program.blocks for op in block.ops]
    if not (uses := [op for op in ops if op.type == op_type]):
        missing = sorted({op.type for op in ops} - oarlock.op_info_map().keys())
        raise OarlockError(
            f"{model!r} has no op {op_type!r}{suggest(op_type, missing)}; the missing ones are {missing}"
        )
    variables = {name: variable for block in program.blocks for name, variable in block.variables.items()}
    inputs, common = _slots(uses, "inputs"), oarlock.find_operator("assign").info
    lines = [f'op.input({slot!a}, "Describe it."){flags}' for slot, flags in inputs.items()]
    lines += [f'op.output({slot!a}, "Describe it."){flags}' for slot, flags in _slots(uses, "outputs").items()]
    example, attrs = {}, []
    for slot, names in uses[0].inputs.items():
        if tensors := [_tensor(variables[name]) for name in names if name in variables]:
            example[slot] = f"[{', '.join(tensors)}]" if "duplicable" in inputs[slot] else tensors[0]
    for name, stored in {name: item for op in reversed(uses) for name, item in op.attrs.items()}.items():
        if name not in common.attrs.keys() - common.explicit_attrs.keys():
            with oarlock.blame(f"attribute {name!r} of {op_type}"):
                kind, value = _kind_and_value(stored)
            lines.append(f'op.attr({name!a}, {kind}, "Describe it.").default({_literal(value)})')
            attrs.append(name)
    given = [f"{slot}={text}" if _is_name(slot) else f"**{{{slot!a}: {text}}}" for slot, text in example.items()]
    lines.append(f"op.example({', '.join(given)})")
    parameters = [slot.lower() for slot in inputs]
    if not all(map(_is_name, parameters)) or len({*parameters, *attrs}) < len(parameters) + len(attrs):
        parameters = [f"_input{number}" for number in range(len(inputs))]
    parameters += (["*", *attrs] if attrs else []) if all(map(_is_name, attrs)) else ["**attrs"]
    imports = "import numpy as np\n" * any("np.zeros" in text for text in example.values())
    return {"imports": imports, "declaration": "\n    ".join(lines), "parameters": ", ".join(parameters)}
