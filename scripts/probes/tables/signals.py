"""Complex numbers, Fourier transforms and frames."""

import numpy as np

from probes import Table, dynamic, floats, grid, probe


def probes() -> Table:
    shape: tuple[int, ...]
    for real, whole in ("float32", "complex64"), ("float64", "complex128"):
        for op in "real", "imag", "conj", "angle", "as_real":
            yield probe(op, X=dynamic(floats(2, 3, dtype=whole)))
            yield probe(op, X=floats(dtype=whole))
        yield probe("as_complex", X=dynamic(floats(3, 2, dtype=real)))
        yield probe("complex", X=floats(2, 1, dtype=real), Y=floats(3, dtype=real))
        yield probe("angle", X=np.array([-1, -0.0, 0, 2, np.nan], real))
        yield probe("fft_c2c", X=floats(4, dtype=whole), axes=[0], normalization="ortho", forward=True)
        yield probe("fft_c2r", X=floats(4, dtype=whole), axes=[0], normalization="ortho", forward=True)
        yield probe("fft_r2c", X=floats(4, dtype=real), axes=[0], normalization="ortho", forward=True, onesided=True)
    yield probe("complex", X=np.array([1, np.inf], "float32"), Y=np.array([np.inf, 1], "float32"))
    yield probe("conj", X=floats(3, dtype="int64"))
    yield probe("as_complex", X=floats(2, 3), refused=True)
    yield probe("real", X=floats(2), refused=True)

    for attrs in grid(axes=[[1], [2, 0]], normalization=["forward", "backward", "ortho"], forward=[False, True]):
        yield probe("fft_c2c", X=dynamic(floats(3, 4, 2, dtype="complex64")), **attrs)
        for onesided in False, True:
            yield probe("fft_r2c", X=dynamic(floats(3, 4, 2)), onesided=onesided, **attrs)
        for size in 0, 3, 5:
            yield probe("fft_c2r", X=dynamic(floats(3, 3, 2, dtype="complex64")), last_dim_size=size, **attrs)

    for attrs in grid(axis=[0, -1], hop_length=[1, 2, 4]):
        for shape, dtype in ((7,), "float32"), ((5, 2, 6), "int64"), ((4, 3), "complex64"):
            yield probe("frame", X=dynamic(floats(*shape, dtype=dtype)), frame_length=3, **attrs)
        for shape, dtype in ((4, 5), "float32"), ((2, 4, 3), "int64"), ((2, 4, 4, 2), "complex64"):
            yield probe("overlap_add", X=dynamic(floats(*shape, dtype=dtype)), **attrs)
    yield probe("frame", X=floats(2), frame_length=3, hop_length=1, refused=True)
    for attrs in grid(normalized=[False, True], onesided=[False, True]):
        yield probe("stft", X=dynamic(floats(2, 9)), Window=floats(4), n_fft=4, hop_length=2, **attrs)
