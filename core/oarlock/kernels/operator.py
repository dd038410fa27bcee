"""`Operator`: an op's declaration, with the signature that turns it into kernel calls."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol, TypeVar, overload

from oarlock.dtypes import ALL_DTYPES, Array
from oarlock.errors import OarlockError, blame, listing, suggest
from oarlock.kernels.factory import Kernel
from oarlock.kernels.gradients import checked_gradients, derived_gradient, listed, signature_of
from oarlock.kernels.pullback import current_graph
from oarlock.kernels.spec import KernelSpec
from oarlock.kernels.values import TensorType, Value
from oarlock.opmaker.maker import GRAD, OpInfo, OpMaker
from oarlock.program.makers import GradMaker

F = TypeVar("F", bound=Callable[..., Any])

#: The backend whose NumPy kernels define what a spec computes.
REFERENCE = "reference"


class Scope(Protocol):
    """What a control op works with: variables by name, and the program's blocks.

    A variable holds a tensor, which is opaque and never changes, or whatever a control op put there.
    """

    @property
    def dry(self) -> bool:
        """Whether this run only finds out where ops would run. Elements are then made up: run each block once."""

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

    def run_gradient_block(self, index: int, variables: Mapping[str, Any]) -> Mapping[str, Any]:
        """Run a gradient block on a pass's variables and its outputs' gradients, and return the gradients it gives."""


class Operator:
    """An op type. Make one with `@oarlock.operator`, and then say how it runs, in one of four ways.

    - Nothing: the kernel spec of the same name is called with the op's inputs and attributes.
    - `kernel`: as above, but the spec is derived from the op.
    - `signature`: any kernel calls. If the op has a derived spec too, the signature is that spec's decomposition.
    - `control`: Python code that runs between kernels, with access to blocks. An op that has a signature too
      is a control op only where one of its inputs is declared as something other than a tensor.

    For a gradient, then use one of `gradient`, `derive_gradient` and `grad_maker`.

    Of its attributes, only `type` and `info` are public.
    """

    def __init__(self, info: OpInfo) -> None:
        self.info = info
        self.type = info.type
        self.input_slots = [slot for slot in info.inputs.values() if not slot.is_auxiliary]
        #: The attributes that `lower` or `execute` takes.
        self.attr_names = [name for name, attr in info.attrs.items() if not (attr.is_extra or attr.is_quant)]
        self.lower: Callable[..., Any] | None = None
        self.execute: Callable[..., None] | None = None
        self.shape_rule: Callable[..., Any] | None = None
        self.spec: KernelSpec[Any] | None = None
        self.kernels: list[tuple[str, Kernel]] = []
        self.make_gradient: GradMaker | None = None
        #: The op `<type>_grad`, if it comes with this one; and for such an op, the one that it is the gradient of.
        self.grad_op: Operator | None = None
        self.forward: Operator | None = None
        #: The attributes that each of its functions takes, but for those that take any.
        self._taken: list[set[str]] = []
        self._infer: Callable[..., Any] = self._infer_like
        self._signature: Callable[..., Any] | None = None
        self._spec_gradient: Callable[..., Any] | None = None

    def signature(self, function: F) -> F:
        """Give the function that lowers the op, by calling kernel specs and op functions.

        It takes the inputs by position, in the declared order (None if absent, a list if duplicable), and attributes
        by keyword. It returns the outputs in the declared order, a list for a duplicable one; it may leave out
        optional ones at the end.
        """
        self._adopt(function, len(self.input_slots))
        self.lower = self._signature = function
        self._complete_spec()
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
        self._infer = self.shape_rule = function
        return function

    def kernel(self, backend: str, *, dtypes: Collection[str] = ALL_DTYPES) -> Callable[[F], F]:
        """Give a NumPy kernel, for "reference" or another backend with host memory. It is called like a signature."""

        def decorate(function: F) -> F:
            self._adopt(function, len(self.input_slots))
            spec = self._derive_spec(dtypes)
            if backend == REFERENCE:
                spec.dtypes = frozenset(dtypes)
                spec.reference(function)
            else:
                self.kernels.append((backend, Kernel.from_numpy(self.type, function, dtypes)))
            return function

        return decorate

    def derive_spec(self) -> KernelSpec[Any]:
        """Return the op's own spec, so that devices can have kernels for an op that has a signature and no `kernel`."""
        return self._derive_spec(ALL_DTYPES)

    def _derive_spec(self, dtypes: Collection[str]) -> KernelSpec[Any]:
        if any(slot.is_list for slot in (*self.input_slots, *self.info.outputs.values())):
            raise OarlockError(f"op {self.type!r} has a duplicable slot, so it needs a signature and a kernel spec")
        if self.spec is None:
            self.spec = KernelSpec(self.type, self._infer_outputs, dtypes, side_effects=self.info.side_effects)
            self._complete_spec()
        return self.spec

    def _complete_spec(self) -> None:
        """Hand the derived spec the signature and the gradient, in whichever order the three came."""
        if self.spec is None:
            return
        if self._spec_gradient:  # so that ops which are written from this one can derive theirs
            self.spec.gradient(self._spec_gradient)
        if self._signature:
            self.spec.decomposition(self._signature)
            self.lower = self.spec
            if self.spec.reference_kernel is None:  # one device's kernel takes no dtype away from the others
                self.spec.dtypes = ALL_DTYPES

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
        outputs = [name for name, slot in self.info.outputs.items() if not slot.is_auxiliary]
        slots, varied = reads.split() or self._grad_reads(outputs), wrt.split() or self._input_names
        with blame(f"op {self.type!r}"):
            keywords = self._keywords(function, len(slots), f"its gradient (for {', '.join(slots)})")
            self._require_all_taken()
        names = self.attr_names if keywords is None else keywords

        def compute(tensors: Any, given: Any, attrs: Mapping[str, Any]) -> Any:
            return function(*tensors, **{name: attrs[name] for name in names})

        def of_kernel(grad: Any, out: Any, *inputs: Any, **attrs: Any) -> Any:
            given = dict(zip([*self._input_names, *outputs], [*inputs, *listed(out)], strict=True))
            for name, part in zip(outputs, listed(grad), strict=True):
                given[name + GRAD] = current_graph().library.zeros_like(given[name]) if part is None else part
            answer = compute([given.get(slot) for slot in slots], None, attrs)
            found = checked_gradients(varied, {name: listed(item) for name, item in given.items()}, answer)
            grads = {name: part[0] for name, part in zip(varied, found, strict=True) if part}
            return tuple(map(grads.get, self._input_names))

        self._define_grad_op(slots, varied, compute, names, optional_grads=bool(reads))
        self._spec_gradient = of_kernel
        self._complete_spec()
        return function

    def derive_gradient(self, *, reads: str = "", wrt: str = "") -> Operator:
        """Derive the gradient from those of the kernels that the op uses. By default it reads the inputs."""
        varied = wrt.split() or self._input_names

        def compute(tensors: Any, given: Any, attrs: Mapping[str, Any]) -> Any:
            return derived_gradient(self, varied, given, attrs)

        self._define_grad_op(reads.split() or self._grad_reads([]), varied, compute, self.attr_names, True)
        return self

    @property
    def _input_names(self) -> list[str]:
        return [slot.name for slot in self.input_slots]

    def _grad_reads(self, outputs: list[str]) -> list[str]:
        grads = [name + GRAD for name, slot in self.info.outputs.items() if slot.is_result]
        return [*self._input_names, *outputs, *grads]

    def _define_grad_op(
        self, reads: list[str], wrt: list[str], compute: Any, attrs: list[str], optional_grads: bool
    ) -> None:
        several = sum(name.endswith(GRAD) for name in reads) > 1
        with blame(f"op {self.type!r}"):
            self.grad_op = Operator(self.info.gradient_info(reads, wrt, optional_grads and several))
        self.grad_op.forward, self.grad_op.attr_names = self, list(attrs)
        self.grad_op.lower = signature_of(reads, wrt, compute)
        self.make_gradient = lambda context: [context.grad_op(reads, wrt)]

    def _infer_outputs(self, *inputs: Value | None, **attrs: Any) -> Any:
        if self._signature and not (graph := current_graph()).eager:
            with graph.recording(graph.origin):  # the calls are dropped; the checks hold whichever kernel runs
                self._signature(*inputs, **attrs)
        return self._infer(*inputs, **attrs)

    def _infer_like(self, *inputs: Value | None, **attrs: Any) -> list[TensorType]:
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
        parameters = inspect.signature(function).parameters.values()
        kinds = [parameter.kind for parameter in parameters]
        keywords = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
        found = kinds.count(inspect.Parameter.POSITIONAL_OR_KEYWORD) + kinds.count(inspect.Parameter.POSITIONAL_ONLY)
        if found != positional and inspect.Parameter.VAR_POSITIONAL not in kinds:
            raise OarlockError(
                f"{what} must take {positional} positional parameters, found {found}; attributes follow `*`"
            )
        for name in keywords:
            if name not in self.info.attrs:
                raise OarlockError(f"{name!r} is not one of its attributes{suggest(name, self.info.attrs)}")
        self.attr_names = list(dict.fromkeys([*self.attr_names, *keywords]))
        return None if inspect.Parameter.VAR_KEYWORD in kinds else keywords

    def __repr__(self) -> str:
        return f"<Operator {self.type}>"


@overload
def operator(declare: Callable[[OpMaker], None], /, *, name: str = "", doc: str = "") -> Operator: ...


@overload
def operator(*, name: str = "", doc: str = "") -> Callable[[Callable[[OpMaker], None]], Operator]: ...


def operator(declare: Callable[[OpMaker], None] | None = None, /, *, name: str = "", doc: str = "") -> Any:
    """Define an op from the function that declares it. Raises `OarlockError` if the declaration is not valid.

    By default the op has the function's docstring, and its name less any trailing underscore. Nothing is registered:
    return the result from the hook `oarlock_operators`, or pass it to `oarlock.register`.
    """
    if declare is None:
        return lambda declare: operator(declare, name=name, doc=doc)
    op_type, maker = name or declare.__name__.removesuffix("_"), OpMaker()
    with blame(f"op {op_type!r}"):
        declare(maker)
        return Operator(OpInfo(op_type, doc or inspect.getdoc(declare) or "", maker))
