"""Gradients through branches, loops, tensor arrays and variables that are written twice, against finite differences."""

import copy

import numpy as np
import pytest

import oarlock
from oarlock import Block, Op, Session, Variable, VarKind
from support import noise

INT64 = oarlock.dtype_code("int64")


def op(op_type, out, attrs=None, **inputs):
    return Op(op_type, {slot: names.split() for slot, names in inputs.items()}, {"Out": [out]}, attrs or {})


def mul(out, x, y):
    return op("elementwise_mul", out, X=x, Y=y)


def add(out, x, y):
    return op("elementwise_add", out, X=x, Y=y)


def program(*blocks):
    """Each block is (parent, its variables, its ops). The parameters are w and v, and the loss is the sum of y."""
    built = [
        Block(parent, {name: Variable(name, "float64") for name in names.split()}, ops) for parent, names, ops in blocks
    ]
    built[0].variables.update({name: Variable(name, "float64", (3,), persistable=True) for name in "wv"})
    built[0].variables.update(n=Variable("n", "int64", (1,)), y=Variable("y", "float64", (3,)))
    built[0].variables["array"] = Variable("array", "float64", kind=VarKind.TENSOR_ARRAY)
    return oarlock.Program(
        built, ["n"], ["y"], {"w": noise(3, dtype="float64"), "v": noise(3, dtype="float64", seed=1)}
    )


def loop(block, counter="i"):
    test = op("less_than", f"more_{counter}", X=counter, Y="n")
    start = [op("fill_constant", counter, {"shape": [1], "dtype": INT64}), test]
    return [*start, Op("while", {"Condition": [f"more_{counter}"]}, {}, {"sub_block": block})]


def advance(counter="i"):
    return [op("increment", counter, X=counter), op("less_than", f"more_{counter}", X=counter, Y="n")]


def when(condition, block):
    return Op("conditional_block", {"Cond": [condition]}, {}, {"sub_block": block, "is_scalar_condition": True})


def above_one(out, x):
    return [
        op("fill_constant", "one", {"shape": [1], "value": 1, "dtype": INT64}),
        op("greater_than", out, X=x, Y="one"),
    ]


START, COUNTER = op("assign", "y", X="v"), "i more_i"
PROGRAMS = {
    "written twice": program(
        (
            -1,
            "t",
            [
                mul("t", "w", "v"),
                mul("t", "t", "t"),
                op("relu", "t", X="t"),
                mul("y", "t", "w"),
                mul("t", "v", "v"),
                add("y", "y", "t"),
            ],
        )
    ),
    "recurrence": program(
        (-1, COUNTER, [START, *loop(1)]),
        (0, "t", [mul("t", "y", "w"), op("relu", "y", X="t"), add("y", "y", "v"), *advance()]),
    ),
    "carried but not read after": program(
        (-1, f"h {COUNTER}", [START, op("assign", "h", X="w"), *loop(1)]),
        (0, "", [add("y", "y", "h"), mul("h", "h", "v"), *advance()]),
    ),
    "overwritten unread": program((-1, COUNTER, [START, *loop(1)]), (0, "", [mul("y", "w", "w"), *advance()])),
    "overwritten, then read": program(
        (-1, "t " + COUNTER, [START, op("assign", "t", X="v"), *loop(1), add("y", "y", "t")]),
        (0, "", [mul("t", "w", "w"), mul("y", "y", "t"), *advance()]),
    ),
    "nested loops": program(
        (-1, COUNTER, [START, *loop(1)]),
        (0, "j more_j", [*loop(2, "j"), add("y", "y", "v"), *advance()]),
        (1, "", [mul("y", "y", "w"), *advance("j")]),
    ),
    "branch in a loop": program(
        (-1, COUNTER, [START, *loop(1)]),
        (0, "one big", [*above_one("big", "i"), when("big", 2), add("y", "y", "w"), *advance()]),
        (1, "", [mul("y", "y", "w")]),
    ),
    "two branches": program(
        (
            -1,
            "one big small a b mask",
            [
                *above_one("big", "n"),
                op("logical_not", "small", X="big"),
                when("big", 1),
                when("small", 2),
                op("cast", "mask", {"out_dtype": oarlock.dtype_code("int32")}, X="big"),
                op("select_input", "y", X="b a", Mask="mask"),
            ],
        ),
        (0, "t", [mul("t", "w", "v"), mul("a", "t", "w")]),
        (0, "", [mul("b", "v", "v")]),
    ),
    "array": program(
        (
            -1,
            f"zero sizes {COUNTER}",
            [
                op("fill_constant", "zero", {"shape": [1], "dtype": INT64}),
                op("write_to_array", "array", X="v", I="zero"),
                *loop(1),
                Op("tensor_array_to_tensor", {"X": ["array"]}, {"Out": ["y"], "OutIndex": ["sizes"]}),
            ],
        ),
        (
            0,
            "t u",
            [
                op("read_from_array", "t", X="array", I="i"),
                mul("u", "t", "w"),
                *advance(),
                op("write_to_array", "array", X="u", I="i"),
            ],
        ),
    ),
}


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_against_finite_differences(name, device):
    forward, backward = PROGRAMS[name], copy.deepcopy(PROGRAMS[name])
    assert oarlock.append_backward(backward, "y") == [("v", "v@GRAD"), ("w", "w@GRAD")]
    restored = oarlock.from_desc(oarlock.to_desc(backward))
    restored.inputs, restored.params = backward.inputs, backward.params
    session = Session(restored, device)
    for n in (0, 1, 4):
        feed = {"n": np.array([n])}
        for parameter, grad in zip("vw", session.run(feed, ["v@GRAD", "w@GRAD"]), strict=True):
            step = noise(3, dtype="float64", seed=2) * 1e-6
            up, down = (
                Session(forward, "reference", params={parameter: forward.params[parameter] + sign * step})
                .run(feed)[0]
                .sum()
                for sign in (1, -1)
            )
            np.testing.assert_allclose(
                grad @ step * 1e6, (up - down) / 2 * 1e6, 1e-6, 1e-7, err_msg=f"{parameter}, {n} passes"
            )
