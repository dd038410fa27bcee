"""Writes tests/data/releases/RELEASE-FORMAT.tar.xz: small models whose meaning depends on the Paddle that wrote them.

Run it with the Python of each release of Paddle 3. Up to 3.1, run it again with `FLAGS_enable_pir_api=0`.
"""

import tarfile
import tempfile
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.base.proto import framework_pb2

FOLDER = Path(__file__).parents[1] / "tests/data/releases"
X = np.array([-2.5, -0.5, 0.5, 1.5, 2.5, 0.125, 1e-9, 0, 1, 2.5], "float32")


def image(x):
    return x.reshape([1, 1, 10, 1]) * x.reshape([1, 1, 1, 10])


def numbers(x):
    rounded = paddle.round(x), paddle.round(x, decimals=2), paddle.cast(x == x * 0, "int32")
    return *rounded, F.hardshrink(x), F.thresholded_relu(x, 1.0, -7.0)


def slices(x):
    changed = paddle.static.setitem(x + 0, slice(None, None, -2), x[:5])
    return image(x)[:, :, ::-1], x[7:-11:-3], changed, paddle.gather(x, paddle.to_tensor([-1, 2]))


def resized(x):
    return F.interpolate(image(x), scale_factor=0.7), F.interpolate(image(x), scale_factor=1.4, mode="bilinear")


def pooled(x):
    return F.max_pool2d(image(x), 3, 2, ceil_mode=True, return_mask=True)


def sampled(x):
    points = paddle.to_tensor(np.float32([[[[-0.8, -0.4], [0, 0.4], [-0.4, 0]]]]))
    return (F.grid_sample(image(x), points, mode="nearest", align_corners=False),)


def along_an_axis(x):
    index = paddle.to_tensor([[[1, 0], [0, 1]]])
    return (paddle.take_along_axis(image(x).reshape([4, 5, 5]), index, 0, broadcast=False),)


def ties(x):
    """Its gradient is stored too."""
    return (x.max() + paddle.maximum(x, x * 0 + 1).sum() + x.clip(-0.5, 1.5).sum(),)


def without_call_stacks(data):
    desc = framework_pb2.ProgramDesc.FromString(data)
    for attr in (attr for op in desc.blocks[0].ops for attr in op.attrs if attr.name == "op_callstack"):
        del attr.strings[:]
    return desc.SerializeToString()


def export(function, folder):
    program = paddle.static.Program()
    with paddle.static.program_guard(program, paddle.static.Program()):
        x = paddle.static.data("x", X.shape)
        x.stop_gradient = False
        outputs = list(function(x))
        executor = paddle.static.Executor(paddle.CPUPlace())
        paddle.static.save_inference_model(str(folder / "model"), [x], outputs, executor, program=program)
        outputs += paddle.static.gradients(outputs, x) if function is ties else []
    for path in folder.glob("*.pdmodel"):
        path.write_bytes(without_call_stacks(path.read_bytes()))
    np.savez(folder / "inputs.npz", x=X)
    np.savez(folder / "expected.npz", *executor.run(program, feed={"x": X}, fetch_list=outputs))


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main():
    paddle.enable_static()
    name = f"{paddle.__version__}-{'json' if paddle.framework.in_pir_mode() else 'pdmodel'}.tar.xz"
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(FOLDER / name, "w:xz") as archive:
        for function in (numbers, slices, resized, pooled, sampled, along_an_axis, ties):
            export(function, Path(scratch, function.__name__))
            archive.add(Path(scratch, function.__name__), function.__name__, filter=anonymous)


if __name__ == "__main__":
    main()
