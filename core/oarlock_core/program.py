"""A program as plain data: blocks of variables and ops, with its weights."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from oarlock_core.attributes import TypedAttr
from oarlock_core.dtypes import Array

#: Holds a place in a slot without naming a variable.
EMPTY_NAME = "@EMPTY@"


class VarKind(str, enum.Enum):
    """What a variable holds. A file format may have further kinds, each a string, for its own control ops."""

    TENSOR = "TENSOR"
    TENSOR_ARRAY = "TENSOR_ARRAY"

    __str__ = str.__str__


@dataclass
class Variable:
    """A declared variable; -1 is an unknown size.

    Only a weight is held to its whole declaration, and an input to its rank and dtype. The rest are hints.
    """

    name: str
    dtype: str = "float32"
    shape: tuple[int, ...] = ()
    persistable: bool = False
    stop_gradient: bool = False
    kind: str = VarKind.TENSOR
    #: Whether even its rank is unknown. `shape` then means nothing.
    any_rank: bool = False
    #: What a reader notes about it, for the same format's writer.
    metadata: dict[str, Any] = field(default_factory=dict)
    #: If its rows are a batch of sequences: the variables that hold their lengths, outermost level first.
    lengths: tuple[str, ...] = ()

    def admits(self, shape: Sequence[int]) -> bool:
        """Return whether a shape is the declared one."""
        pairs = zip(self.shape, shape, strict=False)
        return self.any_rank or (len(shape) == len(self.shape) and all(size in (-1, found) for size, found in pairs))


@dataclass
class Op:
    """One op: variable names by slot, and attributes as Python values or `TypedAttr`s."""

    type: str
    inputs: dict[str, list[str]] = field(default_factory=dict)
    outputs: dict[str, list[str]] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)

    def attr(self, name: str, default: Any = None) -> Any:
        """Return an attribute's value without its stored type, or `default` if the op has none."""
        value = self.attrs.get(name, default)
        return value.value if isinstance(value, TypedAttr) else value

    @property
    def input_names(self) -> list[str]:
        """The variables in all its input slots."""
        return [name for names in self.inputs.values() for name in names if name != EMPTY_NAME]

    @property
    def output_names(self) -> list[str]:
        """The variables in all its output slots."""
        return [name for names in self.outputs.values() for name in names if name != EMPTY_NAME]


@dataclass
class Block:
    """Ops in order. They see the block's variables and its ancestors'. Block 0 has parent -1."""

    parent: int = -1
    variables: dict[str, Variable] = field(default_factory=dict)
    ops: list[Op] = field(default_factory=list)
    forward_block: int = -1
    #: For a block that a control op calls: the variables of its own that take the arguments, and those it returns.
    parameters: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)


@dataclass(repr=False)
class Program:
    blocks: list[Block] = field(default_factory=lambda: [Block()])
    #: The variables to feed, in order. If None, those that are read before they are written and are not persistable.
    inputs: list[str] | None = None
    #: The variables that a run returns by default.
    outputs: list[str] = field(default_factory=list)
    #: The values of the persistable variables.
    params: dict[str, Array] = field(default_factory=dict)
    #: The file that should have held `params`, if it was not there.
    missing_params: str | None = None
    #: For op types that are not built in, the package and version that the model was saved with.
    providers: dict[str, tuple[str, str]] = field(default_factory=dict)
    #: Ops over block 0's variables that each session runs once, on its weights. What they write to persistables stays.
    startup: list[Op] = field(default_factory=list)
    #: What a reader notes about the file, for the same format's writer.
    metadata: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Program of {sum(len(block.ops) for block in self.blocks)} ops: {self.inputs} -> {self.outputs}>"
