"""A small regression, as Paddle built it and as we do; see `scripts/record_optimizers.py`."""

import numpy as np

import oarlock
from oarlock import ops, proto
from support import ROOT

with np.load(ROOT / "tests" / "data" / "optimizers.npz") as stored:
    PADDLE = dict(stored)
ROWS = [name.split("/")[0] for name in PADDLE if name.endswith("/program")]
FEEDS = [{"x": x, "y": y} for x, y in zip(PADDLE["x"], PADDLE["y"], strict=True)]


def paddle_program(row):
    program = oarlock.from_desc(proto.ProgramDesc.FromString(PADDLE[f"{row}/program"].tobytes()))
    prefix = f"{row}/init/"
    program.params = {name.removeprefix(prefix): value for name, value in PADDLE.items() if name.startswith(prefix)}
    return program


def regression(optimizer=None, dtype="float32", dropout=False):
    with oarlock.Builder() as builder:
        x, y = builder.input("x", [-1, 4], dtype), builder.input("y", [-1, 3], dtype)
        w, b = (builder.parameter(name, PADDLE[name].astype(dtype)) for name in "wb")
        if dropout:
            x = ops.dropout(x, builder.input("seed", [1], "int32"), dropout_implementation="upscale_in_train")
        error = builder.append("elementwise_add", {"Out": "prediction"}, X=x @ w, Y=b) - y
        builder.output(builder.append("mean", {"Out": "loss"}, X=error * error))
    if optimizer:
        optimizer.minimize(builder.program, "loss")
    return builder.program


def trained(program, feeds=FEEDS, device="reference", params=None):
    session = oarlock.Session(program, device, fallback=False, params=params)
    for feed in feeds:
        session.run(feed)
    return session


def assert_same_bits(found, expected):
    assert {name: x.tobytes() for name, x in found.items()} == {name: x.tobytes() for name, x in expected.items()}
