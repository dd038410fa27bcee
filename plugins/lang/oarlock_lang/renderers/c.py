"""C99 and OpenCL C.

In C, a kernel is `void NAME(void **buffers, const int64_t *words, int64_t start, int64_t stop)`.
In OpenCL C it takes each buffer, and a struct of `long`: each buffer's offset in bytes, the words, the number of items,
and how many of them a work-item does.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from oarlock.extend import ITEM_SIZE
from oarlock_lang.language.trace import Node, Renderer, Trace
from oarlock_lang.language.values import FLOATS
from oarlock_lang.renderers.writer import ARITHMETIC, COMPARISONS, StructuredWriter

_SIGNED = {1: "char", 2: "short", 4: "int", 8: "long"}
#: What each dtype is in OpenCL C.
OPENCL_TYPES = {
    **{f"{sign}int{8 * size}": sign + name for size, name in _SIGNED.items() for sign in ("", "u")},
    **{"float32": "float", "float64": "double"},
}
_C_PRELUDE = """#include <math.h>
#include <stdint.h>
"""
# Several kernels may be joined into one program. PoCL does not always inline `vload`, `vstore` and `convert`.
_OPENCL_PRELUDE = """#ifndef LOAD
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT ON
#ifdef __clang__
#define LOOSE(space, type, n, p) \\
    ((space struct __attribute__((packed, may_alias, aligned(sizeof(type)))) { type##n v; } *)(p))->v
#define LOAD(space, type, n, p) LOOSE(space, type, n, p)
#define STORE(space, type, n, p, x) LOOSE(space, type, n, p) = x
#define CONVERT(type, x) __builtin_convertvector(x, type)
#else
#define LOAD(space, type, n, p) vload##n(0, p)
#define STORE(space, type, n, p, x) vstore##n(x, 0, p)
#define CONVERT(type, x) convert_##type(x)
#endif
#if defined __clang__ && (defined __x86_64__ || defined __aarch64__)
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#else
#define PREFETCH(p)
#endif
#endif
"""


@dataclass(frozen=True)
class CRenderer(Renderer):
    """The dialect "c" has no vectors or teams. With "opencl", give `lanes`, `widest` (at most 16) and `team`."""

    dialect: str = "c"

    def render(self, trace: Trace, name: str) -> str:
        writer, count = _Writer(trace, self.dialect == "opencl"), trace.buffers + bool(trace.messages)
        body = [*writer.write(), "}", ""]
        if not writer.is_opencl:
            head = f"void {name}(void **buffers, const int64_t *words, int64_t start, int64_t stop) {{"
            return "\n".join([_C_PRELUDE + head, *body])
        items, each = (f"args.at[{count + trace.words + n}]" for n in (0, 1))
        start = "get_group_id(0)" if trace.team else "get_global_id(0)" + f" * {each}" * (not self.is_gpu)
        head = "kernel " + f"__attribute__((reqd_work_group_size({trace.team}, 1, 1))) " * bool(trace.team)
        parameters = [*(f"global char *memory{n}" for n in range(count)), f"const {name}_args args"]
        opening = [
            f"{_OPENCL_PRELUDE}typedef struct {{ long at[{count + trace.words + 2}]; }} {name}_args;",
            f"{head}void {name}({', '.join(parameters)}) {{",
            *writer.shared,
            f"    const long start = {start}, stop = start + {each} < {items} ? start + {each} : {items};",
            *([] if trace.team else ["    if (start >= stop) return;"]),
        ]
        return "\n".join([*opening, *body])


class _Writer(StructuredWriter):
    def __init__(self, trace: Trace, is_opencl: bool) -> None:
        super().__init__(trace)
        self.is_opencl, self.shared = is_opencl, list[str]()
        #: The pointers through which only aligned vectors are reached.
        self.promised: set[Any] = set()

    def named(self, dtype: str, lanes: int = 0) -> str:
        """A bool is 0 or 1, but in a vector 0 or -1, as OpenCL's comparisons give."""
        dtype = "int32" if dtype == "bool" else dtype
        if self.is_opencl or dtype in FLOATS:
            return OPENCL_TYPES[dtype] + str(lanes) * (lanes > 1)
        return f"{dtype}_t"

    def space(self, pointer: Node) -> str:
        return pointer.dtype.partition(":")[0] if self.is_opencl else ""

    def type(self, x: Node) -> str:
        named = self.named(self.dtype(x), x.lanes)
        return f"{self.space(x)} {named} *".lstrip() if ":" in x.dtype else named

    def value(self, x: Node) -> str:
        if x.value is None:
            return self.names[x.key]
        if x.dtype == "bool":
            text = str(-x.value if x.lanes > 1 else +x.value)
        elif x.dtype not in FLOATS:
            text = str(x.value) if abs(x.value) < 2**31 else f"({self.named(self.dtype(x))}){x.value % 2**64:#x}UL"
        elif math.isfinite(x.value):
            text = repr(x.value) + "f" * (x.dtype == "float32")
        else:
            text = "NAN" if math.isnan(x.value) else "-" * (x.value < 0) + "INFINITY"
        if x.lanes > 1:
            return f"({self.type(x)})(({self.named(self.dtype(x))}){text})"
        return text if x.dtype in ("index", "bool", "float32") else f"({self.type(x)}){text}"

    def define(self, result: Any, text: str) -> None:
        target = f"{self.type(result)} {self.value(result)} = " if result is not None and result.dtype else ""
        self.say(f"{target}{text};")

    def reinterpreted(self, text: str, source: str, target: str, lanes: int) -> str:
        if self.is_opencl:
            return f"as_{self.named(target, lanes)}({text})"
        return f"((union {{ {self.named(source)} from; {self.named(target)} to; }}){{{text}}}).to"

    def unsigned(self, x: Node) -> str:
        """Only unsigned arithmetic is sure to wrap around."""
        dtype = "u" + self.dtype(x).removeprefix("u")
        if x.lanes > 1:
            return self.reinterpreted(self.value(x), self.dtype(x), dtype, x.lanes)
        return f"({self.named(dtype if dtype == 'uint64' else 'uint32')}){self.value(x)}"

    def truths(self, text: str, like: Node) -> str:
        return f"CONVERT(int{like.lanes}, {text})" if like.lanes > 1 and ITEM_SIZE[self.dtype(like)] != 4 else text

    def on_start(self, result: Node) -> str:
        return "start"

    def on_stop(self, result: Node) -> str:
        return "stop"

    def on_member(self, result: Node) -> str:
        return "get_local_id(0)"

    def on_barrier(self) -> str:
        return "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"

    def on_buffer(self, result: Node, n: int) -> str:
        return f"({self.type(result)})(memory{n} + args.at[{n}])" if self.is_opencl else f"buffers[{n}]"

    def on_word(self, result: Node, n: int) -> str:
        return f"args.at[{self.trace.buffers + bool(self.trace.messages) + n}]" if self.is_opencl else f"words[{n}]"

    def on_arithmetic(self, result: Node, op: str, a: Node, b: Node) -> str:
        if op not in ("add", "sub", "mul", "shl") or a.dtype in (*FLOATS, "index"):
            return f"{self.value(a)} {ARITHMETIC[op]} {self.value(b)}"
        text = f"{self.unsigned(a)} {ARITHMETIC[op]} {self.unsigned(b)}"
        return f"as_{self.type(a)}({text})" if a.lanes > 1 else text

    def on_compare(self, result: Node, op: str, a: Node, b: Node) -> str:
        return self.truths(f"{self.value(a)} {COMPARISONS[op]} {self.value(b)}", a)

    def on_below(self, result: Node, a: Node, b: Node) -> str:
        return self.truths(f"{self.unsigned(a)} < {self.unsigned(b)}", a)

    def on_select(self, result: Node, condition: Node, a: Node, b: Node) -> str:
        chooser, size = self.value(condition), 4 if a.dtype == "bool" else ITEM_SIZE[self.dtype(a)]
        if condition.lanes > 1 and size != 4:
            chooser = f"CONVERT({_SIGNED[size]}{a.lanes}, {chooser})"
        return f"{chooser} ? {self.value(a)} : {self.value(b)}"

    def on_cast(self, result: Node, x: Node) -> str:
        return f"CONVERT({self.type(result)}, {self.value(x)})" if x.lanes > 1 else self.value(x)

    def on_bitcast(self, result: Node, x: Node) -> str:
        return self.reinterpreted(self.value(x), x.dtype, result.dtype, x.lanes)

    def on_splat(self, result: Node, x: Node) -> str:
        return self.on_pack(result, x)

    def on_pack(self, result: Node, *lanes: Node) -> str:
        sign = "-" * (result.dtype == "bool" and result.lanes > 1)
        return f"({self.type(result)})({', '.join(sign + self.value(x) for x in lanes)})"

    def on_ramp(self, result: Node) -> str:
        return f"({self.type(result)})({', '.join(map(str, range(result.lanes)))})"

    def on_lanes(self, result: Node, x: Node, start: int) -> str:
        if x.lanes < 2:
            return self.value(x)
        chosen = f"({self.value(x)}).s{'0123456789abcdef'[start : start + (result.lanes or 1)]}"
        return "-" * (x.dtype == "bool" and result.lanes < 2) + chosen

    def on_any(self, result: Node, x: Node) -> str:
        return f"any({self.value(x)})" if x.lanes > 1 else self.value(x)

    def on_call(self, result: Node, name: str, *operands: Node) -> str:
        if name == "fma":  # the function would be emulated where there is no such instruction
            return "{} * {} + {}".format(*map(self.value, operands))
        if result.dtype == "float64" and result.lanes > 1:  # PoCL's `pow` is wrong on vectors of doubles
            lanes = (", ".join(f"({self.value(x)}).s{lane:x}" for x in operands) for lane in range(result.lanes))
            return f"({self.type(result)})({', '.join(f'{name}({lane})' for lane in lanes)})"
        name += "f" * (result.dtype == "float32" and not self.is_opencl)
        return f"{name}({', '.join(map(self.value, operands))})"

    def on_native(self, result: Node, template: str, *operands: Node) -> str:
        return template.format(*map(self.value, operands))

    def on_at(self, result: Node, pointer: Node, offset: Node) -> str:
        if pointer.key in self.promised:
            self.promised.add(result.key)
        return f"{self.value(pointer)} + {self.value(offset)}"

    def vector_at(self, pointer: Node, lanes: int) -> str:
        return f"{self.space(pointer)}, {self.named(self.dtype(pointer))}, {lanes}, {self.value(pointer)}"

    def on_load(self, result: Node, pointer: Node) -> str:
        if result.lanes < 2:
            return f"*{self.value(pointer)}"
        if not self.trace.renderer.is_gpu or self.space(pointer) == "private":
            return f"LOAD({self.vector_at(pointer, result.lanes)})"
        is_aligned, vector = self.aligned(pointer, result)
        singles = ", ".join(f"{self.value(pointer)}[{lane}]" for lane in range(result.lanes))
        return f"{is_aligned} ? {vector} : ({self.type(result)})({singles})"

    def on_store(self, pointer: Node, x: Node) -> str:
        if x.lanes < 2:
            return f"*{self.value(pointer)} = {self.value(x)}"
        if not self.trace.renderer.is_gpu or self.space(pointer) == "private":
            return f"STORE({self.vector_at(pointer, x.lanes)}, {self.value(x)})"
        is_aligned, vector = self.aligned(pointer, x)
        singles = ", ".join(f"{self.value(pointer)}[{lane}] = ({self.value(x)}).s{lane:x}" for lane in range(x.lanes))
        return f"if ({is_aligned}) {vector} = {self.value(x)}; else {singles}"

    def aligned(self, pointer: Node, x: Node) -> tuple[str, str]:
        """Return whether an address suits a whole vector, and that vector. A GPU moves only those at once."""
        address = self.value(pointer)
        vector = f"*({self.space(pointer)} {self.type(x)} *){address}"
        return "1" if pointer.key in self.promised else f"(size_t){address} % sizeof({self.type(x)}) == 0", vector

    def on_aligned(self, result: Node, pointer: Node) -> str:
        self.promised.add(result.key)
        return self.value(pointer)

    def on_widen(self, result: Node, x: Node) -> str:
        self.say(f"{self.type(x)} {self.value(result)}_bits = {self.value(x)};")
        return f"vload_half{str(x.lanes) * (x.lanes > 1)}(0, (const half *)&{self.value(result)}_bits)"

    def on_narrow(self, result: Node, x: Node) -> None:
        self.say(f"{self.type(result)} {self.value(result)};")
        self.say(f"vstore_half{str(x.lanes) * (x.lanes > 1)}_rte({self.value(x)}, 0, (half *)&{self.value(result)});")

    def on_prefetch(self, pointer: Node) -> str | None:
        return f"PREFETCH({self.value(pointer)})" if self.is_opencl else None

    def on_local(self, result: Node, size: int) -> None:
        text = f"{self.named(self.dtype(result))} {self.value(result)}[{size}]"
        if self.space(result) == "local":
            self.shared.append(f"    local {text} __attribute__((aligned(32)));")
        else:
            self.say(f"{text};")

    def opening(self, text: str) -> None:
        self.say(f"{text} {{")
        self.depth += 1

    def on_for(self, counter: Node, start: Node, stop: Node, step: Node) -> None:
        if self.is_opencl and not self.trace.renderer.is_gpu:
            self.say("#pragma unroll 1")  # Python has unrolled what should be, and PoCL builds sooner
        i, test = self.value(counter), ">" if (step.value or 1) < 0 else "<"
        first, end, stride = map(self.value, (start, stop, step))
        self.opening(f"for ({self.type(counter)} {i} = {first}; {i} {test} {end}; {i} += {stride})")

    def on_loop(self) -> None:
        self.opening("for (;;)")

    def on_if(self, condition: Node) -> None:
        self.opening(f"if ({self.value(condition)})")

    def on_else(self) -> None:
        self.depth -= 1
        self.opening("} else")

    def on_end(self) -> None:
        self.depth -= 1
        self.say("}")
