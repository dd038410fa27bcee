"""One function for each installed op: `oarlock.ops.scale(x, scale=2.0)`.

Inputs go by position in the declared order, or by slot name; attributes go by name. The result is the op's output, or
a tuple if it has several besides intermediate ones. On arrays the op runs at once, by its reference kernels. Inside
`with oarlock.Builder():` it is added to the program, and inside a signature it is lowered.
"""

from __future__ import annotations

import typing as _typing

from oarlock._functions import immediate as _immediate
from oarlock_core import errors as _errors
from oarlock_core import registry as _plugins

_globals = globals()


class _UnknownOp(_errors.OarlockError, AttributeError):
    pass


def __getattr__(name: str) -> _typing.Callable[..., _typing.Any]:
    if name.startswith("__"):
        raise AttributeError(name)
    try:
        # Kept as a global, so that the next use is a plain lookup.
        function = _globals[name] = _immediate.op_function(name)
    except _errors.OarlockError as error:
        raise _UnknownOp(str(error)) from None
    return function


def __dir__() -> list[str]:
    return [*_plugins.registry().operators]
