"""How Paddle 2.6.2 declares its ops. `scripts/paddle_declarations.py` records them in `declarations.json`.

There, `?` marks a slot that may be absent or an attribute with a default, and `&` an attribute that may name variables.
`extra` lists the attributes that only some of its kernels read, and `later` those that Paddle 3 has added.
"""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from oarlock import AttrType


class Attr(NamedTuple):
    type: AttrType
    required: bool
    takes_tensor: bool


class Declaration(NamedTuple):
    #: Whether each slot is required.
    inputs: dict[str, bool]
    outputs: dict[str, bool]
    attrs: dict[str, Attr]
    extra_attrs: frozenset[str]
    later_attrs: frozenset[str]


@cache
def _table() -> dict[str, dict[str, Any]]:
    return dict(json.loads(Path(__file__).with_name("declarations.json").read_bytes()))


def is_known(op_type: str) -> bool:
    return op_type in _table()


@cache
def declaration(op_type: str) -> Declaration | None:
    """Return None for an op that Paddle lacks, or has without declaring it, as it does gradient ops."""
    row = _table().get(op_type, {})
    if "attrs" not in row:
        return None
    inputs, outputs = (
        {slot.rstrip("?"): "?" not in slot for slot in row[side].split()} for side in ("inputs", "outputs")
    )
    attrs = {
        name: Attr(AttrType[kind.rstrip("?&")], "?" not in kind, "&" in kind)
        for name, _, kind in (attr.partition(":") for attr in row["attrs"].split())
    }
    return Declaration(inputs, outputs, attrs, *(frozenset(row.get(key, "").split()) for key in ("extra", "later")))


def op_versions() -> dict[str, int]:
    """Paddle converts the ops of a file that lacks these, taking them for older ones."""
    return {op_type: row["version"] for op_type, row in _table().items() if "version" in row}
