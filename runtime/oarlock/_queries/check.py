"""Where a program would run, found without running it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from numbers import Integral

from oarlock._compiler.checking import CheckedProgram
from oarlock._compiler.report import OpPlacement, Survey, in_program_order
from oarlock._compiler.targets import Target
from oarlock._running.blocks import Code
from oarlock._running.opened import device_pool
from oarlock._running.stage import Resources
from oarlock._running.survey import Surveyor
from oarlock._tracing.limits import placeholder, typical_shape
from oarlock_core.device import Place
from oarlock_core.errors import OarlockError, blame, listing
from oarlock_core.program import Program, VarKind
from oarlock_core.registry import registry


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

    >>> {op.fallback_reason for op in oarlock.check(oarlock.load("examples/digits/model"), "reference").ops}
    {''}
    """
    checked, target = CheckedProgram(program), Target.named(registry(), device, deny, engine)
    given = {name: _read_shape(name, shape) for name, shape in (shapes or {}).items()}
    for name, shape in given.items():
        if name not in checked.inputs:
            raise OarlockError(f"the model has no input {name!r}; its inputs are {listing(checked.inputs)}")
        if len(shape) != len(declared := checked.inputs[name].shape) and not checked.inputs[name].any_rank:
            raise OarlockError(f"input {name!r}: expected rank {len(declared)}, found shape {list(shape)}")
    constants = {}
    for name, variable in checked.persistables.items():
        if variable.kind == VarKind.TENSOR and name not in checked.state and name not in checked.inputs:
            with blame(f"variable {name!r}"):
                constants[name] = program.params.get(name, placeholder(variable.shape, variable.dtype))
    fetch = checked.outputs or [name for op in checked.blocks[0] for name in op.writes]
    resources = Resources(target, device_pool())

    def surveyed(shapes: Mapping[str, tuple[int, ...]]) -> Surveyor:
        (surveyor := Surveyor(Code(checked, fetch, resources, constants))).survey(shapes)
        return surveyor

    # Ops are placed for any sizes, as a session does it. Only the counts need definite ones.
    declared_shapes = {name: x.shape for name, x in checked.inputs.items() if not x.any_rank}
    general = {name: (-1,) * len(shape) for name, shape in given.items()} | declared_shapes
    placed = counted = surveyed(general)
    sized = {name: typical_shape(shape) for name, shape in (declared_shapes | given).items()}
    if (placed.transfers or any(op.fallback_reason for op in placed.ops)) and sized != general:
        with suppress(*() if given else [OarlockError]):  # the model may not take a batch of one
            counted = surveyed(sized)
    counts = {(op[:2], use._replace(elements=0)): use.elements for op in counted.ops for use in op.kernels}

    def recounted(op: OpPlacement) -> OpPlacement:
        uses = (use._replace(elements=counts.get((op[:2], use._replace(elements=0)), 0)) for use in op.kernels)
        return op._replace(kernels=tuple(uses))

    return Survey(in_program_order(map(recounted, placed.ops)), counted.transfers, counted.subgraphs)
