"""`Operator`: everything that an op declares about itself."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, overload

from oarlock_core.dtypes import ALL_DTYPES, Array
from oarlock_core.errors import OarlockError, blame, listing, suggest
from oarlock_core.factory import Kernel
from oarlock_core.grad_makers import GradMaker
from oarlock_core.maker import GRAD, OpInfo, OpMaker
from oarlock_core.spec import KernelSpec
from oarlock_core.values import Value

F = TypeVar("F", bound=Callable[..., Any])

#: The backend whose NumPy kernels define what a spec computes.
REFERENCE = "reference"
#: The attribute that selects among an op type's declarations.
VERSION = "op_version"


class Scope(Protocol):
    """What a control op works with: variables by name, and the program's blocks.

    A variable holds a tensor, which is opaque and never changes, or whatever a control op put there.
    """

    @property
    def dry(self) -> bool:
        """Whether this only finds out where ops would run. Elements then mean nothing: run each block once."""

    def inputs(self, slot: str) -> list[str]: ...

    def outputs(self, slot: str) -> list[str]: ...

    def get(self, name: str) -> Any:
        """Return what a variable holds, or None if nothing has written it."""

    def set(self, name: str, held: Any) -> None:
        """Write a variable: what `get` returned, an array, or an object for other control ops."""

    def read(self, held: Any) -> Array:
        """Return the elements of a tensor, read-only."""

    def call(self, op_type: str, inputs: Mapping[str, list[Any]], **attrs: Any) -> Any:
        """Run an op on tensors, on the session's device, and return its first output. It is lowered each time."""

    def run_block(self, index: int) -> Mapping[str, Any] | None:
        """Run a block, and return what its gradient block will need of this pass, or None if it has none."""

    def call_block(self, index: int, arguments: Sequence[Any]) -> list[Any]:
        """Run a block with its `parameters` set to some tensors, and return what its `results` hold."""

    def run_gradient_block(self, index: int, variables: Mapping[str, Any]) -> Mapping[str, Any]:
        """Run a gradient block on a pass's variables and its outputs' gradients, and return the gradients it gives."""


class GradRule(NamedTuple):
    """What the op `<type>_grad` reads and gives. The training plugin makes that op from it."""

    reads: Sequence[str]
    wrt: Sequence[str]
    attrs: Sequence[str]
    #: None if it follows from the gradients of the op's kernels.
    function: Callable[..., Any] | None
    #: Whether a gradient that no op gives may be left out, rather than be zeros.
    takes_none: bool


def _parameters(function: Callable[..., Any]) -> tuple[int, list[str], int]:
    """Return how many parameters go by position, the names of those after `*`, and a code object's flags."""
    if inspect.isfunction(function) and not vars(function):  # `signature` is slow, and each start declares every op
        code = function.__code__
        return code.co_argcount, [*code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]], code.co_flags
    kinds = {name: parameter.kind.name for name, parameter in inspect.signature(function).parameters.items()}
    flags = inspect.CO_VARARGS * ("VAR_POSITIONAL" in kinds.values())
    flags |= inspect.CO_VARKEYWORDS * ("VAR_KEYWORD" in kinds.values())
    keywords = [name for name, kind in kinds.items() if kind == "KEYWORD_ONLY"]
    return sum(kind.startswith("POSITIONAL") for kind in kinds.values()), keywords, flags


