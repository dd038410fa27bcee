"""Where a program would run, found without running it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from numbers import Integral

from oarlock.compiler.checking import CheckedProgram
from oarlock.compiler.report import OpPlacement, Survey, in_program_order
from oarlock.compiler.targets import Target
from oarlock.devices.device import Place
from oarlock.errors import OarlockError, blame, listing
from oarlock.kernels.limits import placeholder, typical_shape
from oarlock.plugins.registry import registry
from oarlock.program.model import Program, VarKind
from oarlock.runtime.executor import Executor
from oarlock.runtime.opened import device_pool
from oarlock.runtime.stage import Resources


def _read_shape(name: str, shape: Sequence[int]) -> tuple[int, ...]:
    with suppress(TypeError):  # it is no sequence
        if all(isinstance(size, Integral) and not isinstance(size, bool) and size >= -1 for size in shape):
            return tuple(map(int, shape))
    raise OarlockError(f"input {name!r}: expected a shape of whole numbers, with -1 for unknown, found {shape!r}")


def check(
    program: Program,
    device: str | Place | None = None,
    *,
    deny: Collection[str] = (),
    engine: str | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> Survey:
    """Return where each op that a run needs would run, and what it would copy. This needs no weights or open device.

    Bytes and elements are counted for `shapes`; by default, for a batch of one with 64 for other unknown sizes.
    """
    checked, target = CheckedProgram(program, registry()), Target.named(registry(), device, deny, engine)
    given = {name: _read_shape(name, shape) for name, shape in (shapes or {}).items()}
    for name, shape in given.items():
        if name not in checked.inputs:
            raise OarlockError(f"the model has no input {name!r}; its inputs are {listing(checked.inputs)}")
        if len(shape) != len(declared := checked.inputs[name].shape):
            raise OarlockError(f"input {name!r}: expected rank {len(declared)}, found shape {list(shape)}")
    constants = {}
    for name, variable in checked.persistables.items():
        if variable.kind == VarKind.TENSOR and name not in checked.state and name not in checked.inputs:
            with blame(f"variable {name!r}"):
                constants[name] = program.params.get(name, placeholder(variable.shape, variable.dtype))
    fetch = checked.outputs or [name for node in checked.blocks[0] for name in node.writes]
    resources, found = Resources(target, device_pool()), list[OpPlacement]()
    executor = Executor(checked, fetch, resources, constants, found.extend)
    executor.survey(strict=True)  # on unknown sizes, as a session does it

    declared_shapes = {name: variable.shape for name, variable in checked.inputs.items()}
    sized = {name: typical_shape(shape) for name, shape in (declared_shapes | given).items()}
    if (executor.transfers or any(op.fallback_reason for op in found)) and sized != declared_shapes:
        sized_ops = list[OpPlacement]()
        measured = Executor(checked, fetch, resources, constants, sized_ops.extend)
        with suppress(*() if given else [OarlockError]):  # the model may not take a batch of one
            measured.survey(strict=True, shapes=sized)
            executor = measured
            counts = {(op[:2], use[:3]): use.elements for op in sized_ops for use in op.kernels}
            for index, op in enumerate(found):
                uses = (use._replace(elements=counts.get((op[:2], use[:3]), 0)) for use in op.kernels)
                found[index] = op._replace(kernels=tuple(uses))
    return Survey(in_program_order(found), executor.transfers, executor.subgraphs)
