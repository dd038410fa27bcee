"""Two ranks, of which rank 1 fails as the argument says."""

import os
import signal
import sys
import warnings

how = sys.argv[1]
if how == "never_starts" and os.environ["PMI_RANK"] == "1":
    sys.exit()

import oarlock_mpi as mpi  # noqa: E402
from oarlock import OarlockError  # noqa: E402


def communicate():
    mpi.load_checkpoint("no such file", None)  # the cheapest call that waits for every rank


if mpi.rank() == 0:
    if how in ("gives_up", "is_interrupted"):
        signal.pause()  # it must be ended without communicating
    communicate()
elif how == "raises":
    warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside MPI's threads
    for leave, status in (os._exit, 0), (os._exit, 3), (sys.exit, 0):  # a forked child's exit is not the rank's
        if (child := os.fork()) == 0:
            signal.alarm(20)
            try:
                communicate()
            except OarlockError as error:
                leave(status if "forked child" in str(error) else 9)
            os._exit(9)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == status
    raise ValueError("the data ran out")
elif how == "is_interrupted":
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    signal.alarm(1)
    communicate()
elif how == "finalizes":
    from mpi4py import MPI

    MPI.Finalize()
elif how != "returns":
    os._exit(3 if how == "gives_up" else 0)
