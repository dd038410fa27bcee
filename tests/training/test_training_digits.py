import re

import oarlock
from support import DIGITS, python


def test_the_example_trains_a_model_that_another_device_runs(tmp_path):
    done = python(DIGITS / "train.py", "--out", tmp_path, "--device", "cpu", "--run-on", "xpu:1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"On xpu:1: (\d+) of 360", done.stdout)[1]) >= 0.97 * 360
    assert oarlock.load(tmp_path).inputs == ["image"]
