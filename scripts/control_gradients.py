"""Record programs with branches and loops, and their true gradients, for tests/gradients/test_paddle_blocks.py.

    python scripts/control_gradients.py FOLDER

Run it under Paddle 2.6.2, which also writes its own backward pass, and under Paddle 3; then pack FOLDER as
tests/data/control_gradients.tar.xz. The gradients are finite differences of Paddle's forward pass, in float64,
because its backward pass is wrong for many loops.
"""

import zlib  # noqa: F401  # isort: skip  # Paddle 2.6.2 exports a zlib that crashes Python's

import os
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np
import paddle
from paddle.base.proto import framework_pb2
from paddle.static.nn import cond, while_loop
from paddle.tensor import array_read as read
from paddle.tensor import array_write as write
from paddle.tensor import create_array

LEGACY = paddle.__version__.startswith("2.")
COUNTS = (0, 1, 3)
STEP = 1e-6


def repeat(n, body, *state):
    """Return the state after `state = body(i, *state)` for each i below n."""
    start = paddle.full([1], 0, "int64")
    return while_loop(lambda i, *_: i < n, lambda i, *held: [i + 1, *body(i, *held)], [start, *state])[1:]


def branch(x, w, v, n):
    return cond(n > 0, lambda: paddle.tanh(x @ w), lambda: x @ v)


def branch_passes_through(x, w, v, n):
    h = x @ w
    return cond(n > 0, lambda: h, lambda: paddle.sin(h @ v)) * h


def branch_nested(x, w, v, n):
    h = x @ w
    return cond(n > 0, lambda: cond(n > 1, lambda: h * h, lambda: h @ v), lambda: paddle.sin(h @ w))


def branch_two_results(x, w, v, n):
    a, b = cond(n > 0, lambda: (x @ w, x @ v), lambda: (paddle.ones([3, 3], "float64"), x @ w))
    return a * b


def loop(x, w, v, n):
    return repeat(n, lambda i, h: [paddle.tanh(h @ w)], x @ v)[0]


def loop_start_reused(x, w, v, n):
    start = x @ v
    return repeat(n, lambda i, h: [h * paddle.sin(h @ w)], start + 0.1)[0] * start


def loop_overwrites_its_start(x, w, v, n):
    start = paddle.tanh(x @ v)
    before = start * start
    return repeat(n, lambda i, h: [paddle.tanh(h @ w)], start)[0] + before


def loop_from_constant(x, w, v, n):
    start = paddle.ones([3, 3], "float64")
    start.stop_gradient = False
    return repeat(n, lambda i, h: [paddle.tanh(h @ w + x)], start)[0] @ v


def loop_two_carried(x, w, v, n):
    return repeat(n, lambda i, a, b: [paddle.tanh(a @ w) + b, a * b], x @ v, x @ w)[0]


def loop_overwrites(x, w, v, n):
    return repeat(n, lambda i, h: [paddle.sin(x @ w)], x @ v)[0]


def loop_counter_index(x, w, v, n):
    rows = x @ v
    return repeat(n, lambda i, h: [paddle.tanh(h @ w + paddle.gather(rows, i))], x @ w)[0]


def loop_counter_in_place(x, w, v, n):
    rows = x @ v

    def body(i, h):
        h = paddle.tanh(h + paddle.gather(rows, i))
        return [paddle.increment(i), h]

    return while_loop(lambda i, h: i < n, body, [paddle.full([1], 0, "int64"), x @ w])[1]


def loop_nested(x, w, v, n):
    return repeat(n, lambda i, h: [repeat(i + 1, lambda j, g: [paddle.tanh(g @ w)], h @ v)[0]], x @ v)[0]


def loop_with_branch(x, w, v, n):
    return repeat(n, lambda i, h: [cond(i < 1, lambda: paddle.tanh(h @ w), lambda: paddle.sin(h @ v))], x @ v)[0]


def branch_with_loop(x, w, v, n):
    return cond(n > 0, lambda: loop(x, w, v, n), lambda: x @ w)


def array_recurrence(x, w, v, n):
    i = paddle.full([1], 0, "int64")
    states = write(x @ v, i)
    states.stop_gradient = False

    def body(i, states):
        h = paddle.tanh(read(states, i) @ w)
        return [paddle.increment(i), write(h, i, states)]

    i, states = while_loop(lambda i, _: i < n, body, [i, states])
    return read(states, i)


