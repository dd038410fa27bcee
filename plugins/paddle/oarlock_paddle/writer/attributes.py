"""An op's attributes, with the types that Paddle 2.6.2 declares. Ours are often wider."""

from __future__ import annotations

import math
import reprlib
from typing import Any

import numpy as np

import oarlock
from oarlock import AttrType, OarlockError, TypedAttr
from oarlock_paddle.conventions import V3_0
from oarlock_paddle.declarations import Declaration

_ELEMENTS = {
    AttrType.INTS: AttrType.INT,
    AttrType.LONGS: AttrType.LONG,
    AttrType.FLOATS: AttrType.FLOAT,
    AttrType.FLOAT64S: AttrType.FLOAT64,
    AttrType.BOOLEANS: AttrType.BOOLEAN,
}


# Whole numbers in Paddle 2.6.2, and floats in Paddle 3.
_LATER_FLOATS = {("histogram", "min"), ("histogram", "max")}


def to_float32(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def fits_float32(value: Any) -> bool:
    return not isinstance(value, complex) and (to_float32(value) == value or math.isnan(value))


class NeedsPaddle3(OarlockError):
    """An op that Paddle 2.6.2 cannot be made to compute, and a later release can."""


def no_equivalent(what: str) -> NeedsPaddle3:
    return NeedsPaddle3(f"Paddle 2.6.2 has no equivalent of {what}")


def stored(
    op: oarlock.Op, info: oarlock.OpInfo, declaration: Declaration, release: int, exact: bool
) -> dict[str, TypedAttr]:
    """Return what to store for a release. Rounding to float32 is refused if `exact`, or if it overflows."""
    attrs, declared = {}, declaration.attrs
    for name, (kind, value) in info.typed_attrs(op.attrs).items():
        is_default = name in info.defaults and value == info.defaults[name]
        if name == "op_version":  # Paddle passes over it, and our reader prefers it to the file's version
            if value != (release if release >= V3_0 else 0):
                attrs[name] = TypedAttr(kind, value)
        elif name in declaration.later_attrs or ((op.type, name) in _LATER_FLOATS and not float(value).is_integer()):
            if release >= V3_0:
                attrs[name] = TypedAttr(kind, value)
            elif not is_default:
                raise no_equivalent(f"{name}={reprlib.repr(value)}")
        elif name not in declared:  # it may be one of those that Paddle's kernels read without declaring
            if not is_default:
                attrs[name] = TypedAttr(kind, value)
        elif kind in (AttrType.VAR, AttrType.VARS):
            if not declared[name].takes_tensor:
                raise OarlockError(f"in Paddle 2.6.2, attribute {name!r} cannot come from a variable")
            attrs[name] = TypedAttr(kind, value)
        else:
            attrs[name] = _as_declared(name, value, declared[name].type, exact)
    for name, attr in declared.items():
        if attr.required and name not in attrs:
            given = op.attrs.get(name, info.defaults.get(name))
            if given is None:
                raise OarlockError(f"Paddle 2.6.2 requires the attribute {name!r}")
            attrs[name] = given if isinstance(given, TypedAttr) else _as_declared(name, given, attr.type, exact)
    return attrs


def _as_declared(name: str, value: Any, kind: AttrType, exact: bool) -> TypedAttr:
    try:
        if kind in _ELEMENTS:
            return TypedAttr(kind, [_narrowed(item, _ELEMENTS[kind], exact) for item in value])
        return TypedAttr(kind, _narrowed(value, kind, exact))
    except (TypeError, ValueError, OverflowError):
        raise OarlockError(
            f"Paddle 2.6.2 stores the attribute {name!r} as {kind.name}, which cannot hold {reprlib.repr(value)}"
        ) from None


def _narrowed(value: Any, kind: AttrType, exact: bool) -> Any:
    if kind in (AttrType.INT, AttrType.LONG):
        bound = 2**31 if kind is AttrType.INT else 2**63
        if value != int(value) or not -bound <= value < bound:
            raise ValueError
        return int(value)
    if kind is AttrType.FLOAT:
        rounded = to_float32(float(value))
        if math.isfinite(value) and (math.isinf(rounded) or (exact and int(rounded) != int(value))):
            raise ValueError
        return rounded
    return float(value) if kind is AttrType.FLOAT64 else bool(value) if kind is AttrType.BOOLEAN else value