class Operator:
    """An op type: a form that its decorators fill in, in any order. Make one with `@oarlock.operator`.

    An op runs by calling kernel specs, in its `signature`. Without one it calls the spec of its own name, which
    `kernel` or `derive_spec` can derive from the op; a signature is then that spec's decomposition. An op that runs
    blocks has a `control` function instead. If it has both, `control` is for inputs that are not tensors.
    """

    def __init__(self, info: OpInfo, since: int = 0) -> None:
        self.info, self.type = info, info.type
        #: The first `op_version` that it defines, if the op type has several declarations.
        self.since = since
        self.input_slots = [slot for slot in info.inputs.values() if not slot.is_auxiliary]
        #: The attributes that its functions get.
        self.attr_names = [name for name, attr in info.attrs.items() if not (attr.is_extra or attr.is_quant)]
        self.lower: Callable[..., Any] | None = None
        self.execute: Callable[..., None] | None = None
        self.shape_rule: Callable[..., Any] | None = None
        self.spec: KernelSpec[Any] | None = None
        #: Its kernels, each with its backend, but for the reference kernel, which is the spec's.
        self.kernels: list[tuple[str, Kernel]] = []
        self.make_gradient: GradMaker | None = None
        self.grad_rule: GradRule | None = None
        #: For an op that is derived from another, that one.
        self.forward: Operator | None = None
        #: The attributes that each of its functions takes, but for those that take any.
        self._taken: list[set[str]] = []

    @property
    def is_control(self) -> bool:
        """Whether it calls no kernel, whatever its inputs."""
        return self.execute is not None and self.lower is None

    def signature(self, function: F) -> F:
        """Give the function that lowers the op, by calling kernel specs and op functions.

        It takes the inputs by position, in the declared order (None if absent, a list if duplicable), and attributes
        by keyword. It returns the outputs in the declared order, a list for a duplicable one; it may leave out
        optional ones at the end.
        """
        self._adopt(function, len(self.input_slots))
        self.lower = function
        self._update_spec()
        return function

    def control(self, function: F) -> F:
        """Give the function that executes the op: `function(scope, **attrs)`, with a `Scope`."""
        self._adopt(function, 1)
        self.execute = function
        return function

    def infer(self, function: F) -> F:
        """Give the shape rule of the derived spec, where `like` is not enough; see `KernelSpec`.

        A control op with one output may have one too, which lets a `Builder` record it.
        """
        self.shape_rule = function
        return function

    def kernel(self, backend: str, *, dtypes: Collection[str] = ALL_DTYPES, priority: int = 0) -> Callable[[F], F]:
        """Give a NumPy kernel, for "reference" or another backend with host memory. It is called like a signature."""

        def decorate(function: F) -> F:
            self._adopt(function, len(self.input_slots))
            spec = self.derive_spec()
            if backend == REFERENCE:
                spec.dtypes, spec.reference_kernel = frozenset(dtypes), function
            else:
                self.kernels.append((backend, Kernel.from_numpy(spec.name, function, dtypes, priority)))
            self._update_spec()
            return function

        return decorate

    def derive_spec(self) -> KernelSpec[Any]:
        """Return the op's own spec, so that devices can have kernels for an op that has a signature and no `kernel`."""
        if any(slot.is_list for slot in (*self.input_slots, *self.info.outputs.values())):
            raise OarlockError(f"op {self.type!r} has a duplicable slot, so it needs a signature and a kernel spec")
        if self.spec is None:
            name = f"{self.type}_v{self.since}" if self.since else self.type
            self.spec = KernelSpec(name, self._infer_outputs, side_effects=self.info.side_effects)
            self.spec.operator = self
            self._update_spec()
        return self.spec

    def _update_spec(self) -> None:
        if self.spec is None:
            return
        self.spec.decompose = self.lower or self.spec.decompose
        if self.spec.reference_kernel is None:  # one device's kernel takes no dtype away from a signature
            own = frozenset(dtype for _, kernel in self.kernels for dtype in kernel.dtypes)
            self.spec.dtypes = ALL_DTYPES if self.lower else own or ALL_DTYPES

    def grad_maker(self, maker: GradMaker) -> GradMaker:
        """Give the function that turns a `GradContext` into gradient ops, such as `empty_grad_maker`."""
        self.make_gradient = maker
        return maker

    @overload
    def gradient(self, function: F, /, *, reads: str = "", wrt: str = "") -> F: ...

    @overload
    def gradient(self, /, *, reads: str = "", wrt: str = "") -> Callable[[F], F]: ...

    def gradient(self, function: Callable[..., Any] | None = None, /, *, reads: str = "", wrt: str = "") -> Any:
        """Give the gradient, in op functions or kernel specs. This defines the op `<type>_grad`, and its maker.

        The function takes the inputs, the outputs and the outputs' gradients by position, and the attributes that it
        needs by keyword. It returns the gradient of each input, in a tuple if there are several; None is zero.
        `reads` names the slots to take instead, as in "Out Out@GRAD", and a gradient that no op gives is then None.
        `wrt` names the inputs that have a gradient.
        """
        if function is None:
            return lambda function: self.gradient(function, reads=reads, wrt=wrt)
        self._set_grad_rule(function, reads.split(), wrt.split())
        return function

    def derive_gradient(self, *, reads: str = "", wrt: str = "") -> Operator:
        """Derive the gradient from those of the kernels that the op uses. By default it reads the inputs."""
        self._set_grad_rule(None, reads.split(), wrt.split())
        return self

    def _set_grad_rule(self, function: Callable[..., Any] | None, reads: list[str], wrt: list[str]) -> None:
        info, inputs, takes_none = self.info, [slot.name for slot in self.input_slots], bool(reads) or not function
        outputs = [name for name, slot in info.outputs.items() if function and not slot.is_auxiliary]
        reads = reads or [*inputs, *outputs, *(name + GRAD for name, slot in info.outputs.items() if slot.is_result)]
        slots, wrt = [*info.inputs, *info.outputs, *(name + GRAD for name in info.outputs)], wrt or inputs
        with blame(f"op {self.type!r}"):
            attrs = function and self._keywords(function, len(reads), f"its gradient (for {', '.join(reads)})")
            self._require_all_taken()
            for name, known in [*((name, slots) for name in reads), *((name, [*info.inputs]) for name in wrt)]:
                if name not in known:
                    raise OarlockError(f"its gradient names {name!r}, which is not such a slot{suggest(name, known)}")
            for name in (
                name for name in [*info.inputs, *info.outputs] if name + GRAD in info.inputs | info.outputs | info.attrs
            ):
                raise OarlockError(f"its gradient op needs the name {name + GRAD!r}, which is taken")
        self.grad_rule = GradRule(reads, wrt, self.attr_names if attrs is None else attrs, function, takes_none)
        self.make_gradient = lambda context: [context.grad_op(reads, wrt)]

    def _infer_outputs(self, *inputs: Value | None, **attrs: Any) -> Any:
        if self.shape_rule:
            return self.shape_rule(*inputs, **attrs)
        given: Mapping[str | None, Any] = {slot.name: x for slot, x in zip(self.input_slots, inputs, strict=True)}
        outputs = [slot for slot in self.info.outputs.values() if not slot.is_auxiliary]
        if unknown := [slot.name for slot in outputs if given.get(slot.same_as) is None]:
            raise OarlockError(f"the type of output {listing(unknown)} is unknown: use `like`, or give an `infer`")
        return [given[slot.same_as].type for slot in outputs]

    def _adopt(self, function: Callable[..., Any], positional: int) -> None:
        """Check a function's parameters against the declaration, so that no attribute is ever ignored."""
        with blame(f"op {self.type!r}"):
            keywords = self._keywords(function, positional, "its function")
            if keywords is not None:
                self._taken.append(set(keywords))
                self._require_all_taken()

    def _require_all_taken(self) -> None:
        if left := sorted({name for taken in self._taken for name in self.attr_names if name not in taken}):
            extra = all(self.info.attrs[name].is_extra for name in left)
            advice = "take each, as its other functions do" if extra else "take each, or declare it `extra()`"
            raise OarlockError(f"its function ignores {listing(left)}: {advice}")

    def _keywords(self, function: Callable[..., Any], positional: int, what: str) -> list[str] | None:
        """Return the attributes that a function takes, or None if it takes all. Extra ones join `attr_names`."""
        found, keywords, flags = _parameters(function)
        if found != positional and not flags & inspect.CO_VARARGS:
            raise OarlockError(
                f"{what} must take {positional} positional parameters, found {found}; attributes follow `*`"
            )
        for name in keywords:
            if name not in self.info.attrs:
                raise OarlockError(f"{name!r} is not one of its attributes{suggest(name, self.info.attrs)}")
        self.attr_names += [name for name in keywords if name not in self.attr_names]
        return None if flags & inspect.CO_VARKEYWORDS else keywords

    def __repr__(self) -> str:
        return f"<Operator {self.type}>"


