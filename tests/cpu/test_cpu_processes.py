"""The disk cache, other vector widths, forks and signals, each in a new process."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from oarlock_cpu import host
from support import python


def start(*arguments, script="scenarios", **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    command = [sys.executable, "-m", f"cpu.{script}", *arguments]
    return subprocess.run(
        command, cwd=Path(__file__).parents[1], env=environment, capture_output=True, text=True, timeout=600
    )


def run(*arguments, **options):
    result = start(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A cache that two processes filled at once, and their results."""
    folder = tmp_path_factory.mktemp("cache")
    with ThreadPoolExecutor(2) as pool:
        return folder, list(pool.map(lambda _: run("smallest", OARLOCK_CACHE_DIR=folder), range(2)))


@pytest.fixture
def cache(filled, tmp_path):
    return shutil.copytree(filled[0], tmp_path / "cache")


def test_two_processes_fill_one_cold_cache(filled):
    folder, results = filled
    assert any(int(result.stdout) for result in results) and len(files(folder)) == 6


def test_a_warm_start_is_silent_and_neither_traces_nor_compiles(cache):
    result = run("smallest", OARLOCK_CACHE_DIR=cache)
    assert (result.stdout, result.stderr) == ("0\n", "")


def test_cut_and_misplaced_entries_are_replaced(cache):
    first, second, third, *_ = files(cache)
    code = second.read_bytes()
    first.write_bytes(code)
    second.write_bytes(code[: len(code) // 2])
    third.write_bytes(third.read_bytes()[:-1] + b"?")
    assert [run("smallest", OARLOCK_CACHE_DIR=cache).stdout for _ in range(2)] == ["3\n", "0\n"]


def test_helpers_compile_a_model(tmp_path):
    assert run("helped", OARLOCK_CACHE_DIR=tmp_path).stdout == "0\n"


@pytest.mark.parametrize("script", [None, "exit 1", "read line; echo nonsense"])
def test_what_helpers_fail_to_compile_is_compiled_without_them(script, tmp_path):
    helper = tmp_path / "python"
    if script:
        helper.write_text(f"#!/bin/sh\n{script}\n")
        helper.chmod(0o700)
    assert int(run("helped", helper, OARLOCK_CACHE_DIR=tmp_path / "cache").stdout) >= 7


@pytest.mark.skipif(not host.LOADS_ITSELF, reason="elsewhere LLVM loads the code")
def test_a_warm_start_needs_no_llvm(tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path))
    code = """import sys, oarlock
with oarlock.Builder() as builder:
    builder.output(oarlock.ops.atan(builder.input("x", [1])))
print(oarlock.Session(builder.program, "cpu").run([[1.0]])[0][0], "llvmlite.binding" in sys.modules)"""
    assert [python("-c", code).stdout for _ in range(2)] == ["0.7853982 True\n", "0.7853982 False\n"]


def test_an_unwritable_cache_is_reported_and_done_without(tmp_path):
    (tmp_path / "file").touch()  # permissions would not stop root
    assert "set OARLOCK_CACHE_DIR" in run("smallest", OARLOCK_CACHE_DIR=tmp_path / "file" / "cache").stderr


def test_other_vector_widths(tmp_path):
    def width(lanes, registers):
        return int(run("lanes", registers, OARLOCK_CPU_LANES=lanes, OARLOCK_CACHE_DIR=tmp_path / registers).stdout)

    with ThreadPoolExecutor(2) as pool:  # as NEON, AVX-512 and SSE have them
        assert list(pool.map(width, [4, 16, 4], ["32", "32", "16"])) == [4, 16, 4]


@pytest.mark.parametrize(("name", "value"), [("OARLOCK_CPU_LANES", 5), ("OARLOCK_CACHE_MB", "x")])
def test_a_setting_that_cannot_work_is_named(name, value, tmp_path):
    last_line = start("smallest", OARLOCK_CACHE_DIR=tmp_path, **{name: value}).stderr.splitlines()[-1]
    assert "OarlockError" in last_line
    assert name in last_line


def test_new_image_and_batch_sizes_compile_nothing():
    run("new_sizes")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_child_forked_after_use_works():
    run("fork")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.parametrize(
    ("event", "module"),
    [
        ("fork", "oarlock_ops.passes"),
        ("fork", "oarlock_cpu.host"),
        ("fork", "oarlock_cpu.kernels.convolution"),
        ("fork", "oarlock_cpu.jobs"),
        ("fork", "compiling"),
        ("interrupt", "compiling"),
    ],
)
def test_a_fork_or_ctrl_c_during_the_first_run_spoils_nothing(event, module, cache):
    if module == "compiling":
        shutil.rmtree(cache)
    assert "Traceback" not in run(event, module, script="first_use", OARLOCK_CACHE_DIR=cache).stderr
