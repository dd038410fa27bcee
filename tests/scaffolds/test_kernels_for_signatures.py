"""An op that has both a signature and kernels, and the OpenCL device's public way to write one."""

import itertools

import numpy as np
import pytest

import oarlock
import oarlock.testing
from oarlock import ops
from oarlock_opencl import elementwise_kernel, source_kernel
from support import build, noise, python

X = noise(3, 5)


def declare():
    @oarlock.operator
    def blend(op):
        op.input("X", "")
        op.input("Y", "")
        op.output("Out", "").like("X")
        op.attr("share", float, "").default(0.25)

    return blend


def signature(x, y, *, share):
    oarlock.require(x.ndim < 3, "the rank is too high")
    return x * x + share * y


def install(*kernels):
    class Plugin:
        OARLOCK_API = 1

        @oarlock.hookimpl
        def oarlock_kernels(self, backend):
            return kernels if backend == "opencl" else None

    op = declare()
    op.signature(signature)
    op.derive_gradient().derive_spec()
    oarlock.register(op)
    oarlock.register(Plugin())


def run(x, y, device="opencl", **options):
    program = build(ops.blend, x=(x.shape, x.dtype.name), y=(y.shape, y.dtype.name))
    return oarlock.Session(program, device=device, fallback=False, **options).run({"x": x, "y": y})[0]


def how(device):
    return oarlock.op_kernels(device, only=["blend"])["blend"]["float32"][0].how


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_three_parts_come_in_any_order(order):
    op = declare()
    parts = [
        lambda: op.signature(signature),
        lambda: op.kernel("reference", dtypes=oarlock.FLOATS)(lambda x, y, *, share: x * x + share * y),
        lambda: op.gradient(lambda x, y, out, grad: (grad * 7, None)),  # not the true one, so that its use shows
    ]
    for index in order:
        parts[index]()

    outer = oarlock.operator(lambda op: (op.input("X", ""), op.output("Out", "")), name="outer")
    outer.signature(lambda x: ops.blend(x, x))
    oarlock.register(op)
    oarlock.register(outer.derive_gradient())

    assert (how("reference"), how("opencl")) == ("reference", "decomposed")
    np.testing.assert_allclose(run(X, X), X * X + X / 4, atol=1e-6)
    for function in (ops.outer, lambda x: ops.blend(x, x)):
        np.testing.assert_allclose(oarlock.grad(lambda x, f=function: ops.mean(f(x)))(X), 7 / X.size, rtol=1e-6)


def test_a_devices_kernel_keeps_the_signatures_checks_gradient_and_deny_lists():
    install(elementwise_kernel("blend", "x * x + share * y"))
    assert (how("opencl"), how("reference")) == ("own", "decomposed")
    np.testing.assert_allclose(oarlock.grad(lambda x: ops.mean(ops.blend(x, X)))(X), 2 * X / X.size, rtol=1e-6)
    with pytest.raises(oarlock.OarlockError, match="rank is too high"):
        run(noise(1, 1, 1), noise(1, 1, 1))
    with pytest.raises(oarlock.FallbackError, match="deny list"):
        run(X, X, deny=["blend"])


def test_an_expression_broadcasts_but_never_reads_outside():
    install(elementwise_kernel("blend", "pow(x, 2.0) + 1.0f * share * y"))
    np.testing.assert_allclose(run(X, X[0]), X * X + X[0] / 4, atol=1e-6)
    with pytest.raises(oarlock.OarlockError, match="does not broadcast"):
        run(X[:1], X)


def test_a_source_gets_pointers_and_then_the_arguments():
    source = """void compute(global const T *x, global const T *y, global T *out, T share) {
        const size_t i = get_global_id(0);
        out[i] = x[i] * x[i] + share * y[i];
    }"""
    install(source_kernel("blend", source))
    assert how("opencl") == "own"
    np.testing.assert_allclose(run(X, -X), X * X - X / 4, atol=1e-6)


def test_a_mistake_in_the_source_gives_the_compilers_message():
    install(elementwise_kernel("blend", "x * shear"))
    with pytest.raises(oarlock.OarlockError, match="shear"):
        run(X, X)


def test_writing_a_kernel_does_not_load_the_driver():
    code = "import sys, oarlock_opencl as o; o.elementwise_kernel('a', 'x'); print('pyopencl' in sys.modules)"
    assert python("-c", code).stdout == "False\n"


def test_an_example_with_no_float_result_is_no_failure_of_the_gradient_op():
    assert {result.status for result in oarlock.testing.conform("reference", only=["cast_grad"])} == {"passed"}
