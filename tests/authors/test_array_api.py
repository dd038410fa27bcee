"""A function that is written against the array API gives, traced, what NumPy gives."""

import inspect
import re

import numpy as np
import pytest
from einops import array_api as einops
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import oarlock
import oarlock.testing
from oarlock.extend import registered
from oarlock_ops import array_api
from support import ROOT, build, noise

current = []


@oarlock.operator
def anything(op):
    """Whatever `current` holds."""
    op.input("X", "Its operands.").duplicable()
    op.output("Out", "Its result.")


@anything.signature
def _(operands):
    return current[0](operands[0].__array_namespace__(), *operands)


@pytest.fixture(autouse=True, scope="module")
def _installed():
    with registered(anything):
        yield


def traced(function, *arrays, device="reference"):
    """Return the function as a session runs it, for any sizes."""
    current[:] = [function]
    inputs = {f"x{n}": ((-1,) * x.ndim, x.dtype.name) for n, x in enumerate(arrays)}
    with oarlock.Builder() as builder:  # an op is recorded with sizes, which the session does not hold it to
        operands = [builder.input(name, x.shape, x.dtype) for name, x in zip(inputs, arrays, strict=True)]
        builder.output(oarlock.ops.anything(operands))
    session = oarlock.Session(builder.program, device)
    return lambda *arrays: session.run(arrays)[0]


def agrees(found, expected):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, np.asarray(expected), rtol=2e-5, atol=1e-6, strict=True)


SPECIAL = np.float32([-np.inf, -2.5, -1, -0.5, -0.0, 0, 0.3, 0.5, 1, 1.5, 7, np.inf, np.nan])
ELEMENTWISE = sorted(set(array_api.elementwise.__all__) - {"clip"})


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise_functions_at_special_values(name):
    function = getattr(np, name)
    x = SPECIAL if not name.startswith("bitwise") else np.int32([-7, -1, 0, 1, 12])
    arrays = [x[:, None], x] if getattr(function, "nin", 1) == 2 else [x]
    with np.errstate(all="ignore"):
        expected = function(*arrays)
    agrees(traced(lambda xp, *operands: getattr(xp, name)(*operands), *arrays)(*arrays), expected)


