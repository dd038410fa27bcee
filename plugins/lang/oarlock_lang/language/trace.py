"""A trace: the statements that a kernel's function has made, which a renderer turns into source code."""

from __future__ import annotations

import abc
import contextlib
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from oarlock import OarlockError

_HOME = str(Path(__file__).parent)
#: Statements without a result are kept too; these are kept even if nothing reads theirs.
_EFFECTS = {"for", "native"}


@dataclass(frozen=True)
class Renderer(abc.ABC):
    """Writes traces in one language. Its fields say what kind of machine the code is for."""

    #: How many float32 a vector has, and the most that any vector may have.
    lanes: int = 1
    widest: int = 1
    #: On a GPU, how many work-items can share an item: a power of two. On a CPU, 1.
    team: int = 1
    #: The integer that sizes and offsets are held in.
    index: str = "int64"
    #: Whether it can load and store some lanes of a vector, and whether a load may run past the end of a tensor.
    masks: bool = False
    overreads: bool = False
    #: Whether its language has vector `exp`, `log` and their kin. If not, they are traced as polynomials.
    has_functions: bool = True
    #: Whether it converts between float32 and the bits of float16. If not, that is traced in integers.
    has_halves: bool = False
    #: Whether it checks every index.
    checks: bool = False

    @property
    def is_gpu(self) -> bool:
        return self.team > 1

    def wide(self, vectors: int) -> int:
        """Return the lanes of that many vectors, if working on several at once pays here."""
        return self.lanes if self.is_gpu else min(vectors * self.lanes, self.widest)

    @abc.abstractmethod
    def render(self, trace: Trace, name: str) -> str:
        """Return the source of a function with that name."""


@dataclass(eq=False)
class Block:
    is_open: bool = True
    #: What has been computed in it, so that nothing is computed twice.
    known: dict[tuple[Any, ...], Any] = field(default_factory=dict)


class Node:
    """A typed value. It has 0 lanes if it is a scalar. A pointer's dtype is "space:dtype"."""

    __slots__ = ("block", "dtype", "key", "lanes", "value")

    def __init__(self, dtype: str, lanes: int, key: Any, block: Block | None = None, value: Any = None) -> None:
        self.dtype, self.lanes, self.key, self.block = dtype, lanes, key, block
        #: The number, if it is a constant.
        self.value = value


class Statement(NamedTuple):
    op: str
    result: Any
    operands: tuple[Any, ...]
    #: The author's file and line, if the renderer checks.
    place: str


def authors_place(frames: Iterator[tuple[str, int]]) -> str:
    """Return the first file and line that is not the language's own."""
    return next((f"{file}:{line}" for file, line in frames if not file.startswith((_HOME, contextlib.__file__))), "")


def here() -> str:
    def frames(frame: Any) -> Iterator[tuple[str, int]]:
        while frame := frame.f_back:
            yield frame.f_code.co_filename, frame.f_lineno

    return authors_place(frames(sys._getframe()))


class Trace:
    def __init__(self, renderer: Renderer, buffers: int, words: int) -> None:
        self.renderer = renderer
        #: How many tensors and 64-bit numbers it takes. If it has `messages`, a tensor for faults follows the others.
        self.buffers, self.words = buffers, words
        self.messages: list[str] = []
        #: How many work-items do each item together; 0 if they are independent.
        self.team = 0
        self.statements: list[Statement] = []
        self.blocks = [Block()]
        #: The `k` that the function was given.
        self.tracer: Any = None

    def add(self, op: str, result: Any, *operands: Any) -> None:
        for x in operands:
            if isinstance(x, Node) and x.block and not (x.block.is_open and x.block in self.blocks):
                raise OarlockError("it uses a value after the loop or branch that computed it; keep it in a `k.var`")
        self.statements.append(Statement(op, result, operands, here() if self.renderer.checks else ""))

    def open(self) -> Block:
        self.blocks.append(Block())
        return self.blocks[-1]

    def close(self, block: Block) -> None:
        if self.blocks[-1] is not block:
            raise OarlockError("Python's `break` or `return` has left a traced loop; use `k.stop()`")
        self.blocks.pop().is_open = False
        self.add("end", None)

    def prune(self) -> None:
        """Drop the statements whose results nothing reads."""
        needed, kept = set[Any](), []
        for statement in reversed(self.statements):
            if statement.result is None or statement.result.key in needed or statement.op in _EFFECTS:
                needed.update(x.key for x in statement.operands if isinstance(x, Node))
                kept.append(statement)
        self.statements = kept[::-1]


TRACE: ContextVar[Trace | None] = ContextVar("oarlock_lang_trace", default=None)


def current() -> Trace:
    if (trace := TRACE.get()) is None:
        raise OarlockError("the kernel language works only inside a kernel's function")
    return trace


def checked_lanes(lanes: Any) -> int:
    widest = current().renderer.widest
    if not isinstance(lanes, int) or lanes & lanes - 1 or not 0 < lanes <= widest:
        raise OarlockError(f"a vector's lanes must be a constant power of two up to {widest} here, found {lanes}")
    return lanes
