"""Loads a kernel's object file on x86-64 Linux. LLVM's own loader would add 50 MB and 40 ms to every process."""

from __future__ import annotations

import ctypes
import mmap
import struct

_SECTION, _SYMBOL, _RELOCATION = map(struct.Struct, ("<IIQQQQIIQQ", "<IBBHQQ", "<QIIq"))
_SYMBOLS, _RELOCATIONS, _ALLOCATED, _ABSOLUTE = 2, 4, 2, 1


def load(code: bytes, name: str) -> int | None:
    """Return the address of a function, or None if the file needs more than absolute addresses and the C library."""
    (table,), (count,) = struct.unpack_from("<Q", code, 40), struct.unpack_from("<H", code, 60)
    sections = list(_SECTION.iter_unpack(code[table : table + count * _SECTION.size]))
    contents = [code[offset : offset + size] for _, _, _, _, offset, size, *_ in sections]
    process, starts, packed = ctypes.CDLL(None), dict[int, int](), bytearray()
    for number, (_, _, flags, *_, alignment, _) in enumerate(sections):
        if flags & _ALLOCATED:
            starts[number] = len(packed) + -len(packed) % max(alignment, 1)
            packed = packed.ljust(starts[number], b"\0") + contents[number]
    image = mmap.mmap(-1, len(packed), access=mmap.ACCESS_COPY)
    image.write(packed)
    base = ctypes.addressof(ctypes.c_char.from_buffer(image))

    listing = [section[1] for section in sections].index(_SYMBOLS)
    symbols, names = list[tuple[str, int | None]](), contents[sections[listing][6]]
    for at, _, _, section, value, _ in _SYMBOL.iter_unpack(contents[listing]):
        symbol = names[at : names.index(0, at)].decode()
        known = base + starts[section] + value if section in starts else symbol and getattr(process, symbol, None)
        symbols.append((symbol, ctypes.cast(known or 0, ctypes.c_void_p).value))
    for (_, kind, *_, target, _, _), content in zip(sections, contents, strict=True):
        for offset, how, index, addend in _RELOCATION.iter_unpack(content) if kind == _RELOCATIONS else ():
            if how != _ABSOLUTE or target not in starts or (address := symbols[index][1]) is None:
                return None
            struct.pack_into("<Q", image, starts[target] + offset, address + addend)
    if process.mprotect(ctypes.c_void_p(base), ctypes.c_size_t(len(packed)), mmap.PROT_READ | mmap.PROT_EXEC):
        return None
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(image))  # for good: a worker may still run it while Python exits
    return dict(symbols)[name]
