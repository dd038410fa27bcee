"""PIR programs written by hand: the quirks of published models, in-place ops, and what is refused."""

import json
import math

import numpy as np
import pytest

import oarlock
from oarlock import OarlockError
from oarlock_paddle import limits
from oarlock_paddle.pir.rules import Row
from oarlock_paddle.pir.translation import RULES
from paddle_samples import combined, write

ELEMENTS = {"float32": "f32", "float64": "f64", "int32": "i32", "int64": "i64", "bool": "bool", "bfloat16": "bf16"}
X = np.array([[1, -2, 3], [-4, 5, -6]], "float32")


def tensor(shape=(-1, 3), dtype="float32"):
    return {"#": "0.t_dtensor", "D": [{"#": f"0.t_{ELEMENTS[dtype]}"}, list(shape), "NCHW", [], 0]}


class Pir:
    """Builds a PIR file. Its ops are methods, and values are their numbers."""

    def __init__(self, version=4):
        self.version, self.ops, self.count, self.weights = version, [], 0, {}

    def attribute(self, value):
        if isinstance(value, list):
            return {"#": "0.a_array", "D": list(map(self.attribute, value))}
        if isinstance(value, float) and not math.isfinite(value):
            return {"#": "0.a_f64", "VD": {"inf": "INF", "-inf": "-INF", "nan": "NaN"}[str(value)]}
        bits = 32 if self.version == 1 else 64
        kind = {bool: "0.a_bool", int: f"0.a_i{bits}", float: f"0.a_f{bits}", str: "0.a_str"}[type(value)]
        return {"#": "1.a_dtype" if value in ELEMENTS else kind, "D": value}

    def op(self, name, /, *operands, types=None, regions=(), **attrs):
        types = [tensor()] if types is None else types
        results = [{"%": self.count + 1 + index, "TT": declared} for index, declared in enumerate(types)]
        self.count += len(results)
        attrs = [{"N": key, "AT": self.attribute(value)} for key, value in attrs.items()]
        op = {"#": name if "." in name else f"1.{name}", "I": [{"%": n} for n in operands], "O": results, "A": attrs}
        self.ops.append(op | ({"regions": regions} if regions else {}))
        numbers = [result["%"] for result in results]
        return numbers[0] if len(numbers) == 1 else numbers

    def data(self, name="x", shape=(-1, 3), dtype="float32"):
        return self.op("data", types=[tensor(shape, dtype)], name=name)

    def weight(self, name, array):
        self.count += 1
        self.weights[name] = array
        result = {"%": self.count, "TT": tensor(array.shape, array.dtype.name)}
        self.ops.append({"#": "p", "A": [0, 1, 1, name], "O": result, "OA": [1, 0, 1]})
        return self.count

    def full(self, value, dtype="float32", shape=(1,), declared=None):
        types = [tensor(declared or shape, dtype)]
        return self.op("full", types=types, shape=list(shape), value=float(value), dtype=dtype)

    def combine(self, *values):
        return self.op("0.combine", *values, types=[{"#": "0.t_vec", "D": [tensor()] * len(values)}])

    def region(self, body, *types):
        outer, self.ops = self.ops, []
        arguments = [{"#": -self.count - index, "TT": declared} for index, declared in enumerate(types, 1)]
        self.op("2.yield", *body(*(argument["#"] for argument in arguments)), types=[])
        block, self.ops = {"args": arguments, "ops": self.ops}, outer
        return {"blocks": [block]}

    def files(self, *outputs):
        for col, value in enumerate(outputs):
            self.op("fetch", value, name=f"fetch_name_{col}", col=col)
        program = {"regions": [{"blocks": [{"args": [], "ops": self.ops}]}]}
        text = json.dumps({"base_code": {"magic": "pir", "version": self.version}, "program": program}, indent=1)
        weights = {"inference.pdiparams": combined(self.weights)} if self.weights else {}
        return {"inference.json": text.encode(), **weights}


