"""What would make a driver abort the process is an error, or is worked around."""

import errno
import gc
import os
import shutil
import subprocess
import sys
import types
import weakref

import pytest

import oarlock
from oarlock_opencl import device as opened
from oarlock_opencl import discovery, pocl
from oarlock_opencl.driver import cl
from support import python

RUN = """
import numpy as np, oarlock
try:
    with oarlock.Builder() as builder:
        builder.output(oarlock.ops.relu(builder.input("x", (-1,))))
    name = next(x for x in oarlock.available_devices() if "Portable" in oarlock.device_info(x).description)
    print(oarlock.Session(builder.program, name).run({"x": np.float32([-1, 2])})[0])
except oarlock.OarlockError as error:
    print(error)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path))
    return tmp_path


def test_no_room_for_files_is_an_error_even_with_a_warm_cache(cache):
    assert python("-c", RUN, check=True).stdout == "[0. 2.]\n"
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n" + RUN
    assert "PoCL cannot keep its files" in python("-c", limited, check=True).stdout


def test_a_full_cache_disk_moves_the_scratch_folder(cache, monkeypatch):
    def reserve(descriptor, *size):
        if os.readlink(f"/proc/self/fd/{descriptor}").startswith(str(cache)):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", reserve)
    monkeypatch.delenv("POCL_CACHE_DIR", raising=False)
    monkeypatch.setattr(pocl, "scratch", None)
    monkeypatch.setattr(os, "putenv", (told := {}).__setitem__)
    pocl.use_scratch_folder()
    assert os.path.isdir(folder := told["POCL_CACHE_DIR"]) and not folder.startswith(str(cache))


def test_no_linker_on_the_path_never_aborts(cache, monkeypatch):
    monkeypatch.setenv("PATH", str(cache))
    said = python("-c", RUN, check=True).stdout
    assert said == "[0. 2.]\n" or "needs the linker `ld`" in said


def test_a_driver_that_dies_without_a_linker_is_tried_in_another_process(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    monkeypatch.setattr(pocl, "_BUILD", "import os; os.abort()")
    device = types.SimpleNamespace(platform=types.SimpleNamespace(name="Portable Computing Language", version="any"))
    with pytest.raises(oarlock.OarlockError, match="needs the linker `ld`"):
        pocl.check_ready(device, links=True)
    pocl.check_ready(device, links=False)


def test_the_folder_of_a_killed_process_is_removed_and_a_live_ones_is_not(cache):
    def folders():
        python("-c", "import oarlock_opencl.driver", check=True)
        return list(cache.glob("opencl/pocl-*"))

    waiting = [sys.executable, "-c", "import oarlock_opencl.driver; print(flush=True); input()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert len(folders()) == 1
        process.kill()
    assert not folders()


def test_the_device_keeps_its_context(monkeypatch):
    class Context(cl.Context):
        pass

    made = []

    def make(devices):
        made.append(weakref.ref(context := Context(devices)))
        return context

    monkeypatch.setattr(cl, "Context", make)
    device = opened.OpenCLDevice(oarlock.Place("opencl"), discovery.devices()[0])
    gc.collect()
    assert made[0]() is device.context


@pytest.mark.parametrize(("target", "knows"), [("x86_64-linux-gnu-generic", False), ("x86_64-linux-gnu-znver3", True)])
def test_a_pocl_that_cannot_compile_for_this_processor_is_told_apart(target, knows):
    platform = types.SimpleNamespace(name="Portable Computing Language")
    device = types.SimpleNamespace(platform=platform, version=f"OpenCL 3.0 PoCL HSTR: pthread-{target}")
    assert pocl.knows_processor(device) is knows
