"""One op's declaration, and its kernels on each device."""

from __future__ import annotations

from typing import Any

import oarlock


def _slot(slot: oarlock.Slot) -> dict[str, Any]:
    return {"name": slot.name, "flags": sorted(slot.flags), "comment": slot.comment}


def _gradient(info: oarlock.OpInfo) -> list[str] | None:
    """Return the types of the ops that the op's maker gives when every slot is in use, or None if it has no maker."""
    inputs, outputs = ({name: [name] for name in slots} for slots in (info.inputs, info.outputs))
    attrs = {name: attr.default_value for name, attr in info.attrs.items()}
    try:
        made = oarlock.make_grad_ops(oarlock.Op(info.type, inputs, outputs, attrs), grad_blocks=[1])
    except oarlock.OarlockError:
        return None
    return [op.type for op in made.ops]


def _attr(attr: oarlock.Attribute) -> dict[str, Any]:
    flags = {"extra": attr.is_extra, "quant": attr.is_quant, "support_tensor": attr.takes_tensor}
    return {
        "name": attr.name,
        "type": attr.type.name,
        "default": None if attr.required else attr.check(attr.default_value),
        "limits": [requirement for _, requirement in attr.constraints],
        "flags": [flag for flag, is_set in flags.items() if is_set],
        "comment": attr.comment,
    }


def _support(op_type: str, device: str) -> list[dict[str, Any]]:
    """Group the dtypes that use the same kernels."""
    groups: dict[tuple[tuple[str, str, str], ...], list[str]] = {}
    for dtype, uses in oarlock.op_kernels(device, only=[op_type])[op_type].items():
        groups.setdefault(tuple((use.name, use.how, oarlock.provider(use)) for use in uses), []).append(dtype)
    keys = "name", "how", "package"
    return [
        {"device": device, "dtypes": dtypes, "kernels": [dict(zip(keys, use, strict=True)) for use in uses]}
        for uses, dtypes in groups.items()
    ]


def describe(op_type: str) -> dict[str, Any]:
    """Return an op's slots, attributes, gradient and kernels as plain data. Raises `OarlockError` if it is unknown."""
    package = oarlock.provider(op_type)
    info = oarlock.op_info_map()[op_type]
    return {
        "type": op_type,
        "comment": info.comment,
        "package": package,
        "inputs": list(map(_slot, info.inputs.values())),
        "outputs": list(map(_slot, info.outputs.values())),
        "attrs": list(map(_attr, info.explicit_attrs.values())),
        "gradient": _gradient(info),
        "support": [row for device in oarlock.available_devices() for row in _support(op_type, device)],
    }
