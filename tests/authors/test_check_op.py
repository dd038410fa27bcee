"""`check_op` accepts right ops, and tells the author of a wrong one what to fix."""

import numpy as np
import pytest

import oarlock
from oarlock.testing import check_op

SWISH = '''
@oarlock.operator
def swish_beta(op: oarlock.OpMaker) -> None:
    """x * sigmoid(beta * x)."""
    op.input("X", "Any floating-point tensor.")
    op.output("Out", "Same shape and type as X.").like("X")
    op.attr("beta", float, "Slope of the gate.").default(1.0).greater_than(0)


@swish_beta.kernel("reference", dtypes=oarlock.FLOATS)
def forward(x, *, beta):
    return x / (1 + np.exp(-beta * x))


@swish_beta.gradient
def backward(x, out, out_grad, *, beta):
    return out_grad * (beta * out + oarlock.ops.sigmoid(beta * x) * (1 - beta * out))
'''
KERNEL = "return x / (1 + np.exp(-beta * x))"
BOUND = ".greater_than(0)"
INFER = "@swish_beta.infer\ndef infer(x, *, beta):\n    {}\n@swish_beta.gradient"


def swish(*edits):
    source, names = SWISH, {"np": np, "oarlock": oarlock}
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    exec(source, names)
    return names["swish_beta"]


def test_an_op_with_a_kernel_and_a_gradient_passes_in_15_lines():
    assert len([line for line in SWISH.splitlines() if line]) <= 15
    check_op(swish(), ["reference", "cpu"])
    assert "swish_beta" not in oarlock.op_info_map()


MISTAKES = {
    "gradient": (["(1 - beta", "(1 + beta"], "its gradient: for input X .* finite differences give .* correct the"),
    "gradient for another attribute": (["(beta * out +", "(out +"], r"beta=1.875\).* finite differences"),
    "gradient ignores the output's": (["out_grad * (", "("], "finite differences"),
    "gradient averages the output's": (["out_grad * (", "oarlock.ops.mean(out_grad) * ("], "finite differences"),
    "gradient loses a sign": (["out_grad * (", "oarlock.ops.abs(out_grad) * ("], "finite differences"),
    "gradient in float32 only": (["oarlock.FLOATS", '["float32"]', "(1 - beta", "(1 + beta"], "finite differences"),
    "gradient in NumPy": (["oarlock.ops.sigmoid(", "np.tanh("], "its gradient: .*op functions"),
    "shape": ([KERNEL, "return x.T"], r"float32\[3, 2\], expected float32\[2, 3\]; correct"),
    "shape right for squares": (
        [
            KERNEL,
            "return (x / (1 + np.exp(-beta * x))).reshape(x.shape[::-1])",
            BOUND,
            f"{BOUND}; op.example(X=(3, 3))",
        ],
        r"X=\(3, 7\).* shape rule",
    ),
    "shape rule right by luck": (
        ["@swish_beta.gradient", INFER.format("return oarlock.TensorType((2, 3), x.dtype)")],
        "expected float32.2, 3.; correct",
    ),
    "dtype": ([KERNEL, f"{KERNEL}.astype('float64')"], r"returned float64\[2, 3\], expected float32\[2, 3\].*astype"),
    "too many dtypes": ([", dtypes=oarlock.FLOATS", ""], "leave it out of `dtypes`"),
    "changed input": ([KERNEL, "x /= 1 + np.exp(-beta * x); return x"], "changes .*input.* new array"),
    "empty": ([KERNEL, f"x.max(); {KERNEL}"], r"X=\(0, 3\).*zero-size.*refuse them with `oarlock.require`"),
    "0-d": ([KERNEL, f"len(x); {KERNEL}"], r"X=\(\).*handle empty and 0-d"),
    "like": (['like("X")', 'like("Xs")'], "did you mean 'X'"),
    "example slot": ([BOUND, f"{BOUND}; op.example(Xs=(2, 3))"], "'Xs'; did you mean 'X'"),
    "example attribute": ([BOUND, f"{BOUND}; op.example(X=(2,), betta=2)"], "did you mean 'beta'"),
    "no example": ([".default(1.0)", ""], "'beta' is missing.*`op.example`"),
    "kernel attribute": (["forward(x, *, beta", "forward(x, *, betta"], "did you mean 'beta'"),
    "gradient attribute": (["out_grad, *, beta", "out_grad, *, betta"], "did you mean 'beta'"),
    "gradient slot": (["beta.gradient", 'beta.gradient(reads="X Outt Out@GRAD")'], "did you mean 'Out'"),
    "gradient's op": (["sigmoid(beta * x) *", "sigmod(beta * x) *"], "did you mean 'sigmoid'"),
    "backend": (['kernel("reference"', 'kernel("referense"'], "did you mean 'reference'"),
}


