"""Scalar and IntArray: arguments that come from an attribute, a tensor or a list of tensors.

Which source wins differs by op, so each function takes the sources strongest first.
"""

from __future__ import annotations

from typing import Any

from oarlock_core.dtypes import INTEGERS
from oarlock_core.errors import OarlockError
from oarlock_core.sizes import require
from oarlock_core.values import Value


def _first_given(sources: tuple[Any, ...]) -> Any:
    given = (
        source for source in sources if source is not None and not (isinstance(source, tuple | list) and not source)
    )
    return next(given, ())


def scalar(*sources: Any) -> Any:
    """Return the number in the first source that is given: a number, or a tensor of one element."""
    source = _first_given(sources)
    if isinstance(source, Value):
        require(source.size == 1, f"expected a tensor of one element, found {source}")
        return source.numbers()[0]
    if isinstance(source, tuple | list):
        raise OarlockError(f"expected one number, found {list(source)}")
    return source


def int_array(*sources: Any) -> tuple[int, ...]:
    """Return the integers in the first source that is given: a tensor, or a list of numbers or one-element tensors."""
    source = _first_given(sources)
    for item in [source] if isinstance(source, Value) else source:
        if isinstance(item, Value) and item.dtype not in INTEGERS:
            raise OarlockError(f"expected a tensor of integers, found {item}")
    return source.numbers() if isinstance(source, Value) else tuple(map(scalar, source))
