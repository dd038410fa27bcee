"""Pointers, atomics and calls, which Numba's own language lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from oarlock_cpu import host
from oarlock_cpu.host import VECTOR_REGISTER
from oarlock_cpu.loops.compiler import primitive

I64 = ir.IntType(64)


@primitive
def at(typing: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""
    return pointer(pointer, types.int64), lambda context, builder, signature, args: builder.gep(args[0], [args[1]])


@primitive
def is_given(typing: Any, pointer: Any) -> Any:
    return types.boolean(pointer), lambda context, builder, signature, args: cgutils.is_not_null(builder, args[0])


@primitive
def below(typing: Any, index: Any, limit: Any) -> Any:
    """0 <= index < limit."""
    return types.boolean(types.int64, types.int64), lambda context, builder, _, args: builder.icmp_unsigned("<", *args)


def emit_room(builder: Any, kind: Any, count: int) -> Any:
    with builder.goto_entry_block():  # Numba's own helper would fill it with zeros
        block = builder.alloca(ir.ArrayType(kind, count))
    block.align = 64
    return builder.bitcast(block, kind.as_pointer())


def _on_stack(element: Any) -> Callable[..., Any]:
    @primitive
    def room(typing: Any, count: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit_room(builder, context.get_value_type(element), count.literal_value)

        return (types.CPointer(element)(count), generate) if isinstance(count, types.IntegerLiteral) else None

    return room


#: Room for a constant number of elements. LLVM keeps them in registers if every index is a constant.
stack_ints, stack_floats = _on_stack(types.int64), _on_stack(types.float32)


def _pointing_to(element: Any) -> Callable[..., Any]:
    @primitive
    def pointer(typing: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

        return types.CPointer(element)(types.int64), generate

    return pointer


floats_at, bytes_at = _pointing_to(types.float32), _pointing_to(types.uint8)


@primitive
def address_of(typing: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda context, builder, signature, args: builder.ptrtoint(args[0], I64)


@primitive
def atomic_read(typing: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda context, builder, _, args: builder.load_atomic(args[0], "seq_cst", 8)


@primitive
def atomic_add(typing: Any, pointer: Any, amount: Any) -> Any:
    """Returns the value before."""
    return types.int64(pointer, types.int64), lambda context, builder, _, args: builder.atomic_rmw(
        "add", *args, "seq_cst"
    )


@primitive
def call(typing: Any, function: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Call the C function at an address with four words, which it may ignore."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.call(builder.inttoptr(args[0], ir.FunctionType(ir.VoidType(), [I64] * 4).as_pointer()), args[1:])
        return context.get_dummy_value()

    return types.void(*[types.int64] * 5), generate


@primitive
def pause(typing: Any) -> Any:
    """Tell the core that this is a waiting loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if host.IS_X86:
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), [])
        return context.get_dummy_value()

    return types.void(), generate


@primitive
def distance(typing: Any, origin: Any, target: Any) -> Any:
    """The offset, in floats, at which `origin` finds `target`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ashr(builder.sub(builder.ptrtoint(args[1], I64), builder.ptrtoint(args[0], I64)), I64(2))

    return types.int64(origin, target), generate


def opaque(builder: Any, value: Any) -> Any:
    """Hide how a value came about. LLVM would otherwise keep a counter for each address, and run out of registers."""
    return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], side_effect=False)


def in_order(builder: Any, vector: Any) -> Any:
    """Have a vector computed before whatever is loaded next. LLVM would otherwise load far ahead, and spill."""
    if not VECTOR_REGISTER:  # with 16 registers it does not try
        return vector
    constraints = f"={VECTOR_REGISTER},0,~{{memory}}"
    return builder.asm(ir.FunctionType(vector.type, [vector.type]), "", constraints, [vector], side_effect=True)


@primitive
def prefetch(typing: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_prefetch(builder, args[0])
        return context.get_dummy_value()

    return types.void(pointer), generate


def emit_prefetch(builder: Any, pointer: Any) -> None:
    """Emit a hint that the line at `pointer` will be read, after enough else to push it out of the first cache."""
    byte_pointer, flags = ir.IntType(8).as_pointer(), [ir.IntType(32)(flag) for flag in (0, 2, 1)]
    kind = ir.FunctionType(ir.VoidType(), [byte_pointer, *(flag.type for flag in flags)])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(pointer, byte_pointer), *flags])
