"""What a long-running service needs of each real device."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("service_scenarios.py")


def run(device, scenario, cache=None):
    env = os.environ | ({"OARLOCK_CACHE_DIR": str(cache)} if cache else {})
    done = subprocess.run(
        [sys.executable, SCRIPT, device, scenario], env=env, capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("device", ["cpu", "opencl"])
@pytest.mark.parametrize(
    "scenario",
    [
        "shared",
        "one_thread_then_idle",
        "affinity",
        "fork",
        "many_shapes_then_close",
        "close_frees_weights",
        "interrupt",
    ],
)
def test_scenario(device, scenario):
    run(device, scenario)


def test_a_cold_cut_or_unwritable_cache_stops_nothing(tmp_path):
    """tests/cpu/test_cpu_processes.py has the same for cpu."""
    device = "opencl"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: run(device, "transposes", tmp_path), range(3)))
    entries = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert entries
    for path in entries:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    run(device, "transposes", tmp_path)
    run(device, "transposes", entries[0] / "cache")  # under a file, since permissions would not stop root
