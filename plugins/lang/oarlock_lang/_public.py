"""The names of `oarlock.lang`."""

# ruff: noqa: I001
from oarlock_lang.authoring import interpret, kernel, show
from oarlock_lang.cache import KernelCache, routines_of
from oarlock_lang.devices import DTYPES, PORTABLE, CheckedDevice, CompilingDevice, Faults, Step
from oarlock_lang.fuser.formulas import apply
from oarlock_lang.language.buffers import Buffer, Count, Part, pointer_to
from oarlock_lang.language.functions import (
    acos, any_, asin, at_least, at_most, atan, atan2, below, ceil, ceil_div, copysign, cos, cosh, erf, exp, expm1,
    floor, fma, fmod, log, log2, log10, maximum, minimum, power, quick_exp, rint, sin, sinh, sqrt, tan, tanh, unravel,
)  # fmt: skip
from oarlock_lang.language.trace import Renderer
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import Expr, Var, bitcast, cast, splat, where
from oarlock_lang.renderers.c import CRenderer
from oarlock_lang.renderers.llvm import LlvmRenderer
from oarlock_lang.renderers.python import NumpyRenderer
from oarlock_lang.routines import Launch, Reach, Routine, Source, flat

__all__ = [
    "DTYPES", "PORTABLE", "Buffer", "CRenderer", "CheckedDevice", "CompilingDevice", "Count", "Expr", "Faults",
    "KernelCache", "Launch", "LlvmRenderer", "NumpyRenderer", "Part", "Reach", "Renderer", "Routine", "Source", "Step",
    "Tracer", "Var",
    "acos", "any_", "apply", "asin", "at_least", "at_most", "atan", "atan2", "below", "bitcast", "cast", "ceil",
    "ceil_div", "copysign", "cos", "cosh", "erf", "exp", "expm1", "flat", "floor", "fma", "fmod", "interpret", "kernel",
    "log", "log2", "log10", "maximum", "minimum", "pointer_to", "power", "quick_exp", "rint", "routines_of", "show",
    "sin", "sinh", "splat", "sqrt", "tan", "tanh", "unravel", "where",
]  # fmt: skip
