"""Typed attributes, and the checker that each one carries."""

from __future__ import annotations

import enum
import numbers
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from oarlock_core.dtypes import to_array
from oarlock_core.errors import OarlockError


class AttrType(enum.IntEnum):
    """The type of an attribute."""

    INT = 0
    FLOAT = 1
    STRING = 2
    INTS = 3
    FLOATS = 4
    STRINGS = 5
    BOOLEAN = 6
    BOOLEANS = 7
    BLOCK = 8
    LONG = 9
    BLOCKS = 10
    LONGS = 11
    FLOAT64S = 12
    VAR = 13
    VARS = 14
    FLOAT64 = 15
    SCALAR = 16
    SCALARS = 17
    TENSOR = 18
    TENSORS = 19


class TypedAttr(NamedTuple):
    """An attribute's value with the type that it was stored as. One of type VAR or VARS names variables."""

    type: AttrType
    value: Any


def attr_variables(value: object) -> list[str] | None:
    """Return the variables that stand in for an attribute's value, if any do.

    >>> oarlock.attr_variables(oarlock.TypedAttr(oarlock.AttrType.VAR, "size"))
    ['size']
    """
    if isinstance(value, TypedAttr) and value.type in _VARIABLES:
        return [value.value] if value.type == AttrType.VAR else list(value.value)
    return None


class OpRole(enum.IntEnum):
    """The values of the common attribute `op_role`. FORWARD is 0, so a bit test cannot find it."""

    FORWARD = 0
    BACKWARD = 1
    OPTIMIZE = 2
    RPC = 4
    DIST = 8
    LR_SCHED = 16
    OPTIMIZE_LR_SCHED = 18
    LOSS = 256
    LOSS_BACKWARD = 257
    NOT_SPECIFIED = 4096


_T = AttrType
PYTHON_TYPES: dict[object, AttrType] = {
    int: _T.INT,
    float: _T.FLOAT,
    str: _T.STRING,
    bool: _T.BOOLEAN,
    list[int]: _T.INTS,
    list[float]: _T.FLOATS,
    list[str]: _T.STRINGS,
    list[bool]: _T.BOOLEANS,
    np.ndarray: _T.TENSOR,
}
ELEMENT_TYPES = {
    _T.INTS: _T.INT,
    _T.FLOATS: _T.FLOAT,
    _T.STRINGS: _T.STRING,
    _T.BOOLEANS: _T.BOOLEAN,
    _T.BLOCKS: _T.BLOCK,
    _T.LONGS: _T.LONG,
    _T.FLOAT64S: _T.FLOAT64,
    _T.VARS: _T.VAR,
    _T.SCALARS: _T.SCALAR,
    _T.TENSORS: _T.TENSOR,
}
_REALS = {_T.INT, _T.LONG, _T.FLOAT, _T.FLOAT64}
# For each declared type: the Python type of its values, and the types that convert to it. A number may be stored
# wider than it is declared, as long as it fits.
_CONVERSIONS: dict[AttrType, tuple[Callable[[Any], Any], set[AttrType]]] = {
    _T.INT: (int, {_T.INT, _T.LONG}),
    _T.LONG: (int, _REALS),
    _T.FLOAT: (float, _REALS),
    _T.FLOAT64: (float, _REALS),
    _T.BOOLEAN: (bool, {_T.BOOLEAN, *_REALS}),
    _T.STRING: (str, {_T.STRING}),
    _T.BLOCK: (int, {_T.BLOCK, _T.INT}),
    _T.SCALAR: (lambda value: value, {_T.SCALAR, _T.BOOLEAN, *_REALS}),
}
_BITS = {_T.INT: 32, _T.BLOCK: 32, _T.LONG: 64}
_PLAIN, _VARIABLES = {_T.FLOAT: float, _T.BOOLEAN: bool, _T.STRING: str}, (_T.VAR, _T.VARS)
_REQUIRED: Any = object()


@cache
def _type_of(kind: type) -> AttrType | None:
    kinds = (bool, _T.BOOLEAN), (str, _T.STRING), (numbers.Integral, _T.INT), (float, _T.FLOAT), (complex, _T.SCALAR)
    return next((attr_type for base, attr_type in kinds if issubclass(kind, base)), None)


