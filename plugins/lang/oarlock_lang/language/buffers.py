"""Tensors and other memory, as a kernel sees them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, TypeAlias

from oarlock import OarlockError
from oarlock_lang.language.halves import HALVES, computed_as, narrowed, widened
from oarlock_lang.language.trace import checked_lanes, current
from oarlock_lang.language.values import FLOATS, WHOLE, Expr, Number, cast, compute, emit, lift, splat, truth, where


class Part(NamedTuple):
    """The first `size` lanes of a vector, or all if `size` is more. It is never negative."""

    size: Any
    lanes: int

    @property
    def mask(self) -> Expr:
        limit = cast(where(self.size < self.lanes, self.size, self.lanes), "int32")
        return compute("ramp", "int32", self.lanes) < limit


#: How many elements to load or store: a whole vector of that many, or a `Part` of one.
Count: TypeAlias = int | Part


def lanes_of(count: Count) -> int:
    lanes = count.lanes if isinstance(count, Part) else count
    return 0 if isinstance(lanes, int) and not lanes else checked_lanes(lanes)


def pointer_to(dtype: str, space: str = "global") -> str:
    return f"{space}:{'uint16' if dtype in HALVES else 'uint8' if dtype == 'bool' else dtype}"


class Buffer:
    """Dense memory. An index is one for each axis, or one offset. No index counts from the end.

    `x[index]` is one element, or one for each lane of a vector of offsets. 16-bit floats are loaded as float32.
    """

    def __init__(self, pointer: Expr, dtype: str, shape: tuple[Any, ...] = (), root: Buffer | None = None) -> None:
        self.pointer, self.dtype, self.shape, self.root = pointer, dtype, shape, root or self

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    def at(self, index: Any) -> Buffer:
        """Return the memory from an element on, to be indexed by offsets."""
        pointer = compute("at", self.pointer.dtype, 0, self.pointer, splat(self._offset(index), 0))
        return Buffer(pointer, self.dtype, root=self.root)

    def aligned(self) -> Buffer:
        """Promise that each vector in it starts at a multiple of its own size, which spares a GPU the test."""
        is_tested = current().renderer.is_gpu
        pointer = compute("aligned", self.pointer.dtype, 0, self.pointer) if is_tested else self.pointer
        return Buffer(pointer, self.dtype, self.shape, self.root)

    def unless(self, condition: Number, other: Buffer) -> Buffer:
        """Return `other` if the condition holds, else this."""
        if other.pointer.dtype != self.pointer.dtype:
            raise OarlockError(f"cannot choose between {self.pointer.dtype} and {other.pointer.dtype}")
        chosen = compute("select", self.pointer.dtype, 0, splat(truth(condition), 0), other.pointer, self.pointer)
        return Buffer(chosen, self.dtype, root=self.root)

    def __getitem__(self, index: Any) -> Expr:
        offset = self._offset(index)
        if not offset.lanes:
            return self.load(offset, 0)
        if part := current().tracer.active:
            offset = where(part.mask, offset, offset.part(0))
        lanes = [self.load(offset.part(lane), 0) for lane in range(offset.lanes)]
        return compute("pack", lanes[0].dtype, offset.lanes, *lanes)

    def __setitem__(self, index: Any, value: Number) -> None:
        self.store(index, value, 0)

    def __iter__(self) -> Any:
        raise OarlockError("Python cannot loop over a tensor; use `k.range` or `k.vectors`")

    def load(self, index: Any, count: Count, fill: Number = 0) -> Expr:
        """Return a vector of neighbouring elements. Lanes past `count` hold `fill`, or anything if that is None."""
        k, lanes, source = current().tracer, lanes_of(count), self.at(self._offset(index, count))
        k.note(self.root, writes=False)
        stored = self.pointer.dtype.partition(":")[2]
        if not isinstance(count, Part) or k.renderer.overreads:
            found = emit("load", stored, lanes, source.pointer)
        elif k.renderer.masks:
            found = emit("load", stored, lanes, source.pointer, count.mask)
        else:
            found = k.var(splat(cast(0, stored), lanes))
            with k.when(count.size >= lanes):
                found.set(emit("load", stored, lanes, source.pointer))
            with k.otherwise():
                found.set(Buffer(source.pointer, stored).gather(1, count))
        found = widened(found, self.dtype) if self.dtype in HALVES else cast(found, self.dtype)
        return where(count.mask, found, fill) if isinstance(count, Part) and fill is not None else found

    def store(self, index: Any, value: Number, count: Count) -> None:
        """Write the first `count` lanes of a vector to neighbouring elements."""
        trace, lanes, target = current(), lanes_of(count), self.at(self._offset(index, count))
        k, stored = trace.tracer, self.pointer.dtype.partition(":")[2]
        if self.root in k.inputs:
            raise OarlockError("it writes to an input")
        if lift(value).dtype in FLOATS and computed_as(self.dtype) not in FLOATS:
            raise OarlockError(f"it stores {lift(value).dtype} in {self.dtype}; cast it")
        k.note(self.root, writes=True, is_vector=lanes > 0)
        value = narrowed(value, self.dtype) if self.dtype in HALVES else cast(cast(value, self.dtype), stored)
        value = splat(value, lanes)
        if not isinstance(count, Part):
            with k.once(self.pointer.dtype.startswith("global")):
                trace.add("store", None, target.pointer, value)
        elif k.renderer.masks:
            trace.add("store", None, target.pointer, value, count.mask)
        else:
            raw = Buffer(target.pointer, stored)
            with k.when(count.size >= lanes):
                raw.store(0, value, lanes)
            with k.otherwise():
                if k.renderer.is_gpu:
                    raw.scatter(1, value, count)
                    return
                # Half a vector, a quarter and so on: AVX2's masked store is slow on AMD's cores, and NEON has none.
                (spare := k.local(stored, lanes)).store(0, value, lanes)
                for piece in (lanes >> level for level in range(1, lanes.bit_length())):
                    with k.when(count.size & piece != 0):
                        done = count.size & -2 * piece
                        raw.store(done, spare.load(done, piece), piece)

    def gather(self, step: Any, part: Part) -> Expr:
        """Return a vector of the elements that are `step` apart from the first on, with zeros past the part."""
        k, dtype = current().tracer, computed_as(self.dtype)
        if k.renderer.is_gpu:  # an array with a run-time index would not stay in registers
            lanes = [k.var(cast(0, dtype)) for _ in range(part.lanes)]
            for lane, variable in enumerate(lanes):
                with k.when(lane < part.size):
                    variable.set(self[lane * step])
            return compute("pack", dtype, part.lanes, *map(lift, lanes))
        (spare := k.local(dtype, part.lanes)).store(0, cast(0, dtype), part.lanes)
        for lane in k.range(where(part.size < part.lanes, part.size, part.lanes)):
            spare[lane] = self[lane * step]
        return spare.load(0, part.lanes)  # type: ignore[no-any-return]

    def scatter(self, step: Any, value: Expr, part: Part) -> None:
        """The reverse of `gather`."""
        k = current().tracer
        if k.renderer.is_gpu:
            for lane in range(part.lanes):
                with k.when(lane < part.size):
                    self.store(lane * step, value.part(lane, 1), 1)
            return
        (spare := k.local(value.dtype, part.lanes)).store(0, value, part.lanes)
        for lane in k.range(where(part.size < part.lanes, part.size, part.lanes)):
            self[lane * step] = spare[lane]

    def _offset(self, index: Any, count: Count = 0) -> Expr:
        parts = [lift(part) for part in (index if isinstance(index, tuple) else [index])]
        if isinstance(index, tuple) and len(parts) != self.ndim:
            raise OarlockError(f"a tensor of rank {self.ndim} cannot take {len(parts)} indices")
        offset: Any = 0
        for axis, part in enumerate(parts):
            if part.dtype not in WHOLE:
                raise OarlockError(f"an index must be an integer, found {part.dtype}")
            if self.shape and (part.value or 0) < 0:
                raise OarlockError(f"no index counts from the end, found {part.value}; add the axis's size")
            part = cast(part, "index")
            if len(parts) > 1 and current().renderer.checks and not part.lanes:
                some = count.size if isinstance(count, Part) else count or 1
                reach = where(some < (lanes_of(count) or 1), some, lanes_of(count) or 1)
                current().add("check", None, part, lift(reach if axis == self.ndim - 1 else 1), lift(self.shape[axis]))
            offset = offset * self.shape[axis] + part if axis else part
        return lift(offset)
