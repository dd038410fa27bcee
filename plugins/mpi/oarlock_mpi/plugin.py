"""The entry point."""

import oarlock

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_operators() -> list[oarlock.Operator]:
    from oarlock_mpi import collectives, operators

    return oarlock.collect(oarlock.Operator, collectives, operators)
