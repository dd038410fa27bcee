"""What real files hold beyond their ops' declarations. `tests/formats` has the quirks of folders and weights files."""

import numpy as np
import pytest

import oarlock
import paddle_samples as samples
from oarlock import AttrType, proto
from support import noise

FIELDS = {"INT": "i", "FLOAT": "f", "STRING": "s", "BOOLEAN": "b", "VAR": "var_name", "VARS": "vars_name"}
X = noise(2, 3, 4, 5)
CHANNEL_MIX = noise(2, 3, 1, 1, seed=1)
STATISTICS = {"mean": noise(3, seed=2), "variance": 1 + noise(3, seed=3) ** 2, "gain": noise(3), "shift": -noise(3)}

pytestmark = pytest.mark.parametrize("device", ["reference", "cpu"])


def attribute(name, value):
    """Store a value as its Python type suggests, or a pair as the `AttrType` that it names."""
    if isinstance(value, tuple):
        kind, value = value
    else:
        kind = {bool: "BOOLEAN", int: "INT", float: "FLOAT", str: "STRING", list: "INTS"}[type(value)]
    return {"name": name, "type": int(AttrType[kind]), FIELDS.get(kind, kind.lower()): value}


def op(op_type, inputs, outputs="Out=out", **attrs):
    """Return an `OpDesc` with nothing but what is given. Slots are written as "X=a,b Bias= Y=c"."""

    def slots(text):
        pairs = (slot.split("=") for slot in text.split())
        return [{"parameter": slot, "arguments": names.split(",") if names else []} for slot, names in pairs]

    stored = [attribute(name, value) for name, value in attrs.items()]
    return proto.OpDesc(type=op_type, inputs=slots(inputs), outputs=slots(outputs), attrs=stored)


def describe(ops, feed, weights=None, fetch=("out",), declared=None):
    """Return a `ProgramDesc`. Activations are declared as float32[-1, 3] unless `declared` says otherwise."""
    desc = proto.ProgramDesc()
    block, weights = desc.blocks.add(idx=0, parent_idx=-1), weights or {}
    block.vars.add(name="feed", type={"type": 9}, persistable=True)
    block.vars.add(name="fetch", type={"type": 10}, persistable=True)
    kinds = {name: ("float32", (-1, 3)) for item in ops for slot in item.outputs for name in slot.arguments}
    kinds |= {name: (array.dtype.name, array.shape) for name, array in (feed | weights).items()} | (declared or {})
    for name, (dtype, shape) in kinds.items():
        samples.declare(block, name, dtype, shape, persistable=name in weights)
    block.ops.extend(op("feed", "X=feed", f"Out={name}", col=col) for col, name in enumerate(feed))
    block.ops.extend(ops)
    block.ops.extend(op("fetch", f"X={name}", "Out=fetch", col=col) for col, name in enumerate(fetch))
    return desc


@pytest.fixture
def load(tmp_path, device):
    def load(program_bytes, weights=None):
        files = {"m.pdmodel": program_bytes, "m.pdiparams": samples.combined(weights or {})}
        return oarlock.Session(oarlock.load(samples.write(tmp_path, files)), device)

    return load


@pytest.fixture
def run(load):
    def run(ops, feed, weights=None, **options):
        outputs = load(describe(ops, feed, weights, **options).SerializeToString(), weights).run(feed)
        return outputs if "fetch" in options else outputs[0]

    return run


def check(found, expected, dtype="float32"):
    expected = np.asarray(expected, dtype)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if dtype == "float32":
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
    else:
        np.testing.assert_array_equal(found, expected)


def convolution(slots="", **attrs):
    return op("conv2d", f"Input=x Filter=w {slots}", "Output=out", **attrs)


def mixed(x):
    return np.einsum("nchw,oc->nohw", x, CHANNEL_MIX[:, :, 0, 0])


def batch_norm(**attrs):
    outputs = "Y=out MeanOut=mean VarianceOut=variance SavedMean=saved_mean SavedVariance=saved_variance"
    return op("batch_norm", "X=x Mean=mean Variance=variance Scale=gain Bias=shift", outputs, **attrs)


def normalized(x):
    mean, variance, gain, shift = (array.reshape(3, 1, 1) for array in STATISTICS.values())
    return (x - mean) / np.sqrt(variance + 1e-5) * gain + shift


def test_undeclared_attributes_and_empty_slots(run):
    unused = {"use_cudnn": True, "use_mkldnn": False, "Scale_in": 1.0, "fuse_relu": False, "is_test": True}
    check(run([convolution("Bias= ResidualData=", **unused)], {"x": X}, {"w": CHANNEL_MIX}), mixed(X))
    check(run([op("swish", "X=x", beta=1.0)], {"x": X}), X / (1 + np.exp(-X)))


def test_missing_attributes_take_their_defaults(run):
    check(run([op("scale", "X=x", bias=2.0)], {"x": X}), X + 2)
    check(run([op("hard_sigmoid", "X=x")], {"x": X}), np.clip(0.2 * X + 0.5, 0, 1))


