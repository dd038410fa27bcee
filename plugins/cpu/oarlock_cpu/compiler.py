"""Turns LLVM IR into machine code. As a script it does so for another process, so it imports nothing of Oarlock."""

from __future__ import annotations

import json
import sys
from functools import cache
from typing import Any

from llvmlite import binding as llvm


@cache
def target_machine(triple: str, cpu: str) -> Any:
    """Another processor's target must have been initialized. All of them would take 9 MB."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, opt=2, codemodel="jitdefault", jit=True)


def optimized(text: str, machine: Any) -> Any:
    """A trace is already unrolled, inlined and in vectors, so LLVM's slow passes would find little to do."""
    module, passes = llvm.parse_assembly(text), llvm.create_new_module_pass_manager()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2)))
    return module


def compiled(text: str, triple: str, cpu: str) -> bytes:
    machine = target_machine(triple, cpu)
    return bytes(machine.emit_object(optimized(text, machine)))


@cache
def _engine(triple: str, cpu: str) -> Any:
    """It owns the memory of all code, and a machine of its own."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine.__wrapped__(triple, cpu))


def load(code: bytes, name: str, triple: str, cpu: str) -> int:
    engine = _engine(triple, cpu)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(name))


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(compiled(*json.loads(line)).hex()), flush=True)