#: Of a float32 [a, b, c], an int32 [b] with elements from -2 to 2, and the namespace.
EXPRESSIONS = """
    x[..., : x.shape[-1] // 2] ; x[:, ::-1, 1::2] ; x[-1, None, ..., -2] ; x[:, i] ; x[0, :, i] ; x[i % 2, i]
    x[[1, 0]] ; x[:, i[:, None], i] ; x[x > 0] ; x[None, :, i, None] ; x[:, i, ..., i] ; x[1:1]
    x**2 ; x**3 ; 2.0**x ; abs(x) ** 0.5 ; abs(x) ** -1.5 ; i**5 ; x**0 ; -x ; +x ; -i ; ~i ; 1 - x ; 3 / x
    i / 2 ; i / (i * i + 1) ; i // 2 ; i % 3 ; 7 // (i * i + 1) ; x // 0.5 ; x % 0.75 ; x * x.shape[1] ** -0.5
    (x > 0) & (x <= 1) | (x == x[0]) ^ (x != 0.5) ; x + xp.astype(x, xp.float64) ; i + xp.astype(i, xp.uint8)
    x @ x.mT ; x[0].T ; x.transpose(1, 0, 2) ; x.reshape(-1, x.shape[2]) ; x.swapaxes(0, -1) ; x[:1].squeeze(0)
    x.mean(-1) ; x.sum((0, 2), keepdims=True) ; i.sum() ; i.mean() ; (x > 0).sum(0) ; x.max(1) ; x.min() ; x.prod(-1)
    xp.var(x, axis=1, correction=1) ; x.std(-1) ; (x > 1).any(0) ; xp.all(x > -2) ; xp.any(x[:0] > 0) ; x.clip(0, 1)
    xp.cumulative_sum(x, axis=1, include_initial=True) ; xp.cumulative_prod(i) ; xp.diff(x, n=2, prepend=x[..., :1])
    x.argmax(1) ; xp.argmin(x) ; xp.argmax(xp.log(x), axis=-1, keepdims=True) ; xp.argmin(xp.sqrt(x), axis=0)
    xp.sort(x, axis=1) ; xp.argsort(i, stable=True) ; xp.count_nonzero(i) ; xp.where(x > 0, x, -xp.inf)
    xp.searchsorted(xp.sort(i), i, side="right") ; xp.searchsorted(xp.sort(xp.log(x[0, 0])), xp.log(x))
    xp.concat([x, x[:1]]) ; xp.concat([x, x], axis=None) ; xp.stack([x, -x], axis=-1) ; xp.unstack(x, axis=1)[1]
    xp.flip(x) ; xp.roll(x, 2, axis=-1) ; xp.roll(x, (1, -5), axis=(0, 1)) ; xp.roll(x, 3) ; xp.tile(x, (2, 1, 1, 3))
    xp.repeat(x, 2, axis=1) ; xp.repeat(x, i + 2, axis=1) ; xp.moveaxis(x, (0, 1), (-1, 0)) ; xp.expand_dims(x, axis=-2)
    xp.broadcast_to(i, (2, i.shape[0])) ; xp.broadcast_arrays(x, i[:, None])[1] ; xp.permute_dims(x, (2, 0, 1))
    xp.take(x, i, axis=2) ; xp.take_along_axis(x, i[None, :, None], axis=-1) ; xp.tril(x) ; xp.triu(x, k=1)
    xp.vecdot(x, x[0]) ; xp.tensordot(x, x, axes=([1, 2], [1, 2])) ; xp.matmul(x, x[0, 0]) ; xp.matrix_transpose(x)
    xp.arange(x.shape[1]) / x.shape[1] ; xp.arange(0, x.shape[2], 2, dtype=x.dtype, device=x.device)
    xp.arange(1, -1, -0.3) ; xp.linspace(0, 1, x.shape[1]) ; xp.eye(x.shape[1], 5, k=1) ; xp.ones_like(i)
    xp.zeros(x.shape) ; xp.full((2, x.shape[0]), x.shape[1]) ; xp.asarray([x.shape[0], 1.5])
    xp.meshgrid(i, x[0, 0])[0]
    xp.full_like(x, xp.finfo(x.dtype).min) ; xp.asarray(xp.isdtype(i.dtype, ("bool", "integral"))) | (i > 9)
    2 * (x > 0) - 1 ; (x > 0) == 2 ; (x > 0) & True ; (x > 0) * x.shape[0] ; xp.square(x > 0) ; x / (x > 0)
    xp.sqrt(x.shape[0] / 2) ; xp.where(x > 0, x.shape[1] ** -0.5, 0.0) ; x * [x.shape[0] / 8] ; x.mT / i
    xp.imag(xp.conj(x * 2j + 1)) ; (x + 1j) ** -1.5 ; xp.linspace(-2, 2, 4, dtype=xp.int32) ; xp.linspace(0, 1j, 3)
    xp.diff(x, n=0, prepend=x) ; xp.searchsorted(xp.full_like(x[0, 0], 0.7), 0.7) ; xp.repeat(x[:2], [2, 1], axis=0)
    xp.zeros(1, dtype=xp.result_type(x > 0, 1)) ; xp.zeros(1, dtype=xp.result_type(x, np.float64(1), 1j))
    einops.rearrange(x, "a b (c two) -> b (a two) c", two=2) ; einops.reduce(x, "a b c -> c a", "mean")
    einops.repeat(x, "a b c -> a (b r) c", r=2) ; einops.pack([x, x[:, 0]], "a * c")[0]
"""


@pytest.mark.parametrize("text", [part.strip() for part in re.split(r"[;\n]", EXPRESSIONS) if part.strip()])
def test_an_expression_at_two_sizes(text):
    function = eval(f"lambda xp, x, i: {text}", {"einops": einops, "np": np})
    run = None
    for shape in (3, 4, 6), (4, 3, 4):
        arrays = noise(*shape), np.int32([2, -1, 0, -2][: shape[1]])
        run = run or traced(function, *arrays)
        with np.errstate(all="ignore"):
            expected = function(np, *arrays)
        agrees(run(*arrays), expected)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data())
def test_any_basic_index(data):
    x = noise(*data.draw(st.lists(st.integers(0, 4), max_size=3)))
    key = data.draw(basic_indices(x.shape, allow_newaxis=True))
    agrees(traced(lambda xp, x: x[key], x)(x), x[key])


