"""The entry point. Each hook imports what it needs."""

import oarlock

OARLOCK_API = 1

_ROW_NORM = """
void compute(global const T *x, global T *out, T epsilon, long width) {
    const size_t row = get_global_id(0);
    T sum = epsilon;
    for (long i = 0; i < width; i++) sum += x[row * width + i] * x[row * width + i];
    out[row] = sqrt(sum);
}
"""


@oarlock.hookimpl
def oarlock_operators():
    from oarlock_example_ops import operators

    return oarlock.collect(oarlock.Operator, operators)


@oarlock.hookimpl
def oarlock_kernels(backend):
    if backend != "opencl":
        return None
    from oarlock_opencl import elementwise_kernel, source_kernel

    return [
        elementwise_kernel("squareplus", "0.5 * (x + sqrt(x * x + b))"),
        source_kernel("row_norm", _ROW_NORM, numbers=lambda call: [call.args["epsilon"], call.inputs[0].shape[1]]),
    ]