def _convert(value: Any, declared: AttrType) -> Any:
    """Return a stored or Python value as the declared type, or raise `TypeError`."""
    if isinstance(value, TypedAttr):
        stored, value = value
        if stored in _VARIABLES or (stored in ELEMENT_TYPES) != (declared in ELEMENT_TYPES):
            raise TypeError
        value = tuple(value) if stored in ELEMENT_TYPES else value
    if type(value) is _PLAIN.get(declared):
        return value
    if declared is _T.TENSOR:
        if not isinstance(value, np.ndarray):
            raise TypeError
        array = to_array(value.copy() if value.flags.writeable else value)
        array.setflags(write=False)
        return array
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if declared in ELEMENT_TYPES:
        if not isinstance(value, (list, tuple, range)):
            raise TypeError
        return tuple([_convert(item, ELEMENT_TYPES[declared]) for item in value])
    convert, sources = _CONVERSIONS[declared]
    if _type_of(value.__class__) not in sources:
        raise TypeError
    if declared in _BITS and not (abs(value + 0.5) <= 2 ** (_BITS[declared] - 1) and value == int(value)):
        raise TypeError
    return convert(value)


@dataclass
class Attribute:
    """One declared attribute. Its methods chain: `op.attr("axis", int, "...").default(0).at_least(0)`."""

    name: str
    type: AttrType
    comment: str
    is_extra: bool = False
    is_quant: bool = False
    takes_tensor: bool = False
    default_value: Any = _REQUIRED
    choices: tuple[object, ...] = ()
    constraints: list[tuple[Callable[[Any], object], str]] = field(default_factory=list)

    @property
    def required(self) -> bool:
        return self.default_value is _REQUIRED

    def default(self, value: object) -> Attribute:
        """Give the value to use when none is stored."""
        if not self.required:
            raise OarlockError(f"attribute {self.name!r} has a default already")
        self.default_value = value
        return self

    def one_of(self, *values: object) -> Attribute:
        self.choices = values
        return self.satisfies(lambda value: value in values, f"one of {', '.join(map(repr, values))}")

    def greater_than(self, bound: float) -> Attribute:
        """Bound the value, or each element of a list, from below."""
        return self._bound(lambda value: value > bound, f"greater than {bound}")

    def at_least(self, bound: float) -> Attribute:
        return self._bound(lambda value: value >= bound, f"at least {bound}")

    def at_most(self, bound: float) -> Attribute:
        return self._bound(lambda value: value <= bound, f"at most {bound}")

    def satisfies(self, test: Callable[[Any], object], requirement: str) -> Attribute:
        """Add a custom checker. `requirement` completes the sentence "it must be ..."."""
        self.constraints.append((test, requirement))
        return self

    def extra(self) -> Attribute:
        """Mark it as outside the op's definition: the signature need not take it."""
        self.is_extra = True
        return self

    def quant(self) -> Attribute:
        """Mark it as used by quantization only: the signature need not take it."""
        self.is_quant = True
        return self

    def support_tensor(self) -> Attribute:
        """Let a variable, or a list of them, stand in for the value."""
        self.takes_tensor = True
        return self

    def _bound(self, test: Callable[[Any], bool], requirement: str) -> Attribute:
        if self.type in ELEMENT_TYPES:
            return self.satisfies(lambda values: all(map(test, values)), f"{requirement} in each element")
        return self.satisfies(test, requirement)

    def check(self, value: Any) -> Any:
        """Return `value` as the declared type, lists as tuples. Raises `OarlockError` if it is not acceptable."""
        if isinstance(value, TypedAttr):
            if self.takes_tensor and value.type in _VARIABLES:
                return value
            # Left undecoded, since `op_callstack` can be nine tenths of a file.
            if self.is_extra and value.type == self.type == _T.STRINGS and not self.constraints:
                return value
        try:
            checked = _convert(value, self.type)
        except (TypeError, OverflowError):
            kind, shown = (
                (value.type.name, value.value) if isinstance(value, TypedAttr) else (type(value).__name__, value)
            )
            found = f"{kind} {reprlib.repr(shown)}"
            raise OarlockError(f"attribute {self.name!r} must be of type {self.type.name}, found {found}") from None
        for test, requirement in self.constraints:
            if not test(checked):
                raise OarlockError(f"attribute {self.name!r} must be {requirement}, found {reprlib.repr(checked)}")
        return checked