def test_slices_by_size_are_lowered_once():
    seen = []

    def halves(xp, x):
        seen.append(x)
        return x[..., x.shape[-1] // 2 :].mean(-1) * xp.arange(x.shape[0], dtype=x.dtype)

    run = traced(halves, noise(2, 6))
    run(noise(2, 6))
    before = len(seen)
    agrees(run(noise(5, 9)), halves(np, noise(5, 9)))
    assert len(seen) == before + 1  # by NumPy


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda xp, x: x * (x > 0), "float32 and bool; convert one with `astype`"),
        (lambda xp, x: x[2], "index 2 is out of range for axis 0"),
        (lambda xp, x: x[0, 0, 0], "too many indices"),
        (lambda xp, x: x[0.5], "an index must be a whole number"),
        (lambda xp, x: x.sum(2), "axis 2 is out of range"),
        (lambda xp, x: x.sum(0.5), "cannot be interpreted as an integer"),
        (lambda xp, x: xp.diff(x, n=-1), "n must not be negative"),
        (lambda xp, x: xp.arange(0, 3, 1.5, dtype=xp.int64), "must be whole numbers"),
        (lambda xp, x: x if x == 0 else -x, "choose with `where`"),
        (lambda xp, x: x.astype("int32") ** -1, "must be a whole Python number"),
    ],
)
def test_mistakes_are_named(function, message):
    with pytest.raises(oarlock.OarlockError, match=re.escape(message)):
        traced(function, noise(2, 3))


def rotary(x, *, base):
    xp, (length, width) = x.__array_namespace__(), x.shape[-2:]
    oarlock.require(width % 2 == 0, "the width must be even")
    half = width // 2
    angles = xp.arange(length, dtype=x.dtype)[:, None] * base ** (-xp.arange(half, dtype=x.dtype) / half)
    first, second, cos, sin = x[..., :half], x[..., half:], xp.cos(angles), xp.sin(angles)
    return xp.concat([first * cos - second * sin, first * sin + second * cos], axis=-1)


def grouped_attention(q, k, v):
    xp = q.__array_namespace__()
    k, v = (xp.repeat(each, q.shape[1] // k.shape[1], axis=1) for each in (k, v))
    visible = xp.arange(k.shape[2]) <= xp.arange(q.shape[2])[:, None]
    scores = xp.where(visible, q @ k.mT * q.shape[-1] ** -0.5, -xp.inf)
    weights = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True) @ v


@pytest.mark.filterwarnings("ignore::oarlock.FallbackWarning")
@pytest.mark.parametrize(
    ("function", "shapes", "attrs"),
    [(rotary, [(2, 5, 8)], {"base": 100.0}), (grouped_attention, [(1, 4, 3, 6), (1, 2, 3, 6), (1, 2, 3, 6)], {})],
)
def test_one_function_is_a_signature_and_its_own_reference(function, shapes, attrs):
    slots = [name.upper() for name in inspect.signature(function).parameters if name not in attrs]

    @oarlock.operator(name=function.__name__)
    def declared(op):
        for slot in slots:
            op.input(slot, "An operand.")
        op.output("Out", "The result.").like(slots[0])
        for name, value in attrs.items():
            op.attr(name, float, "A constant.").default(value).greater_than(1)
        op.example(**dict(zip(slots, shapes, strict=True)))

    declared.derive_gradient().signature(function)
    oarlock.testing.check_op(declared, ["reference", "cpu", "xpu:1"])  # its variations would take PoCL a minute
    arrays = [noise(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    with registered(declared):
        program = build(getattr(oarlock.ops, declared.type), **dict(zip(slots, shapes, strict=True)))
        for device in oarlock.available_devices():
            agrees(oarlock.Session(program, device).run(arrays)[0], function(*arrays, **attrs))


def test_the_docs_list_each_function_as_present_or_absent():
    present, absent = (ROOT / "docs" / "arrays.md").read_text().split("## What is left out")
    for name, item in vars(array_api).items():
        assert not (callable(item) and name[0] != "_") or f"`{name}`" in present, name
    left_out = re.search(r"\| Functions \|(.*)", absent)[1]
    assert not [name for name in re.findall(r"`(\w+)`", left_out) if hasattr(array_api, name)]
