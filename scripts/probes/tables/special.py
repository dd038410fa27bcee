"""Special functions, elementwise choices and shifts, and closeness."""

import numpy as np

from probes import Table, dynamic, floats, grid, ints, probe

INF, NAN = np.inf, np.nan
FLOATS = "float32", "float64"


def probes() -> Table:
    for part in (functions, pairs, closeness):
        yield from part()


def functions() -> Table:
    for dtype in FLOATS:
        for op in ("asinh", "acosh", "atanh"):
            yield probe(op, X=np.array([-INF, -1e30, -2, -1, -1e-8, 0, 0.3, 1, 1.001, 50, 1e30, INF, NAN], dtype))
        for op in ("lgamma", "digamma"):
            yield probe(op, X=dynamic(floats(2, 9, dtype=dtype, low=-6, high=30)))
            yield probe(op, X=np.array([0, -0.0, -1, 1, 2, 1e-9, 1e20, INF, -INF, NAN], dtype))
        yield probe("gammaln", x=floats(7, dtype=dtype, low=-3, high=9), since="3.3.0")
        yield probe("erfinv", X=np.array([-2, -1, -0.999, -0.4, 0, 0.01, 0.5, 0.9, 1, 2], dtype))
        for op in ("i0", "i0e", "i1", "i1e"):
            yield probe(op, x=np.array([0, 1e-6, -0.5, 3, -8.5, INF, NAN], dtype))
            yield probe(op, x=np.array([19.9, -20.1, 70], dtype))
        for n in (1, 2, 7):
            yield probe("polygamma", x=np.array([-7.25, -0.4, 0, -2, 0.3, 1, 40], dtype), n=n)
        for eps in (None, 0.0, 0.25, 0.75):
            yield probe("logit", X=np.array([-1, 0, 0.1, 0.5, 0.8, 1, 2, NAN], dtype), eps=eps)
        shapes, starts = np.meshgrid(np.array([0, 0.1, 1, 4.5, 20], dtype), np.array([0, 0.01, 1.2, 5, 22], dtype))
        yield probe("gammaincc", x=shapes, y=starts, since="3.3.0")
    yield probe("lgamma", X=floats())
    yield probe("erfinv", X=floats(low=0, high=1))
    yield probe("rrelu", X=dynamic(floats(2, 5)), is_test=True, lower=0.1, upper=0.5)
    yield probe("rrelu", X=floats(2, 5), tolerance=INF)


def pairs() -> Table:
    x, y = np.array([NAN, -1, 0, 2, INF], "float32"), np.array([[NAN], [0], [-INF], [2]], "float32")
    for op in ("elementwise_fmax", "elementwise_fmin", "elementwise_heaviside"):
        yield probe(op, X=dynamic(x[None]), Y=y)
        yield probe(op, X=x, Y=y, since="3.1.0")  # until then, `heaviside` swaps these
        yield probe(op, X=ints(2, 4, low=-2, high=3), Y=ints(4))
        yield probe(op, X=floats(), Y=floats())
        yield probe(op, X=floats(2, 3), Y=floats(2), refused=True)
    yield probe("nextafter", x=ints(6).astype("float32"), y=floats(6), tolerance=1e-12)
    yield probe("copysign", x=x, y=np.array([[0], [-0.0], [-INF], [3]], "float32"), since="3.3.0")
    for dtype in ("int8", "uint8", "int16", "int32", "int64"):
        limits = np.iinfo(dtype)
        numbers = np.array([[limits.min], [limits.min + 5], [limits.max], [0], [37]], dtype)
        counts = np.array([-1, 0, 1, 3, limits.bits - 2, limits.bits - 1, limits.bits, 100]).astype(dtype)
        for op in ("bitwise_left_shift", "bitwise_right_shift"):
            for is_arithmetic in (True, False):
                yield probe(op, x=numbers, y=counts, is_arithmetic=is_arithmetic, since="3.3.0")
        yield probe("copysign", x=ints(5, dtype=dtype), y=ints(5, dtype=dtype), since="3.3.0")


def closeness() -> Table:
    for dtype in FLOATS:
        x = np.array([1, 1.1, 1e-9, NAN, NAN, INF, INF, 1, 1000.001], dtype)
        y = np.array([1, 1, 0, NAN, 1, INF, -INF, INF, 1000], dtype)
        for attrs in grid(rtol=[None, "0", "0.1"], atol=[None, "0"], equal_nan=[False, True]):
            yield probe("isclose", Input=dynamic(x), Other=y, **attrs)
        for count in (1, 3):
            yield probe("allclose", Input=x[:count], Other=y[:count])
        yield probe("allclose", Input=x[:4], Other=y[:4], rtol="0.2", equal_nan=True)
        for small in (1e-7, 1e-9, 1e-16, NAN):
            yield probe("equal_all", X=np.array([INF, small], dtype), Y=np.array([INF, 0], dtype))
    yield probe("isclose", Input=floats(4, dtype="complex64"), Other=floats(4, dtype="complex64"), atol="2")
    yield probe("isclose", Input=floats(6), Other=floats(6), Rtol=np.array([0.5]), Atol=np.array([1.0]))
    yield probe("isclose", Input=floats(2, 2), Other=floats(2), refused=True)
    yield probe("allclose", Input=np.array([10, 5]), Other=np.array([11, 5]), rtol="0.1", since="3.3.0")
    for shape in ((2, 3), (3, 2), (6,), (1, 3)):
        yield probe("equal_all", X=dynamic(np.ones((2, 3), "int64")), Y=np.ones(shape, "int64"))
    for x in (floats(), floats(2, 3), floats(2, 0)):
        yield probe("is_empty", X=dynamic(x))
