"""`conformance_tests` and the pytest plugin, in a device author's own pytest run."""

import re

from click.testing import CliRunner

from oarlock_tools.cli import main
from support import python

TESTS = """
import numpy as np
import oarlock.testing

class Plugin:
    OARLOCK_API = 1

    @oarlock.hookimpl
    def oarlock_device_types(self):
        return [oarlock.DeviceType(name, lambda: [oarlock.DeviceInfo("")], oarlock.HostDevice) for name in ("a", "b")]

    @oarlock.hookimpl
    def oarlock_kernels(self, backend):
        kernels = {"maximum": np.maximum, "exp": np.expm1} if backend == "a" else {}
        return [oarlock.Kernel.from_numpy(name, function, ["float32"]) for name, function in kernels.items()]

oarlock.register(Plugin())
test_a = oarlock.testing.conformance_tests("a", dtypes=["float32"], only=["maximum", "exp", "matmul"])
test_b = oarlock.testing.conformance_tests("b", dtypes=["float32"])
"""


def test_the_report_is_by_kernel_and_a_device_without_kernels_fails(tmp_path):
    (tmp_path / "test_device.py").write_text(TESTS)
    out = python("-m", "pytest", "-k", "test_a or something or kernel-reshape", cwd=tmp_path).stdout
    for line in "kernel maximum +passed", "kernel exp +failed", "kernel matmul +unsupported", "op +exp +failed":
        assert re.search(f"^{line} ", out, re.MULTILINE), out
    assert "conformance of a" in out and "kernels: 1 failed, 1 passed, 1 unsupported" in out
    failed = set(re.findall(r"^FAILED \S+::(\S+)", out, re.MULTILINE))
    assert failed == {"test_a[kernel-exp]", "test_a[op-exp]", "test_b[something-passes]"}


def test_an_unrelated_run_imports_nothing_of_oarlock(tmp_path):
    check = "assert 'oarlock_pytest' in sys.modules and 'oarlock' not in sys.modules"
    (tmp_path / "test_other.py").write_text(f"import sys\ndef test_it():\n    {check}\n")
    done = python("-m", "pytest", cwd=tmp_path)
    assert done.returncode == 0 and "conformance" not in done.stdout.partition("collected")[2]


def test_the_command_fails_when_it_checks_nothing():
    done = CliRunner().invoke(main, ["conform", "--device", "reference", "--only", "exp", "--dtype", "bool"])
    assert done.exit_code == 1 and "nothing was checked" in done.stderr