def test_stored_type_differs_from_the_declared_one(run):
    check(run([op("scale", "X=x", scale=3, bias=2, bias_after_scale=0)], {"x": X}), (X + 2) * 3)
    check(run([op("arg_max", "X=x", axis=2, dtype=3)], {"x": X}), X.argmax(2), "int64")
    check(run([op("fill_constant", "", shape=[2, 1], value=4.0, dtype=5)], {}), [[4], [4]])


@pytest.mark.parametrize(
    "listed",
    [
        {"int64_values": ("LONGS", [2**53 + 1, -4]), "bool_values": [], "fp32_values": ("FLOATS", [])},
        {"values": ("SCALARS", [{"type": 2, "i": 2**53 + 1}, {"type": 2, "i": -4}])},
    ],
    ids=["2.6", "3.3"],
)
def test_assign_value(run, listed):
    check(run([op("assign_value", "", shape=[2], dtype=3, **listed)], {}), [2**53 + 1, -4], "int64")


@pytest.mark.parametrize(
    ("dtype", "listed"),
    [
        ("float32", {"values": ("SCALARS", [{"type": 3, "r": 7.0}]), "bool_values": []}),
        ("float32", {"fp32_values": ("FLOATS", [7.0]), "int64_values": ("LONGS", []), "bool_values": []}),
        ("int64", {"fp32_values": ("FLOATS", []), "int64_values": ("LONGS", [7]), "bool_values": []}),
    ],
    ids=["2.6", "2.3 floats", "2.3 integers"],
)
def test_set_value(run, dtype, listed):
    feed = {"x": np.arange(8, dtype=dtype).reshape(2, 4), "start": np.array([1]), "end": np.array([3])}
    slots, cut = "Input=x StartsTensorList=start EndsTensorList=end", {"axes": [1], "starts": [], "steps": [1]}
    assignment = op("set_value", slots, "Out=x", dtype=samples.CODES[dtype], shape=[1], **cut, **listed)
    check(run([assignment], feed, fetch=["x"])[0], [[0, 7, 7, 3], [4, 7, 7, 7]], dtype)
    assert feed["x"][0, 1] == 1


@pytest.mark.parametrize("dim", [("VAR", "axis"), ("VARS", ["axis"])], ids=["VAR", "VARS"])
def test_an_attribute_may_name_a_computed_variable(load, dim):
    ops = [op("scale", "X=before", "Out=axis", bias=1.0), op("reduce_sum", "X=x", dim=dim)]
    session = load(describe(ops, {"x": X, "before": np.array([0])}).SerializeToString())
    for axis in 1, 3:
        check(session.run({"x": X, "before": np.array([axis - 1])})[0], X.sum(axis))


@pytest.mark.parametrize(
    ("dtype", "text", "expected"),
    [
        ("int64", "123456789013", 123456789013),
        ("int64", "9007199254740993", 2**53),  # Paddle reads the text as a double
        ("float32", "inf", np.inf),
        ("int32", "", 5),
    ],
)
def test_str_value_beats_value(run, dtype, text, expected):
    fill = op("fill_constant", "", shape=("LONGS", [1]), dtype=samples.CODES[dtype], value=5.0, str_value=text)
    check(run([fill], {}), [expected], dtype)


def test_stale_variables(run):
    weights, stale = {"unused": noise(7), "w": CHANNEL_MIX}, {"left_over": ("int64", (-1, -1))}
    check(run([convolution()], {"x": X}, weights, declared=stale), mixed(X))


def test_xshape_outputs(run):
    ops = [
        op("transpose2", "X=x", "Out=a XShape=x_shape", axis=[0, 2, 3, 1]),
        op("flatten_contiguous_range", "X=a", "Out=b XShape=a_shape", start_axis=1, stop_axis=2),
        op("reshape2", "X=b", "Out=out XShape=b_shape", shape=[0, -1]),
    ]
    shapes = {"x_shape": (0, *X.shape), "a_shape": (0, -1, 4, 5, 3), "b_shape": (0, -1, 20, 3)}
    declared = {name: ("float32", shape) for name, shape in shapes.items()}
    check(run(ops, {"x": X}, declared=declared), X.transpose(0, 2, 3, 1).reshape(2, 60))


def test_flags_are_no_guide_to_weights_and_inputs(load):
    desc = describe([convolution()], {"x": X}, {"w": CHANNEL_MIX})
    for variable in desc.blocks[0].vars:
        variable.is_parameter = variable.need_check_feed = False
    session = load(desc.SerializeToString(), {"w": CHANNEL_MIX})
    assert (list(session.params), [item.name for item in session.inputs]) == (["w"], ["x"])
    check(session.run({"x": X})[0], mixed(X))


