"""The signature and the docstring of an op function, which `help`, editors and the stubs show."""

from __future__ import annotations

import keyword
import textwrap
from collections.abc import Sequence
from inspect import Parameter, Signature
from typing import Any

from oarlock import Attribute, AttrType, Operator, Slot

_T = AttrType
_ANNOTATIONS: dict[AttrType, Any] = {
    **dict.fromkeys((_T.INT, _T.LONG, _T.BLOCK), int),
    **dict.fromkeys((_T.FLOAT, _T.FLOAT64), float),
    **dict.fromkeys((_T.INTS, _T.LONGS, _T.BLOCKS), Sequence[int]),
    **dict.fromkeys((_T.FLOATS, _T.FLOAT64S), Sequence[float]),
    _T.STRING: str,
    _T.STRINGS: Sequence[str],
    _T.BOOLEAN: bool,
    _T.BOOLEANS: Sequence[bool],
}


def _is_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _attribute(attr: Attribute, defaults: dict[str, Any]) -> Parameter:
    annotation = Any if attr.takes_tensor else _ANNOTATIONS.get(attr.type, Any)
    default = defaults.get(attr.name, Parameter.empty)
    return Parameter(attr.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _signature(operator: Operator) -> Signature:
    """What Python cannot spell, such as the slot `Out@GRAD`, goes to `*inputs` and `**named`."""
    parameters: list[Parameter] = []
    for slot in operator.input_slots:
        if not _is_name(slot.name):
            parameters.append(Parameter("_inputs", Parameter.VAR_POSITIONAL, annotation=Any))
            break
        optional = slot.is_optional or any(earlier.default is None for earlier in parameters)
        default = None if optional else Parameter.empty
        parameters.append(Parameter(slot.name, Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=Any))
    attrs = operator.info.explicit_attrs
    parameters += [_attribute(attr, operator.info.defaults) for name, attr in attrs.items() if _is_name(name)]
    if not all(map(_is_name, [*attrs, *operator.info.inputs])):
        parameters.append(Parameter("_named", Parameter.VAR_KEYWORD, annotation=Any))
    return Signature(parameters, return_annotation=Any)


def _about(item: Slot | Attribute) -> str:
    notes = sorted(item.flags) if isinstance(item, Slot) else [text for _, text in item.constraints]
    text = f"{item.name}: {item.comment}" + f" ({', '.join(notes)})" * bool(notes)
    return textwrap.fill(text, 110, initial_indent=" " * 4, subsequent_indent=" " * 8)


def signature_and_doc(operator: Operator) -> tuple[Signature, str]:
    info = operator.info
    sections: dict[str, Sequence[Slot | Attribute]] = {
        "Args": [*operator.input_slots, *(info.attrs[name] for name in operator.attr_names)],
        "Returns": [slot for slot in info.outputs.values() if slot.is_result],
    }
    parts = ["\n".join([f"{title}:", *map(_about, items)]) for title, items in sections.items() if items]
    return _signature(operator), "\n\n".join(filter(None, [info.comment, *parts]))
