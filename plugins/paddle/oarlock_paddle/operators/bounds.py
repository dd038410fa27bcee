"""What the ops that read or write a slice share: bounds from attributes, a tensor or a list of tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import oarlock
from oarlock import INTEGERS, OpMaker, Value, derive, require
from oarlock_ops.kernels import movement
from oarlock_ops.kernels.elementwise import as_dtype
from oarlock_ops.shapes import Shape, axis_of
from oarlock_paddle.operators.releases import declare_version

#: A number, or a tensor of one integer that only running can tell.
Bound = int | Value


class Rule:
    """Says which positions a start, an end and a step mean on an axis of some size."""

    def __init__(self, positions: Callable[[int, int, int, int], range]) -> None:
        self.positions = positions

    def first(self, *bounds: int) -> int:
        return next(iter(self.positions(*bounds)), 0)

    def count(self, *bounds: int) -> int:
        return len(self.positions(*bounds))


@Rule
def python_rule(start: int, end: int, step: int, size: int) -> range:
    return range(size)[start:end:step]


def declare_python_bounds(op: OpMaker) -> None:
    declare_version(op, "From 3.0, bounds are Python's. Before, an end of -1 lets a negative step reach the start.")


def _bound(item: Bound) -> Bound:
    if not isinstance(item, Value):
        return item
    require(item.dtype in INTEGERS, f"expected a tensor of integers, found {item}")
    require(item.size == 1, f"expected a tensor of one element, found {item}")
    return item.numbers()[0] if item.known else item


def bounds(name: str, axes: Shape, whole: Value | None, tensors: list[Value], numbers: Shape) -> list[Bound]:
    """Return one bound per axis, from the first source that is given."""
    items: Sequence[Bound] = tensors or numbers
    if whole is not None:
        require(whole.size == len(axes), f"axes {list(axes)} need as many {name}, found {whole}")
        flat = movement.reshaped(whole, (len(axes),))
        items = [flat] if len(axes) == 1 else [movement.narrowed(flat, 0, index, 1) for index in range(len(axes))]
    require(len(items) == len(axes), f"axes {list(axes)} need as many {name}, found {list(items)}")
    return [*map(_bound, items)]


class Cut(NamedTuple):
    """The slice along one axis."""

    start: Bound
    end: Bound
    step: Bound

    @property
    def runs_on_tensors(self) -> bool:
        """Whether it has a step of 1, and bounds that may change from one run to the next."""
        unit = not isinstance(self.step, Value) and oarlock.is_static(self.step) and self.step == 1
        return unit and (isinstance(self.start, Value) or isinstance(self.end, Value))

    def tensors(self) -> list[Value]:
        """Return the start and the end as `slice_bounds` takes them."""
        items = (x if isinstance(x, Value) else oarlock.constant(x, "int64") for x in (self.start, self.end))
        return [as_dtype(movement.reshaped(x, (1,)), "int64") for x in items]

    def numbers(self, rule: Rule, size: int, wraps: bool) -> tuple[int, int, int]:
        """Return the first position, the step and the count. Other bounds need another plan."""
        start, end, step = map(oarlock.scalar, self)
        require(step != 0, "a step must not be 0")
        if wraps:
            end = derive(index_end, start, end, step, size)
        return (
            derive(rule.first, start, end, step, size),
            derive(_limited, step),
            derive(rule.count, start, end, step, size),
        )


def index_end(start: int, end: int, step: int, size: int) -> int:
    """Return the end of a cut that is an index: `x[-1]` is written with an end of 0, the start plus one."""
    return size if (start, end) == (-1, 0) and step > 0 else end


def _limited(step: int) -> int:
    """Return a step that reaches the same elements, and cannot overflow a kernel's arithmetic."""
    return min(max(step, 1 - 2**31), 2**31 - 1)


def cuts_of(x: Value, axes: Shape, *columns: Sequence[Bound]) -> dict[int, Cut]:
    """Return the cuts by axis, from their starts, ends and steps. Of two on one axis, the later counts."""
    return {axis_of(axis, x.ndim): Cut(*items) for axis, *items in zip(axes, *columns, strict=True)}
