"""How much arithmetic a model's products take, and how fast the machine does arithmetic at best."""

import timeit
from unittest.mock import patch

import numpy as np
from cases import Case

import oarlock
from oarlock import lang

#: Enough independent sums to hide a multiply-add's latency, and few enough for 16 registers.
_SUMS, _TURNS = 12, 2_000_000
#: By kernel spec: the multiplications of a call, from its inputs and its first output.
_MULTIPLICATIONS = {
    "matmul": lambda out, x, *_: out.size * x.shape[-1],
    "conv2d": lambda out, x, weight: out.size * weight.size // weight.shape[0],
    "conv2d_transpose": lambda out, x, weight: x.size * weight.size // weight.shape[0],
    "recurrence": lambda out, x, weight, *_: x.size * weight.shape[0],
}


@lang.Routine
def _multiply_adds(k: lang.Tracer, x: lang.Buffer, turns: lang.Expr) -> None:
    for item in k.items():
        factor = x.load(item * k.lanes, k.lanes)
        sums = [k.var(factor + n) for n in range(_SUMS)]
        for _ in k.range(turns):
            for total in sums:
                total.set(lang.fma(total, factor, factor))
        x.store(item * k.lanes, sum(sums) * 0 + factor, k.lanes)


def peak_gflops(threads: int) -> float:
    """The rate of float32 multiply-adds on the widest vectors, with nothing to load."""
    device = oarlock.open_device("cpu")
    x = oarlock.copy_to(np.full(threads * device.renderer.lanes, 0.5, "float32"), "cpu")
    run = device.link([[_multiply_adds(threads, _SUMS * _TURNS, x, _TURNS)]], threads)
    return 2 * x.size * _SUMS * _TURNS / min(timeit.repeat(run, number=1, repeat=200)) / 1e9


def gigaflop(case: Case) -> float:
    """What one run's products and convolutions take by the textbook method, as the reference device runs them."""
    device, counts = oarlock.open_device("reference"), []
    bind = device.bind_kernel

    def counting(kernel: oarlock.Kernel, call: oarlock.BoundCall) -> object:
        if count := _MULTIPLICATIONS.get(kernel.name):
            counts.append(count(call.outputs[0], *call.inputs))
        return bind(kernel, call)

    with patch.object(device, "bind_kernel", counting), oarlock.Session(oarlock.load(case.model), "reference") as run:
        run.run(dict(np.load(case.inputs)))
    return 2 * sum(counts) / 1e9
