"""What runs on the device. Building every program takes minutes, so this checks placement, and runs the main dtypes."""

import pytest

import oarlock
from oarlock import testing
from oarlock_paddle.plugin import oarlock_operators
from support import ROOT, python

DATA_DEPENDENT = {"masked_select", "matrix_nms", "multiclass_nms", "multiclass_nms3", "nms", "repeat_interleave"}
DATA_DEPENDENT |= {"unique", "viterbi_decode", "where_index"}


def test_only_ops_whose_shape_depends_on_the_data_are_off_the_list():
    assert {op.type for op in oarlock_operators()} - oarlock.supported_ops("opencl").keys() == DATA_DEPENDENT


def test_conformance():
    """Gradient ops, which would build hundreds more programs from the same kernels, are left to the training cases."""
    names = [*oarlock.kernel_spec_map(), *(name for name in oarlock.op_info_map() if not name.endswith("_grad"))]
    results = list(testing.conform("opencl", names, ["float32"]))
    results += testing.conform(
        "opencl", ["matmul", "divide", "remainder", "abs", "clip", "reduce_sum", "scan"], ["int64"]
    )
    assert [result for result in results if result.status == "failed"] == [] and len(results) > 500


@pytest.mark.parametrize("archive", ["ops-legacy", "ops-pir"])
def test_op_cases(archive):
    path = ROOT / "tests" / "data" / "cases" / f"{archive}.tar.xz"
    done = python(ROOT / "scripts" / "run_cases.py", path, "--device", "opencl")
    assert done.returncode == 0, done.stdout
    reasons = [line for line in done.stderr.splitlines() if "fall back" in line]
    assert reasons and [line for line in reasons if line.count(" x") > line.count("depends on the data")] == []
