"""Random graphs of fusable kernels on every renderer, against the reference; and what the fuser joins."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import oarlock
from lang.lang_devices import RENDERERS, device_named
from oarlock import lang, ops
from oarlock.examples import Example, Trial
from oarlock_lang.fuser import grouping
from oarlock_ops.kernels import activations, elementwise, functions, logic, movement, reductions
from support import build, noise

SIZES = st.sampled_from([0, 1, 1, 2, 3, 3, 5, 5, 8, 16, 17, 37])
DTYPES = st.sampled_from(["float32", "float32", "float32", *sorted(lang.DTYPES)])
# These are exact or rounded once, so every device must give the same bits, however a result is used.
EXACT = [
    *(elementwise.add, elementwise.subtract, elementwise.multiply, elementwise.maximum, elementwise.minimum),
    *(logic.bitwise_and, logic.bitwise_or, logic.bitwise_xor, activations.prelu),
]
EXACT_OF_ONE = [functions.abs_, functions.floor, functions.round_half_even, functions.round_half_away, activations.relu]
CURVES = [
    *(activations.sigmoid, activations.swish, activations.gelu, activations.gelu_tanh, activations.hard_swish),
    *(elementwise.exp, elementwise.sqrt, functions.tanh, functions.erf, functions.log, functions.sin, functions.cos),
]


def values(rng, shape, dtype):
    """Small multiples of a half, whose sums are exact in any order; and the ends of the dtype."""
    x = rng.integers(-6, 7, shape) / (2 if dtype in oarlock.FLOATS else 1)
    if dtype in oarlock.FLOATS:
        return np.where(rng.random(shape) < 0.03, rng.choice([np.nan, np.inf, -np.inf], shape), x).astype(dtype)
    if dtype == "bool":
        return np.asarray(x > 0)
    ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    return np.where(rng.random(shape) < 0.05, rng.choice(ends, shape), x.astype(np.int64).astype(dtype))


def random_graph(seed, shape, dtype, steps):
    """Return an example's `make`. Each step takes the last value, and perhaps earlier ones or new inputs."""

    def make(tensor, _):
        rng = np.random.default_rng(seed)
        sizes, seen, products = list(shape), [], 0

        def pick(items):
            return items[rng.integers(len(items))]

        def other(x):
            earlier = [y for y, was in seen if y.dtype == x.dtype and was == sizes]
            if earlier and rng.random() < 0.5:
                return pick(earlier)
            new = tensor(values(rng, [1 if rng.random() < 0.3 else size for size in sizes], x.dtype))
            return elementwise.as_dtype(new, x.dtype)

        x = tensor(values(rng, sizes, dtype))
        for step in steps:
            seen.append((x, list(sizes)))
            axis = int(rng.integers(len(sizes)))
            if step == "binary":
                spec = pick([spec for spec in EXACT if x.dtype in spec.dtypes])
                products += spec in (elementwise.multiply, activations.prelu)
                x = spec(x, other(x)) if rng.random() < 0.8 else spec(x, 1)
            elif step == "unary" and (specs := [spec for spec in EXACT_OF_ONE if x.dtype in spec.dtypes]):
                x = pick(specs)(x)
            elif step == "where":
                x = elementwise.where(x, other(x), pick([elementwise.less, logic.equal])(x, other(x)))
            elif step == "cast":  # a float that an integer cannot hold has no one right result
                target = pick(
                    sorted(oarlock.FLOATS | {"bool"} if x.dtype in oarlock.FLOATS else lang.DTYPES - oarlock.FLOATS)
                )
                x = elementwise.cast(x, dtype=target)
            elif step == "slice" and sizes[axis]:
                start, stride = int(rng.integers(sizes[axis])), int(pick([1, 1, 2, -1]))
                sizes[axis] = len(range(sizes[axis])[start::stride])
                x = movement.narrowed(x, axis, start, sizes[axis], stride)
            elif step == "transpose":
                order = tuple(map(int, rng.permutation(len(sizes))))
                x, sizes = movement.transpose(x, order=order), [sizes[n] for n in order]
            elif step == "concat":
                x, sizes[axis] = movement.concat(elementwise.add(x, other(x)), x, axis=axis), 2 * sizes[axis]
            elif step == "reshape" and len(sizes) < 5:
                x = movement.reshape(x, shape=(*x.shape[:axis], 1, *x.shape[axis:]))
                sizes.insert(axis, 1)
            elif step == "broadcast" and sizes[axis] == 1:
                sizes[axis] = 3
                x = movement.broadcast_to(x, shape=(*x.shape[:axis], 3, *x.shape[axis + 1 :]))
            elif step == "reduce" and sizes[-1]:
                sums = x.dtype not in ("bool", "float16", "bfloat16") and products < 3
                spec = pick([reductions.reduce_max, reductions.reduce_min, *[reductions.reduce_sum] * sums])
                reduced = spec(x, axes=(len(sizes) - 1,))
                x, sizes[-1] = (elementwise.add(x, reduced), sizes[-1]) if rng.random() < 0.7 else (reduced, 1)
        return [x, *([pick(CURVES)(x)] if x.dtype in oarlock.FLOATS and rng.random() < 0.3 else [])], dtype

    return make


