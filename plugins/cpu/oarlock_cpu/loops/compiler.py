"""Compiles a loop to an object file that needs nothing but the C library."""

from __future__ import annotations

import importlib
import typing
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from oarlock import OarlockError
from oarlock_cpu.tasks import Loop

F = TypeVar("F", bound=Callable[..., Any])

# With NumPy's error model nothing raises, so no reference to Python is left in the code.
_OPTIONS = {"error_model": "numpy", "boundscheck": False}


def helper(function: F) -> F:
    """Compile a function that loops call, into its callers."""
    return cast(F, numba.njit(function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS))


def primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function by the LLVM code that it stands for; see Numba's `intrinsic`."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(typer))


def _numba_type(annotation: Any) -> Any:
    if typing.get_origin(annotation) is typing.Annotated:
        return types.CPointer(getattr(types, annotation.__metadata__[0]))
    if annotation in (int, bool, float):
        return types.float32 if annotation is float else types.int64
    fields = typing.get_type_hints(annotation, include_extras=True).values()
    return types.BaseTuple.from_types([_numba_type(field) for field in fields], annotation)


def _unpacker(args_type: Any) -> Callable[..., Any]:
    """Return the inverse of `tasks.packer`."""

    @primitive
    def unpack(typing_context: Any, block: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            positions = iter(range(2**16))

            def read(kind: Any) -> Any:
                if isinstance(kind, types.BaseTuple):
                    return context.make_tuple(builder, kind, [read(field) for field in kind])
                word = builder.load(builder.gep(args[0], [ir.IntType(64)(next(positions))]))
                if kind == types.float32:
                    return builder.fptrunc(builder.bitcast(word, ir.DoubleType()), ir.FloatType())
                return word if kind == types.int64 else builder.inttoptr(word, context.get_value_type(kind))

            return read(args_type)

        return args_type(block), generate

    return unpack


def compile_loop(loop: Loop, entry_name: str, machine: Any) -> bytes:
    if numba.config.DISABLE_JIT:
        raise OarlockError("the cpu device cannot compile its kernels while NUMBA_DISABLE_JIT is set")
    module_name, build, *variant = loop
    function = getattr(importlib.import_module(f"oarlock_cpu.loops.{module_name}"), build)(*variant)
    unpack, body = _unpacker(_numba_type(typing.get_type_hints(function)["args"])), helper(function)

    def plain(block: Any, start: int, stop: int, scratch: Any) -> None:
        body(unpack(block), start, stop)

    def with_scratch(block: Any, start: int, stop: int, scratch: Any) -> None:
        body(unpack(block), start, stop, scratch)

    signature = types.void(types.CPointer(types.int64), types.int64, types.int64, types.CPointer(types.float32))
    compiled = numba.cfunc(signature, **_OPTIONS)(with_scratch if function.__code__.co_argcount == 4 else plain)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = entry_name
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != entry_name:
            symbol.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    for symbol in module.functions:
        if symbol.is_declaration and not symbol.name.startswith("llvm."):
            raise OarlockError(f"the compiled loop {loop} needs {symbol.name}, so it could not be loaded on its own")
    return cast(bytes, machine.emit_object(module))