def array_stacked(x, w, v, n):
    states = write(x @ w, paddle.full([1], 0, "int64"), create_array("float64"))
    states.stop_gradient = False

    def body(i, h, states):
        h = paddle.tanh(h @ w)
        return [h, write(h, i + 1, states)]

    return paddle.tensor.manipulation.tensor_array_to_tensor(repeat(n, body, x @ v, states)[1], 0, use_stack=True)[0]


def array_read_twice(x, w, v, n):
    i = paddle.full([1], 0, "int64")
    held = write(x @ w, i)
    write(x @ v, i + 1, held)
    return read(held, i) * paddle.sin(read(held, i)) * read(held, i + 1)


def array_overwritten(x, w, v, n):
    i = paddle.full([1], 0, "int64")
    held = write(x @ w, i)
    first = read(held, i)
    write(x @ v, i, held)
    return first * read(held, i)


CASES = [value for name, value in list(globals().items()) if name.startswith(("branch", "loop", "array"))]


def write_legacy(program: bytes, path: Path) -> None:
    desc = framework_pb2.ProgramDesc.FromString(program)
    for op in (op for block in desc.blocks for op in block.ops):
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:
            op.attrs.remove(attr)
    path.write_bytes(desc.SerializeToString())


def record(case, folder: Path) -> None:
    paddle.enable_static()
    rng = np.random.RandomState(0)
    feed = {name: rng.randn(3, 3) * 0.6 for name in "xwv"}
    inputs = [paddle.static.data(name, [3, 3], "float64") for name in feed]
    for variable in inputs[1:]:
        variable.stop_gradient = False
    inputs.append(paddle.static.data("n", [1], "int64"))
    loss = paddle.sin(case(*inputs) + inputs[-1].astype("float64")).sum()
    program, executor = paddle.static.default_main_program(), paddle.static.Executor(paddle.CPUPlace())

    def slope(count, name, step):
        given = (feed | {"n": np.array([count]), name: feed[name] + sign * step} for sign in (1, -1))
        high, low = (executor.run(program, feed=values, fetch_list=[loss])[0] for values in given)
        return (high - low) / (2 * STEP)

    steps = STEP * np.eye(9).reshape(9, 3, 3)
    true = {f"{name}@GRAD": [[slope(count, name, step) for step in steps] for count in COUNTS] for name in "wv"}
    folder.mkdir(parents=True, exist_ok=True)
    true = {name: np.reshape(value, (-1, 3, 3)) for name, value in true.items()}
    np.savez(folder / "arrays.npz", n=COUNTS, loss=loss.name if LEGACY else "", **feed, **true)
    if not LEGACY:
        paddle.static.save_inference_model(str(folder / "forward"), inputs, [loss], executor)
        return
    write_legacy(program.desc.serialize_to_string(), folder / "forward.pdmodel")
    paddle.static.gradients([loss], inputs[1:3])
    write_legacy(program.desc.serialize_to_string(), folder / "backward.pdmodel")


def record_training(folder: Path) -> None:
    """Write a program that `minimize` made through a loop in a branch, with SGD at a rate that the test gives."""
    paddle.enable_static()
    x, n = paddle.static.data("x", [3, 3], "float64"), paddle.static.data("n", [1], "int64")
    w, v = (paddle.static.create_parameter([3, 3], "float64", name) for name in "wv")
    paddle.optimizer.SGD().minimize(paddle.sin(branch_with_loop(x, w, v, n) + n.astype("float64")).sum())
    write_legacy(paddle.static.default_main_program().desc.serialize_to_string(), folder / "train.pdmodel")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for case in CASES:
        if os.fork() == 0:  # Paddle refuses some of them, and may crash
            try:
                record(case, Path(sys.argv[1], "legacy" if LEGACY else "pir", case.__name__))
            except Exception:
                print(case.__name__, traceback.format_exc()[-300:], flush=True)
            os._exit(0)
        os.wait()
    if LEGACY:
        record_training(Path(sys.argv[1], "legacy", "branch_with_loop"))
