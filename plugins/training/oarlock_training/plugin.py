"""The entry point."""

from collections.abc import Sequence

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_operators() -> list[oarlock.Operator]:
    from oarlock_training.operators import merged, norms, updates

    return oarlock.collect(oarlock.Operator, merged, norms, updates)


@oarlock.hookimpl
def oarlock_derived_operators(operators: Sequence[oarlock.Operator]) -> list[oarlock.Operator]:
    from oarlock_training.gradients.operators import gradient_op

    return [gradient_op(op, op.grad_rule) for op in operators if op.grad_rule]
