"""LLVM IR, as text. A kernel is `void NAME(int64 *args, int64 start, int64 stop, void *scratch)`.

`args` holds the address of each buffer, and then the words.
"""

from __future__ import annotations

import itertools
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

from oarlock.extend import ITEM_SIZE
from oarlock_lang.language.trace import Node, Renderer, Trace
from oarlock_lang.language.values import FLOATS
from oarlock_lang.renderers.writer import Writer

_ATTRIBUTES = 'nounwind "prefer-vector-width"="512"'
_INTRINSICS = {"fma": "fmuladd", **{name: name for name in ("sqrt", "fabs", "floor", "ceil", "rint", "copysign")}}


@dataclass(frozen=True)
class LlvmRenderer(Renderer):
    lanes: int = 4
    widest: int = 64
    has_functions: bool = False

    def render(self, trace: Trace, name: str) -> str:
        writer = _Writer(trace)
        body = writer.write()
        head = f"define void @{name}(ptr %args, i64 %start, i64 %stop, ptr %scratch) {_ATTRIBUTES} {{"
        return "\n".join([head, *writer.stack, *body, "  ret void", "}", *sorted(writer.declarations), ""])


class _Operand(NamedTuple):
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


class _Writer(Writer):
    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self.stack: list[str] = []
        self.declarations: set[str] = set()
        self._numbers = itertools.count()
        #: For each open block: its kind, its number, and the lines that close it.
        self._open: list[tuple[str, int, list[str]]] = []

    def element(self, x: Node) -> str:
        dtype = self.dtype(x)
        return {"bool": "i1", "float32": "float", "float64": "double"}.get(dtype) or f"i{8 * ITEM_SIZE[dtype]}"

    def type(self, x: Node) -> str:
        if ":" in x.dtype:
            return "ptr"
        return f"<{x.lanes} x {self.element(x)}>" if x.lanes > 1 else self.element(x)

    def value(self, x: Node) -> str:
        if x.value is None:
            return f"%{self.names[x.key]}"
        text = f"0x{struct.pack('>d', x.value).hex()}" if x.dtype in FLOATS else str(x.value).lower()
        return f"splat ({self.element(x)} {text})" if x.lanes > 1 else text

    def typed(self, x: Node) -> str:
        return f"{self.type(x)} {self.value(x)}"

    def define(self, result: Any, text: str) -> None:
        self.lines.append(f"  {self.value(result)} = {text}" if result is not None and result.dtype else f"  {text}")

    def temporary(self, text: str) -> str:
        name = f"%t{next(self._numbers)}"
        self.lines.append(f"  {name} = {text}")
        return name

    def copy(self, x: Node) -> str:
        return f"bitcast {self.typed(x)} to {self.type(x)}"

    def call(self, returns: str, name: str, *operands: str) -> str:
        kinds = (text[: text.index(">") + 1] if text[0] == "<" else text.split()[0] for text in operands)
        self.declarations.add(f"declare {returns} @{name}({', '.join(kinds)})")
        return f"call {returns} @{name}({', '.join(operands)})"

    def suffix(self, x: Node) -> str:
        return f"v{x.lanes}" * (x.lanes > 1) + {"float": "f32", "double": "f64"}.get(self.element(x), self.element(x))

    def packed(self, result: Node, lanes: list[str]) -> str:
        kind, vector = self.type(result), "poison"
        for position, lane in enumerate(lanes):
            vector = self.temporary(f"insertelement {kind} {vector}, {self.element(result)} {lane}, i32 {position}")
        return f"bitcast {kind} {vector} to {kind}"

    def on_start(self, result: Node) -> str:
        return "add i64 %start, 0"

    def on_stop(self, result: Node) -> str:
        return "add i64 %stop, 0"

    def on_buffer(self, result: Node, position: int) -> str:
        return f"load {self.type(result)}, ptr {self.temporary(f'getelementptr i64, ptr %args, i64 {position}')}"

    def on_word(self, result: Node, position: int) -> str:
        return self.on_buffer(result, self.trace.buffers + bool(self.trace.messages) + position)

    def on_arithmetic(self, result: Node, op: str, a: Node, b: Node) -> str:
        is_signed = a.dtype[0] == "i"
        op = {"div": "sdiv" if is_signed else "udiv", "shr": "ashr" if is_signed else "lshr"}.get(op, op)
        if a.dtype in FLOATS:
            op = "f" + op.removeprefix("u")
        elif a.dtype == "index" and op in ("add", "sub", "mul"):
            op += " nsw"
        return f"{op} {self.typed(a)}, {self.value(b)}"

    def on_compare(self, result: Node, op: str, a: Node, b: Node) -> str:
        if a.dtype in FLOATS:
            return f"fcmp {'une' if op == 'ne' else 'o' + op} {self.typed(a)}, {self.value(b)}"
        sign = "" if op in ("eq", "ne") else "s" if a.dtype[0] == "i" else "u"
        return f"icmp {sign}{op} {self.typed(a)}, {self.value(b)}"

    def on_below(self, result: Node, a: Node, b: Node) -> str:
        return f"icmp ult {self.typed(a)}, {self.value(b)}"

    def on_select(self, result: Node, *operands: Node) -> str:
        return f"select {', '.join(map(self.typed, operands))}"

    def on_cast(self, result: Node, x: Node) -> str:
        grows, is_signed = ITEM_SIZE[self.dtype(result)] - ITEM_SIZE[self.dtype(x)], x.dtype[0] == "i"
        if x.dtype in FLOATS:
            op = "fptosi" if result.dtype not in FLOATS else "fpext" if grows > 0 else "fptrunc"
        elif result.dtype in FLOATS:
            op = "sitofp" if is_signed else "uitofp"
        else:
            op = "trunc" if grows < 0 else "bitcast" if not grows else "sext" if is_signed else "zext"
        return f"{op} {self.typed(x)} to {self.type(result)}"

    def on_bitcast(self, result: Node, x: Node) -> str:
        return f"bitcast {self.typed(x)} to {self.type(result)}"

    def on_widen(self, result: Node, x: Node) -> str:
        halves = self.type(x).replace("i16", "half")
        return f"fpext {halves} {self.temporary(f'bitcast {self.typed(x)} to {halves}')} to {self.type(result)}"

    def on_narrow(self, result: Node, x: Node) -> str:
        halves = self.type(result).replace("i16", "half")
        return f"bitcast {halves} {self.temporary(f'fptrunc {self.typed(x)} to {halves}')} to {self.type(result)}"

    def on_splat(self, result: Node, x: Node) -> str:
        if result.lanes == 1:
            return self.copy(x)
        kind = self.type(result)
        first = self.temporary(f"insertelement {kind} poison, {self.typed(x)}, i32 0")
        return f"shufflevector {kind} {first}, {kind} poison, <{result.lanes} x i32> zeroinitializer"

    def on_pack(self, result: Node, *lanes: Node) -> str:
        return self.packed(result, list(map(self.value, lanes))) if result.lanes > 1 else self.copy(*lanes)

    def on_ramp(self, result: Node) -> str:
        ramp = f"<{', '.join(f'i32 {lane}' for lane in range(result.lanes))}>" if result.lanes > 1 else "0"
        return f"bitcast {self.type(result)} {ramp} to {self.type(result)}"

    def on_lanes(self, result: Node, x: Node, start: int) -> str:
        if result.lanes < 2:
            return f"extractelement {self.typed(x)}, i32 {start}" if x.lanes > 1 else self.copy(x)
        chosen = ", ".join(f"i32 {start + lane}" for lane in range(result.lanes))
        return f"shufflevector {self.typed(x)}, {self.type(x)} poison, <{result.lanes} x i32> <{chosen}>"

    def on_any(self, result: Node, x: Node) -> str:
        return f"icmp ne i{x.lanes} {self.temporary(f'bitcast {self.typed(x)} to i{x.lanes}')}, 0"

    def on_call(self, result: Node, name: str, *operands: Node) -> str:
        element, plain = self.element(result), name + "f" * (result.dtype == "float32")
        if name in _INTRINSICS:
            intrinsic = f"llvm.{_INTRINSICS[name]}.{self.suffix(result)}"
            return self.call(self.type(result), intrinsic, *map(self.typed, operands))
        if result.lanes < 2:
            return self.call(element, plain, *map(self.typed, operands))
        lanes = []
        for lane in range(result.lanes):
            parts = (self.temporary(f"extractelement {self.typed(x)}, i32 {lane}") for x in operands)
            lanes.append(self.temporary(self.call(element, plain, *(f"{element} {part}" for part in parts))))
        return self.packed(result, lanes)

    def on_native(self, result: Node, template: str, *operands: Node) -> str:
        """`{0}` is an operand with its type, and `{0.name}` without."""
        return template.format(*(_Operand(self.type(x), self.value(x)) for x in operands))

    def on_at(self, result: Node, pointer: Node, offset: Node) -> str:
        return f"getelementptr {self.element(pointer)}, {self.typed(pointer)}, {self.typed(offset)}"

    def on_load(self, result: Node, pointer: Node, mask: Node | None = None) -> str:
        kind = self.type(result)
        if mask is None or result.lanes < 2:
            return f"load {kind}, {self.typed(pointer)}, align {ITEM_SIZE[self.dtype(result)]}"
        operands = self.typed(pointer), "i32 1", self.typed(mask), f"{kind} zeroinitializer"
        return self.call(kind, f"llvm.masked.load.{self.suffix(result)}.p0", *operands)

    def on_store(self, pointer: Node, x: Node, mask: Node | None = None) -> str:
        if mask is None or x.lanes < 2:
            return f"store {self.typed(x)}, {self.typed(pointer)}, align {ITEM_SIZE[self.dtype(x)]}"
        operands = self.typed(x), self.typed(pointer), "i32 1", self.typed(mask)
        return self.call("void", f"llvm.masked.store.{self.suffix(x)}.p0", *operands)

    def on_prefetch(self, pointer: Node) -> str:
        """Into the second-level cache: much else will be read first."""
        return self.call("void", "llvm.prefetch.p0", self.typed(pointer), "i32 0", "i32 2", "i32 1")

    def on_local(self, result: Node, size: int) -> None:
        size += self.trace.renderer.widest
        self.stack.append(f"  {self.value(result)} = alloca [{size} x {self.element(result)}], align 64")

    def on_var(self, result: Node, x: Node) -> None:
        self.stack.append(f"  {self.value(result)} = alloca {self.type(x)}")
        self.define(None, self.on_set(result, x))

    def on_get(self, result: Node, variable: Node) -> str:
        return f"load {self.type(result)}, ptr {self.value(variable)}"

    def on_set(self, variable: Node, x: Node) -> str:
        return f"store {self.typed(x)}, ptr {self.value(variable)}"

    def on_for(self, counter: Node, start: Node, stop: Node, step: Node) -> None:
        n, i, test = next(self._numbers), self.value(counter), "sgt" if (step.value or 1) < 0 else "slt"
        self.lines += [
            f"  %any{n} = icmp {test} {self.typed(start)}, {self.value(stop)}",
            f"  br i1 %any{n}, label %enter{n}, label %end{n}\nenter{n}:\n  br label %loop{n}\nloop{n}:",
            f"  {i} = phi i64 [{self.value(start)}, %enter{n}], [%next{n}, %again{n}]",
        ]
        closing = [
            f"  br label %again{n}\nagain{n}:\n  %next{n} = add nsw i64 {i}, {self.value(step)}",
            f"  %more{n} = icmp {test} i64 %next{n}, {self.value(stop)}",
            f"  br i1 %more{n}, label %loop{n}, label %end{n}",
        ]
        self._open.append(("loop", n, closing))

    def on_loop(self) -> None:
        n = next(self._numbers)
        self.lines.append(f"  br label %loop{n}\nloop{n}:")
        self._open.append(("loop", n, [f"  br label %loop{n}"]))

    def on_if(self, condition: Node) -> None:
        n = next(self._numbers)
        self.lines.append(f"  br {self.typed(condition)}, label %then{n}, label %else{n}\nthen{n}:")
        self._open.append(("if", n, [f"  br label %end{n}\nelse{n}:", f"  br label %end{n}"]))

    def on_else(self) -> None:
        self.lines.append(self._open[-1][2].pop(0))

    def on_end(self) -> None:
        _, n, closing = self._open.pop()
        self.lines += [*closing, f"end{n}:"]

    def on_break(self) -> None:
        n = next(n for kind, n, _ in reversed(self._open) if kind == "loop")
        self.lines.append(f"  br label %end{n}\nafter{next(self._numbers)}:")

    def on_return(self) -> None:
        self.lines.append(f"  ret void\nafter{next(self._numbers)}:")
