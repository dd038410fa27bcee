"""The entry point."""

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_operators() -> list[oarlock.Operator]:
    from oarlock_training.operators import merged, norms, updates

    return oarlock.collect(oarlock.Operator, merged, norms, updates)
