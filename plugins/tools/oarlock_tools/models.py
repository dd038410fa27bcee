"""What the tools take as a model."""

from __future__ import annotations

import os
from typing import TypeAlias

import oarlock

Model: TypeAlias = oarlock.Program | str | os.PathLike[str]


def as_program(model: Model) -> oarlock.Program:
    return model if isinstance(model, oarlock.Program) else oarlock.load(model)


def name_scope(op: oarlock.Op) -> str:
    """Return the scope that an op was created in, or "" if the model does not say."""
    scope = str(op.attr("op_namescope", ""))
    return "" if scope == "/" else scope
