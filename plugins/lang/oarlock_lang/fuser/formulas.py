"""Elementwise maths as a list of terms. A spec that is no primitive is followed into its decomposition."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np

import oarlock
from oarlock import KernelSpec, OarlockError, TensorType, Value
from oarlock.extend import Tracer, to_array, tracing
from oarlock_lang.language import functions, values
from oarlock_lang.language.halves import computed_as, rounded
from oarlock_lang.language.values import FLOATS, Expr, truncated_divmod, where
from oarlock_ops.kernels import activations, elementwise, fused, hyperbolic, logic, quantization, signs
from oarlock_ops.kernels import functions as maths


def _remainder(x: Expr, y: Expr) -> Expr:
    if x.dtype not in FLOATS:
        return x % y
    rest = functions.fmod(x, y)
    return where((rest != 0) & ((rest < 0) ^ (y < 0)), rest + y, rest)


_SAME_NAMES = "exp expm1 log log2 log10 sqrt floor power erf sin cos tan asin acos atan atan2 sinh cosh tanh"
PRIMITIVES: dict[str, Callable[..., Expr]] = {
    **{name: getattr(functions, name) for name in (*_SAME_NAMES.split(), "maximum", "minimum", "copysign")},
    "add": lambda x, y: x | y if x.dtype == "bool" else x + y,
    "multiply": lambda x, y: x & y if x.dtype == "bool" else x * y,
    "subtract": operator.sub,
    "divide": lambda x, y: x / y if x.dtype in FLOATS else truncated_divmod(x, y)[0],
    "remainder": _remainder,
    "abs": abs,
    "round_half_even": functions.rint,
    "prelu": lambda x, alpha: where(x > 0, x, x * alpha),
    "less": operator.lt,
    "equal": operator.eq,
    "where": lambda x, y, condition: where(condition, x, y),
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "cast": lambda x: x,
}
_SHORTCUTS: dict[str, Callable[..., Expr]] = {
    "fma": functions.fma,
    "at_least": functions.at_least,
    "at_most": functions.at_most,
}
_ONE_STEP = "leaf number add subtract multiply maximum minimum abs less equal where prelu cast"
_CHEAP = {*_SHORTCUTS, *_ONE_STEP.split()}

#: Those that the fuser knows, by name.
SPECS = {
    spec.name: spec
    for spec in oarlock.collect(
        KernelSpec, activations, elementwise, fused, hyperbolic, logic, maths, quantization, signs
    )
    if spec.name in PRIMITIVES or (isinstance(spec, elementwise.Elementwise) and spec.decompose)
}


def is_known(name: str, args: Mapping[str, Any]) -> bool:
    return name in SPECS and all(step.spec.name in SPECS for step in args.get("steps", ()))


class Term(NamedTuple):
    #: A primitive; a reduction's spec; or "leaf" or "number", which stand for what the loop is given.
    op: str
    dtype: str
    #: Positions of earlier terms.
    operands: tuple[int, ...] = ()
    #: Which leaf, number or length of a reduction.
    position: int = 0


Terms = tuple[Term, ...]


class Formula:
    """Collects terms. Numbers are kept apart from them, so that formulas that differ only in those share a kernel."""

    def __init__(self) -> None:
        self.terms: list[Term] = []
        self.numbers: list[Any] = []
        self._positions: dict[Value, int] = {}
        self._first_part = 0

    def add(self, term: Term) -> int:
        self.terms.append(term)
        return len(self.terms) - 1

    def number(self, number: Any) -> int:
        self.numbers.append(number)
        return self.add(Term("number", number.dtype.name, (), len(self.numbers) - 1))

    def apply(self, spec: KernelSpec[Any], operands: Sequence[int], dtype: str, args: Mapping[str, Any]) -> int:
        """Add one call, and return the position of its result."""
        self._first_part = len(self.terms)
        with tracing(cast(Tracer, self)):
            result = self._positions[self.emit(spec, tuple(map(self._value, operands)), dict(args))]
        return result if self.terms[result].dtype == dtype else self.add(Term("cast", dtype, (result,)))

    def _value(self, position: int) -> Value:
        self._positions[value := Value(TensorType((), computed_as(self.terms[position].dtype)))] = position
        return value

    def constant(self, data: object, dtype: str | None) -> Value:
        return self._value(self.number(to_array(data, dtype)[()]))

    def emit(self, spec: KernelSpec[Any], inputs: tuple[Any, ...], args: dict[str, Any]) -> Any:
        if spec.name not in PRIMITIVES:
            if spec.decompose is None:
                raise OarlockError(f"{spec.name} is not made of elementwise specs that the kernel language has")
            return spec.decompose(*inputs, **args)
        op, operands = spec.name, tuple(self._positions[x] for x in inputs)
        first, last = self.terms[operands[0]], self.terms[operands[-1]]
        if op in ("maximum", "minimum") and last.op == "number" and not np.isnan(self.numbers[last.position]):
            op = "at_least" if op == "maximum" else "at_most"
        # Only within one spec: between two, the single rounding could move a result across a threshold.
        elif op == "add" and first.op == "multiply" and first.dtype in FLOATS and operands[0] >= self._first_part:
            op, operands = "fma", (*first.operands, operands[1])
        return self._value(self.add(Term(op, spec.infer(*inputs, **args).dtype, operands)))


@lru_cache(1024)
def _of_call(spec: KernelSpec[Any], dtypes: tuple[str, ...], dtype: str, args: tuple[Any, ...]) -> tuple[Terms, Any]:
    formula = Formula()
    leaves = [formula.add(Term("leaf", each, (), position)) for position, each in enumerate(dtypes)]
    formula.apply(spec, leaves, dtype, {name: arg for name, arg, _ in args})
    return tuple(formula.terms), tuple(formula.numbers)


def of_call(spec: KernelSpec[Any], dtypes: tuple[str, ...], dtype: str, args: Mapping[str, Any]) -> tuple[Terms, Any]:
    """Return the terms and the numbers of one call, whose inputs are the leaves. The last term is its result."""
    return _of_call(spec, dtypes, dtype, tuple((name, arg, repr(arg)) for name, arg in args.items()))


def cost(terms: Terms) -> float:
    """Return roughly the cycles that one vector takes."""
    return sum(0 if term.op == "number" else 0.7 if term.op in _CHEAP else 8 for term in terms)


def evaluate(
    terms: Terms, results: Sequence[int], leaf: Callable[[int], Expr], numbers: Any, known: Mapping[int, Expr] = {}
) -> list[Expr]:
    """Trace what some terms need, but for those that are `known`."""
    needed, found = set(results), dict(known)
    for position in reversed(range(len(terms))):
        if position in needed and position not in known:
            needed.update(terms[position].operands)
    for position in sorted(needed - known.keys()):
        op, dtype, operands, which = terms[position]
        given = [found[operand] for operand in operands]
        if op in ("leaf", "number"):
            found[position] = leaf(which) if op == "leaf" else values.lift(numbers[which])
        elif op == "divide" and terms[operands[1]].op == "sqrt" and given[0].lanes > given[1].lanes:
            found[position] = rounded(given[0] * (1 / given[1]), dtype)  # a root's inverse cannot overflow
        else:
            found[position] = rounded((PRIMITIVES.get(op) or _SHORTCUTS[op])(*given), dtype)
    return [found[position] for position in results]


def apply(spec: KernelSpec[Any], /, *operands: Expr, **args: Any) -> Expr:
    """Within a kernel, compute an elementwise spec, such as `oarlock_ops.kernels.activations.gelu`."""
    given = [values.lift(x) for x in operands]
    dtype = spec.infer(*(Value(TensorType((), x.dtype)) for x in given), **args).dtype
    terms, numbers = of_call(spec, tuple(x.dtype for x in given), dtype, args)
    return evaluate(terms, [len(terms) - 1], given.__getitem__, numbers)[0]
