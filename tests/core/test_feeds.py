"""What `Session.run` converts, and what it refuses."""

import numpy as np
import pytest

import oarlock
from oarlock._running.feeds import FeedChecker
from support import build


def copying(dtype, *more):
    inputs = {f"x{n}": ((-1,), each) for n, each in enumerate([dtype, *more])}
    return oarlock.Session(build(lambda *xs: tuple(map(oarlock.ops.assign, xs)), **inputs), "reference")


class Lends:
    def __array__(self, dtype=None, copy=None):
        return np.float64([1, 2])


class Exports:
    array = np.float32([1, 2])
    __dlpack__, __dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    ("dtype", "given"),
    [
        *[("float32", x) for x in ([1.0, 2.0], [1, 2], (1, 2), np.float64([1, 2]), np.float16([1, 2]))],
        *[("float32", x) for x in (Lends(), Exports(), [np.float32([1, 2])], {"x0": [1, 2]}, [[1, 2]])],
        ("float16", np.float64([1, 2])),
        ("int32", np.int64([1, 2])),
        ("int64", np.uint8([1, 2])),
        ("uint8", [1, 2]),
    ],
)
def test_what_keeps_its_meaning_is_converted(dtype, given):
    session = copying(dtype)
    for _ in range(2):
        np.testing.assert_array_equal(session.run(given)[0], np.array([1, 2], dtype), strict=True)


def test_a_sequence_is_in_the_order_of_the_inputs():
    first, second = copying("float32", "int32").run([[0.5], [3]])
    assert (first.tolist(), second.tolist()) == ([0.5], [3])


def test_an_empty_list_has_any_dtype():
    assert copying("int32").run({"x0": []})[0].shape == (0,)


@pytest.mark.parametrize(
    ("dtypes", "given", "message"),
    [
        (["float32"], np.uint8([1]), "expected dtype float32, found uint8.*scale"),
        (["float32"], np.int64([1]), "expected dtype float32, found int64.*astype"),
        (["float32"], [np.uint8(1)], "found uint8"),
        (["float32"], {"x0": [np.uint8([1])]}, "found uint8"),
        (["int64"], np.float32([1]), "expected dtype int64, found float32.*round"),
        (["int64"], [1.5], "expected dtype int64, found float64"),
        (["bool"], [1, 0], "expected dtype bool"),
        (["int32"], [2**31], "2147483648 does not fit int32"),
        (["uint8"], np.int64([-1]), "-1 does not fit uint8"),
        (["float32"], np.float64([1e300]), r"1e\+300 does not fit float32"),
        (["float32"], [2**24 + 1], "16777217 does not fit float32"),
        (["float32"], np.complex64([1]), "found complex64"),
        (["float32"], {"x0": [[1], [1, 2]]}, "input 'x0'"),
        (["float32"], "text", "input 'x0'"),
        (["float32", "float32"], np.float32([[1], [2]]), "2 inputs"),
        (["float32", "float32"], [np.float32([1])], "2 inputs"),
    ],
)
def test_what_could_change_the_meaning_is_refused(dtypes, given, message):
    with pytest.raises(oarlock.OarlockError, match=message):
        copying(*dtypes).run(given)


def test_values_are_checked_on_every_run():
    session = copying("int32")
    session.run(np.int64([1]))
    with pytest.raises(oarlock.OarlockError, match="does not fit"):
        session.run(np.int64([2**40]))


@pytest.mark.parametrize(("given", "shape"), [([5.0], (1,)), ([[1.0, 2.0]], (1, 2)), ([np.float32([1, 2])], (2,))])
def test_a_list_for_an_input_of_any_rank_keeps_its_axes(given, shape):
    checker = FeedChecker({"x": oarlock.Variable("x", dtype="float32", any_rank=True)})
    assert checker.check(given)["x"].shape == shape
