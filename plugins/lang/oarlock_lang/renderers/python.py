"""Python on NumPy, which checks every access. A kernel is `NAME(buffers, words, start, stop)`."""

from __future__ import annotations

import ast
import math
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oarlock import Array, OarlockError
from oarlock_lang.language.trace import Node, Renderer, Trace
from oarlock_lang.language.values import FLOATS
from oarlock_lang.renderers.writer import ARITHMETIC, COMPARISONS, StructuredWriter

_NUMPY_NAMES = {"pow": "power", **{name: f"arc{name[1:]}" for name in ("asin", "acos", "atan", "atan2")}}


@dataclass(frozen=True)
class NumpyRenderer(Renderer):
    lanes: int = 8
    widest: int = 64
    masks: bool = True
    checks: bool = True

    def render(self, trace: Trace, name: str) -> str:
        return "\n".join([f"def {name}(buffers, words, start, stop):", *_Writer(trace).write(), "    pass", ""])

    @staticmethod
    def load(text: str, name: str) -> Callable[..., None]:
        """Return a rendered kernel as a function. Its errors name the line that the author wrote."""
        scope: dict[str, Any] = {"np": np, "nan": math.nan, "inf": math.inf, **_HELPERS}
        exec(compile(text, name, "exec"), scope)

        def run(*args: Any) -> None:
            try:
                with np.errstate(all="ignore"):
                    scope[name](*args)
            except OarlockError as error:
                line = next(x.lineno for x in traceback.extract_tb(error.__traceback__) if x.filename == name)
                place = ast.literal_eval(text.split("\n")[(line or 1) - 1].partition("  # ")[2])
                raise OarlockError(f"{place}: {error}") from None

        return run


class _Pointer(NamedTuple):
    array: Array
    offset: int = 0

    def places(self, lanes: int, mask: Any) -> slice:
        count = int(np.count_nonzero(mask)) if mask is not None else lanes or 1
        _check(self.offset, count, len(self.array), "offset", "a tensor")
        return slice(self.offset, self.offset + count)

    def load(self, lanes: int, mask: Any = None) -> Any:
        found = self.array[self.places(lanes, mask)]
        return np.concatenate([found, np.zeros(lanes - len(found), found.dtype)]) if lanes else found[0]

    def store(self, x: Any, lanes: int, mask: Any = None) -> None:
        self.array[self.places(lanes, mask)] = x if mask is None else x[mask]


def _check(first: int, count: int, size: int, what: str = "index", where: str = "an axis") -> None:
    if count and not 0 <= first <= size - count:
        outside = first if first < 0 else max(first, size)
        raise OarlockError(f"{what} {outside} is out of range for {where} of size {size}")


def _quotient(a: Any, b: Any) -> Any:
    if not np.all(b):
        raise OarlockError("it divides an index by zero")
    return (a - np.fmod(a, b)) // b


def _erf(x: Any) -> Any:
    return np.vectorize(math.erf, [x.dtype])(x)[()]


def _power(x: Any, y: Any) -> Any:
    """NumPy may take a square root instead, which differs at minus infinity."""
    return np.power(np.where((x == -np.inf) & (y == 0.5), -x, x), y)[()]


_HELPERS = {"Pointer": _Pointer, "check": _check, "quotient": _quotient, "erf": _erf, "pow": _power}


