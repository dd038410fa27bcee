"""Routines: traced functions of any arguments. A kernel's `bind` returns launches of them."""

from __future__ import annotations

import hashlib
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oarlock import Array, BoundCall, OarlockError, Tensor, dtype_name
from oarlock.extend import explain
from oarlock_lang.language.buffers import Buffer, pointer_to
from oarlock_lang.language.halves import HALVES, widened
from oarlock_lang.language.trace import TRACE, Renderer, Trace, authors_place
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import Expr, bitcast, cast, compute

_UNNAMED = "oarlock_unnamed_kernel"


class Source(NamedTuple):
    """A rendered kernel."""

    #: That of its function. No two sources share one.
    name: str
    text: str
    #: How many work-items do each item together; 0 if they are independent.
    team: int = 0
    #: What it may fail with. If there are any, it takes one more buffer.
    messages: tuple[str, ...] = ()


class Variant(NamedTuple):
    """All that a trace depends on, but for the renderer."""

    routine: Routine
    #: The arguments' nesting, dtypes and ranks.
    form: tuple[Any, ...]
    constants: tuple[tuple[str, Any], ...]

    def trace(self, renderer: Renderer, prologue: Callable[[Tracer], object] | None) -> Trace:
        leaves = list(_leaves(self.form))
        ranks = [leaf[2] for leaf in leaves if isinstance(leaf, tuple)]
        sizes = sum(ranks) + leaves.count("index")
        trace = Trace(renderer, len(ranks), sizes + sum(isinstance(x, str) and x != "index" for x in leaves))
        k, token = Tracer(trace), TRACE.set(trace)
        try:
            args = _parameters(self.form, iter(range(len(ranks))), iter(range(sizes)), iter(range(sizes, trace.words)))
            if prologue:
                prologue(k)
            self.routine.function(k, *args, **dict(self.constants))
            if len(trace.blocks) > 1:
                raise OarlockError("a traced loop was left open")
        except Exception as error:
            frames = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
            if k.abandoned and "traced loop" in str(error):
                message = "Python's `break` or `return` leaves a traced loop; use `k.stop()`"
                raise OarlockError(f"{k.abandoned}: {message}") from None
            raise OarlockError(f"{authors_place(reversed(frames))}: {explain(error)}") from error
        finally:
            TRACE.reset(token)
        if k.unentered:
            raise OarlockError(f"{k.unentered[0]}: `k.when`, `k.otherwise` and `k.loop` work only after `with`")
        return trace


class Reach(NamedTuple):
    """Which parts of its tensors each group of a launch's items touches. With it, `cpu` can run launches in bands.

    It may then run an item twice, and give it other addresses, at which only its spans exist. So list every buffer
    that is the output or a large input, as the very object that the launch was given.
    """

    #: The items in a group.
    items: int
    #: For the output, and then for inputs: one of the launch's buffers, and each group's first element and end.
    spans: Sequence[tuple[Tensor, Array, Array]]


@dataclass(slots=True)
class Launch:
    """A variant, with the arguments for one plan. One of no items is compiled, and not run."""

    variant: Variant
    #: Tensors, and arrays that are to be uploaded.
    buffers: list[Any]
    #: The kernel's words are these two: its indices, and the bits of its other numbers.
    sizes: list[int]
    numbers: list[int]
    items: int
    #: Roughly the processor cycles that one item takes. It decides how finely threads share the items.
    cycles: float
    #: Names the op, for messages.
    origin: str = ""
    #: The one that it was bound for.
    renderer: Renderer | None = None
    source: Source | None = None
    #: It reads what the launch before it left in memory that all plans share, so no other may come between them.
    follows: bool = False
    reach: Callable[[], Reach] | None = None
    #: The call whose kernel made it.
    call: BoundCall | None = None
    #: It writes no element that another launch of its call writes, so that their order does not matter.
    is_apart: bool = False
    #: It reads nothing outside its buffers, so they need no slack after them.
    is_exact: bool = False
    #: It finds some tensors by their distance from others, so that none of them may move.
    is_pinned: bool = False
    #: The `Step`s that it runs, if that is its job.
    members: Sequence[Any] = ()

    def reaching(self, reach: Callable[..., Reach], *args: Any) -> Launch:
        self.reach = partial(reach, *args)
        return self


