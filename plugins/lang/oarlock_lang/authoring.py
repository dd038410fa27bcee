"""`lang.kernel`, the short way to write a kernel, and the tools to look into one."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

import oarlock
from oarlock import Array, BoundCall, HostDevice, Kernel, KernelSpec, Operator, Place, Tensor, TensorType, Value
from oarlock.extend import to_array
from oarlock_lang.devices import DTYPES, PORTABLE, CheckedDevice, CompilingDevice
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.routines import Launch, Routine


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
        routine = self._routines.setdefault(pickle.dumps(constants), Routine(each_item, "", self.spec.name, True))
        items = int(self._items(*tensors))
        oarlock.require(items >= 0, f"the kernel {self.spec.name!r} asks for {items} items")
        cycles = 10 + sum(x.size for x in tensors if x) / max(items, 1) / 2
        return [routine(items, cycles, call.inputs, call.outputs, tuple(call.args[name] for name in names))]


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
        made = Kernel(spec.name, _Binder(spec, function, items, numbers), spec.dtypes & DTYPES & {*dtypes}, **options)
        if isinstance(target, Operator):
            target.kernels.append((only, made))
        if not (spec.reference_kernel or spec.decompose or made.prepare or made.layout.value):
            spec.dtypes, spec.reference_kernel = frozenset(made.dtypes), lambda *x, **args: interpret(made, *x, **args)
        return made

    return decorate


@cache
def _checked() -> CheckedDevice:
    return CheckedDevice(Place("checked"))


def _bound(device: oarlock.Device, made: Kernel, arrays: tuple[Any, ...], args: dict[str, Any]) -> BoundCall:
    spec = made.bind.spec if isinstance(made.bind, _Binder) else oarlock.kernel_spec_map()[made.name]
    inputs: list[Tensor | None] = [None if x is None else device.upload(to_array(x)) for x in arrays]
    args = {**spec.defaults, **args}
    types = spec.infer(*(x and Value(TensorType(x.shape, x.dtype)) for x in inputs), **args)
    outputs = tuple(device.empty(*kind) for kind in ([types] if isinstance(types, TensorType) else types))
    return BoundCall(device, spec, tuple(inputs), outputs, args, f"kernel {spec.name!r}")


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