class _Writer(StructuredWriter):
    def value(self, x: Node) -> str:
        if x.value is None:
            return self.names[x.key]
        return f"np.full({x.lanes or ()}, {x.value!r}, {self.dtype(x)!r})[()]"

    def define(self, result: Any, text: str) -> None:
        target = f"{self.value(result)} = " if result is not None and result.dtype else ""
        self.say(f"{target}{text}  # {self.place!r}")

    def on_start(self, result: Node) -> str:
        return "np.int64(start)"

    def on_stop(self, result: Node) -> str:
        return "np.int64(stop)"

    def on_buffer(self, result: Node, n: int) -> str:
        return f"Pointer(buffers[{n}].reshape(-1).view({self.dtype(result)!r}))"

    def on_word(self, result: Node, n: int) -> str:
        return f"np.int64(words[{n}])"

    def on_arithmetic(self, result: Node, op: str, a: Node, b: Node) -> str:
        if op == "div" and a.dtype not in FLOATS:
            return f"quotient({self.value(a)}, {self.value(b)})"
        return f"{self.value(a)} {ARITHMETIC[op]} {self.value(b)}"

    def on_compare(self, result: Node, op: str, a: Node, b: Node) -> str:
        return f"{self.value(a)} {COMPARISONS[op]} {self.value(b)}"

    def on_below(self, result: Node, a: Node, b: Node) -> str:
        return f"({self.value(a)} >= 0) & ({self.value(a)} < {self.value(b)})"

    def on_select(self, result: Node, *operands: Node) -> str:
        return ("np.where({}, {}, {})" if result.lanes else "{1} if {0} else {2}").format(*map(self.value, operands))

    def on_cast(self, result: Node, x: Node) -> str:
        return f"{self.value(x)}.astype({self.dtype(result)!r})"

    def on_bitcast(self, result: Node, x: Node) -> str:
        return f"{self.value(x)}.view({self.dtype(result)!r})"

    def on_splat(self, result: Node, x: Node) -> str:
        return f"np.full({result.lanes}, {self.value(x)})"

    def on_pack(self, result: Node, *lanes: Node) -> str:
        return f"np.array([{', '.join(map(self.value, lanes))}])"

    def on_ramp(self, result: Node) -> str:
        return f"np.arange({result.lanes}, dtype='int32')"

    def on_lanes(self, result: Node, x: Node, start: int) -> str:
        return f"{self.value(x)}[{start}{f':{start + result.lanes}' * bool(result.lanes)}]"

    def on_any(self, result: Node, x: Node) -> str:
        return f"{self.value(x)}.any()"

    def on_call(self, result: Node, name: str, *operands: Node) -> str:
        if name == "fma":
            return "{} * {} + {}".format(*map(self.value, operands))
        function = name if name in _HELPERS else f"np.{_NUMPY_NAMES.get(name, name)}"
        return f"{function}({', '.join(map(self.value, operands))})"

    def on_at(self, result: Node, pointer: Node, offset: Node) -> str:
        return "Pointer({0}.array, {0}.offset + int({1}))".format(self.value(pointer), self.value(offset))

    def on_load(self, result: Node, pointer: Node, *mask: Node) -> str:
        return f"{self.value(pointer)}.load({', '.join([str(result.lanes), *map(self.value, mask)])})"

    def on_store(self, pointer: Node, x: Node, *mask: Node) -> str:
        return f"{self.value(pointer)}.store({', '.join([self.value(x), str(x.lanes), *map(self.value, mask)])})"

    def on_check(self, *operands: Node) -> str:
        return f"check({', '.join(map(self.value, operands))})"

    def on_prefetch(self, pointer: Node) -> None:
        """There is no cache to fill."""

    def on_local(self, result: Node, size: int) -> str:
        return f"Pointer(np.empty({size}, {self.dtype(result)!r}))"

    def opening(self, text: str) -> None:
        self.define(None, f"{text}:")
        self.depth += 1
        self.define(None, "pass")

    def on_for(self, counter: Node, *bounds: Node) -> None:
        self.opening(f"for {self.value(counter)} in map(np.int64, range({', '.join(map(self.value, bounds))}))")

    def on_loop(self) -> None:
        self.opening("while True")

    def on_if(self, condition: Node) -> None:
        self.opening(f"if {self.value(condition)}")

    def on_else(self) -> None:
        self.depth -= 1
        self.opening("else")

    def on_end(self) -> None:
        self.depth -= 1