class Routine:
    """`function(k, *args, **constants)`, to be traced once for each `Variant`.

    With a `version`, a trace is kept on disk, and is not made again until that changes; see `routines_of`.
    """

    def __init__(
        self, function: Callable[..., None], version: str = "", name: str = "", shares_items: bool = False
    ) -> None:
        self.function, self.version, self.shares_items = function, version, shares_items
        self.name = "k_" + re.sub(r"[^A-Za-z0-9]+", "_", name or function.__name__).strip("_")[:60]

    def __call__(self, items: int, cycles: float, /, *args: Any, **constants: Any) -> Launch:
        """Return a launch. Positional arguments are run-time values, and keywords are traced in.

        Tensors and arrays become `Buffer`s, and numbers `Expr`s. Tuples and None stay what they are.
        """
        buffers, sizes, numbers = list[Any](), list[int](), list[int]()
        variant = Variant(self, _flatten(args, buffers, sizes, numbers), tuple(constants.items()))
        return Launch(variant, buffers, sizes, numbers, items, cycles)

    def render(self, variant: Variant, renderer: Renderer) -> Source:
        trace = variant.trace(renderer, None)
        sharing = trace.tracer.sharing
        if self.shares_items and renderer.is_gpu and sharing.has_sweep and sharing.is_safe(trace.statements):
            trace = variant.trace(renderer, lambda k: k.team(leads=True))
        trace.prune()
        text = renderer.render(trace, _UNNAMED)
        name = f"{self.name}_{hashlib.sha256(text.encode()).hexdigest()[:20]}"
        return Source(name, text.replace(_UNNAMED, name), trace.team, tuple(trace.messages))

    def __repr__(self) -> str:
        return f"{self.function.__module__}.{self.function.__qualname__} {self.version}"


def flat(tensor: Any, dtype: str = "") -> Tensor:
    """Return a tensor as a vector, so that its rank makes no new variant; and as another dtype of the same size."""
    return Tensor(tensor.device, tensor.memory, tensor.offset, (tensor.size,), dtype or tensor.dtype)


def _flatten(args: tuple[Any, ...], buffers: list[Any], sizes: list[int], numbers: list[int]) -> tuple[Any, ...]:
    """Return the form of a tuple: its type, and then for each item a dtype, (None, dtype, rank), None or a form."""
    form: list[Any] = [type(args)]
    for x in args:
        if type(x) is int:
            sizes.append(x)
            form.append("index")
        elif isinstance(x, Tensor | np.ndarray):
            buffers.append(x)
            sizes += x.shape
            form.append((None, x.dtype if isinstance(x, Tensor) else dtype_name(x.dtype), len(x.shape)))
        elif isinstance(x, tuple):
            form.append(_flatten(x, buffers, sizes, numbers))
        elif x is None:
            form.append(None)
        else:
            number = np.asarray(x, np.float32 if type(x) is float else None)
            if number.ndim or number.itemsize > 8 or number.dtype.kind in "cOSU":
                raise OarlockError(f"only tensors, numbers and tuples can arrive at run time, found {x!r}")
            numbers.append(int.from_bytes(number.tobytes(), "little", signed=True))
            form.append(dtype_name(number.dtype))
    return tuple(form)


def _leaves(form: tuple[Any, ...]) -> Iterator[Any]:
    for part in form[1:]:
        yield from _leaves(part) if isinstance(part, tuple) and part[0] else [part]


def _parameters(form: Any, buffers: Iterator[int], sizes: Iterator[int], numbers: Iterator[int]) -> Any:
    def size() -> Expr:
        return compute("word", "index", 0, next(sizes))

    if form is None:
        return None
    if form == "index":
        return size()
    if isinstance(form, str):
        word = compute("word", "int64", 0, next(numbers))
        if "float" not in form:
            return cast(word, form)
        bits = cast(word, f"uint{8 * np.dtype(form).itemsize}")
        return widened(bits, form) if form in HALVES else bitcast(bits, form)
    if form[0] is None:
        pointer = compute("buffer", pointer_to(form[1]), 0, next(buffers))
        return Buffer(pointer, form[1], tuple(size() for _ in range(form[2])))
    parts = [_parameters(part, buffers, sizes, numbers) for part in form[1:]]
    return getattr(form[0], "_make", tuple)(parts)
