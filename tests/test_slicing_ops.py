"""What probes cannot show: bounds that need no new plan, tensor arrays, and the forms of other Paddle versions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from oarlock import AttrType, Block, OarlockError, Op, Program, Session, TypedAttr, Variable, VarKind, dtype_code, ops
from oarlock_core.sizes import Tape
from support import build, noise

pytestmark = pytest.mark.filterwarnings("ignore::oarlock.FallbackWarning")

INDEX = ((1,), "int64")
bound = st.integers(-7, 7)


def index(number):
    return np.array([number], "int64")


def read_and_write(x, start, end):
    bounds = {"StartsTensorList": [start], "EndsTensorList": [end], "axes": [1]}
    row = ops.slice(x, decrease_axis=[1], **bounds) + ops.strided_slice(x, strides=[1], decrease_axis=[1], **bounds)
    return row, ops.set_value(x, row, steps=[1], decrease_axes=[1], **bounds)


@pytest.mark.parametrize("device", ["reference", "bare"])
def test_an_index_in_a_tensor_needs_no_new_plan(device, monkeypatch):
    session, x = Session(build(read_and_write, x=(-1, -1, 2), start=INDEX, end=INDEX), device), noise(3, 5, 2)
    session.run({"x": x, "start": index(0), "end": index(1)})
    monkeypatch.setattr(Tape, "replay", lambda *_: pytest.fail("it planned again"))
    for position in range(-5, 5):
        row, written = session.run({"x": x, "start": index(position), "end": index(position + 1)})
        expected = x.copy()
        expected[:, position] *= 2
        assert_array_equal(row, expected[:, position])
        assert_array_equal(written, expected)


@pytest.mark.parametrize("device", ["reference", "bare"])
@pytest.mark.parametrize(("start", "end"), [(5, 6), (-6, -5), (1, 3), (2, 2)])
def test_an_index_in_a_tensor_is_checked(device, start, end):
    session = Session(build(read_and_write, x=(-1, -1, 2), start=INDEX, end=INDEX), device)
    with pytest.raises(OarlockError, match=f"the slice {start}:{end} of an axis of size 5|out of range"):
        session.run({"x": noise(3, 5, 2), "start": index(start), "end": index(end)})


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 5), bound, bound, st.sampled_from([-3, -1, 1, 2]))
def test_paddle_3_reads_bounds_as_python_does(size, start, end, step):
    x, attrs = noise(2, size), {"axes": [1], "starts": [start], "ends": [end], "op_version": 3_003_001}
    part = ops.strided_slice(x, strides=[step], **attrs)
    assert_array_equal(part, x[:, start:end:step])
    expected = x.copy()
    expected[:, start:end:step] += 1
    assert_array_equal(ops.set_value(x, part + 1, steps=[step], **attrs), expected)


def test_other_differences_of_paddle_3():
    assert ops.range(index(5), index(0), index(1), op_version=3_003_001).shape == (0,)
    assert ops.tile(noise(2), repeat_times=[0]).shape == ops.expand_v2(noise(1), shape=[0]).shape == (0,)


@pytest.mark.parametrize(
    "elements",
    [
        {"int64_values": TypedAttr(AttrType.LONGS, [7, -2]), "fp32_values": TypedAttr(AttrType.INTS, [])},
        {"values": TypedAttr(AttrType.SCALARS, [7, -2])},
        {"values": TypedAttr(AttrType.FLOAT64S, [7.0, -2.0])},
        {"int64_values": TypedAttr(AttrType.INTS, [7, -2]), "values": TypedAttr(AttrType.INTS, [])},
    ],
)
def test_elements_are_read_as_each_version_lists_them(elements):
    listed = ops.assign_value(shape=[2], dtype=dtype_code("int64"), **elements)
    assert_array_equal(listed, np.array([7, -2], "int64"), strict=True)
    written = ops.set_value(np.zeros(3, "int64"), axes=[0], starts=[1], ends=[3], steps=[1], shape=[2], **elements)
    assert written.tolist() == [0, 7, -2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.assign_value(shape=[2**30], dtype=5, fp32_values=[1.0]), "does not fit the 1 elements"),
        (lambda: ops.range(index(0), index(2**31 - 1), index(1)), "limit"),
        (lambda: ops.range(*np.array([[0], [np.inf], [1]], "float32")), "does not lead"),
        (lambda: ops.eye(num_rows=2**20), "limit"),
        (lambda: ops.split(noise(0), num=2**30), "at most"),
        (lambda: ops.tile(noise(4), repeat_times=[2**30]), "limit"),
        (lambda: ops.repeat_interleave(noise(1), index(2**40)), "limit"),
        (lambda: ops.repeat_interleave(noise(1), index(-1)), "negative"),
        (lambda: ops.pad3d(noise(1, 1, 1, 1, 2), paddings=[2**30, 0, 0, 0, 0, 0], mode="circular"), "limit"),
    ],
)
def test_absurd_arguments_are_refused(call, message):
    with pytest.raises(OarlockError, match=message):
        call()


def array_program(*steps):
    """Return a program that copies the array [x, 2x, 3x] to `copy`, and then takes the steps to `out`."""
    variables = {name: Variable(name) for name in ("item", "position", "out", "sizes")}
    variables |= {name: Variable(name, kind=VarKind.TENSOR_ARRAY) for name in ("array", "copy", "part")}
    variables |= {"x": Variable("x", shape=(1,)), "start": Variable("start", "int64", (1,))}
    body = []
    for position in range(3):
        body += [
            Op("scale", {"X": ["x"]}, {"Out": ["item"]}, {"scale": position + 1.0}),
            Op("fill_constant", {}, {"Out": ["position"]}, {"shape": [1], "dtype": 3, "value": position}),
            Op("write_to_array", {"X": ["item"], "I": ["position"]}, {"Out": ["array"]}),
        ]
    body.append(Op("assign", {"X": ["array"]}, {"Out": ["copy"]}))
    body.append(Op("write_to_array", {"X": ["x"], "I": ["position"]}, {"Out": ["array"]}))  # must not change the copy
    return Program([Block(-1, variables, [*body, *steps])], ["x", "start"], ["out"])


def test_a_slice_of_a_tensor_array():
    inputs, x = {"Input": ["copy"], "StartsTensorList": ["start"]}, np.ones(1, "float32")
    shorter = Op("slice", inputs, {"Out": ["part"]}, {"axes": [0], "ends": [2**31 - 1]})
    joined = Op("tensor_array_to_tensor", {"X": ["part"]}, {"Out": ["out"], "OutIndex": ["sizes"]})
    session = Session(array_program(shorter, joined), "reference")
    assert [session.run({"x": x, "start": index(start)})[0].tolist() for start in (1, -1)] == [[2, 3], [3]]

    last = Op("slice", inputs, {"Out": ["out"]}, {"axes": [0], "ends": [0], "decrease_axis": [0]})
    session = Session(array_program(last), "reference")
    assert session.run({"x": x, "start": index(-1)})[0].tolist() == [3]
    with pytest.raises(OarlockError, match="the slice 7:0 of an array of 3"):
        session.run({"x": x, "start": index(7)})
