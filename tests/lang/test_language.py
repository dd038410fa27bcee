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


def any_in_the_loop(k, row, x, out):
    found = k.var(0)
    for j, count in k.vectors(x.shape[1]):
        with k.when(lang.any_(x.load((row, j), count) < 1)):
            found.set(1)
    out[row, 0] = found


def any_after_the_loop(k, row, x, out):
    found = k.var(k.zeros("bool"))
    for j, count in k.vectors(x.shape[1]):
        found |= x.load((row, j), count) > 20
    out[row, 0] = lang.any_(found)


def sum_of_parts(k, row, x, out):
    total = k.var(k.zeros())
    for j, count in k.vectors(x.shape[1]):
        total += x.load((row, j), count)
    out[row, 0] = sum(total.part(lane) for lane in range(k.lanes))


def sum_of_a_load(k, row, x, out):
    peak = k.var(k.zeros())
    for j, count in k.vectors(x.shape[1]):
        peak.set(lang.maximum(peak, x.load((row, j), count)))
    out[row, 0] = k.max(peak) + k.sum(x.load((row, 0), 4))


def sum_from_a_start(k, row, x, out):
    total = k.var(k.zeros() + 1 / k.lanes)
    for j, count in k.vectors(x.shape[1]):
        total += x.load((row, j), count)
    out[row, 0] = k.sum(total)


def own_counter(k, row, x, out):
    place, total = k.var(k.positions(0, k.lanes)), k.var(k.zeros())
    for j, count in k.vectors(x.shape[1]):
        total += x.load((row, j), count) * place
        place += k.lanes
    out[row, 0] = k.sum(total)


ROW = np.arange(1, 38, dtype="float32")
ACROSS_LANES = {
    any_in_the_loop: 0,
    any_after_the_loop: 1,
    sum_of_parts: ROW.sum(),
    sum_of_a_load: 37 + 10,
    sum_from_a_start: ROW.sum() + 1,
    own_counter: ROW @ np.arange(37),
}


@pytest.mark.parametrize("function", ACROSS_LANES, ids=lambda function: function.__name__)
def test_neither_spare_lanes_nor_a_team_change_what_lanes_add_up_to(function):
    op_of(function)
    assert [run(name, ROW[None])[0, 0] for name in ("cpu", "checked", "gpu")] == [ACROSS_LANES[function]] * 3


def test_a_team_shares_a_plain_reduction():
    def centred(k, row, x, out):
        total = k.var(k.zeros())
        for j, count in k.vectors(x.shape[1]):
            total += x.load((row, j), count)
        mean = k.sum(total) / x.shape[1]
        for j, count in k.vectors(x.shape[1]):
            out.store((row, j), x.load((row, j), count) - mean, count)

    launch = lang.Routine(lambda k, x, out: centred(k, k.span()[0], x, out), shares_items=True)(1, 1, *[ROW[None]] * 2)
    gpu = lang.CRenderer(4, widest=16, team=16, dialect="opencl")
    assert launch.variant.routine.render(launch.variant, gpu).team == 16


def test_a_second_kernel_adds_its_dtypes_and_takes_what_the_first_declines():
    @oarlock.operator
    def custom(op):
        """Says which kernel ran."""
        op.input("X", "A matrix.")
        op.output("Out", "Another.").like("X")

    def narrow(call):
        return "it has one column" if call.inputs[0].shape[1] == 1 else None

    for mark, options in (1, {"dtypes": ["float32"], "declines": narrow}), (2, {"dtypes": ["float32", "int32"]}):
        lang.kernel(custom, items=lambda x, out: x.size, **options)(lambda k, i, x, out, n=mark: out.store(i, n, 0))
    oarlock.register(custom)
    for name in "reference", "cpu":
        for columns, dtype, mark in (2, "float32", 1), (1, "float32", 2), (2, "int32", 2):
            session = oarlock.Session(build(ops.custom, x=((1, columns), dtype)), name, fallback=False)
            assert session.run({"x": np.zeros((1, columns), dtype)})[0].tolist() == [[mark] * columns]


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


def no_with(k, row, x, out):
    if k.when(x[row, 0] > 0):  # here
        out[row, 0] = 1


def early_return(k, row, x, out):
    with k.when(row > 1):
        return  # here
    out[row, 0] = 1


def python_continue(k, row, x, out):
    for j in k.range(3):
        with k.when(x[row, j] > 0):
            continue  # here
        out[row, j] = 1


def stray_otherwise(k, row, x, out):
    k.require(row >= 0, "never")
    with k.otherwise():  # here
        out[row, 0] = 1


def from_the_end(k, row, x, out):
    out[row, 0] = x[row, -1]  # here


def three_lanes(k, row, x, out):
    out[row, 0] = k.sum(x.load((row, 0), 3))  # here


def lanes_at_run_time(k, row, x, out):
    out.store((row, 0), 1, x.shape[1])  # here


def int64_in_an_index(k, row, x, out):
    k.var(0).set(lang.cast(x[row, 0], "int64"))  # here


def unknown_dtype(k, row, x, out):
    k.local("float", 4)[0] = 1  # here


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
    no_with: "only after `with`",
    early_return: "cannot jump",
    python_continue: "cannot jump",
    stray_otherwise: "must follow `k.when`",
    from_the_end: "counts from the end",
    three_lanes: "power of two",
    lanes_at_run_time: "constant power of two",
    int64_in_an_index: "cannot hold int64",
    unknown_dtype: "cannot compute in 'float'",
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
    assert lang.interpret(made, np.zeros(1), a=1.0, b=0.1)[0].tolist() == [0.1]
    with pytest.raises(OarlockError, match=r"found \[1.0, 2.0\]"):
        lang.interpret(made, x, a=1.0, b=[1.0, 2.0])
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
