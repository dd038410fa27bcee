"""float16 and bfloat16, which are only stored. They can be converted by their bits, so no renderer has to know them."""

from __future__ import annotations

from oarlock_lang.language.trace import current
from oarlock_lang.language.values import Expr, Number, bitcast, cast, compute, where

HALVES = frozenset({"float16", "bfloat16"})


def computed_as(dtype: str) -> str:
    return "float32" if dtype in HALVES else dtype


def widened(stored: Expr, dtype: str) -> Expr:
    if dtype == "float16" and current().renderer.has_halves:
        return compute("widen", "float32", stored.lanes, stored)
    bits = cast(stored, "uint32")
    if dtype == "bfloat16":
        return bitcast(bits << 16, "float32")
    size = bits & 0x7FFF
    normal = (size << 13) + where(size >= 0x7C00, cast(224 << 23, "uint32"), 112 << 23)
    tiny = bitcast(bitcast(size | 126 << 23, "float32") - 0.5, "uint32")
    return bitcast(where(size < 0x400, tiny, normal) | (bits ^ size) << 16, "float32")


def narrowed(x: Number, dtype: str) -> Expr:
    """Round to the nearest, and to the even one of two."""
    value = cast(x, "float32")
    if dtype == "float16" and current().renderer.has_halves:
        return compute("narrow", "uint16", value.lanes, value)
    bits = bitcast(value, "uint32")
    if dtype == "bfloat16":
        return cast(where(value != value, bits | 1 << 22, bits + 0x7FFF + (bits >> 16 & 1)) >> 16, "uint16")
    size = bits & 0x7FFFFFFF
    normal = (size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13
    tiny = bitcast(abs(value) + 0.5, "uint32") - (126 << 23)  # the addition does the rounding
    finite = where(size < 113 << 23, tiny, where(size < 143 << 23, normal, 0x7C00))
    return cast(where(value != value, 0x7E00, finite) | (bits ^ size) >> 16, "uint16")


def rounded(x: Number, dtype: str) -> Expr:
    """Return what storing `x` as a dtype, and loading it again, would give."""
    return widened(narrowed(x, dtype), dtype) if dtype in HALVES else cast(x, dtype)