@overload
def operator(declare: Callable[[OpMaker], None], /, *, name: str = "", doc: str = "", since: int = 0) -> Operator: ...


@overload
def operator(*, name: str = "", doc: str = "", since: int = 0) -> Callable[[Callable[[OpMaker], None]], Operator]: ...


def operator(
    declare: Callable[[OpMaker], None] | None = None, /, *, name: str = "", doc: str = "", since: int = 0
) -> Any:
    """Define an op from the function that declares it. Raises `OarlockError` if the declaration is not valid.

    By default the op has the function's docstring, and its name less any trailing underscore. Nothing is registered:
    return the result from the hook `oarlock_operators`, or pass it to `oarlock.register`.

    An op type may have several declarations, each `since` another version. They get the attribute `op_version`, which
    selects the last that is not newer. Without it, an op takes the newest.

    >>> oarlock.operator(lambda op: op.output("Out", "A number."), name="one")
    <Operator one>
    """
    if declare is None:
        return lambda declare: operator(declare, name=name, doc=doc, since=since)
    op_type, maker = name or declare.__name__.removesuffix("_"), OpMaker()
    with blame(f"op {op_type!r}"):
        declare(maker)
        if since and all(attr.name != VERSION for attr in maker._attrs):
            maker.attr(VERSION, int, "The version of the op's definition.").default(since).extra()
        return Operator(OpInfo(op_type, doc or inspect.getdoc(declare) or "", maker), since)
