"""Numbers and vectors of them, with Python's operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import numpy as np

from oarlock import INTEGERS, OarlockError
from oarlock_lang.language.trace import Node, checked_lanes, current

#: An `Expr` or a Python number.
Number: TypeAlias = Any

FLOATS = frozenset({"float32", "float64"})
#: "index" is the dtype of sizes and loop counters. It is 32 or 64 bits wide, and must not overflow.
WHOLE = INTEGERS | {"index"}
_COMPUTED = FLOATS | WHOLE | {"bool"}


def emit(op: str, dtype: str, lanes: int, *operands: Any) -> Expr:
    """Add a statement whose result may differ each time."""
    trace = current()
    result = Expr(dtype, lanes, len(trace.statements), trace.blocks[-1])
    trace.add(op, result, *operands)
    return result


def compute(op: str, dtype: str, lanes: int, *operands: Any) -> Expr:
    """Add a statement whose result depends only on its operands, unless it is there already."""
    key, blocks = (op, dtype, lanes, *[x.key if isinstance(x, Node) else (x,) for x in operands]), current().blocks
    for block in blocks:
        if key in block.known:
            return block.known[key]  # type: ignore[no-any-return]
    result = blocks[-1].known[key] = emit(op, dtype, lanes, *operands)
    return result


def constant(number: Any, dtype: str, lanes: int = 0) -> Expr:
    if dtype in FLOATS:
        with np.errstate(over="ignore"):
            number = float(np.float32(number) if dtype == "float32" else number)
    elif dtype == "bool":
        number = bool(number)
    else:
        number = int(number)
        if dtype != "index" and not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
            raise OarlockError(f"{number} does not fit {dtype}")
    return Expr(dtype, lanes, f"{number!r} {dtype} {lanes}", value=number)


def lift(x: Number) -> Expr:
    """Return a number as an `Expr`. On their own, Python's floats are float32 and its integers indices."""
    if isinstance(x, Expr):
        return x.get()
    if isinstance(x, np.generic) and x.dtype.name in _COMPUTED:
        return constant(x, x.dtype.name)
    if not isinstance(x, int | float):
        raise OarlockError(f"expected a number, found a {type(x).__name__}")
    return constant(x, "bool" if isinstance(x, bool) else "index" if isinstance(x, int) else "float32")


def _promoted(a: str, b: str) -> str:
    if a == b or b == "bool":
        return a
    if a == "bool" or b in FLOATS:
        return max(a, b) if a in FLOATS else b
    if a in FLOATS:
        return a
    found = np.promote_types(*("int64" if x == "index" else x for x in (a, b))).name
    if found not in WHOLE:
        raise OarlockError(f"no integer holds both {a} and {b}; cast one")
    return found


def common(*numbers: Number) -> list[Expr]:
    """Give numbers one dtype, and one count of lanes. A Python number takes the others' dtype if it can."""
    dtype, lanes = "bool", 0
    for x in numbers:
        if type(x) not in (int, float, bool):
            x = x if isinstance(x, Expr) else lift(x)
            dtype, lanes = _promoted(dtype, x.dtype), lanes or x.lanes
    for x in numbers:
        if (type(x) is float and dtype not in FLOATS) or (type(x) is int and dtype == "bool"):
            dtype = lift(x).dtype
    return [splat(cast(x, dtype), lanes) for x in numbers]


def splat(x: Number, lanes: int) -> Expr:
    """Return a vector with a number in each lane."""
    x = lift(x)
    if x.lanes == lanes:
        return x  # type: ignore[no-any-return]
    if x.lanes:
        raise OarlockError(f"expected {f'{lanes} lanes' if lanes else 'one number'}, found a vector of {x.lanes}")
    checked_lanes(lanes)
    return compute("splat", x.dtype, lanes, x) if x.value is None else constant(x.value, x.dtype, lanes)


