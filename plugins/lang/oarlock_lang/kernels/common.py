"""What the families share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

from oarlock import BoundCall, Call
from oarlock_lang.devices import DTYPES, renderer_of
from oarlock_lang.fuser.walks import MAX_RANK
from oarlock_lang.language.buffers import Part
from oarlock_lang.language.functions import ceil_div, unravel
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.routines import Launch

NUMBERS = DTYPES - {"bool"}
PRECISE_FLOATS = "float32", "float64"
HALF_AS_FLOAT = {"float16": "float32"}


def declines_tensors(call: Call) -> str | None:
    for x in call.inputs + call.outputs:
        if x is not None and x.ndim > MAX_RANK:
            return f"its rank is above {MAX_RANK}"
    for x in call.outputs:
        if x.dtype not in DTYPES:
            return f"it has no {x.dtype}"
    return None


def lines(call: BoundCall) -> tuple[Any, int, int, int]:
    """Return the first input, and its sizes before, along and after the axis."""
    x: Any = call.inputs[0]
    axis = call.args["axis"]
    return x, math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])


def each_line(k: Tracer, columns: Any, vectors: int = 1) -> Iterator[tuple[Any, Iterable[tuple[Any, Part]]]]:
    """Loop over lines, each with its vectors. An item is a line on a CPU, and one vector of it on a GPU."""
    lanes = k.renderer.wide(vectors)
    for item in k.items():
        if k.renderer.is_gpu:
            line, piece = unravel(item, ceil_div(columns, lanes))
            yield line, [(piece * lanes, Part(columns - piece * lanes, lanes))]
        else:
            yield item, ((column, Part(columns - column, lanes)) for column in k.range(0, columns, lanes))


def line_items(call: BoundCall, count: int, columns: int) -> int:
    """Return the items of `each_line`."""
    renderer = renderer_of(call)
    return int(count * (ceil_div(columns, renderer.lanes) if renderer.is_gpu else bool(columns)))


def execute(call: BoundCall, *launches: Launch) -> None:
    """Run some launches now, in an eager kernel."""
    call.device.link([launches], call.threads)()
