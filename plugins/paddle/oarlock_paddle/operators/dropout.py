"""Dropout."""

from __future__ import annotations

from typing import Any

import oarlock
from oarlock import OpMaker, Value
from oarlock_ops.kernels import elementwise, random
from oarlock_ops.shapes import require_floats


@oarlock.operator
def dropout(op: OpMaker) -> None:
    """In training, zeroes elements at random; which ones differs from Paddle even with the same seed."""
    op.input("X", "A floating-point tensor.")
    op.input("Seed", "One integer, which overrides `seed`.").dispensable()
    op.output("Out", "A tensor like X.")
    op.output("Mask", "In training, 1 for each element that was kept, as uint8.").intermediate().extra()
    op.attr("dropout_prob", float, "The chance of zeroing.").default(0.5).at_least(0).at_most(1).support_tensor()
    op.attr("is_test", bool, "Zero nothing.").default(False)
    implementation = op.attr("dropout_implementation", str, "When to make up for the zeroed elements.")
    implementation.default("downgrade_in_infer").one_of("downgrade_in_infer", "downscale_in_infer", "upscale_in_train")
    op.attr("fix_seed", bool, "Use `seed`.").default(False).extra()
    op.attr("seed", int, "With `fix_seed`, a seed other than 0 gives the same mask on every run.").default(0).extra()
    op.example(X=(2, 3), is_test=True)
    op.example(X=(2, 3), fix_seed=True, seed=7)


@dropout.signature
def _(
    x: Value,
    seed_tensor: Value | None,
    *,
    dropout_prob: Any,
    is_test: bool,
    dropout_implementation: str,
    fix_seed: bool,
    seed: int,
) -> tuple[Value, ...]:
    require_floats(x)
    chance, upscale = oarlock.scalar(dropout_prob), dropout_implementation == "upscale_in_train"
    if is_test:
        return (x if upscale else x * (1 - chance),)
    if seed_tensor is None and fix_seed and seed:
        seed_tensor = oarlock.constant(seed, "int32")
    dropped = elementwise.less(random.uniform(seed_tensor, shape=x.shape), chance)
    kept = elementwise.where(0, x / (1 - chance) if upscale else x, dropped)
    return kept, elementwise.where(oarlock.constant(0, "uint8"), 1, dropped)


@dropout.gradient(reads="Mask Out@GRAD", wrt="X")
def _(mask: Value | None, grad: Value, *, dropout_prob: Any, is_test: bool, dropout_implementation: str) -> Value:
    chance, upscale = oarlock.scalar(dropout_prob), dropout_implementation == "upscale_in_train"
    if is_test:
        return grad if upscale else grad * (1 - chance)
    if mask is None:
        raise oarlock.OarlockError("in training it needs the input 'Mask'")
    return elementwise.where(grad / (1 - chance) if upscale else grad, 0, elementwise.less(0, mask))