@pytest.fixture
def load(tmp_path):
    return lambda pir, *outputs: oarlock.load(write(tmp_path, pir.files(*outputs)))


def assert_gives(program, *expected, **inputs):
    outputs = oarlock.Session(program, device="reference").run(inputs)
    for found, wanted in zip(outputs, expected, strict=True):
        assert found.shape == np.shape(wanted)
        np.testing.assert_allclose(found, wanted, rtol=1e-6)


@pytest.mark.parametrize("version", [1, 4])
def test_either_width_of_attributes(load, version):
    pir = Pir(version)
    x = pir.op("leaky_relu", pir.data(shape=(1, 1, 2, 3)), negative_slope=0.5)
    window = pir.op("full_int_array", value=[2, 1], dtype="int64")
    program = load(pir, pir.op("pool2d", x, window, strides=[1, 2], paddings=[0, 0], pooling_type="avg"))
    assert_gives(program, [[[[-0.5, 0]]]], x=X.reshape(1, 1, 2, 3))


@pytest.mark.parametrize("trans", "NT")
def test_linear_algebra_that_paddle_2_lacks(load, trans):
    pir, square = Pir(), np.float32([[0, 2, 0], [0, 0, -4], [1, 0, 0]])
    a, x = pir.data("a", (3, 3)), pir.data(shape=(3, 2))
    packed, pivots, _ = pir.op("lu", a, types=[tensor(), tensor((3,), "int32"), tensor((), "int32")], pivot=True)
    sign, log = pir.op("slogdet_v2", a, types=[tensor(())] * 2)
    program = load(pir, pir.op("lu_solve", x, packed, pivots, trans=trans), sign, log, pir.op("svdvals", a))
    b = (square if trans == "N" else square.T) @ X.T
    assert_gives(program, X.T, -1, math.log(8), [4, 2, 1], a=square, x=b)


def test_published_folder_with_an_unused_weight(tmp_path):
    pir = Pir(version=1)
    bias = pir.weight("w_2", X[0])
    pir.weight("w_10", np.array([9, 9], "int64"))
    files = pir.files(pir.op("add", pir.data(), bias, struct_name="/Linear/"))
    files["inference.json"] = b"\xef\xbb\xbf" + files["inference.json"].replace(b"\n", b"\r\n")
    program = oarlock.load(write(tmp_path, files | {"inference.yml": b"Global: {}", "config.json": b'{"Global": {}}'}))
    assert (program.inputs, program.outputs, list(program.params)) == (["x"], ["fetch_name_0"], ["w_10", "w_2"])
    assert_gives(program, X + X[0], x=X)


def test_empty_weight_that_is_saved_as_another_dtype(load):
    pir = Pir()
    pir.weight("dropout_state", np.zeros(0, "int32"))
    pir.weights["dropout_state"] = np.zeros(0, "float32")
    assert load(pir, pir.data()).params["dropout_state"].dtype == "int32"


def test_loop_value_whose_declared_type_is_wrong_and_whose_rank_changes(load):
    pir = Pir(version=1)
    x, limit, start = pir.data(), pir.data("n", (), "int64"), pir.full(0, "int64", ())

    def body(i, total):
        i = pir.op("scale", i, pir.full(1), bias=1.0)
        return pir.op("less_than", i, limit), i, pir.op("add", total, x)

    types = [tensor((), "int64"), tensor()]
    operands = pir.op("less_than", start, limit), start, pir.full(0, shape=(), declared=(-1, 3))
    program = load(pir, pir.op("while", *operands, types=types, regions=[pir.region(body, *types)])[1])
    assert_gives(program, 3 * X, x=X, n=np.array(3))
    assert_gives(program, 0, x=X, n=np.array(0))

    loop = next(op for op in program.blocks[0].ops if op.type == "while")
    assert {"x", "n", *loop.inputs["Condition"]} <= set(loop.inputs["X"])
    assert len(loop.outputs["Out"]) == 3 and set(loop.outputs["Out"]) <= program.blocks[0].variables.keys()


