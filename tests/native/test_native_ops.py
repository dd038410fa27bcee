import ctypes
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oarlock
from native_libraries import STRICT, compile_library
from oarlock import OarlockError, Op, ops
from oarlock.testing import check_gradient
from oarlock_native import abi, load_op_library
from support import ROOT, build, noise


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    probes, example = Path(__file__).with_name("probes.c"), ROOT / "examples/c_package/ops.c"
    return [
        compile_library(probes.read_text(), folder / "probes.so", ["cc", "-std=c99", *STRICT]),
        compile_library(example.read_text(), folder / "example.so", ["c++", "-std=c++11", *STRICT], "c++"),
    ]


@pytest.fixture(autouse=True)
def _loaded(libraries, _forget_registrations):
    for path in libraries:
        load_op_library(path)


def doubles(*shape, seed=0):
    return noise(*shape, dtype="float64", seed=seed)


def test_attribute_defaults():
    assert ops.echo(i=4)[:13].tolist() == [4, -(2**40), 1, 0.5, 0.1, 3, -1, 2, 0, 1, 1.5, 0.3, 2]
    with pytest.raises(OarlockError, match="'i' is missing"):
        ops.echo()
    with pytest.raises(OarlockError, match="NUL"):
        ops.echo(i=0, s="a\0b")


def test_every_attribute_type_reaches_c():
    words = st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=200)
    scalars = {"i": st.integers(-(2**31), 2**31 - 1), "l": st.integers(-(2**62), 2**62), "b": st.booleans()}
    scalars |= {"f": st.floats(width=32), "d": st.floats(), "s": words}
    names = {"ints": "i", "longs": "l", "bools": "b", "floats": "f", "doubles": "d", "strings": "s"}
    kinds = scalars | {name: st.lists(scalars[item], max_size=4) for name, item in names.items()}

    @settings(max_examples=40)
    @given(st.fixed_dictionaries(kinds))
    def check(attrs):
        flat = [item for name in kinds for item in (attrs[name] if name in names else [attrs[name]])]
        expected = [float(len(item.encode()) if isinstance(item, str) else item) for item in flat]
        np.testing.assert_array_equal(ops.echo(**attrs), expected + [0] * (32 - len(expected)))

    check()


def test_a_maker_writes_attributes():
    (op,), _ = oarlock.make_grad_ops(Op("echo", {}, {"Out": ["y"]}, {"i": 5}))
    lists = {"ints": (-1, 0), "floats": (0.5, -2), "strings": ("", "ab")}
    assert op.attrs == {"i": -5, "b": False, "d": 0.1, "s": "x", **lists}


def test_any_array_will_do():
    x = doubles(4, 6)
    unaligned = np.frombuffer(b"." + x.tobytes(), np.float64, offset=1)
    for array in x.T, x[::2, ::-1], x[:0], x[0, 0], x.astype(">f8"), unaligned, np.broadcast_to(x[0], (2, 6)):
        np.testing.assert_array_equal(ops.times6(array), 6 * np.asarray(array), strict=True)


@pytest.mark.parametrize("device", ["reference", "cpu", "xpu", "opencl"])
def test_a_saved_training_program_on_each_device(device, tmp_path):
    gain = noise(3, seed=1)
    with oarlock.Builder() as builder:
        out, norm = ops.unit_rows(builder.input("x", (-1, -1)), builder.parameter("gain", gain))
        capped = ops.softcap(out, cap=2)
        builder.output(capped, norm)
    oarlock.append_backward(builder.program, capped)
    with pytest.warns(oarlock.OarlockWarning, match="unit_rows"):
        oarlock.save(builder.program, tmp_path)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        session = oarlock.Session(oarlock.load(tmp_path), device)
        for x in noise(5, 3), noise(1, 3):
            unit = x / np.linalg.norm(x, axis=1, keepdims=True)
            y, grad = session.run({"x": x}, fetch=[capped.name, "gain@GRAD"])
            np.testing.assert_allclose(y, 2 * np.tanh(unit * gain / 2), rtol=1e-5)
            np.testing.assert_allclose(grad, (unit / np.cosh(unit * gain / 2) ** 2).sum(0), rtol=1e-5, atol=1e-6)
    assert any(item.category is oarlock.FallbackWarning for item in caught) == (device in ("xpu", "opencl"))
    with pytest.raises(OarlockError, match=r"unit_rows.*Gain must have the shape \[4\]"):
        session.run({"x": noise(2, 4)})


def test_the_shape_function_runs_once_per_shape_and_may_change_rank(libraries):
    count = ctypes.CDLL(libraries[0]).count_shape_calls
    program = build(lambda x: ops.flip_each([x])[0], x=((-1,), "float64"))
    session = oarlock.Session(program, "reference")
    session.run({"x": doubles(70)})
    before = count()
    for size in 71, 72, 71, 1, 72, 1:
        x = doubles(size)
        np.testing.assert_array_equal(session.run({"x": x})[0], x[::-1].squeeze(), strict=True)
    assert count() - before == 3