def cast(x: Number, dtype: str) -> Expr:
    """Convert. A float rounds towards zero; one that the integer cannot hold gives what it does in NumPy on x86."""
    if dtype not in _COMPUTED:
        raise OarlockError(f"a kernel cannot compute in {dtype!r}; it has {', '.join(sorted(_COMPUTED))}")
    if type(x) in (int, float, bool):
        return constant(x, dtype)
    y = lift(x)
    if y.dtype == dtype:
        return y
    if dtype == "bool":
        return y != 0
    if y.dtype == "bool":
        return where(y, constant(1, dtype), 0)
    if y.dtype not in FLOATS or dtype in FLOATS:
        return compute("cast", dtype, y.lanes, y)
    if dtype == "uint64":
        return where(y < 2.0**63, cast(cast(y, "int64"), dtype), cast(cast(y - 2.0**63, "int64"), dtype) ^ 2**63)
    bits = 64 if dtype in ("int64", "uint32", "index") else 32
    fits, whole = abs(y) < 2.0 ** (bits - 1), compute("cast", f"int{bits}", y.lanes, y)
    return cast(where(fits, whole, -(2 ** (bits - 1))), dtype)


def bitcast(x: Expr, dtype: str) -> Expr:
    """Return the same bits as another dtype of the same size."""
    if np.dtype(x.dtype).itemsize != np.dtype(dtype).itemsize or "bool" in (x.dtype, dtype):
        raise OarlockError(f"cannot take the bits of {x.dtype} as {dtype}")
    return compute("bitcast", dtype, x.lanes, x.get())


def truth(x: Number) -> Expr:
    if (found := lift(x)).dtype != "bool":
        raise OarlockError(f"a condition must be bool, found {found.dtype}")
    return found


def where(condition: Number, x: Number, y: Number) -> Expr:
    """Return `x` where the condition holds, else `y`. Both are computed."""
    chooser, (a, b) = truth(condition), common(x, y)
    lanes = a.lanes or chooser.lanes
    return compute("select", a.dtype, lanes, chooser, splat(a, lanes), splat(b, splat(chooser, lanes).lanes))


def binary(op: str, x: Number, y: Number, dtypes: frozenset[str] = FLOATS | WHOLE) -> Expr:
    a, b = common(x, y)
    if a.dtype not in dtypes:
        raise OarlockError(f"`{op}` does not take {a.dtype}; cast it")
    if a.dtype == "index" and op in ("add", "mul"):
        for one, other in (a, b), (b, a):
            if other.value == int(op == "mul"):
                return one
    return compute(op, a.dtype, a.lanes, a, b)


def _compare(op: str, x: Number, y: Number) -> Expr:
    a, b = common(x, y)
    if a.dtype == "bool":
        a, b = cast(a, "uint8"), cast(b, "uint8")
    return compute(op, "bool", a.lanes, a, b)


def _quotient(x: Number, y: Number) -> Expr:
    a, b = common(x, y)
    return binary("div", a if a.dtype in FLOATS else cast(a, "float32"), b)


def truncated_divmod(x: Number, y: Number) -> tuple[Expr, Expr]:
    """Divide integers, rounding towards zero. Dividing by zero is an error, though unchecked for indices."""
    a, b = common(x, y)
    if a.dtype == "index" or (b.value or 0) > 0:
        quotient = binary("div", a, b, WHOLE)
    else:
        current().tracer.require(b != 0, "integer division by zero")
        negates = b == -1 if a.dtype[0] == "i" else False  # the lowest integer over -1 would trap
        quotient = where(negates, -a, binary("div", a, where((b == 0) | negates, 1, b), WHOLE))
    return quotient, a - quotient * b


def _floor_divmod(x: Number, y: Number) -> tuple[Expr, Expr]:
    quotient, rest = truncated_divmod(x, y)
    overshot = (rest != 0) & ((rest < 0) ^ (lift(y) < 0))
    return where(overshot, quotient - 1, quotient), where(overshot, rest + y, rest)


def _both_ways(function: Callable[[Number, Number], Any]) -> tuple[Callable[[Expr, Number], Expr], ...]:
    return lambda x, y: function(x, y), lambda x, y: function(y, x)


def _operator(op: str, dtypes: frozenset[str] = FLOATS | WHOLE) -> tuple[Callable[[Expr, Number], Expr], ...]:
    return _both_ways(lambda x, y: binary(op, x, y, dtypes))


def _in_place(function: Callable[[Expr, Number], Expr]) -> Callable[[Expr, Number], Expr]:
    return lambda x, y: x.updated(function(x, y))


