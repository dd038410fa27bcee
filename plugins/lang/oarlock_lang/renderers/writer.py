"""What the renderers share."""

from __future__ import annotations

import abc
from typing import Any

from oarlock import OarlockError
from oarlock_lang.language.trace import Node, Trace

_BITWISE = {"and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>"}
ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", **_BITWISE}
COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}


class Writer(abc.ABC):
    """Calls `on_OP(result, *operands)` for each statement. A text that it returns is the result's definition."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.lines, self.place = trace, list[str](), ""
        self.names: dict[Any, str] = {}

    def write(self) -> list[str]:
        for op, result, operands, self.place in self.trace.statements:  # noqa: B020
            if op in ARITHMETIC or op in COMPARISONS:
                op, operands = "arithmetic" if op in ARITHMETIC else "compare", (op, *operands)
            if (method := getattr(self, f"on_{op}", None)) is None:
                raise OarlockError(f"{type(self.trace.renderer).__name__} has no `{op}`")
            if result is not None:
                self.names[result.key] = f"v{len(self.names)}"
            if text := (method(*operands) if result is None else method(result, *operands)):
                self.define(result, text)
        return self.lines

    def dtype(self, x: Node) -> str:
        """Return the dtype of a value, or of what it points to."""
        found = x.dtype.rpartition(":")[2]
        return self.trace.renderer.index if found == "index" else found

    @abc.abstractmethod
    def value(self, x: Node) -> str: ...

    @abc.abstractmethod
    def define(self, result: Any, text: str) -> None: ...


class StructuredWriter(Writer):
    """For languages that have variables, and loops and branches that nest."""

    depth = 1

    def say(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)

    def on_var(self, result: Node, x: Node) -> str:
        return self.value(x)

    on_get = on_var

    def on_set(self, variable: Node, x: Node) -> str:
        return f"{self.value(variable)} = {self.value(x)}"

    def on_break(self) -> str:
        return "break"

    def on_return(self) -> str:
        return "return"
