"""A fork or Ctrl-C in the middle of a process's first run: `python -m cpu.first_use EVENT MODULE`.

The event comes while MODULE is being imported or, for "compiling", as a kernel is stored. Nothing
 of the cpu device may be imported here.
"""

import faulthandler
import os
import signal
import sys
import threading
import time

import numpy as np

import oarlock
from oarlock import ops

EVENT, MODULE = sys.argv[1:]


class Trigger:
    """An audit hook that does something, once, as the code of MODULE starts to run."""

    def __init__(self, action):
        self.actions = [action]

    def __call__(self, event, args):
        is_storing = MODULE == "compiling" and event == "os.mkdir" and "kernels" in str(args[0])
        if self.actions and (is_storing or (event == "exec" and MODULE in sys.modules)):
            self.actions.pop()()


def use():
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    with oarlock.Builder() as builder:
        builder.output(ops.transpose2(builder.input("x", (-1, -1)), axis=[1, 0]))
    assert (oarlock.Session(builder.program, "cpu").run({"x": x})[0] == x.T).all()


def fork():
    reached = threading.Event()
    sys.addaudithook(Trigger(lambda: (reached.set(), time.sleep(0.5))))
    thread = threading.Thread(target=use)
    thread.start()
    reached.wait()
    if not (child := os.fork()):
        faulthandler.register(signal.SIGALRM, chain=True)
        signal.alarm(60)
        use()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    thread.join()
    use()


def interrupt():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(Trigger(lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)))
    try:
        use()
    except KeyboardInterrupt:
        use()
    else:
        raise AssertionError("the run was not interrupted")


if __name__ == "__main__":
    faulthandler.dump_traceback_later(120, exit=True)
    globals()[EVENT]()
