"""The built wheels, installed in a new environment outside the checkout."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

from support import DIGITS, ROOT, pip


def test_wheels_install_run_and_uninstall(tmp_path):
    pip("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, ROOT, ROOT / "plugins" / "cpu")
    (root_wheel,), (cpu_wheel,) = tmp_path.glob("oarlock-*.whl"), tmp_path.glob("oarlock_cpu-*.whl")
    with zipfile.ZipFile(root_wheel) as wheel:
        assert {"oarlock/py.typed", "oarlock_ops/py.typed", "oarlock_paddle/py.typed"} <= set(wheel.namelist())

    env = tmp_path / "env"
    venv.create(env, symlinks=True)
    # Borrow the dependencies, but not our own editable installs.
    site = next(env.glob("lib/*/site-packages"))
    for item in Path(sysconfig.get_path("purelib")).iterdir():
        if "oarlock" not in item.name and item.suffix != ".pth" and item.name != "__pycache__":
            (site / item.name).symlink_to(item)

    def manage(*args):
        subprocess.run([sys.executable, "-m", "pip", "--quiet", "--python", env / "bin/python", *args], check=True)

    def oarlock(*args):
        return subprocess.run([env / "bin/oarlock", *args], cwd=tmp_path, capture_output=True, text=True, check=True)

    manage("install", "--no-deps", root_wheel)
    alone = oarlock("run", DIGITS / "model")
    assert "ran on reference" in alone.stdout and alone.stderr.count("install oarlock-cpu") == 1
    plugins = oarlock("plugins").stdout

    (tmp_path / "typed.py").write_text("from oarlock import ops\nops.softmax(1, axis=0)\nops.softmax(1, axes=0)\n")
    typed = subprocess.run([env / "bin/python", "-m", "mypy", "typed.py"], cwd=tmp_path, capture_output=True, text=True)
    errors = [line for line in typed.stdout.splitlines() if ": error:" in line]
    assert len(errors) == 1 and errors[0].startswith('typed.py:3: error: Unexpected keyword argument "axes"')

    manage("install", "--no-deps", cpu_wheel)
    assert "ran on cpu" in oarlock("run", DIGITS / "model").stdout

    manage("uninstall", "--yes", "oarlock-cpu")
    assert oarlock("plugins").stdout == plugins
    assert "ran on reference" in oarlock("run", DIGITS / "model").stdout