STEPS = ["binary"] * 4 + [
    "unary",
    "where",
    "cast",
    "slice",
    "slice",
    "transpose",
    "concat",
    "reshape",
    "broadcast",
    "reduce",
]


@pytest.mark.parametrize(("name", "examples"), [("cpu", 300), ("checked", 200), ("opencl", 25), ("gpu", 12)])
def test_random_graphs_agree_with_the_reference(name, examples):
    used = set()

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(
        st.integers(0, 2**32),
        st.lists(SIZES, min_size=1, max_size=3),
        DTYPES,
        st.lists(st.sampled_from(STEPS), min_size=2, max_size=9),
    )
    def check(seed, shape, dtype, steps):
        example = Example(None, random_graph(seed, shape, dtype, steps))
        placed = Trial(device).try_out(example.lower(dtype))
        assert not placed.refusal and {use.how for use in placed.kernels} <= {"own"}
        used.update(use.name for use in placed.kernels)
        for position, (found, expected) in enumerate(zip(placed.run(), example.compute(dtype, 0), strict=True)):
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            if expected.dtype.name in oarlock.FLOATS:
                tolerance = (
                    position
                    * {"float16": 4e-3, "bfloat16": 2e-2, "float32": 3e-6, "float64": 1e-12}[expected.dtype.name]
                )
                np.testing.assert_allclose(found.astype(float), expected.astype(float), tolerance, tolerance)
            else:
                np.testing.assert_array_equal(found, expected)

    with device_named(name) as device:
        check()
    assert "fused" in used


def launched(function, device="cpu", **arrays):
    """Return the results, and the kernels that gave them."""
    program = build(function, **{name: (-1, *x.shape[1:]) for name, x in arrays.items()})
    results, events = oarlock.Session(program, device, fallback=False).profile(arrays)
    return results, [event.name for event in events if event.kind == "kernel"]


@pytest.mark.parametrize("name", [*RENDERERS, "gpu"])
def test_rms_norm_and_rotary_embedding_are_one_loop_each(name):
    x, weight, cos, sin = noise(3, 5, 38), noise(38), noise(5, 38, seed=1), noise(5, 38, seed=2)

    def rms_norm(x):
        return x / ops.sqrt(ops.reduce_mean(x * x, dim=[-1], keep_dim=True) + 1e-6) * weight

    def rotary(x):
        first, second = ops.split(x, num=2, axis=2)
        return x * cos + ops.concat([-second, first], axis=2) * sin

    formulas = (
        x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weight,
        x * cos + np.dstack([-x[..., 19:], x[..., :19]]) * sin,
    )
    with device_named(name) as device:
        for function, expected in zip((rms_norm, rotary), formulas, strict=True):
            (found,), kernels = launched(function, device, x=x)
            np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
            assert kernels == ["fused"]


def test_a_gradient_fuses():
    x = noise(4, 9)
    with oarlock.Builder() as builder:
        builder.output(loss := ops.mean(ops.gelu(builder.input("x", (-1, 9)))))
    builder.program.blocks[0].variables["x"].stop_gradient = False
    oarlock.append_backward(builder.program, loss.name, ["x"])
    (found,), events = oarlock.Session(builder.program, "cpu").profile({"x": x}, ["x@GRAD"])
    step = (ops.gelu(x.astype(float) + 1e-6) - ops.gelu(x.astype(float) - 1e-6)) / 2e-6 / x.size
    np.testing.assert_allclose(found, step, atol=1e-7)
    assert sum(event.kind == "kernel" for event in events) <= 2


def test_a_long_chain_is_cut_into_bounded_kernels():
    def chain(x):
        for _ in range(100):
            x = ops.sin(x) + x
        return x

    (found,), kernels = launched(chain, x=(x := noise(2, 7)))
    np.testing.assert_allclose(found, chain(x), rtol=1e-5)
    assert 200 / grouping.MAX_CALLS <= len(kernels) < 12


def test_a_size_that_turns_out_to_be_one_is_broadcast_and_compiles_nothing():
    def function(x, y):
        return ops.slice(x, axes=[1], starts=[1], ends=[99]) * y + ops.reduce_sum(y * y, dim=[1], keep_dim=True)

    session, compiled = oarlock.Session(build(function, x=(-1, -1), y=(-1, -1)), "cpu"), set()
    for first, second in [((3, 41), (3, 40)), ((1, 2), (3, 40)), ((3, 41), (1, 1)), ((3, 2), (3, 1)), ((0, 5), (1, 4))]:
        x, y = noise(*first), noise(*second, seed=1)
        (found,) = session.run({"x": x, "y": y})
        np.testing.assert_allclose(found, x[:, 1:] * y + (y * y).sum(1, keepdims=True), rtol=1e-5, atol=1e-5)
        compiled.add(len(oarlock.open_device("cpu").programs))
    assert len(compiled) == 1
