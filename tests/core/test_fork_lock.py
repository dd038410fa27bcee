"""`oarlock.fork_lock`, in a process of its own."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, sys, threading, time
import oarlock

signal.alarm(60)
locks, done, loading = [oarlock.fork_lock()] if sys.argv[1] == "early" else [], [], threading.Event()

def finish():
    time.sleep(0.3)
    done.append(True)
    locks[0].release()

class Plugin:
    OARLOCK_API = 1

    @oarlock.hookimpl
    def oarlock_device_types(self):
        loading.set()
        time.sleep(0.3)  # the fork is waiting by now
        locks.append(oarlock.fork_lock())
        locks[0].acquire()
        threading.Thread(target=finish).start()
        return []

oarlock.register(Plugin())
threading.Thread(target=oarlock.find_device, args=["reference"]).start()
loading.wait()
child = os.fork()
is_sound = done == [True] and not any(lock.locked() for lock in locks)
if not child:
    os._exit(not is_sound)
assert is_sound and os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.parametrize("made", ["early", "while the fork waits"])
def test_a_fork_waits_for_the_holder_and_leaves_the_lock_free_on_both_sides(made):
    result = subprocess.run([sys.executable, "-c", SCRIPT, made], capture_output=True, text=True, timeout=90)
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
