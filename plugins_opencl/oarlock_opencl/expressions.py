"""Each elementwise kernel as an OpenCL C expression in its inputs `x`, `y` and `z`, and its numeric arguments."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from oarlock import INTEGERS
from oarlock_opencl.launches import C_TYPES, FLOATS

_ANY: dict[str, str] = {
    "add": "x + y",
    "subtract": "x - y",
    "multiply": "x * y",
    "maximum": "MAXIMUM(x, y)",
    "minimum": "MINIMUM(x, y)",
    "clip": "MINIMUM(MAXIMUM(x, low), high)",
    "less": "x < y",
    "equal": "x == y",
    "where": "z ? x : y",
}
# These also work on vectors.
_FLOATS: dict[str, str] = {
    **{name: f"{name}(x)" for name in ("exp", "log", "log2", "log10", "log1p", "sqrt", "floor", "erf")},
    **{name: f"{name}(x)" for name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")},
    "atan2": "atan2(x, y)",
    "round_half_even": "rint(x)",
    "round_half_away": "round(x)",
    "remainder": "WITH_SIGN_OF(fmod(x, y), y)",
    "prelu": "x > 0.0 ? x : x * y",
    "leaky_relu": "x > 0.0 ? x : x * alpha",
    "elu": "x > 0.0 ? x : expm1(x) * alpha",
    "gelu": "(erf(x * 0.7071067811865476) + 1.0) * 0.5 * x",
    "gelu_tanh": "x / (1.0 + exp(-1.5957691216057308 * (1.0 + 0.044715 * x * x) * x))",
    "mish": "x * tanh(x > threshold ? x : log1p(exp(x)))",
    "abs": "fabs(x)",
    "divide": "x / y",
    "power": "pow(x, y)",
    "relu": "x < 0.0 ? 0.0 : x",
    "sigmoid": "1.0 / (1.0 + exp(-x))",
    "swish": "x / (1.0 + exp(-x))",
    "hard_sigmoid": "UNIT_RAMP(x * slope + offset)",
    "hard_swish": "x * UNIT_RAMP(x * (1.0 / 6.0) + 0.5)",
}
# Unsigned arithmetic wraps, as NumPy's does. A compiler may assume that signed arithmetic never has to.
_INTEGERS: dict[str, str] = {
    "add": "(ulong)x + (ulong)y",
    "subtract": "(ulong)x - (ulong)y",
    "multiply": "(ulong)x * (ulong)y",
    "abs": "x < 0 ? 0 - (ulong)x : x",
    "divide": "y == 0 ? FAIL(0) : QUOTIENT(x, y)",
    "remainder": "y == 0 ? FAIL(0) : y == -1 ? 0 : WITH_SIGN_OF(x % y, y)",
    "bitwise_and": "x & y",
    "bitwise_or": "x | y",
    "bitwise_xor": "x ^ y",
}
_BOOLS: dict[str, str] = {
    **{name: _INTEGERS[name] for name in _INTEGERS if "bitwise" in name},
    "add": "x | y",
}

NAMES = sorted({*_ANY, *_FLOATS, *_INTEGERS, "cast"})
_DOUBLE_LITERAL = re.compile(r"(?<![\w.])((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)(?![\w.])")


class Formula(NamedTuple):
    text: str
    #: The arguments that it takes, as numbers of the first input's dtype.
    numbers: tuple[str, ...]
    takes_vectors: bool

    @property
    def fault(self) -> str | None:
        return "integer division by zero" if "FAIL" in self.text else None

    def assign(self, target: str, inputs: Sequence[tuple[str, str]], numbers: Mapping[str, str]) -> str:
        """Return a statement that computes it. Each input is a type and a value, and each number a value."""
        bound = [(kind, name, value) for name, (kind, value) in zip("xyz", inputs, strict=False)]
        bound += [(inputs[0][0], name, value) for name, value in numbers.items()]
        declarations = " ".join(f"const {kind} {name} = {value};" for kind, name, value in bound)
        return f"{{ {declarations} {target} = {self.text}; }}"


def literals_as(dtype: str, text: str) -> str:
    """Give an expression's literals the precision of a dtype. A device without doubles may not even accept theirs."""
    return text if dtype == "float64" else _DOUBLE_LITERAL.sub(r"\g<0>f", text)


def _cast(source: str, target: str) -> str:
    if target == "bool":
        return "x != 0"
    if source not in FLOATS or target not in INTEGERS:
        return "x"
    # Out of range, a conversion is undefined. This is what x86 gives; a narrow integer then wraps.
    return "fabs(x) < 0x1p63f ? (long)x : LONG_MIN" if target == "int64" else "fabs(x) < 0x1p31f ? (int)x : INT_MIN"


def find(name: str, dtype: str, args: Mapping[str, Any]) -> Formula | None:
    """Return the formula of a spec whose first input has this dtype. No value of a model's reaches its text."""
    if dtype not in C_TYPES:
        return None
    if name == "cast":
        return Formula(_cast(dtype, args["dtype"]), (), takes_vectors=False)
    text = (_FLOATS if dtype in FLOATS else _BOOLS if dtype == "bool" else _INTEGERS).get(name, _ANY.get(name))
    if text is None:
        return None
    numbers = tuple(word for word in dict.fromkeys(re.findall(r"[a-z_]+", text)) if word in args)
    takes_vectors = dtype in FLOATS and name not in ("less", "equal", "where")
    return Formula(literals_as(dtype, text), numbers, takes_vectors)
