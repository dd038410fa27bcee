import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import FallbackError, FallbackWarning, KernelKey, Layout, Place, Session, ops
from oarlock_paddle.kernel_types import Library, OpKernelType
from support import build, noise


def uses(program, device):
    return [(use.name, use.device, use.how) for op in oarlock.check(program, device).ops for use in op.kernels]


def max_pool(x):
    return ops.pool2d(x, ksize=[2, 2], strides=[2, 2], pooling_type="max")


def numpy_max_pool(x):
    return x.reshape(*x.shape[:2], -1, 2, x.shape[3] // 2, 2).max((3, 5))


def test_kernel_keys_translate_both_ways():
    plain = OpKernelType("float32", Place("xpu", 1), Layout.NHWC)
    assert plain.to_kernel_key() == KernelKey("xpu", Layout.NHWC, "float32")
    assert OpKernelType.from_kernel_key(plain.to_kernel_key()) == plain._replace(place=Place("xpu", 0))
    key = OpKernelType("int8", Place("gpu"), library=Library.MKLDNN).to_kernel_key()
    assert key.backend == "onednn"
    assert OpKernelType.from_kernel_key(key) == OpKernelType("int8", Place("cpu"), Layout.ANY, Library.MKLDNN)


def test_selection_order():
    relu, doubles = build(ops.relu, x=(2,)), build(ops.relu, x=((2,), "float64"))
    assert uses(relu, "cpu") == [("relu", "cpu", "own")]
    assert uses(build(ops.exp, x=((2,), "complex64")), "cpu") == [("exp", "cpu", "reference")]
    assert uses(relu, "toy") == [("relu", "toy", "decomposed"), ("maximum", "toy", "own")]
    assert uses(doubles, "toy") == [("relu", "cpu", "own")]


def test_a_declined_call_is_decomposed():
    program = build(lambda x: ops.pool2d(x, ksize=[2, 2], pooling_type="avg"), x=(1, 1, 2, 2))
    assert uses(program, "toy")[0] == ("pool", "toy", "decomposed")
    assert Session(program, "toy").run({"x": np.float32([[[[1, 2], [3, 6]]]])})[0] == 3


def test_a_decomposition_that_would_leave_the_device_is_not_used():
    program = build(ops.layer_norm, x=(2, 8))
    (op,) = oarlock.check(program, "toy").ops
    assert op.fallback_reason == "no layer_norm kernel, and for its decomposition no sqrt kernel"
    assert ("layer_norm", "cpu", "decomposed") in uses(program, "toy")
    assert ("layer_norm", "bare", "decomposed") in uses(program, "bare")


def test_fallback_is_reported_once_and_transfers_only_where_needed(events):
    program = build(lambda x: ops.relu(ops.toy_gate(ops.toy_gate(x * 2))), x=(-1,))
    with pytest.warns(FallbackWarning, match=r"from toy to cpu: toy_gate x2 \(no toy_gate kernel\)") as caught:
        session = Session(program, "toy")
        session.run({"x": noise(3)})
        session.run({"x": noise(3)}, fetch=[*program.outputs, "x"])
    assert len(caught) == 1
    assert [bool(op.fallback_reason) for op in session.placement] == [False, True, True, False]
    events.clear()
    (result,) = session.run({"x": noise(3)})
    assert events == {"write": 2, "multiply": 1, "read": 2, "maximum": 1}
    once = 2 * noise(3) / (1 + np.exp(-2 * noise(3)))
    assert_allclose(result, np.maximum(once / (1 + np.exp(-once)), 0), rtol=1e-6)


def test_forbidden_fallback_lists_every_op():
    program = build(lambda x: ops.layer_norm(ops.toy_gate(ops.toy_positives(x)), begin_norm_axis=0), x=(4,))
    with pytest.raises(FallbackError, match=r"toy_positives x1.*toy_gate x1.*layer_norm x1"):
        Session(program, "toy", fallback=False)


def test_an_op_list_narrows_what_kernels_allow():
    program = build(lambda x: ops.relu(x + x) * x, x=((2,), "float16"))
    reasons = [op.fallback_reason for op in oarlock.check(program, "toy:1").ops]
    assert reasons == ["not on the op list for float16"] * 2 + ["not on the op list"]
    supported = oarlock.supported_ops("toy:1")
    assert (supported["relu"], supported["elementwise_add"]) == ({"float32"}, {"float32", "int32"})
    assert "conv2d" not in supported


def test_support_is_derived_from_kernels():
    toy = oarlock.supported_ops("toy")
    assert toy["conv2d"] == toy["hard_swish"] == {"bfloat16", "float16", "float32"}
    assert toy["reshape2"] == oarlock.ALL_DTYPES - {"float64"}
    assert not {"layer_norm", "nearest_interp_v2", "toy_gate", "toy_positives"} & toy.keys()


def test_a_layout_stays_put_between_kernels_that_want_it(events):
    bias = noise(1, 3, 1, 1)
    program = build(lambda x: max_pool(ops.concat([ops.relu(max_pool(x) + bias)] * 2, axis=1)), x=(-1, 3, 8, 8))
    (result,) = Session(program, "toy").run({"x": noise(2, 3, 8, 8)})
    assert (events["pool"], events["transpose"]) == (2, 2)
    middle = np.maximum(numpy_max_pool(noise(2, 3, 8, 8)) + bias, 0)
    assert_array_equal(result, numpy_max_pool(np.concatenate([middle] * 2, 1)))


def test_a_model_in_the_kernels_layout_needs_no_transposition(events):
    program = build(lambda x: ops.pool2d(x, ksize=[2, 2], pooling_type="max", data_format="NHWC"), x=(1, 2, 2, 3))
    assert_array_equal(Session(program, "toy").run({"x": noise(1, 2, 2, 3)})[0].ravel(), noise(4, 3).max(0))
    assert (events["pool"], events["transpose"]) == (1, 0)


def test_a_dtype_is_converted_for_a_kernel_that_asks(events):
    x = noise(1, 2, 4, 4, dtype="float16")
    (result,) = Session(build(max_pool, x=(x.shape, "float16")), "toy").run({"x": x})
    assert_array_equal(result, numpy_max_pool(x), strict=True)
    assert (events["pool"], events["cast"]) == (1, 2)


def test_the_pool_opens_lazily_and_can_be_replaced():
    from oarlock_toy import Toy

    opened = []
    pool = oarlock.DevicePool(lambda place: opened.append(place) or Toy(place))
    previous = oarlock.set_device_pool(pool)
    try:
        sessions = [Session(build(ops.relu, x=(1,)), name) for name in ("toy", "toy:0", "toy:1")]
        assert opened == []
        assert [session.run({"x": np.float32([2])})[0] for session in sessions] == [2, 2, 2]
        assert opened == pool.opened == [Place("toy"), Place("toy", 1)]
    finally:
        oarlock.set_device_pool(previous)


def test_shape_arithmetic_is_no_fallback(events):
    def model(x):
        rows = ops.slice(ops.shape(x), axes=[0], starts=[0], ends=[1])
        return ops.reshape2(x, ShapeTensor=[rows * 2, np.int32([-1])])

    session = Session(build(model, x=(-1, 4)), "toy", fallback=False)
    assert [session.run({"x": noise(n, 4)})[0].shape for n in (1, 3)] == [(2, 2), (6, 2)]
    assert not {"slice", "multiply"} & events.keys()
