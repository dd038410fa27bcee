"""Where Paddle's gradient ops differ from ours."""

from __future__ import annotations

from collections import defaultdict

from oarlock import GRAD, OarlockError, Op, Program
from oarlock_paddle import declarations
from oarlock_paddle.conventions import V3_1
from oarlock_paddle.writer import attributes

_SHARE_TIES = {f"{name}_grad" for name in ("clip", "elementwise_max", "elementwise_min", "reduce_max", "reduce_min")}


def refuse_other_slopes(op: Op, release: int) -> None:
    """Refuse a gradient op whose like in Paddle would ignore part of what it is asked."""
    if op.type in _SHARE_TIES and op.attr("op_version", 0) >= V3_1 > release:
        raise attributes.no_equivalent("Paddle 3.1's gradient at ties and bounds")
    if op.type == "lerp_grad" and "Weight" + GRAD in op.outputs:
        raise OarlockError("Paddle 2.6.2 gives Weight no gradient")


def pass_forward_outputs(program: Program) -> None:
    """Give each of Paddle's gradient ops all the outputs of its forward op.

    Its kernels read some that ours do without, and do not always notice one that is missing.
    """
    writers: dict[tuple[str, str, str], list[Op]] = defaultdict(list)
    ops = [op for block in program.blocks for op in block.ops if "sub_block" not in op.attrs]
    for op in ops:
        for slot, names in op.outputs.items():
            for name in names:
                writers[f"{op.type}_grad", slot + GRAD, name].append(op)
    for op in (op for op in ops if declarations.is_known(op.type)):
        keys = [(op.type, slot, name.partition(GRAD)[0]) for slot, names in op.inputs.items() for name in names]
        for forward in (forward for key in keys for forward in writers.get(key, ())):
            if all(op.inputs.get(slot, names) == names for slot, names in forward.inputs.items()):
                op.inputs = {**forward.outputs, **op.inputs}
                break
