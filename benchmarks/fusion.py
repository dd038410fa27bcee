"""RMS norm and rotary embedding, written from existing ops, beside loops written by hand in C, on one thread of `cpu`.

    python benchmarks/fusion.py

Both run as the kernel of a session, so that they meet the same memory, and only the kernel is timed. It needs `cc`.
"""

from __future__ import annotations

import ctypes
import subprocess
import tempfile

import numpy as np

import oarlock
from oarlock import ops

SOURCE = """
#include <math.h>
void rms_norm(const float *restrict x, const float *restrict w, const float *unused, float *restrict out,
              long rows, long n, long period) {
    for (long r = 0; r < rows; r++, x += n, out += n) {
        float sum = 0;
        for (long j = 0; j < n; j++) sum += x[j] * x[j];
        const float factor = 1 / sqrtf(sum / n + 1e-6f);
        for (long j = 0; j < n; j++) out[j] = x[j] * factor * w[j];
    }
}
void rotary(const float *restrict x, const float *cosines, const float *sines, float *restrict out,
            long rows, long n, long period) {
    for (long r = 0, h = n / 2, p = 0; r < rows; r++, x += n, out += n, p = p + 1 < period ? p + 1 : 0) {
        const float *restrict c = cosines + p * n, *restrict s = sines + p * n;
        for (long j = 0; j < h; j++) {
            out[j] = x[j] * c[j] - x[h + j] * s[j];
            out[h + j] = x[h + j] * c[h + j] + x[j] * s[h + j];
        }
    }
}
"""


def rms_norm(x, weight, unused):
    return x / ops.sqrt(ops.reduce_mean(x * x, dim=[-1], keep_dim=True) + 1e-6) * weight


def rotary(x, cos, sin):
    first, second = ops.split(x, num=2, axis=3)
    return x * cos + ops.concat([-second, first], axis=3) * sin


def by_hand(library, name):
    @oarlock.operator(name=f"{name}_in_c")
    def declared(op):
        """A loop in C."""
        for slot in "XAB":
            op.input(slot, "A tensor.")
        op.output("Out", "The result.").like("X")

    def bind(call):
        x, table, _ = call.inputs
        addresses = [ctypes.c_void_p(call.device.view(t).ctypes.data) for t in (*call.inputs, *call.outputs)]
        sizes = [ctypes.c_long(n) for n in (x.size // x.shape[-1], x.shape[-1], table.shape[0])]
        return lambda: library[name](*addresses, *sizes)

    declared.kernels.append(("cpu", oarlock.Kernel(declared.derive_spec().name, bind, ["float32"])))
    oarlock.register(declared)
    return getattr(ops, declared.type)


def main():
    with tempfile.TemporaryDirectory() as folder:
        flags = [
            "-O3",
            "-march=native",
            "-fassociative-math",
            "-fno-signed-zeros",
            "-fno-trapping-math",
            "-fno-math-errno",
        ]
        subprocess.run(
            ["cc", *flags, "-shared", "-fPIC", "-xc", "-", "-o", f"{folder}/loops.so"],
            input=SOURCE.encode(),
            check=True,
        )
        library, rng = ctypes.CDLL(f"{folder}/loops.so"), np.random.default_rng(0)
    print("| Op | Shape | From ops, µs | In C, µs | Ratio |\n|---|---|---:|---:|---:|")
    for function, shapes in (rms_norm, [(128, 768), (2048, 4096)]), (rotary, [(1, 12, 128, 64), (4, 32, 512, 128)]):
        in_c = by_hand(library, function.__name__)
        for shape in shapes:
            x, tables, sessions = (
                rng.standard_normal(shape, "f"),
                rng.standard_normal((2, *shape[len(shape) // 2 :]), "f"),
                [],
            )
            for each in function, in_c:
                with oarlock.Builder() as builder:
                    builder.output(each(builder.input("x", (-1,) * (x.ndim - 1) + shape[-1:]), *tables))
                sessions.append(oarlock.Session(builder.program, "cpu", threads=1))
            np.testing.assert_allclose(*(session.run({"x": x})[0] for session in sessions), rtol=1e-4, atol=1e-5)
            turns = [
                [sum(e.seconds for e in s.profile({"x": x})[1] if e.kind == "kernel") for s in sessions]
                for _ in range(41)
            ]
            ours, theirs = np.median(turns, 0) * 1e6
            cells = (
                function.__name__,
                "x".join(map(str, shape)),
                f"{ours:,.0f}",
                f"{theirs:,.0f}",
                f"{ours / theirs:.2f}",
            )
            print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