@pytest.mark.parametrize("is_test", [True, 1], ids=["BOOLEAN", "INT"])
def test_batch_norm_names_its_statistics_as_outputs_but_keeps_them(load, is_test):
    session = load(describe([batch_norm(is_test=is_test)], {"x": X}, STATISTICS).SerializeToString(), STATISTICS)
    for x in X, 3 * X + 1:
        check(session.run({"x": x})[0], normalized(x))
    np.testing.assert_equal(dict(session.params), STATISTICS)


def test_call_stacks_are_never_decoded(load):
    relu = op("relu", "X=x", op_callstack=("STRINGS", ["File ????", *["x" * 100] * 15_000]))
    not_utf8 = describe([relu], {"x": X}).SerializeToString().replace(b"????", "模型".encode("gbk"))
    check(load(not_utf8).run({"x": X})[0], np.maximum(X, 0))


def test_an_input_is_held_to_its_rank_and_dtype_only(load):
    desc = describe([convolution()], {"x": X}, {"w": CHANNEL_MIX}, declared={"x": ("float32", (-1, 3, 32, 100))})
    session = load(desc.SerializeToString(), {"w": CHANNEL_MIX})
    check(session.run({"x": X})[0], mixed(X))
    for x, words in (X[0], "rank 4"), (X.astype("int32"), "float32"), (X[:, :2], "conv2d"):
        with pytest.raises(oarlock.OarlockError, match=words):
            session.run({"x": x})


def test_squeeze_skips_axes_that_are_not_1_whatever_was_declared(load):
    declared = {"x": ("float32", (-1, 3, 1, 1)), "out": ("float32", (-1, 3))}
    squeeze = op("squeeze2", "X=x", "Out=out XShape=x_shape", axes=[2, 3])
    session = load(describe([squeeze], {"x": X}, declared=declared).SerializeToString())
    for x, expected in (X[:, :, :1, :1], X[:, :, 0, 0]), (X, X), (X[:, :, :1], X[:, :, 0]):
        check(session.run({"x": x})[0], expected)


def test_an_older_slice_declares_one_element_and_gives_rank_0(run):
    ops = [
        op("shape", "Input=x", "Out=sizes"),
        op("slice", "Input=sizes", "Out=batch", axes=[0], starts=[0], ends=[1], decrease_axis=[0], infer_flags=[1]),
        op("fill_constant", "", "Out=rest", shape=[1], dtype=2, value=-1.0),
        op("reshape2", "X=x ShapeTensor=batch,rest", shape=[-1, -1]),
    ]
    batch, flat = run(ops, {"x": X}, fetch=["batch", "out"], declared={"batch": ("int32", (1,))})
    check(batch, 2, "int32")
    check(flat, X.reshape(2, 60))


def test_any_layout_means_channels_first_and_padding_is_explicit(run):
    padded = np.pad(X, [(0, 0), (0, 0), (1, 1), (2, 2)])
    early = {"data_format": "AnyLayout", "paddings": [1, 2]}
    check(run([convolution(**early)], {"x": X}, {"w": CHANNEL_MIX}), mixed(padded))
    pool = op("pool2d", "X=x", pooling_type="avg", ksize=[6, 9], exclusive=False, **early)
    check(run([pool], {"x": X}), padded.mean((2, 3), keepdims=True))
    check(run([batch_norm(is_test=1, data_layout="AnyLayout")], {"x": X}, STATISTICS), normalized(X))
    softmax = op("softmax", "X=x", axis=1, data_format="AnyLayout")
    check(run([softmax], {"x": X}), np.exp(X) / np.exp(X).sum(1, keepdims=True))


def test_early_arg_max_gives_int64_though_declared_float32(run):
    found = run([op("arg_max", "X=x", axis=1, dtype=-1)], {"x": X}, declared={"out": ("float32", (-1, 4, 5))})
    check(found, X.argmax(1), "int64")


@pytest.mark.parametrize(
    "tail",
    [b"", b"\x22\x02\x08\x00", b"\x1a\x05\x12\x031.6\x22\x00", b"\x22\x05\x08\xc0\xbd\x9a\x2f"],
    ids=["no version", "version 0", "reserved field 3", "version 99000000"],
)
def test_header(load, tail):
    program = describe([op("relu", "X=x")], {"x": X}).SerializeToString() + tail
    check(load(program).run({"x": X})[0], np.maximum(X, 0))


def test_quantizing_uses_the_stored_scale_and_keeps_it(load):
    # No element is near a rounding tie, where the last bit of the scale would decide.
    x, weights = (np.array([-200, -3.3, 0.2, 0.8, 126.4, 130]) / 127 * 2.5).astype("float32"), {"s": np.float32([2.5])}
    op_type = "fake_quantize_dequantize_moving_average_abs_max"
    quantize = op(op_type, "X=x InScale=s InAccum= InState=", "Out=out OutScale=s", bit_length=8, is_test=True)
    session = load(describe([quantize], {"x": x}, weights).SerializeToString(), weights)
    for _ in range(2):
        check(session.run({"x": x})[0], np.array([-127, -3, 0, 1, 126, 127]) / 127 * 2.5)
    np.testing.assert_equal(dict(session.params), weights)