@pytest.mark.parametrize("index", range(-4, 4))
def test_pop_at_any_position(load, index):
    pir = Pir()
    types = [tensor() | {"#": "1.t_dense_tensor_array"}]
    array = pir.op("create_array", types=types)
    for n in range(4):
        pir.op("array_write_", array, pir.full(n), pir.full(n, "int64"), types=types)
    _, item = pir.op("array_pop", array, types=[*types, tensor()], index=index)
    rest, _ = pir.op("array_to_tensor", array, types=[tensor(), tensor()], axis=0)
    numbers = list(range(4))
    assert_gives(load(pir, item, rest), [numbers.pop(index)], numbers)


def test_batch_norm_in_test_mode_uses_the_stored_statistics(load):
    pir = Pir(version=1)
    values = {"mean": 1, "variance": 4, "scale": 6, "bias": 10}
    weights = [pir.weight(name, np.full(3, value, "float32")) for name, value in values.items()]
    attrs = {"is_test": True, "use_global_stats": False, "epsilon": 0.0, "data_format": "NCHW"}
    y, *_ = pir.op("batch_norm_", pir.data(), *weights, types=[tensor()] * 6, **attrs)
    assert_gives(load(pir, y), (X - 1) / 2 * 6 + 10, x=X)


def test_nearest_interp_takes_its_size_from_a_list(load):
    pir = Pir(version=1)
    size = pir.combine(pir.data("height", (), "int64"), pir.full(6, "int64", ()))
    attrs = {"out_h": -1, "out_w": -1, "scale": [], "interp_method": "nearest", "align_corners": False}
    program = load(pir, pir.op("nearest_interp", pir.data(shape=(1, 1, 2, 3)), 0, size, 0, **attrs))
    assert_gives(program, X.repeat(2, 0).repeat(2, 1)[None, None], x=X[None, None], height=np.array(4))


def test_constant_operands_become_attributes(load):
    pir = Pir()
    program = load(pir, pir.op("reshape", pir.data(), pir.op("full_int_array", value=[3, -1], dtype="int64")))
    reshape, _ = program.blocks[0].ops
    assert (reshape.type, reshape.attrs, list(reshape.outputs)) == (
        "reshape2",
        {"shape": [3, -1], "op_version": 3_003_001},
        ["Out", "XShape"],
    )


def test_non_finite_values(load):
    pir, values = Pir(), [math.inf, -math.inf, math.nan]
    assert_gives(load(pir, *(pir.full(value, shape=()) for value in values)), *values)


@pytest.mark.parametrize("through", ["itself", "share_data_", "list"])
def test_a_constant_that_is_changed_in_place_is_not_folded(load, through):
    pir = Pir()
    x, factor = pir.data(), pir.full(2)
    before = pir.op("scale", x, factor)
    if through == "list":
        pir.op("exp_", pir.op("0.split", pir.combine(factor)))
    else:
        pir.op("exp_", factor if through == "itself" else pir.op(through, factor))
    assert_gives(load(pir, before, pir.op("scale", x, factor)), X * 2, X * math.exp(2), x=X)


def test_assign_out_overwrites_its_second_operand(load):
    pir = Pir()
    x, target = pir.data(), pir.full(0)
    copy = pir.op("assign", target)
    pir.op("assign_out_", x, target)
    assert_gives(load(pir, copy, target), [0], X, x=X)


def test_unknown_ops_are_listed_at_once(load):
    pir = Pir()
    x = pir.op("3.mine", pir.op("unheard_of", pir.data()))
    y = pir.op("if", x, regions=[pir.region(lambda: [pir.op("dirichlet_", x)]), pir.region(lambda: [x])])
    with pytest.raises(OarlockError, match="not supported: 'dirichlet_', 'unheard_of'"):
        load(pir, y)


