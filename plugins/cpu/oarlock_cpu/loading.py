"""Brings kernels' machine code into this process: from the cache, from helper processes, or from LLVM itself."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator
from typing import Any

import llvmlite

from oarlock_cpu import elf, helpers, host
from oarlock_lang import KernelCache, Source

#: Where each kernel that this process has loaded starts; and the code of those that it is about to load.
_addresses: dict[str, int] = {}
_codes: dict[str, bytes | None] = {}


def _key(name: str) -> str:
    return f"{name} {host.TRIPLE} {host.CPU} {llvmlite.__version__}"


def _llvm() -> Any:
    return importlib.import_module("oarlock_cpu.compiler")


def look_ahead(sources: Iterable[Source], kept: KernelCache) -> None:
    """Have the code of many sources ready. Each is handed on as it comes."""

    def missing() -> Iterator[Source]:
        for source in sources:
            if source.name not in _addresses and source.name not in _codes:
                _codes[source.name] = code = kept.read(_key(source.name))
                if code is None:
                    yield source

    for name, code in helpers.compile_some(missing()).items():
        kept.write(_key(name), code)
        _codes[name] = code


def address_of(source: Source, kept: KernelCache) -> int:
    if (name := source.name) not in _addresses:
        if not (code := _codes.pop(name, None) or kept.read(_key(name))):
            kept.write(_key(name), code := _llvm().compiled(source.text, host.TRIPLE, host.CPU))
        address = elf.load(code, name) if host.LOADS_ITSELF else None
        _addresses[name] = address or _llvm().load(code, name, host.TRIPLE, host.CPU)
    return _addresses[name]
