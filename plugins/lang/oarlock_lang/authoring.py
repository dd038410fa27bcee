"""`lang.kernel`, the short way to write a kernel, and the tools to look into one."""

from __future__ import annotations

import ast
import inspect
import pickle
import textwrap
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, BoundCall, Call, HostDevice, Kernel, KernelSpec, Operator, Place, TensorType, Value
from oarlock.extend import to_array
from oarlock_lang.devices import DTYPES, PORTABLE, CheckedDevice, CompilingDevice
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.routines import Launch, Routine


def _jumps(node: ast.AST, kinds: tuple[type[ast.stmt], ...] = ()) -> Iterator[ast.stmt]:
    """Yield the statements that leave a traced `with`. Tracing cannot see them, and would just miss what they skip."""
    if isinstance(node, kinds):
        yield node
    if isinstance(node, ast.With) and any(_is_traced(item.context_expr) for item in node.items):
        kinds = ast.Return, ast.Break, ast.Continue
    elif isinstance(node, ast.For | ast.While):
        kinds = kinds[:1]
    for child in ast.iter_child_nodes(node):
        yield from _jumps(child, () if isinstance(node, ast.FunctionDef) else kinds)


def _is_traced(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("when", "otherwise", "loop")


def _refuse_jumps(function: Callable[..., None]) -> None:
    try:
        lines, first = inspect.getsourcelines(function)
        tree = ast.parse(textwrap.dedent("".join(lines)))
    except (OSError, TypeError, SyntaxError):  # it was typed at a prompt, or is no plain function
        return
    for jump in _jumps(tree):
        place = f"{inspect.getsourcefile(function)}:{first + jump.lineno - 1}"
        raise oarlock.OarlockError(f"{place}: Python cannot jump out of a traced `with`; use `k.otherwise` or `k.stop`")


class _Binder:
    def __init__(
        self, spec: KernelSpec[Any], function: Callable[..., None], items: Callable[..., int], numbers: Collection[str]
    ) -> None:
        self.spec, self._function, self._items, self._numbers = spec, function, items, numbers
        self._routines: dict[bytes, Routine] = {}

    def __call__(self, call: BoundCall) -> list[Launch]:
        tensors, names = (*call.inputs, *call.outputs), [name for name in call.args if name in self._numbers]
        constants = {name: arg for name, arg in call.args.items() if name not in names}

        def each_item(k: Tracer, inputs: tuple[Any, ...], outputs: tuple[Any, ...], numbers: tuple[Any, ...]) -> None:
            k.inputs += filter(None, inputs)
            for item in k.items():
                self._function(k, item, *inputs, *outputs, **constants, **dict(zip(names, numbers, strict=True)))

        # Unlike `==`, pickling tells 1 from 1.0, and takes lists and arrays.
        if (key := pickle.dumps(constants)) not in self._routines:
            _refuse_jumps(self._function)
        routine = self._routines.setdefault(key, Routine(each_item, "", self.spec.name, True))
        items = int(self._items(*tensors))
        oarlock.require(items >= 0, f"the kernel {self.spec.name!r} asks for {items} items")
        cycles = 10 + sum(x.size for x in tensors if x) / max(items, 1) / 2
        real = np.float64 if next(filter(None, tensors)).dtype == "float64" else float
        numbers = tuple(real(arg) if type(arg := call.args[name]) is float else arg for name in names)
        return [routine(items, cycles, call.inputs, call.outputs, numbers)]


class _Interpreter:
    """The reference kernel of a spec that has only kernels in the language."""

    def __init__(self, spec: KernelSpec[Any]) -> None:
        self._spec, self.kernels = spec, list[Kernel]()
        #: Those that the spec was declared with. It keeps the ones that some kernel takes.
        self.dtypes = DTYPES if spec.operator else spec.dtypes

    def __call__(self, *arrays: Array | None, **args: Any) -> list[Array]:
        call = _call(self._spec, arrays, args)
        for made in self.kernels:
            if call.dtype in made.dtypes and not (made.declines and made.declines(call)):
                return interpret(made, *arrays, **args)
        raise oarlock.OarlockError(f"every kernel of {self._spec.name!r} declines this call")


def kernel(
    target: Operator | KernelSpec[Any],
    *,
    items: Callable[..., int],
    dtypes: Collection[str] = DTYPES,
    only: str = PORTABLE,
    numbers: Collection[str] = (),
    **options: Any,
) -> Callable[[Callable[..., None]], Kernel]:
    """Make a kernel of `function(k, item, *inputs, *outputs, **args)`, which is traced for each dtype, rank and args.

    `items(*inputs, *outputs)` says how many items there are. They run in any order, and at the same time. The
    arguments named in `numbers` arrive at run time, so that new values compile nothing. `options` are `Kernel`'s.

    An op keeps the kernel, for every compiling device or `only` one. For a spec, return it from `oarlock_kernels`.
    A spec with no other way to run on the reference device runs this kernel there, with every index checked.
    """

    def decorate(function: Callable[..., None]) -> Kernel:
        spec = target.derive_spec() if isinstance(target, Operator) else target
        oarlock.require(not spec.data_dependent, f"the shapes of {spec.name!r} depend on the data; it needs a `bind`")
        reference: Any = spec.reference_kernel or (None if spec.decompose else _Interpreter(spec))
        allowed = reference.dtypes if isinstance(reference, _Interpreter) else spec.dtypes
        made = Kernel(spec.name, _Binder(spec, function, items, numbers), allowed & DTYPES & {*dtypes}, **options)
        if isinstance(target, Operator):
            target.kernels.append((only, made))
        if isinstance(reference, _Interpreter) and not (made.prepare or made.layout.value):
            reference.kernels.append(made)
            spec.dtypes, spec.reference_kernel = frozenset().union(*(x.dtypes for x in reference.kernels)), reference
        return made

    return decorate


@cache
def _checked() -> CheckedDevice:
    return CheckedDevice(Place("checked"))


def _call(spec: KernelSpec[Any], arrays: tuple[Any, ...], args: dict[str, Any]) -> Call:
    inputs = tuple(None if x is None else Value(TensorType(x.shape, x.dtype.name)) for x in arrays)
    types = spec.infer(*inputs, **(args := {**spec.defaults, **args}))
    return Call(spec, inputs, args, tuple(map(Value, [types] if isinstance(types, TensorType) else types)))


def _bound(device: oarlock.Device, made: Kernel, arrays: tuple[Any, ...], args: dict[str, Any]) -> BoundCall:
    spec = made.bind.spec if isinstance(made.bind, _Binder) else oarlock.kernel_spec_map()[made.name]
    call = _call(spec, arrays := tuple(x if x is None else to_array(x) for x in arrays), args)
    inputs = tuple(x if x is None else device.upload(x) for x in arrays)
    outputs = tuple(device.empty(x.shape, x.dtype) for x in call.outputs)
    return BoundCall(device, spec, inputs, outputs, call.args, f"kernel {spec.name!r}")


def interpret(made: Kernel, /, *arrays: Array | None, **args: Any) -> list[Array]:
    """Run a kernel in NumPy, and return its outputs. An index out of range is an error at the author's line."""
    device = _checked()
    call = _bound(device, made, arrays, args)
    for output in call.outputs:
        HostDevice.view(output).reshape(-1).view("uint8")[:] = 0xFF  # a float that is never written shows as NaN
    if any(output.size for output in call.outputs):
        device.link([device.bind_kernel(made, call)], None)()
    return [output.numpy() for output in call.outputs]


def show(made: Kernel, device: str, /, *arrays: Array | None, **args: Any) -> str:
    """Return the code that a device compiles for a kernel, given inputs of the right dtypes and ranks."""
    opened = oarlock.open_device(device)
    if not isinstance(opened, CompilingDevice):
        raise oarlock.OarlockError(f"{device} does not compile kernels")
    return "\n".join(opened.source(launch).text for launch in made.bind(_bound(opened, made, arrays, args)))