def test_threads_share_a_session_and_memory_is_returned():
    session = oarlock.Session(build(lambda x: ops.times6(ops.flip_each([x])[0]), x=((-1,), "float64")), "reference")

    def run(seed):
        x = doubles(20_000 + seed % 5, seed=seed)
        return np.array_equal(session.run({"x": x})[0], 6 * x[::-1])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(60)))
    assert not abi._scratch and not abi._held


def test_gradients():
    check_gradient("times6")
    check_gradient("flip_each", Xs=[(2, 3), (4,)])
    x = doubles(5)
    step = (ops.softcap(x + 1e-6, cap=0.5) - ops.softcap(x - 1e-6, cap=0.5)) / 2e-6
    np.testing.assert_allclose(oarlock.grad(lambda x: ops.reduce_sum(ops.softcap(x, cap=0.5)))(x), step, atol=1e-8)


def test_no_maker_is_an_error_and_a_stop_is_not():
    x = doubles(3)
    with pytest.raises(OarlockError, match="'no_maker' has no gradient"):
        oarlock.grad(ops.no_maker)(x)
    np.testing.assert_array_equal(oarlock.grad(lambda x: ops.reduce_sum(x * ops.stopped(x)))(x), x)


def test_no_grad_set_and_grad_to_var():
    (op,), mapping = oarlock.make_grad_ops(Op("flip_each", {"Xs": ["a", "b"]}, {"Outs": ["c", "d"]}), {"a@GRAD"})
    assert op.outputs == {"Xs@GRAD": ["@EMPTY@", "b@GRAD"]}
    assert mapping == {"b@GRAD": "b", "c@GRAD": "c", "d@GRAD": "d"}
    forward = Op("unit_rows", {"X": ["x"], "Gain": ["g"]}, {"Out": ["y"], "Norm": ["n"]})
    (op,), mapping = oarlock.make_grad_ops(forward, {"x@GRAD", "y@GRAD"})
    assert op.outputs == {"X@GRAD": [], "Gain@GRAD": ["g@GRAD"]} and op.inputs["Out@GRAD"] == ["y@GRAD"]
    assert "x@GRAD" not in mapping


def test_a_kernel_never_sees_tensors_that_do_not_fit():
    x = doubles(2, 3)
    with pytest.raises(OarlockError, match=r"expected Y float64\[2, 3\], found Y float64\[2, 2\]"):
        ops.stopped(x, doubles(2, 2))
    with pytest.raises(OarlockError, match="one dtype"):
        ops.unit_rows(x, noise(3))
    with pytest.raises(OarlockError, match="int64 is not supported"):
        ops.softcap(np.arange(3))
    with pytest.raises(OarlockError, match=r"expected Out@GRAD float64\[2, 3\], found Out@GRAD float64\[1, 3\]"):
        ops.softcap_grad(x, x, x[:1])
    with pytest.raises(OarlockError, match="expected 2 tensors in Outs@GRAD, found 1"):
        ops.flip_each_grad([x, x], [x, x], [x])


FORWARD_FAULTS = {
    "slot": "'Oot' is not an output",
    "rank": "rank must be from 0 to 32, found 33",
    "negative": "negative size",
    "huge": "too large",
    "dtype": "dtype number 7",
    "null": "null pointer",
    "none": "0 tensors for output 'Out'",
    "two": "2 tensors for output 'Out'",
    "count": "found 9999",
    "many": "too many tensors",
    "kernel": "gave up at 7",
    "attr": "no attribute 'falt'",
    "type": "'fault' is read as another type",
    "memory": "cannot allocate",
    "misspelt": "no slot 'x'",
}
MAKER_FAULTS = {
    "no ops": "gave no op",
    "unknown op": "'scail': no such op",
    "unknown attr": "no attribute 'scail'",
    "overwrites": "writes 'x'",
    "unwritten": "reads 'nothing'",
    "cut": "not a serialized OpDesc",
    "null desc": "null pointer",
    "pairs": "grad_to_var must be C strings in pairs",
}


def test_faults_of_shape_functions_and_kernels_are_named():
    for fault, message in FORWARD_FAULTS.items():
        with pytest.raises(OarlockError, match=f"times6.*{message}"):
            ops.times6(doubles(300, 300), fault=fault)
    assert not abi._scratch


def test_faults_of_makers_are_named():
    for fault, message in MAKER_FAULTS.items():
        with pytest.raises(OarlockError, match=f"times6.*{message}"):
            oarlock.make_grad_ops(Op("times6", {"X": ["x"]}, {"Out": ["y"]}, {"fault": fault}))
