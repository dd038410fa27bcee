import os
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest


@pytest.fixture
def shell(tmp_path):
    """Runs commands in `shell.folder`, in a new virtual environment that sees the packages of this one."""
    home, folder = tmp_path / "venv", tmp_path / "work"
    folder.mkdir()
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(home)}))
    (packages / "outer.pth").write_text(
        "".join(f"import site; site.addsitedir({p!r})\n" for p in site.getsitepackages())
    )
    for tool in ("pip", "pytest", "oarlock"):
        (home / "bin" / tool).write_text(f'#!/bin/sh\nexec python -m {tool} "$@"\n')
        (home / "bin" / tool).chmod(0o755)
    # pip stays off the network. It reads this "0" as "build in the environment".
    env = {**os.environ, "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling every module again would triple the time
    env["PATH"] = f"{home / 'bin'}{os.pathsep}{env['PATH']}"

    def run(script):
        done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
        return done.stdout

    run.folder = folder
    return run
