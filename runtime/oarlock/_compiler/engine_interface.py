"""The interface between the runtime and a graph engine, which compiles many kernel calls as one."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from oarlock_core.dtypes import Array
from oarlock_core.spec import Call
from oarlock_core.values import Value

#: Computes a subgraph from its inputs into its outputs: dense arrays on the host, which it must not keep.
#: Returns None, or why it cannot be trusted with these values. Reference kernels then take that run, as fallback.
Runner = Callable[[Sequence[Array], Sequence[Array]], str | None]
#: Gives a shape or an argument of the subgraph as plain numbers, for one set of input shapes.
Resolve = Callable[[Any], Any]


class Subgraph(NamedTuple):
    """Calls in order. An operand is an input, an earlier call's output, or has a `constant`, which never changes.

    Shapes and arguments may hold sizes that are not known yet, which `is_static` tells. Only resolve those.
    """

    calls: Sequence[Call]
    inputs: Sequence[Value]
    outputs: Sequence[Value]


class Engine(abc.ABC):
    """One session's engine. Making one should load nothing heavy, since queries do it too."""

    @abc.abstractmethod
    def declines(self, call: Call) -> str | None:
        """Return why it cannot take a call, or None. Like a kernel, it may not look at sizes that are not known."""

    @abc.abstractmethod
    def load(self, subgraph: Subgraph, threads: int | None) -> Callable[[Resolve], Runner]:
        """Return the function that makes a subgraph ready for some input shapes. Threads may call it at once.

        Each runner is used by one thread at a time. If either function raises, ordinary kernels take the subgraph.
        """
