"""Files as people export and damage them, and the ways in besides `oarlock.load`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper, parser

import oarlock
import oarlock_onnx
from oarlock import OarlockError

ROOT = Path(__file__).resolve().parents[2]
X = np.float32([[1, 2, 3], [4, 5, 7]])


def model_of(graph, opset=17, functions=""):
    return parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "acme": 1, "com.microsoft": 1]> {graph} {functions}'
    )


def run(model, *inputs, device="reference"):
    return oarlock_onnx.InferenceSession(model.SerializeToString(), device=device).session.run(list(inputs))


def affine():
    model = model_of("g (float[N, 3] x, float[3, 3] w) => (float[N, 3] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.eye(3, dtype="float32") * 2, "w"))
    return model


def test_an_op_means_what_its_opset_says():
    x, graph = np.log(X).reshape(1, 2, 3), "g (float[1, 2, 3] x) => (float[1, 2, 3] y) { y = Softmax <axis = 1> (x) }"
    np.testing.assert_allclose(run(model_of(graph, 11), x)[0][0], X / X.sum(), rtol=1e-6)
    np.testing.assert_allclose(run(model_of(graph, 13), x)[0][0], X / X.sum(0), rtol=1e-6)


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_a_loop_with_a_sequence_and_a_branch(device):
    model = model_of("""g (float[2, 3] x, int64 n) => (float[N, 3] y, int64[M] turns) {
        empty = SequenceEmpty()
        all, turns = Loop(n, "", empty) <body = b (int64 i, bool c, seq(float) s) => (bool d, seq(float) t, int64 j) {
            one = Constant <value_int = 1> ()
            early = Less(i, one)
            part = If(early) <then_branch = p () => (float[2, 3] a) { a = Neg(x) },
                              else_branch = q () => (float[2, 3] a) { a = Identity(x) }>
            same = Identity(s)
            t = SequenceInsert(same, part)
            d = Identity(c)
            j = Identity(i)
        }>
        y = ConcatFromSequence <axis = 0> (all)
    }""")
    joined, turns = run(model, X, np.array(3), device=device)
    assert (joined.tolist(), turns.tolist()) == ([*(-X).tolist(), *X.tolist() * 2], [0, 1, 2])


def test_functions_are_expanded_but_not_for_ever():
    graph, head = (
        "g (float[2, 3] x) => (float[2, 3] y) { y = acme.F(x) }",
        '<domain: "acme", opset_import: ["": 17, "acme": 1]>',
    )
    assert (run(model_of(graph, functions=head + "F (a) => (b) { b = Add(a, a) }"), X)[0] == 2 * X).all()
    with pytest.raises(OarlockError, match="calls itself"):
        run(model_of(graph, functions=head + "F (a) => (b) { b = acme.F(a) }"), X)


def test_a_node_of_another_domain_finds_a_third_partys_op():
    @oarlock.operator(name="Shifted")
    def shifted(op):
        op.input("X", "A tensor.")
        op.output("Out", "It, shifted.")
        op.attr("by", float, "The addend.")

    model = model_of("g (float[2, 3] x) => (float[2, 3] y) { y = acme.Shifted <by = 0.5> (x) }")
    with pytest.raises(OarlockError, match="no installed plugin has these ops: 'Shifted'"):
        run(model, X)
    shifted.signature(lambda x, *, by: x + by)
    oarlock.register(shifted)
    assert (run(model, X, device="cpu")[0] == X + 0.5).all()


@pytest.mark.parametrize(
    ("node", "opset", "message"),
    [
        ("y = Relu <slope = 1.0> (x)", 17, "no attribute 'slope'"),
        ("y = Relu(x)", 6, "opset 6"),
        ("y = Relu(x)", 99, "opset 99"),
        ("y = Gelu(x)", 17, "not supported in opset 17: 'Gelu'"),
        ("y = Relu(z)", 17, "reads 'z', which is not defined"),
        ("y = Relu(x, x)", 17, "it has 2 inputs, and takes 1"),
        ("y = Cast <to = 8> (x)", 17, "STRING is not supported"),
        ("y = acme.Relu(x)", 17, "no installed plugin has these ops: 'acme.Relu'"),
    ],
)
def test_what_is_unknown_is_refused(node, opset, message):
    with pytest.raises(OarlockError, match=message):
        run(model_of(f"g (float[2, 3] x) => (float[2, 3] y) {{ {node} }}", opset), X)


def test_external_data_comes_only_from_the_models_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    onnx.save(affine(), folder / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    assert (oarlock.Session(oarlock.load(folder), "cpu").run(X)[0] == 2 * X).all()
    model = onnx.load(folder / "m.onnx", load_external_data=False)
    (tmp_path / "w.bin").write_bytes((folder / "w.bin").read_bytes())
    (folder / "link.bin").symlink_to(tmp_path / "w.bin")
    (folder / "short.bin").write_bytes(b"1234")
    places = {"../w.bin": "outside", str(tmp_path / "w.bin"): "outside", "link.bin": "outside"}
    for location, message in (places | {"short.bin": "truncated", "gone.bin": "missing"}).items():
        model.graph.initializer[0].external_data[0].value = location
        (folder / "m.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(OarlockError, match=message):
            oarlock.load(folder)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs", "Git LFS"),
        (b"<html>", "web page"),
        (affine().SerializeToString()[:-9], "truncated"),
    ],
)
def test_a_bad_download_is_named(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(OarlockError, match=message) as raised:
        oarlock.load(tmp_path / "m.onnx")
    assert "Paddle" not in str(raised.value)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.integers(0), st.integers(0, 255))
def test_a_changed_byte_raises_nothing_but_our_error(at, byte):
    data = bytearray(affine().SerializeToString())
    data[at % len(data)] = byte
    try:
        session = oarlock_onnx.InferenceSession(bytes(data), device="reference").session
        assert len(session.run(X)) == len(session.outputs)
    except OarlockError:
        pass


def test_the_commands_and_a_client_of_onnx_runtime(tmp_path):
    def command(*args):
        return subprocess.run([sys.executable, "-m", "oarlock", *args], cwd=tmp_path, capture_output=True, text=True)

    onnx.save(affine(), tmp_path / "m.onnx")
    (tmp_path / "client.py").write_text(
        "import onnxruntime\nsession = onnxruntime.InferenceSession('m.onnx', providers=['CPUExecutionProvider'])\n"
        "print(*session.get_inputs()[0], session.run(None, {'x': [[1, 2, 3]]})[0].tolist())"
    )
    assert command("exec", "client.py").stdout == "x tensor(float) ['N', 3] [[2.0, 4.0, 6.0]]\n"
    assert command("diff", "m.onnx", "-d", "cpu").returncode == 0
    assert command("check", "m.onnx", "-d", "opencl", "--deny", "MatMul").returncode == 1
    listed = json.loads(command("ops", "--format", "onnx", "-d", "reference", "--json").stdout)
    assert "float32" in listed["Conv"] and "float32" in listed["GroupNormalization"] and "conv2d" not in listed


def test_the_readmes_model_gives_what_the_readme_shows_and_what_paddles_form_gives():
    shown = re.search(r"^\$ oarlock (run .*)\n(.*)", (ROOT / "README.md").read_text("utf-8"), re.M)
    command = [sys.executable, "-m", "oarlock", *shown[1].split()]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()[0]
    (head, numbers), (wanted_head, wanted) = found.rsplit("[", 1), shown[2].rsplit("[", 1)
    assert head == wanted_head
    np.testing.assert_allclose(*(np.float32(x[:-1].split()) for x in (numbers, wanted)), 1e-3, 1e-4)
    images = np.load(ROOT / "examples/digits/samples.npz")["images"]
    both = (oarlock.Session(oarlock.load(ROOT / "examples" / name), "cpu") for name in ("onnx", "digits/model"))
    np.testing.assert_allclose(*(session.run(images)[0] for session in both), rtol=1e-4, atol=1e-7)


def test_a_long_integer_product_is_exact():
    a, b = np.full((2, 1001), 255, "uint8"), np.full((1001, 3), 253, "uint8")
    model = model_of("g (uint8[2, 1001] a) => (int32[2, 3] y) { y = MatMulInteger(a, b) }")
    model.graph.initializer.append(numpy_helper.from_array(b, "b"))
    assert (run(model, a, device="cpu")[0] == 255 * 253 * 1001).all()


def test_onnx_runtimes_attention_follows_the_formula():
    rng = np.random.default_rng(0)
    x, w, b = (rng.standard_normal(shape).astype("float32") for shape in ((2, 3, 4), (4, 12), (12,)))
    model = model_of("""g (float[2, 3, 4] x, float[4, 12] w, float[12] b, int32[2] n) => (float[2, 3, 4] y) {
        y = com.microsoft.Attention <num_heads = 2> (x, w, b, n)
    }""")
    q, k, v = (x @ w + b).reshape(2, 3, 3, 2, 2).transpose(2, 0, 3, 1, 4)
    weights = np.exp(q @ k.swapaxes(2, 3) / 2**0.5)
    weights[1, ..., 2:] = 0
    expected = (weights / weights.sum(-1, keepdims=True) @ v).swapaxes(1, 2).reshape(2, 3, 4)
    np.testing.assert_allclose(run(model, x, w, b, np.int32([3, 2]))[0], expected, rtol=1e-4, atol=1e-5)
