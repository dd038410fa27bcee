"""What a builder declares about itself."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, TypeVar

from oarlock import Call
from oarlock_openvino.network import Network, Node

F = TypeVar("F", bound=Callable[..., Any])

FLOAT = frozenset({"float32"})
INTEGER = frozenset({"int32", "int64"})
NUMBER = FLOAT | INTEGER
ANY = NUMBER | {"bool"}


def always(call: Call) -> bool:
    return True


class Builder(NamedTuple):
    #: Takes the network, then the kernel's own parameters, and returns a node for each output.
    build: Callable[..., Any]
    dtypes: Collection[str]
    #: Whether OpenVINO treats NaN and infinity as the kernel does. If not, operands must be finite.
    ieee: bool = False
    #: Requires less than that, of an operand that may not be finite.
    check: Callable[[Network, Node], None] | None = None
    #: Whether a call can make a NaN or an infinity out of moderate numbers.
    leaves_finite: Callable[[Call], bool] = lambda call: False
    declines: Callable[[Call], str | None] = lambda call: None


BUILDERS: dict[str, Builder] = {}


def builds(kernel: str, dtypes: Collection[str] = FLOAT, **traits: Any) -> Callable[[F], F]:
    def register(build: F) -> F:
        BUILDERS[kernel] = Builder(build, dtypes, **traits)
        return build

    return register
