"""Turns LLVM IR into machine code, and loads it."""

from __future__ import annotations

from functools import cache
from typing import Any

from llvmlite import binding as llvm

from oarlock_cpu import host
from oarlock_lang import KernelCache, Source

#: Where each kernel that this process has loaded starts.
_addresses: dict[str, int] = {}


@cache
def target_machine(triple: str, cpu: str) -> Any:
    """Another processor's target must have been initialized. All of them would take 9 MB."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, opt=2, codemodel="jitdefault", jit=True)


@cache
def _engine() -> Any:
    """It owns the memory of all code, and a machine of its own."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine.__wrapped__(host.TRIPLE, host.CPU))


def optimized(source: Source, machine: Any) -> Any:
    """A trace is already unrolled, inlined and in vectors, so LLVM's slow passes would find little to do."""
    module, passes = llvm.parse_assembly(source.text), llvm.create_new_module_pass_manager()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2)))
    return module


def address_of(source: Source, kept: KernelCache) -> int:
    if source.name not in _addresses:
        key = f"{source.name} {host.TRIPLE} {host.CPU} {llvm.llvm_version_info}"
        if (code := kept.read(key)) is None:
            machine = target_machine(host.TRIPLE, host.CPU)
            kept.write(key, code := machine.emit_object(optimized(source, machine)))
        _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
        _engine().finalize_object()
        _addresses[source.name] = _engine().get_function_address(source.name)
    return _addresses[source.name]
