"""Records what Paddle 2.6.2's optimizers, regularizers, clipping and schedules do, for tests/training.

Run it with a Python that has that Paddle. Each row trains the same small model; its program and results are kept.
"""

import zlib  # noqa: F401  Paddle 2.6.2 bundles a zlib that clashes with Python's unless Python's loads first.

# isort: split
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn, optimizer, regularizer, static
from paddle.base.proto import framework_pb2

TARGET = Path(__file__).resolve().parents[1] / "tests/data/optimizers.npz"
STEPS = 8
lr = optimizer.lr


def scheduled(rate: Any) -> Any:
    """Return SGD on a rate that ops compute, as Paddle 1 had it. Paddle 2.6.2's constructors refuse a variable."""
    sgd = optimizer.SGD(1.0)
    sgd._learning_rate_map[static.default_main_program()] = rate
    return sgd


ROWS = {
    "sgd": lambda: optimizer.SGD(0.1),
    "sgd_decay": lambda: optimizer.SGD(0.1, weight_decay=0.2),
    "momentum": lambda: optimizer.Momentum(0.1, 0.8),
    "nesterov_decay": lambda: optimizer.Momentum(0.1, 0.8, use_nesterov=True, weight_decay=0.2),
    "adam": lambda: optimizer.Adam(0.1, 0.8, 0.9, 1e-2),
    "adam_decay_clip": lambda: optimizer.Adam(0.1, weight_decay=0.2, grad_clip=nn.ClipGradByGlobalNorm(0.3)),
    "adamw": lambda: optimizer.AdamW(0.1, weight_decay=0.3, apply_decay_param_fun=lambda name: name != "b"),
    "adagrad": lambda: optimizer.Adagrad(0.1, 1e-2, initial_accumulator_value=0.3),
    "adadelta": lambda: optimizer.Adadelta(0.7, 1e-2, 0.8),
    "rmsprop": lambda: optimizer.RMSProp(0.05),
    "rmsprop_centered": lambda: optimizer.RMSProp(0.05, 0.8, 1e-2, 0.5, centered=True),
    "clip_value": lambda: optimizer.SGD(0.1, grad_clip=nn.ClipGradByValue(0.2, -0.1)),
    "clip_norm": lambda: optimizer.SGD(0.1, grad_clip=nn.ClipGradByNorm(0.8)),
    "clip_global_norm": lambda: optimizer.SGD(0.1, grad_clip=nn.ClipGradByGlobalNorm(1.5)),
    "l1_decay": lambda: optimizer.SGD(0.1, weight_decay=regularizer.L1Decay(0.2)),
    "adam_tensors": lambda: optimizer.Adam(0.1, *(paddle.full([1], value) for value in (0.7, 0.8, 0.01))),
    "merged_momentum": lambda: optimizer.Momentum(0.1, 0.8, weight_decay=0.2, use_multi_tensor=True),
    "merged_adam": lambda: optimizer.Adam(0.1, 0.8, use_multi_tensor=True),
    "exponential_decay": lambda: scheduled(lr.exponential_decay(0.1, 3, 0.5, staircase=True)),
    "natural_exp_decay": lambda: scheduled(lr.natural_exp_decay(0.1, 3, 0.5)),
    "inverse_time_decay": lambda: scheduled(lr.inverse_time_decay(0.1, 3, 0.5)),
    "polynomial_decay": lambda: scheduled(lr.polynomial_decay(0.1, 5, 0.01, 2.0)),
    "piecewise_decay": lambda: scheduled(lr.piecewise_decay([2, 5], [0.1, 0.05, 0.01])),
    "cosine_decay": lambda: scheduled(lr.cosine_decay(0.1, 1, STEPS)),
    "noam_decay": lambda: scheduled(lr.noam_decay(16, 3)),
    "linear_warmup": lambda: scheduled(lr.linear_lr_warmup(0.1, 3, 0.01, 0.1)),
}
# Paddle rounds beta2 to float32 in the op but not in Beta2Pow, so at 0.999 its float64 steps are off in the 6th digit.
FLOAT64_ROWS = "sgd_decay", "nesterov_decay", "adam", "clip_global_norm", "adagrad", "adadelta", "rmsprop_centered"


def record(make: Any, data: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    dtype = data["w"].dtype.name
    main, startup, scope = static.Program(), static.Program(), static.Scope()
    with static.program_guard(main, startup), paddle.utils.unique_name.guard(), static.scope_guard(scope):
        w, b = (
            static.create_parameter(
                data[name].shape, dtype, name, default_initializer=nn.initializer.Assign(data[name])
            )
            for name in "wb"
        )
        error = paddle.matmul(static.data("x", [-1, 4], dtype), w) + b - static.data("y", [-1, 3], dtype)
        loss = paddle.mean(error * error)
        make().minimize(loss)
        executor = static.Executor(paddle.CPUPlace())
        executor.run(startup)
        held = {variable.name: scope.find_var(variable.name) for variable in main.list_vars() if variable.persistable}
        results = {f"init/{name}": np.array(value.get_tensor()) for name, value in held.items() if value is not None}
        program = framework_pb2.ProgramDesc.FromString(main.desc.serialize_to_string())
        for x, y in zip(data["x"], data["y"], strict=True):
            executor.run(main, {"x": x, "y": y}, [loss])
        results.update({name: np.array(scope.find_var(name).get_tensor()) for name in "wb"})
    for op in (op for block in program.blocks for op in block.ops):
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:  # It holds local paths.
            op.attrs.remove(attr)
    return {**results, "program": np.frombuffer(program.SerializeToString(), np.uint8)}


def main() -> None:
    paddle.enable_static()
    rng = np.random.default_rng(0)
    shapes = {"w": (4, 3), "b": (3,), "x": (STEPS, 5, 4), "y": (STEPS, 5, 3)}
    data = {name: rng.standard_normal(shape).astype(np.float32) for name, shape in shapes.items()}
    results = {f"{row}/{name}": value for row, make in ROWS.items() for name, value in record(make, data).items()}
    wide = {name: value.astype(np.float64) for name, value in data.items()}
    for row in FLOAT64_ROWS:
        found = record(ROWS[row], wide)
        results.update({f"{row}.float64/{name}": found[name] for name in "wb"})
    np.savez_compressed(TARGET, **data, **results)


if __name__ == "__main__":
    main()
