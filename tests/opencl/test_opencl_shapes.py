"""The kernels that are not elementwise, in the CPU shape and in the GPU shape."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import oarlock
from oarlock import Session, ops, testing
from oarlock_lang import plugin as portable
from oarlock_lang.fuser.formulas import SPECS
from oarlock_opencl import plugin
from support import build, noise


@pytest.fixture(scope="module", params=["cpu", "gpu"], autouse=True)
def shape(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OARLOCK_OPENCL_SHAPE", request.param)
        previous = oarlock.set_device_pool(oarlock.DevicePool(plugin.oarlock_device_types()[0].open))
        assert oarlock.open_device("opencl").geometry.is_gpu == (request.param == "gpu")
        yield
        oarlock.set_device_pool(previous)


def test_conformance():
    """The fused kernels add only an epilogue, and each is slow to build, so one of them stands for the rest."""
    names = {
        kernel.name
        for kernel in [*plugin.oarlock_kernels("opencl"), *portable.oarlock_kernels("portable")]
        if "fused" not in kernel.name
    }
    results = list(testing.conform("opencl", names - SPECS.keys() | {"fused_matmul"}, ["float32"]))
    assert [result for result in results if result.status != "passed"] == [] and len(results) > 100


def agrees(function, *arrays):
    expected, feed = function(*arrays), {f"x{index}": array for index, array in enumerate(arrays)}
    program = build(function, **{name: ((-1,) * array.ndim, array.dtype.name) for name, array in feed.items()})
    (result,) = Session(program, "opencl", fallback=False).run(feed)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert_allclose(result, expected, rtol=1e-4, atol=1e-5 * np.abs(expected).max(initial=0))


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@settings(max_examples=60)
@given(
    st.data(),
    st.sampled_from(["conv2d", "conv2d_transpose"]),
    st.integers(1, 3),
    pairs(1, 4),
    pairs(1, 3),
    pairs(1, 2),
)
def test_convolutions(data, op, batch, window, strides, dilations):
    groups, inputs, outputs = data.draw(
        st.sampled_from([(1, 3, 16), (1, 21, 70), (1, 32, 64), (3, 2, 5), (19, 1, 1), (8, 1, 1)])
    )
    image, paddings = data.draw(pairs(7, 22)), data.draw(pairs(0, 2))
    weight = noise(*((groups * outputs, inputs) if op == "conv2d" else (groups * inputs, outputs)), *window)
    attrs = {"strides": strides, "dilations": dilations, "paddings": paddings, "groups": groups}
    x, bias = noise(batch, groups * inputs, *image), noise(groups * outputs)
    agrees(lambda x: ops.elementwise_add(getattr(ops, op)(x, weight, **attrs), bias, axis=1), x)


@settings(max_examples=30)
@given(
    st.sampled_from([((), ()), ((2,), ()), ((2, 1), (1, 3))]),
    st.integers(1, 300),
    st.integers(0, 70),
    st.integers(1, 140),
)
def test_matrix_products(batches, rows, depth, columns):
    agrees(ops.matmul_v2, noise(*batches[0], rows, depth), noise(*batches[1], depth, columns, seed=1))


@settings(max_examples=25)
@given(
    st.tuples(st.integers(1, 3), st.sampled_from([1, 7, 300, 9000]), st.sampled_from([1, 3, 17])),
    st.sets(st.integers(0, 2), min_size=1),
)
def test_reductions_and_rows(shape, axes):
    x = noise(*shape) + 1
    agrees(lambda x: ops.reduce_mean(x, dim=sorted(axes)), x)
    agrees(lambda x: ops.reduce_max(x, dim=sorted(axes)), x)
    agrees(lambda x: ops.softmax(x, axis=1), x)
    agrees(lambda x: ops.argsort(x, axis=1, descending=len(axes) > 1)[1], np.round(x))


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([1, 2, 3, 5, 18]), min_size=4, max_size=4), st.permutations(range(4)), st.integers(0, 3)
)
def test_strided_copies_and_broadcasting(shape, order, axis):
    x, row = noise(*shape), noise(*(1 if other == axis else size for other, size in enumerate(shape)), seed=1)
    agrees(lambda x: ops.transpose2(x, axis=order), x)
    agrees(lambda x, row: ops.concat([x, row, x], axis=axis), x, row)
    agrees(lambda x, row: x * row + row, x, row)