def nested(pir, x, depth):
    if depth == 0:
        return x
    return pir.op("if", x, regions=[pir.region(lambda: [nested(pir, x, depth - 1)]), pir.region(lambda: [x])])


def reads_a_value_of_a_branch(pir, x):
    pir.op("if", x, regions=[pir.region(lambda: [pir.op("relu", x)]), pir.region(lambda: [x])])
    return x + 1


REFUSED = {
    "attribute 'qmax' must be at least 1": lambda pir, x: pir.op("quantize_linear", x, x, x, qmax=0),
    "'axis' must be of type INT, found str": lambda pir, x: pir.op("softmax", x, axis="last"),
    "takes 1 operands, found 2": lambda pir, x: pir.op("relu", x, x),
    "%9, which is not defined before it": lambda pir, x: pir.op("relu", 9),
    "%2, which is not defined before it": reads_a_value_of_a_branch,
    "the name 'x' is given to two values": lambda pir, x: pir.data(),
    "yields 0 values, expected 1": lambda pir, x: pir.op("if", x, regions=[pir.region(list), pir.region(list)]),
    "nested too deep: the limit is 64": lambda pir, x: nested(pir, x, limits.NESTING + 1),
}


@pytest.mark.parametrize("words", REFUSED)
def test_refused(load, words):
    pir = Pir()
    output = REFUSED[words](pir, pir.data())
    with pytest.raises(OarlockError, match=words):
        load(pir, output)


def test_an_unknown_attribute_is_ignored_with_a_warning(load):
    pir = Pir()
    with pytest.warns(oarlock.OarlockWarning, match="'exported_by' of relu"):
        program = load(pir, pir.op("relu", pir.data(), exported_by="a tool"))
    assert_gives(program, np.maximum(X, 0), x=X)


@pytest.mark.parametrize(("version", "attrs"), [(5, {"exported_by": "a tool"}), (4, {"fuse_activation": "relu"})])
def test_an_attribute_that_may_matter_is_refused(load, version, attrs):
    pir = Pir(version)
    with pytest.raises(OarlockError, match=f"relu.*attribute '{next(iter(attrs))}'"):
        load(pir, pir.op("relu", pir.data(), **attrs))


def test_a_newer_file_may_have_hints(load):
    pir = Pir(5)
    assert_gives(load(pir, pir.op("relu", pir.data(), use_onednn=True)), np.maximum(X, 0), x=X)


def test_the_deepest_nesting_runs(load):
    pir = Pir()
    assert_gives(load(pir, nested(pir, pir.data("x", (), "bool"), limits.NESTING)), True, x=np.array(True))


def test_size_limit(load, monkeypatch):
    monkeypatch.setattr(limits, "JSON_BYTES", 100)
    pir = Pir()
    with pytest.raises(OarlockError, match="JSON program is too large"):
        load(pir, pir.data())


@pytest.mark.parametrize("name", [name for name, rule in RULES.items() if isinstance(rule, Row)])
def test_rows_use_only_declared_names(name):
    row = RULES[name]
    info = oarlock.op_info_map()[row.op_type]
    assert row.preset.keys() <= info.attrs.keys()
    for word in set(row.operands.split()) - {"-"}:
        if not word.startswith("@"):
            assert word in info.inputs
            continue
        attr, _, slot = word[1:].replace("[]", "").replace("*", "").partition("|")
        assert attr in info.attrs
        assert slot in info.inputs if slot else info.attrs[attr].takes_tensor


def test_expm1_of_integers_is_float32(load):
    pir = Pir()
    program = load(pir, pir.op("expm1", pir.data(shape=(3,), dtype="int32"), types=[tensor((3,))]))
    assert_gives(program, [147.41316, -0.9998766, -0.63212055], x=np.array([5, -9, -1], "int32"))  # Paddle 3.3.1's


def slope(program, x):
    oarlock.append_backward(program, program.outputs[0], ["x"])
    return oarlock.Session(program, "reference").run({"x": np.float32(x)}, ["x@GRAD"])[0].tolist()