class Expr(Node):
    """A number, or a vector of them, that the kernel will compute. Integers wrap around, as NumPy's do."""

    __slots__ = ()
    __array_ufunc__ = None  # so that NumPy's scalars defer to our operators

    __add__, __radd__ = _operator("add")
    __sub__, __rsub__ = _operator("sub")
    __mul__, __rmul__ = _operator("mul")
    __and__, __rand__ = _operator("and", WHOLE | {"bool"})
    __or__, __ror__ = _operator("or", WHOLE | {"bool"})
    __xor__, __rxor__ = _operator("xor", WHOLE | {"bool"})
    __lshift__, __rlshift__ = _operator("shl", WHOLE)
    __rshift__, __rrshift__ = _operator("shr", WHOLE)
    __truediv__, __rtruediv__ = _both_ways(_quotient)
    __floordiv__, __rfloordiv__ = _both_ways(lambda x, y: _floor_divmod(x, y)[0])
    __mod__, __rmod__ = _both_ways(lambda x, y: _floor_divmod(x, y)[1])
    __lt__, __gt__ = _both_ways(lambda x, y: _compare("lt", x, y))
    __le__, __ge__ = _both_ways(lambda x, y: _compare("le", x, y))
    __iadd__, __isub__, __imul__, __itruediv__ = map(_in_place, (__add__, __sub__, __mul__, __truediv__))
    __iand__, __ior__, __ixor__, __ifloordiv__ = map(_in_place, (__and__, __or__, __xor__, __floordiv__))
    __imod__, __ilshift__, __irshift__ = map(_in_place, (__mod__, __lshift__, __rshift__))

    def __eq__(self, other: object) -> Expr:  # type: ignore[override]
        return _compare("eq", self, other)

    def __ne__(self, other: object) -> Expr:  # type: ignore[override]
        return _compare("ne", self, other)

    def __neg__(self) -> Expr:
        return self * -1 if self.dtype in FLOATS else 0 - self

    def __invert__(self) -> Expr:
        return self ^ True if self.dtype == "bool" else -self - 1

    def __abs__(self) -> Expr:
        x = self.get()
        return compute("call", x.dtype, x.lanes, "fabs", x) if x.dtype in FLOATS else where(x < 0, -x, x)

    def __bool__(self) -> NoReturn:
        raise OarlockError(
            "Python's `if`, `and`, `or`, `min` and `max` cannot see run-time values; use `k.when`, "
            "`lang.where`, `&`, `|`, `lang.minimum` or `lang.maximum`"
        )

    def __index__(self) -> NoReturn:
        raise OarlockError("this number is not known until the kernel runs; to loop over it, use `k.range`")

    __float__ = __index__

    def get(self) -> Expr:
        """Return the present value."""
        return self

    def updated(self, value: Expr) -> Expr:
        if self.block is not current().blocks[-1]:
            raise OarlockError("only a `k.var` can change inside a loop or branch")
        return value

    def part(self, start: int, lanes: int = 0) -> Expr:
        """Return some lanes of a vector; by default one, as a number."""
        if not 0 <= start <= self.lanes - (lanes or 1):
            raise OarlockError(f"lane {start} is not in a vector of {self.lanes}")
        return compute("lanes", self.dtype, lanes and checked_lanes(lanes), self.get(), start)

    def __repr__(self) -> str:
        return f"<{self.dtype}{f' x {self.lanes}' * bool(self.lanes)}>"


class Var(Expr):
    """What `k.var` returns: a value that `set`, `+=` and their kin change."""

    __slots__ = ()

    def get(self) -> Expr:
        return emit("get", self.dtype, self.lanes, self)

    def set(self, value: Number) -> None:
        new = common(constant(0, self.dtype), value)[1]
        if new.dtype != self.dtype and (new.dtype, self.dtype) != ("index", "int64"):
            raise OarlockError(f"a variable of {self.dtype} cannot hold {new.dtype}; cast one")
        current().add("set", None, self, current().tracer.guarded(self, splat(cast(new, self.dtype), self.lanes)))

    def updated(self, value: Expr) -> Expr:
        self.set(value)
        return self
