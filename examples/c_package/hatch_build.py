"""Compiles ops.c into the wheel."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

import oarlock_native

LIBRARY = "oarlock_c_example/libops.so"


class CompileOps(BuildHookInterface):
    def initialize(self, version, build_data):
        compiler = shlex.split(os.environ.get("CC", "cc"))
        flags = ["-std=c99", "-O2", "-shared", "-fPIC", f"-I{oarlock_native.include_dir()}"]
        subprocess.run([*compiler, *flags, "ops.c", "-o", LIBRARY, "-lm"], cwd=self.root, check=True)
        # The library uses nothing of Python's, so one wheel serves every version of it.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["artifacts"].append(LIBRARY)

    def finalize(self, version, build_data, artifact_path):
        if version != "editable":
            Path(self.root, LIBRARY).unlink()