TIES = {  # as Paddle 3.3.1 has them
    "amax": (lambda pir, x: pir.op("amax", x, axis=[1], keepdim=False), [0.5, 0, 0.5, 0, 0]),
    "amin": (lambda pir, x: pir.op("amin", x, axis=[], keepdim=False), [0, 0.5, 0, 0.5, 0]),
    "max": (lambda pir, x: pir.op("max", x, pir.full(1, "int64"), keepdim=False), [0.5, 0, 0.5, 0, 0]),
    "min": (lambda pir, x: pir.op("min", x, pir.full(1, "int64"), keepdim=True), [0, 0.5, 0, 0.5, 0]),
    "maximum": (lambda pir, x: pir.op("maximum", x, pir.full(2)), [1, 0, 1, 0, 0.5]),
    "minimum": (lambda pir, x: pir.op("minimum", pir.full(2), x), [0, 1, 0, 1, 0.5]),
    "clip": (lambda pir, x: pir.op("clip", x, pir.full(1), pir.full(2)), [0, 1, 0, 1, 1]),
}


@pytest.mark.parametrize("name", TIES)
def test_gradients_at_ties_are_paddle_3s(load, name):
    pir, (function, expected) = Pir(), TIES[name]
    assert slope(load(pir, function(pir, pir.data(shape=(1, 5)))), [[3, 1, 3, 1, 2]]) == [expected]


def flagged(pir, value, stops):
    pir.ops[-1]["OA"] = [{"N": "stop_gradient", "AT": pir.attribute([stops])}]
    return value


@pytest.mark.parametrize(
    ("name", "input_stops", "result_stops", "expected"),
    [
        ("share_data_", False, True, [1, 2, 3]),
        ("share_data_", True, True, [1, 2, 3]),
        ("abs", False, True, [1, 2, 3]),
        ("abs", False, False, [2, 4, 6]),
        ("abs", True, True, [2, 4, 6]),  # the flag only follows from the input's
    ],
)
def test_the_gradient_stops_where_the_model_stops_it(load, name, input_stops, result_stops, expected):
    pir = Pir()
    x = flagged(pir, pir.data(), input_stops)
    factor = flagged(pir, pir.op(name, x), result_stops)
    assert slope(load(pir, pir.op("multiply", factor, x)), [[1, 2, 3]]) == [expected]


def detached(pir):
    """Return x, and y = |x| with its detached alias."""
    x = flagged(pir, pir.data(), False)
    y = flagged(pir, pir.op("abs", x), False)
    return x, y, flagged(pir, pir.op("share_data_", y), True)


def test_a_change_to_a_detached_value_reaches_its_source_but_leaves_it_its_gradient(load):
    pir = Pir()
    _, y, alias = detached(pir)
    changed = flagged(pir, pir.op("scale_", alias, pir.full(3), bias=0.0, bias_after_scale=True), True)
    program = load(pir, pir.op("multiply", y, changed))
    assert_gives(program, [[9, 36, np.inf]], x=np.float32([[1, 2, np.inf]]))
    assert slope(program, [[1, 2, 3]]) == [[3, 6, 9]]


def test_a_change_to_the_source_reaches_the_detached_value_without_gradient(load):
    pir = Pir()
    x, y, alias = detached(pir)
    flagged(pir, pir.op("scale_", y, pir.full(3), bias=0.0, bias_after_scale=True), False)
    program = load(pir, pir.op("multiply", alias, x))
    assert_gives(program, [[3, 12, 27]], x=np.float32([[1, 2, 3]]))
    assert slope(program, [[1, 2, 3]]) == [[3, 6, 9]]


def test_a_detached_value_has_the_gradient_of_what_is_added_to_it(load):
    pir = Pir()
    x, _, alias = detached(pir)
    assert slope(load(pir, flagged(pir, pir.op("add_", alias, x), False)), [[1, 2, 3]]) == [[1, 1, 1]]
