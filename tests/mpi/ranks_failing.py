"""Two ranks, of which rank 1 fails as the argument says."""

import os
import signal
import sys
import warnings

how = sys.argv[1]
if how == "never_starts" and os.environ["PMI_RANK"] == "1":
    sys.exit()

import oarlock_mpi as mpi  # noqa: E402

if mpi.rank() == 0:
    if how == "gives_up":
        signal.pause()  # it must be ended without communicating
    mpi.load_checkpoint("no such file", None)  # the cheapest call that waits for every rank
elif how == "raises":
    warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside MPI's threads
    for status in 0, 3:  # a forked child's exit is not the rank's
        if (child := os.fork()) == 0:
            os._exit(status)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == status
    raise ValueError("the data ran out")
elif how != "returns":
    os._exit(3 if how == "gives_up" else 0)
