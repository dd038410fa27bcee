"""Kernels as their authors write them: results on every renderer, and what a mistake says."""

import inspect

import ml_dtypes
import numpy as np
import pytest

import oarlock
from lang.lang_devices import RENDERERS, device_named
from oarlock import OarlockError, lang, ops
from support import build, noise

EVERYWHERE = pytest.mark.parametrize("name", [*RENDERERS, "gpu"])


def op_of(function, **options):
    """Register `custom`, whose kernel has an item for each row."""

    @oarlock.operator
    def custom(op):
        """Anything."""
        op.input("X", "A matrix.")
        op.output("Out", "Another.").like("X")

    made = lang.kernel(custom, items=lambda x, out: x.shape[0], **options)(function)
    oarlock.register(custom)
    return made


def run(name, x):
    with device_named(name) as device:
        return oarlock.Session(build(ops.custom, x=((-1, -1), x.dtype.name)), device, fallback=False).run({"x": x})[0]


@EVERYWHERE
def test_lanes_past_the_count_change_no_variable(name):
    def softmax(k, row, x, out):
        total = k.var(k.zeros())
        for j, count in k.vectors(x.shape[1]):
            total += lang.exp(x.load((row, j), count))
        share = 1 / k.sum(total)
        for j, count in k.vectors(x.shape[1]):
            out.store((row, j), lang.exp(x.load((row, j), count)) * share, count)

    op_of(softmax)
    for columns in 1, 16, 37, 300:
        x = noise(3, columns)
        np.testing.assert_allclose(run(name, x), np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


@EVERYWHERE
def test_a_kernel_that_reads_what_it_wrote_is_not_shared_out(name):
    def running_sum(k, row, x, out):
        for j, count in k.vectors(x.shape[1]):
            out.store((row, j), x[row, x.shape[1] - 1 - k.positions(j, count)], count)
        for j in k.range(1, x.shape[1]):
            out[row, j] += out[row, j - 1]

    op_of(running_sum)
    x = np.arange(3 * 71, dtype="int32").reshape(3, 71) ** 2 % 13
    np.testing.assert_array_equal(run(name, x), x[:, ::-1].cumsum(1))


@EVERYWHERE
def test_integers_divide_as_pythons_do_and_a_zero_names_the_op(name):
    def divide(k, row, x, out):
        for j, count in k.vectors(x.shape[1]):
            value = x.load((row, j), count)
            out.store((row, j), -7 // value * 100 + -7 % value, count)

    op_of(divide)
    x = np.array([[1, -1, 2, -2, 9, -9, -(2**63)]])
    np.testing.assert_array_equal(run(name, x), -7 // x * 100 + -7 % x)
    with pytest.raises(OarlockError, match=r"\(custom\): integer division by zero"):
        run(name, x - 2)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("name", ["cpu", "opencl"])
def test_every_half_converts_and_every_tie_rounds_as_in_numpy(name, dtype):
    kind = np.dtype(getattr(ml_dtypes, dtype, dtype))
    halves = np.arange(2**16, dtype="uint16").view(kind)
    with np.errstate(all="ignore"):
        wide = halves.astype("float32")
        ties = (wide[:-1] / 2 + wide[1:] / 2).astype("float32")
        near = np.concatenate(
            [ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), np.float32([65519.9, 65520, 3.4e38])]
        )
        for x, target in (halves, "float32"), (near, dtype):
            codes = {"in_dtype": oarlock.dtype_code(x.dtype.name), "out_dtype": oarlock.dtype_code(target)}
            program = build(lambda x, codes=codes: ops.cast(x, **codes), x=((-1,), x.dtype.name))
            (found,) = oarlock.Session(program, name, fallback=False).run({"x": x})
            np.testing.assert_array_equal(found.astype("float32"), x.astype(found.dtype).astype("float32"))


def python_branch(k, row, x, out):
    if x[row, 0] > 0:  # here
        out[row, 0] = 1


def python_loop(k, row, x, out):
    for j in range(x.shape[1]):  # here
        out[row, j] = 0


def python_break(k, row, x, out):
    for _ in k.range(3):
        break  # here


def rebound(k, row, x, out):
    total = x[row, 0]
    for j in k.range(3):
        total = total + x[row, j]
    out[row, 0] = total  # here


def not_a_variable(k, row, x, out):
    total = x[row, 0]
    for j in k.range(3):
        total += x[row, j]  # here


def wrong_rank(k, row, x, out):
    out[row, 0, 0] = 1  # here


def float_index(k, row, x, out):
    out[row, x[row, 0]] = 1  # here


def writes_an_input(k, row, x, out):
    x[row, 0] = 1  # here


def vector_in_a_scalar(k, row, x, out):
    out[row, 0] = k.zeros()  # here


def vector_branch(k, row, x, out):
    with k.when(k.zeros() > 0):  # here
        pass


def float_in_an_integer(k, row, x, out):
    k.var(0).set(x[row, 0])  # here


def misspelt(k, row, x, out):
    k.vector(3)  # here


def past_the_row(k, row, x, out):
    out[0, x.shape[1]] = 1  # here


def past_the_end(k, row, x, out):
    out.store(x.size - 2, 0, k.lanes)  # here


MISTAKES = {
    python_branch: "k.when",
    python_loop: "k.range",
    python_break: "k.stop",
    rebound: "k.var",
    not_a_variable: "k.var",
    wrong_rank: "rank 2 cannot take 3",
    float_index: "must be an integer",
    writes_an_input: "writes to an input",
    vector_in_a_scalar: "expected one number",
    vector_branch: "expected one number",
    float_in_an_integer: "cannot hold float32",
    misspelt: "no attribute 'vector'",
    past_the_row: "index 5 is out of range for an axis of size 5",
    past_the_end: "offset 15 is out of range for a tensor of size 15",
}


@pytest.mark.parametrize("function", MISTAKES, ids=lambda function: function.__name__)
def test_a_mistake_is_reported_at_the_authors_line(function):
    lines, first = inspect.getsourcelines(function)
    line = first + next(n for n, text in enumerate(lines) if "# here" in text)
    op_of(function)
    for name in ["reference"] + ["cpu", "opencl"] * (not function.__name__.startswith("past")):
        with pytest.raises(OarlockError, match=rf"\(custom\).*test_language.py:{line}: .*{MISTAKES[function]}"):
            run(name, noise(3, 5))


def test_an_output_that_is_never_written_shows_when_interpreted():
    assert np.isnan(lang.interpret(op_of(lambda k, row, x, out: None), noise(2, 2))[0]).all()


def test_attributes_are_traced_in_unless_they_are_named_as_numbers():
    @oarlock.operator
    def affine(op):
        """x * a + b."""
        op.input("X", "A vector.")
        op.output("Out", "Another.").like("X")
        op.attr("a", float, "The factor.")
        op.attr("b", float, "The shift.")

    @lang.kernel(affine, items=lambda x, out: x.size, numbers=["b"])
    def made(k, i, x, out, *, a, b):
        out[i] = x[i] * a + b

    x = np.float32([1, 2])
    assert lang.interpret(made, x, a=2.0, b=0.5)[0].tolist() == [2.5, 4.5]
    first, same, other = (lang.show(made, "opencl", x, a=a, b=b) for a, b in [(2.0, 0.5), (2.0, 7.0), (3.0, 0.5)])
    assert first == same != other and "2.0f" in first


def test_a_devices_own_kernel_goes_before_a_portable_one_and_is_not_fused_away():
    class Own:
        OARLOCK_API = 1

        @oarlock.hookimpl
        def oarlock_kernels(self, backend):
            return [oarlock.Kernel.from_numpy("sin", np.cos, ["float32"])] if backend == "cpu" else []

    oarlock.register(Own())
    (found,) = oarlock.Session(build(lambda x: ops.sin(x * 2) + x, x=(3,)), "cpu").run({"x": (x := noise(3))})
    np.testing.assert_allclose(found, np.cos(x * 2) + x, rtol=1e-6)


def test_an_op_with_a_signature_and_a_numpy_kernel_is_compiled_on_cpu():
    @oarlock.operator
    def twice_sin(op):
        """2 * sin(x)."""
        op.input("X", "Any floating-point tensor.")
        op.output("Out", "Another.").like("X")

    twice_sin.signature(lambda x: ops.sin(x) * 2)
    twice_sin.kernel("reference")(lambda x: np.sin(x) * 2)
    oarlock.register(twice_sin)
    for dtype, hows in ("float32", {"decomposed", "own"}), ("complex64", {"reference"}):
        (op,) = oarlock.check(build(ops.twice_sin, x=((3,), dtype)), "cpu").ops
        assert {use.how for use in op.kernels} == hows
