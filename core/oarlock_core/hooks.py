"""The hooks. A plugin is a module, named by an entry point in the group `oarlock`, that implements some of them.

It also sets `OARLOCK_API` to the version of the plugin API that it was written for. Importing it must register
nothing, open no device and load no heavy library: each hook is called only when its answer is needed.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import pluggy

from oarlock_core.device import DeviceType, Place
from oarlock_core.factory import Kernel
from oarlock_core.operator import Operator
from oarlock_core.program import Program
from oarlock_core.spec import KernelSpec

T = TypeVar("T")

API_VERSION = 1
hookspec = pluggy.HookspecMarker("oarlock")
hookimpl = pluggy.HookimplMarker("oarlock")


class OperatorFamily(NamedTuple):
    """Operators that are declared only when one of them is needed. None may have a kernel spec of its own."""

    #: Whether an op type may be the family's, or derived from one of those. It must be quick.
    covers: Callable[[str], bool]
    declare: Callable[[], Iterable[Operator]]


class Pass(NamedTuple):
    """A rewrite of placed calls, run once per session. Passes run in the order of their `order`, then name."""

    name: str
    #: It is given an `oarlock.Rewriter`.
    run: Callable[[Any], None]
    order: int = 0
    #: Whether it runs once each kernel has its layout, on tensors as they are stored. Its kernels get them so too.
    arranged: bool = False


class EngineType(NamedTuple):
    """A graph engine, as a plugin contributes it. `open` returns an `oarlock.Engine`."""

    name: str
    #: Takes the options after the name: "NAME:GPU,precision=f16" gives {"device": "GPU", "precision": "f16"}.
    open: Callable[[Mapping[str, str]], Any]


class ModelReader(NamedTuple):
    """A model format. `read(path)` returns None for what is not in its format, and raises for what is but is bad."""

    name: str
    read: Callable[[Path], Program | None]
    #: The suffixes, best first and in lower case, that a user may leave off a file's name.
    suffixes: tuple[str, ...] = ()
    #: Returns the ops that are this format's alone. `oarlock ops` lists them only under its name.
    op_types: Callable[[], Collection[str]] = tuple


class ModelWriter(NamedTuple):
    """A format to save in. `files(program, folder)` writes nothing, and raises for what the format cannot hold.

    It returns each file's content in pieces, by name, or None for a file to remove. The last file must be one without
    which no model is found. The program is valid, and must not be changed. Its `inputs` and `providers` are filled
    in; a format that stores the latter gives them back from its reader.
    """

    name: str
    files: Callable[[Program, Path], Mapping[str, Iterable[bytes | memoryview] | None]]
    #: Whether `save` takes it when no format is named.
    is_default: bool = False


def collect(kind: type[T], *modules: ModuleType) -> list[T]:
    """Return the operators, or kernel specs, among some modules' globals; a convenient answer for a hook."""
    return list(dict.fromkeys(item for module in modules for item in vars(module).values() if isinstance(item, kind)))


# mypy: disable-error-code="empty-body"
@hookspec
def oarlock_operators() -> Iterable[Operator]:
    """Return op types."""


@hookspec
def oarlock_operator_families() -> Iterable[OperatorFamily]:
    """Return op types that take a while to declare, in families."""


@hookspec
def oarlock_derived_operators(operators: Sequence[Operator]) -> Iterable[Operator]:
    """Return ops that follow from some declared ones, as gradients do. Each belongs to the plugin of its `forward`."""


@hookspec
def oarlock_kernel_specs() -> Iterable[KernelSpec[Any]]:
    """Return kernel specs. Those that operators derive need not be listed."""


@hookspec
def oarlock_device_types() -> Iterable[DeviceType]:
    """Return kinds of device."""


@hookspec
def oarlock_kernels(backend: str) -> Iterable[Kernel] | None:
    """Return kernels for a backend, of anyone's specs."""


@hookspec
def oarlock_op_list(place: Place) -> Mapping[str, Collection[str]] | None:
    """Return the only ops, with their dtypes, that a device may run. A list narrows what its kernels allow."""


@hookspec
def oarlock_op_aliases() -> Mapping[str, str]:
    """Return other names that ops go by, each with its op type. Deny lists accept them."""


@hookspec
def oarlock_passes() -> Iterable[Pass]:
    """Return rewrites of kernel calls."""


@hookspec
def oarlock_engines() -> Iterable[EngineType]:
    """Return graph engines."""


@hookspec
def oarlock_model_readers() -> Iterable[ModelReader]:
    """Return model formats."""


@hookspec
def oarlock_model_writers() -> Iterable[ModelWriter]:
    """Return formats for `save`."""


@hookspec
def oarlock_commands() -> Iterable[Any]:
    """Return `click` commands for the `oarlock` program."""