@pytest.mark.parametrize(("edits", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_planted_mistake_is_caught(edits, message):
    with pytest.raises(oarlock.OarlockError, match=message):
        check_op(swish(*edits), ["reference"])


def test_an_op_may_lack_float64_and_refuse_degenerate_tensors():
    refusing = INFER.format("oarlock.require((x.size > 0) & (x.ndim > 0), 'expected elements'); return x.type")
    edits = ["oarlock.FLOATS", '["float32"]', KERNEL, f"x.max(); len(x); {KERNEL}", "@swish_beta.gradient", refusing]
    check_op(swish(*edits), ["reference"])


def test_a_device_kernel_that_ignores_an_attribute_is_caught():
    op = swish()
    op.kernel("cpu", dtypes=["float32"])(lambda x, *, beta: x / (1 + np.exp(-x)))
    with pytest.raises(oarlock.OarlockError, match=r"beta=1.875.* on cpu.* differs from the reference"):
        check_op(op, ["cpu"])


def test_a_device_kernel_that_changes_its_input_is_caught():
    def bind(call):
        x, out = map(oarlock.HostDevice.view, (*call.inputs, *call.outputs))
        return lambda: np.copyto(out, np.negative(x, out=x))

    class Plugin:
        OARLOCK_API = 1

        @oarlock.hookimpl
        def oarlock_device_types(self):
            return [oarlock.DeviceType("careless", lambda: [oarlock.DeviceInfo("")], oarlock.HostDevice)]

        @oarlock.hookimpl
        def oarlock_kernels(self, backend):
            return [oarlock.Kernel("negated", bind, ["float32"])] if backend == "careless" else []

    @oarlock.operator
    def negated(op):
        op.input("X", "")
        op.output("Out", "").like("X")

    negated.kernel("reference", dtypes=["float32"])(lambda x: -x)
    oarlock.register(Plugin())
    check_op(swish(), ["careless"])  # it merely falls back
    with pytest.raises(oarlock.OarlockError, match=r"on careless.* changes an input"):
        check_op(negated, ["careless"])


def test_like_is_held_against_a_signature():
    @oarlock.operator
    def flipped(op):
        op.input("X", "")
        op.output("Out", "").like("X")

    flipped.signature(lambda x: oarlock.ops.transpose2(x, axis=[1, 0]))
    with pytest.raises(oarlock.OarlockError, match=r"'Out' is float32\[3, 2\], but is declared like 'X'"):
        check_op(flipped, ["reference"])


def test_two_inputs_whose_sizes_must_agree_raise_no_false_alarm():
    @oarlock.operator
    def product(op):
        op.input("X", "")
        op.input("Y", "")
        op.output("Out", "").like("X")

    product.kernel("reference", dtypes=oarlock.FLOATS)(lambda x, y: x * y)
    product.gradient(lambda x, y, out, grad: (grad * y, grad * x))
    check_op(product, ["reference"])
    check_op(product, ["reference"], X=np.array([1.0, 2.0]), Y=np.array([0.5, 3.0]))


@pytest.mark.parametrize("op_type", ["relu", "concat", "cast", "dropout"])
def test_built_in_ops_pass(op_type):
    check_op(op_type, ["reference"])
