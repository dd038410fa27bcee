"""What ONNX's node tests do not reach. Each expected value is a formula's."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

import oarlock
import oarlock_onnx
from oarlock import OarlockError
from oarlock_onnx.translation import translate
from onnx_plugin.check_files import X, model_of, run

RANDOM = np.random.default_rng(0)


def node(op_type, *inputs, opset=17, outputs=1, **attrs):
    """Run one node, whose inputs are initializers."""
    names, results = ["" if x is None else f"x{at}" for at, x in enumerate(inputs)], [f"y{at}" for at in range(outputs)]
    model, (domain, _, op_type) = model_of("g () => () {}", opset), op_type.rpartition(".")
    model.graph.node.append(helper.make_node(op_type, names, results, domain=domain, **attrs))
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(x), n) for n, x in zip(names, inputs, strict=True) if n
    )
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, results))
    return run(model)[-1]


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def test_a_function_body_needs_no_stated_types():
    model = model_of(
        """g (float[N, 3] x) => (float[N, 3] y) <float[3] w = {1, 1, 1}> {
            t = com.microsoft.QuickGelu <alpha = 0.0> (x)
            y = GroupNormalization <num_groups = 1, epsilon = 0.0> (t, w, w)
        }""",
        21,
    )
    close(run(model, X)[0], (X - X.mean(1, keepdims=True)) / X.std(1, keepdims=True) + 1)


def test_an_inlined_op_finds_the_types_of_its_inputs():
    model = model_of(
        """g (float[1, 1, 1] x) => (float[1, 1, 1] y) <float[1, 1, 1] v = {5}> {
            k = Neg(x)
            y, state = LinearAttention <q_num_heads = 1, kv_num_heads = 1, update_rule = "linear"> (x, k, v)
        }""",
        27,
    )
    close(run(model, np.float32([[[2]]]))[0], 2 * -2 * 5)


def test_attention_is_fused_and_a_query_that_sees_nothing_gives_zeros():
    x, mask = RANDOM.standard_normal((1, 2, 3, 4), "float32"), np.array([[0, 1, 1], [1, 1, 1], [1, 0, 1]], bool)
    graph = "g (float[1, 2, N, 4] x, bool[N, N] m) => (float[] y) { y = Attention <is_causal = 1> (x, x, x, m) }"
    program = translate(model_of(graph, 23))
    expected = softmax(np.where(np.tril(mask), x @ x.swapaxes(2, 3) / 2, -99)) @ x
    close(oarlock.Session(program, "cpu").run([x, mask])[0], expected * [[0], [1], [1]])
    assert "attention" in [use.name for op in oarlock.check(program, "cpu").ops for use in op.kernels]


def test_multi_head_attention_extends_its_cache():
    x, past = (RANDOM.standard_normal(shape, "float32") for shape in ((1, 1, 4), (1, 2, 3, 2)))
    inputs, q = (x, x, x, None, None, None, past, past), x.reshape(1, 2, 1, 2)
    cache = np.concatenate([past, q], 2)
    close(node("com.microsoft.MultiHeadAttention", *inputs, num_heads=2, outputs=3), cache)
    expected = softmax(q @ cache.swapaxes(2, 3) / 2**0.5) @ cache
    close(node("com.microsoft.MultiHeadAttention", *inputs, num_heads=2, unidirectional=1), expected.reshape(x.shape))


STEPS = np.uint8([[[[0, 9], [31, 200]]]])
REAL, GIVEN = (STEPS - 7.0) / 16, (STEPS, np.float32(1 / 16), np.uint8(7))


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "real"),
    [
        ("QLinearAdd", GIVEN * 2, {}, REAL * 2),
        ("QLinearMul", GIVEN * 2, {}, REAL**2),
        ("QLinearSigmoid", GIVEN, {}, 1 / (1 + np.exp(-REAL))),
        ("QLinearLeakyRelu", GIVEN, {"alpha": 0.5}, np.maximum(REAL, REAL / 2)),
        ("QLinearSoftmax", GIVEN, {}, softmax(REAL)),
        ("QLinearGlobalAveragePool", GIVEN, {}, REAL.mean()),
        ("QLinearAveragePool", GIVEN, {"kernel_shape": [1, 2]}, REAL.mean(3, keepdims=True)),
        ("QGemm", (*(STEPS[0, 0], *GIVEN[1:]) * 2, np.int32([256])), {"transB": 1}, REAL[0, 0] @ REAL[0, 0].T + 1),
    ],
)
def test_the_ops_of_onnx_runtimes_quantizer(op_type, inputs, attrs, real):
    found = node(f"com.microsoft.{op_type}", *inputs, np.float32(0.07), np.uint8(20), **attrs)
    assert found.dtype == "uint8" and (found == (np.round(real / 0.07) + 20).clip(0, 255)).all()


def test_a_nearest_resize_takes_a_scale_as_it_was_meant():
    found = node("Upsample", np.arange(20, dtype="float32")[None], np.float32([1, 1.7]), opset=9)
    assert found[0].tolist() == [at * 10 // 17 for at in range(34)]


def test_recurrent_activations_take_their_numbers_in_turn():
    x, w, r = np.float32([[[2]]]), np.float32([[[0.5], [1], [-3]]]), np.zeros((1, 3, 1), "float32")
    attrs = {"activations": ["HardSigmoid", "LeakyRelu"], "activation_alpha": [0.25, 0.1]}
    close(node("GRU", x, w, r, **attrs), (1 - (0.25 * 1 + 0.5)) * -6 * 0.1)
    assert node("GRU", x, w, r, None, np.int32([0]), x, outputs=2) == 0


def test_corners():
    empty, box = np.zeros((0, 1, 2, 2), "float32"), np.float32([[1, 1, 1, 1]])
    assert node("Resize", empty, None, np.float32([1, 1, 2, 2])).shape == (0, 1, 4, 4)
    assert node("LogSoftmax", empty, axis=0).shape == empty.shape
    assert node("DynamicQuantizeLinear", empty, outputs=3) == 0
    assert node("RoiAlign", X[None, None], box, np.int64([0])) == 0
    assert np.isnan(node("Pad", X, pads=[0, 1, 0, 0], value=np.nan, opset=7)[:, 0]).all()
    assert node("Dropout", X, outputs=2, opset=7).dtype == "float32"
    close(node("Einsum", X, X[:, :1], equation="ij,ij->i"), X.sum(1) * X[:, 0])
    close(node("Pad", X, np.int64([]), None, np.int64([]), opset=18), X)


_TWICE = "q () => (float[] r) { r = If <then_branch: graph = @v, else_branch: graph = @v> (a) }"


@pytest.mark.parametrize(
    ("depth", "body", "passed"),
    [
        (50, "c = acme.{0}(a) b = acme.{0}(c)", '""'),
        (15, "c = acme.{0} <v: string = @v> (a) b = acme.{0} <v: string = @v> (c)", f'"{"x" * 2**16}"'),
        (40, "b = acme.{0} <v = {1}> (a)", "q () => (float[] r) { r = Neg(x) }"),
    ],
    ids=["calls", "copies of an attribute", "copies of a graph"],
)
def test_functions_that_would_fill_memory_are_refused(depth, body, passed):
    bodies = ["b = acme.Use <v: string = @v> (a)", *(body.format(f"F{at}", _TWICE) for at in range(depth))]
    head = '<domain: "acme", opset_import: ["": 17, "acme": 1]>'
    functions = " ".join(f"{head} F{at} <v> (a) => (b) {{ {text} }}" for at, text in enumerate(bodies))
    with pytest.raises(OarlockError, match="would pass the limit"):
        run(model_of(f"g (float[] x) => (float[] y) {{ y = acme.F{depth} <v = {passed}> (x) }}", 17, functions), X)


def test_damage_is_named(tmp_path):
    body = "b (int64 i, bool c) => (bool d, int64 j) { d = Not(c) j = Neg(i) }"
    texts = {f'Loop("", "") <body = {body}>': "never end", "Softmax <axis = 0, axis = 1> (x)": "given twice"}
    for text, message in texts.items():
        with pytest.raises(OarlockError, match=message):
            run(model_of(f"g (float[2, 3] x) => (float[] y) {{ y = {text} }}"), X)
    with pytest.raises(OarlockError, match=r"does not fit its shape \[3\]"):
        run(model_of("g () => (float[] y) <float[3] w = {1}> { y = Neg(w) }"))
    (tmp_path / "m.onnx").write_text("version https://git-lfs")
    with pytest.raises(OarlockError, match="Git LFS"):
        oarlock_onnx.InferenceSession(tmp_path / "m.onnx")
