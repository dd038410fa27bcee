"""What runs on the device. Building every program takes minutes, so this checks placement, and runs the main dtypes."""

import pytest

import oarlock
from oarlock import testing
from oarlock_paddle.families import FAMILIES
from support import ROOT, python

#: These have NumPy kernels alone, or need complex numbers.
ELSEWHERE = """
    cholesky cholesky_solve determinant eig eigh eigvals eigvalsh inverse lstsq lu lu_unpack matrix_rank qr solve svd
    matrix_rank_atol_rtol slogdeterminant triangular_solve
    as_complex as_real complex fft_c2c fft_c2r fft_c2r_grad fft_r2c imag real stft
    digamma erfinv gammaincc gammaln i0 i0e i1 i1e lgamma nextafter polygamma unique_consecutive
    collect_fpn_proposals distribute_fpn_proposals generate_proposals generate_proposals_v2 psroi_pool crf_decoding
"""


def test_every_other_op_is_on_the_list():
    declared = {op.type for family in FAMILIES for op in family.declare()}
    assert declared - oarlock.supported_ops("opencl").keys() == {*ELSEWHERE.split()}


def test_conformance():
    """Ops build hundreds more programs from the same kernels, so most are left to the op and training cases."""
    names = [*oarlock.kernel_spec_map(), *[name for name in oarlock.op_info_map() if not name.endswith("_grad")][::4]]
    results = list(testing.conform("opencl", names, ["float32"]))
    results += testing.conform("opencl", ["rnn_grad"], ["float16"])
    results += testing.conform(
        "opencl", ["matmul", "divide", "remainder", "abs", "clip", "reduce_sum", "scan"], ["int64"]
    )
    assert [result for result in results if result.status == "failed"] == [] and len(results) > 500


@pytest.mark.parametrize("archive", ["ops-legacy", "ops-pir"])
def test_op_cases(archive):
    path = ROOT / "tests" / "data" / "cases" / f"{archive}.tar.xz"
    done = python(ROOT / "scripts" / "run_cases.py", path, "--device", "opencl")
    assert done.returncode == 0, done.stdout
    assert "fall back" not in done.stderr
