"""Times an immediate call of a small op, built in and a third party's, against `numpy.add` on the same arrays."""

import timeit

import numpy as np

import oarlock


@oarlock.operator
def my_add(op: oarlock.OpMaker) -> None:
    """x + y."""
    op.input("X", "A tensor.")
    op.input("Y", "A tensor like X.")
    op.output("Out", "Their sum.").like("X")


@my_add.kernel("reference")
def _(x, y):
    return x + y


CALLS = {
    "np.add(x, y)": lambda x, y: x + y,
    "oarlock.ops.elementwise_add(x, y)": lambda x, y: x + y,
    "oarlock.ops.my_add(x, y)": lambda x, y: x + y,
    "oarlock.ops.relu(x)": lambda x, y: x * (x > 0),
    "oarlock.ops.scale(x, scale=2.0)": lambda x, y: x + x,
}


def main() -> None:
    oarlock.register(my_add)
    for shape in (2, 3), (32, 32):
        x, y = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
        names = {"np": np, "oarlock": oarlock, "x": x, "y": y}
        rounds = [[timeit.timeit(call, number=300, globals=names) for call in CALLS] for _ in range(400)]
        times = np.min(rounds, 0) / 300
        for (call, formula), seconds in zip(CALLS.items(), times, strict=True):
            np.testing.assert_array_equal(eval(call, names), formula(x, y))
            print(f"{shape!s:9} {call:34} {seconds * 1e6:.2f} us, {seconds / times[0]:.1f} times numpy.add")


if __name__ == "__main__":
    main()
