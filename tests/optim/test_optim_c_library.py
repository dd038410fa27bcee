"""`oarlock optim build`, and C programs that use what it writes. All run from / with an empty environment."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from oarlock import OarlockError
from oarlock_optim.c.build import build_library
from support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the C library is for Linux")

HERE = Path(__file__).parent
CLIENT = HERE / "client.c"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-pthread"]
FOLDER = "a b,é/lib"


def build(cwd, python=sys.executable, **env):
    command = [python, "-c", "from oarlock_tools.cli import main; main()", "optim", "build", FOLDER]
    return subprocess.run(command, cwd=cwd, env={**os.environ, **env}, capture_output=True, text=True)


def link(cwd, name, *command):
    subprocess.run(
        [*command, *STRICT, "-I", FOLDER, "-L", FOLDER, "-lpaddle_optimizer", "-o", name], cwd=cwd, check=True
    )
    return cwd / name


def run(*command, status=0, **env):
    done = subprocess.run(command, cwd="/", env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("optim")
    done = build(root)
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(os.listdir(root / FOLDER)) == ["libpaddle_optimizer.so", "optimizer.h"]
    link(root, "client", "cc", "-std=c99", CLIENT)
    return root


def test_each_optimizer_resumes_bit_for_bit(built):
    assert run(built / "client", "results").stderr == ""


def test_cxx_and_another_pythons_variables(built):
    program = link(built, "cxx", "c++", "-x", "c++", CLIENT)
    assert run(program, "results", PYTHONHOME="/nowhere", PYTHONPATH="/nowhere", LANG="C.UTF-8").stderr == ""


def test_each_error_prints_one_line_and_changes_nothing(built):
    lines = run(built / "client", "errors").stderr.splitlines()
    assert [line.split(":")[0] for line in lines] == ["paddle_optimizer"] * 24


def test_threads(built):
    assert run(built / "client", "threads").stderr == "paddle_optimizer: the gradient is null\n"


def test_nothing_leaks(built):
    heap, resident, heap_after, resident_after = map(int, run(built / "client", "leaks").stdout.split())
    # The smallest block, lost by each of 1,500 states or 100,000 updates, would come to 48 kB or 1.6 MB.
    assert heap_after - heap < 32_000
    assert resident_after - resident < 300_000


def test_dlopen(built):
    subprocess.run(["cc", HERE / "loader.c", "-ldl", "-o", built / "loader"], check=True)
    assert run(built / "loader", built / FOLDER / "libpaddle_optimizer.so").stderr == ""


def test_the_manuals_program(built):
    manual = (ROOT / "plugins" / "optim" / "README.md").read_text(encoding="utf-8")
    (built / "manual.c").write_text(re.search(r"^```c\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)[1])
    assert run(link(built, "manual", "cc", "-std=c99", "manual.c")).stdout == "0.5 1\n"


def test_a_virtual_environment_that_later_breaks(tmp_path):
    env = tmp_path / "my énv"
    venv.create(env, symlinks=True)
    site = next(env.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    assert build(tmp_path, env / "bin" / "python").returncode == 0
    program = link(tmp_path, "client", "cc", CLIENT)
    run(program, "results")

    (site / "numpy.py").write_text("raise ImportError('gone')")
    (line,) = run(program, "status", status=3).stderr.splitlines()
    assert "ImportError('gone')" in line and "oarlock optim build" in line


@pytest.mark.parametrize(("compiler", "message"), [("no-such-cc", "no C compiler"), ("false", "'false' failed")])
def test_a_failed_build_keeps_the_previous_one(built, compiler, message):
    before = {path: path.read_bytes() for path in (built / FOLDER).iterdir()}
    done = build(built, CC=compiler)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr
    assert {path: path.read_bytes() for path in (built / FOLDER).iterdir()} == before


def test_a_python_without_a_shared_library(tmp_path, monkeypatch):
    monkeypatch.setitem(sysconfig.get_config_vars(), "LIBDIR", str(tmp_path))
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    with pytest.raises(OarlockError, match=r"no shared libpython3.*--enable-shared"):
        build_library(tmp_path / "out")
    assert os.listdir(tmp_path) == []
